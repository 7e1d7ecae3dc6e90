//! The `FROM` clause: tables, `WITH` items and subqueries.

use std::rc::Rc;

use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Alias, FromItem, Query, Source, SourceKind};

use super::{Unknowns, source_columns};
use crate::binder::Binder;
use crate::clause::Clause;
use crate::scope::{Entry, Reach, Visible, check_distinct_names, relation_source};

/// An item of `FROM`, and the names that it brings.
pub(crate) struct Item {
    pub tree: FromItem,
    /// The columns that the item as a whole yields.
    pub entry: Rc<Entry>,
    pub scope: Vec<Visible>,
}

impl Binder<'_> {
    /// Binds a `FROM` list and adds its names to the scope.
    pub fn items(&mut self, items: &[ast::FromItem]) -> Result<Vec<FromItem>> {
        let mut trees = Vec::new();
        for item in items {
            self.charge_link()?;
            let Item { tree, scope, .. } = self.item(item)?;
            check_distinct_names(&self.level().scope, &scope)?;
            self.level_mut().scope.extend(scope.into_iter().map(|item| Visible { reach: Reach::Lateral, ..item }));
            trees.push(tree);
        }
        self.level_mut().scope.iter_mut().for_each(|item| item.reach = Reach::Anywhere);
        Ok(trees)
    }

    pub fn item(&mut self, item: &ast::FromItem) -> Result<Item> {
        let (source, entry) = match item {
            ast::FromItem::Join(join) => return self.join(join),
            ast::FromItem::Table { name, alias } => self.table(name, alias.as_ref())?,
            ast::FromItem::Subquery { query, lateral, alias, .. } => {
                self.derived_table(query, *lateral, alias.as_ref())?
            }
            ast::FromItem::Functions(functions) => self.table_functions(functions)?,
        };
        let entry = self.add_entry(entry);
        Ok(Item { tree: FromItem::Source(Box::new(source)), scope: vec![Visible::new(entry.clone())], entry })
    }

    fn table(&mut self, name: &ast::QualifiedName, alias: Option<&ast::Alias>) -> Result<(Source, Entry)> {
        if name.schema.is_none()
            && let Some(found) = self.read_cte(name, alias)?
        {
            return Ok(found);
        }
        let relation = self.open(name, LockMode::AccessShare).map_err(|error| self.explain_later_cte(name, error))?;
        let mut source = relation_source(self.new_source(), &relation);
        apply_alias(&mut source, alias)?;
        let entry = Entry::of_relation(&self.catalog, &source, &relation);
        Ok((source, entry))
    }

    fn derived_table(
        &mut self,
        query: &ast::Query,
        lateral: bool,
        alias: Option<&ast::Alias>,
    ) -> Result<(Source, Entry)> {
        self.level_mut().in_lateral = lateral;
        let query = self.in_clause(Clause::FromSubquery, |this| this.query(query, Unknowns::AsText))?;
        self.level_mut().in_lateral = false;
        let (id, columns, notes) = (self.new_source(), source_columns(&query), self.column_notes(&query));
        let mut source = Source { id, kind: SourceKind::Subquery(Box::new(query)), alias: None, columns, lateral };
        apply_alias(&mut source, alias)?;
        let entry = annotated_entry(&source, alias.map(|alias| alias.name.name.clone()), &notes);
        Ok((source, entry))
    }

    pub(super) fn column_notes(&self, query: &Query) -> Vec<ColumnNotes> {
        let columns = query.columns.iter().enumerate();
        columns
            .map(|(index, column)| ColumnNotes { origin: column.origin, fields: self.output_fields(query, index) })
            .collect()
    }
}

/// What is known of a query's column beyond its name and type.
#[derive(Clone)]
pub(super) struct ColumnNotes {
    origin: Option<(spatedb_query::Oid, i16)>,
    fields: Option<Vec<spatedb_types::Field>>,
}

pub(super) fn annotated_entry(source: &Source, name: Option<String>, notes: &[ColumnNotes]) -> Entry {
    let mut entry = Entry::of_source(source, name);
    for (column, notes) in entry.columns.iter_mut().zip(notes) {
        (column.origin, column.fields) = (notes.origin, notes.fields.clone());
    }
    entry
}

pub(super) fn apply_alias(source: &mut Source, alias: Option<&ast::Alias>) -> Result<()> {
    let Some(alias) = alias else { return Ok(()) };
    let names = source.columns.iter_mut().filter(|column| !column.dropped).map(|column| &mut column.name).collect();
    source.alias = Some(rename_columns("table", alias, names)?);
    Ok(())
}

/// Gives the first columns an alias's names.
pub(super) fn rename_columns(what: &str, alias: &ast::Alias, names: Vec<&mut String>) -> Result<Alias> {
    let (name, available, specified) = (alias.name.name.clone(), names.len(), alias.columns.len());
    if specified > available {
        return Err(too_many_aliases(what, &name, available, specified));
    }
    let columns: Vec<_> = alias.columns.iter().map(|column| column.name.clone()).collect();
    names.into_iter().zip(&columns).for_each(|(name, new)| name.clone_from(new));
    Ok(Alias { name, columns })
}

pub(super) fn too_many_aliases(what: &str, name: &str, available: usize, specified: usize) -> spatedb_error::Error {
    error!(
        INVALID_COLUMN_REFERENCE,
        "{what} \"{name}\" has {available} columns available but {specified} columns specified"
    )
}
