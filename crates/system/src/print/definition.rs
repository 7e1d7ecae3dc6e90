//! The definitions of indexes, constraints and views.

use spatedb_catalog::{Constraint, ConstraintKind, ForeignKey, Index, IndexKey, Oid, ReferentialAction, View};
use spatedb_query::{ExprKind, collation};

use super::Labels;
use super::*;

pub(super) fn looks_like_call(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(call) => super::expr::symbol(call).is_none(),
        kind => {
            matches!(kind, ExprKind::NullIf(_) | ExprKind::Coalesce(_) | ExprKind::Greatest(_) | ExprKind::Least(_))
        }
    }
}

fn table<'a>(scope: Scope<'a>, oid: Oid) -> Result<&'a Relation> {
    let table = scope.catalog.relation(oid).map(|table| &**table);
    table.ok_or_else(|| Error::internal(format!("relation {oid} is missing from the catalog")))
}

fn column_names<'a>(table: &'a Relation, positions: &'a [u16]) -> impl Iterator<Item = &'a str> {
    positions.iter().filter_map(|&position| table.columns.get(usize::from(position))).map(|column| column.name.as_str())
}

pub(crate) fn index_definition(scope: Scope, style: Style, relation: &Relation, index: &Index) -> Result<String> {
    let table = table(scope, index.table)?;
    let mut p = Printer::new(scope, style).over(Some(table));
    p.push("CREATE ").push_if(index.unique, "UNIQUE ").push("INDEX ").name(&relation.name).push(" ON ").relation(table);
    p.push(" USING btree (").list(&index.keys, |p, key| {
        p.index_key(key);
        let own = key.column().map_or(key.expr.collation, |position| table.columns[usize::from(position)].collation);
        if let Some(name) = collation::name(key.collation).filter(|_| key.collation != own) {
            p.push(" COLLATE ").name(name);
        }
        p.list(&key.operator_class, |p, class| _ = p.push(" ").name(class)).direction(key.descending, key.nulls_first);
    });
    p.push(")").included(table, index).push_if(index.nulls_not_distinct, " NULLS NOT DISTINCT");
    if !relation.options.is_empty() {
        p.push(" WITH (").list(&relation.options, |p, (name, value)| {
            let value = if quote_ident(value) == *value { value.clone() } else { quote_string(value) };
            p.name(name).push("=").push(&value);
        });
        p.push(")");
    }
    p.list(&index.predicate, |p, predicate| p.push(" WHERE ").bare(predicate));
    p.finish()
}

/// One key or included column of an index, without its options. Empty if there is none at that position.
pub(crate) fn index_column(scope: Scope, style: Style, index: &Index, position: usize) -> Result<String> {
    let table = table(scope, index.table)?;
    let mut p = Printer::new(scope, style).over(Some(table));
    match index.keys.get(position) {
        Some(key) => p.index_key(key),
        None => {
            _ = p.list(column_names(table, &index.include).nth(position - index.keys.len()), |p, name| _ = p.name(name))
        }
    }
    p.finish()
}

pub(crate) fn action_words(action: ReferentialAction) -> &'static str {
    match action {
        ReferentialAction::NoAction => "NO ACTION",
        ReferentialAction::Restrict => "RESTRICT",
        ReferentialAction::Cascade => "CASCADE",
        ReferentialAction::SetNull => "SET NULL",
        ReferentialAction::SetDefault => "SET DEFAULT",
    }
}

pub(crate) fn constraint_definition(scope: Scope, style: Style, constraint: &Constraint) -> Result<String> {
    let parent = scope.catalog.relation(constraint.parent).map(|table| &**table);
    let columns = || parent.into_iter().flat_map(|table| column_names(table, &constraint.columns));
    let mut p = Printer::new(scope, style).over(parent);
    match &constraint.kind {
        ConstraintKind::NotNull => _ = p.push("NOT NULL").list(columns(), |p, name| _ = p.push(" ").name(name)),
        ConstraintKind::Check(check) => _ = p.push("CHECK (").list([check], Printer::bare).push(")"),
        ConstraintKind::PrimaryKey { index } | ConstraintKind::Unique { index } => {
            let index = table(scope, *index)?.index();
            p.push(if matches!(constraint.kind, ConstraintKind::Unique { .. }) { "UNIQUE " } else { "PRIMARY KEY " });
            p.push_if(index.is_some_and(|index| index.nulls_not_distinct), "NULLS NOT DISTINCT ").names(columns());
            p.list(parent.zip(index), |p, (table, index)| _ = p.included(table, index));
        }
        ConstraintKind::ForeignKey(key) => {
            p.push("FOREIGN KEY ").names(columns()).references(table(scope, key.referenced_table)?, key);
            if !key.on_delete_columns.is_empty() {
                p.push(" ").names(column_names(table(scope, constraint.parent)?, &key.on_delete_columns));
            }
        }
    }
    p.push_if(constraint.no_inherit, " NO INHERIT").push_if(constraint.deferrable, " DEFERRABLE");
    p.push_if(constraint.initially_deferred, " INITIALLY DEFERRED").push_if(!constraint.validated, " NOT VALID");
    p.finish()
}

pub(crate) fn view_definition(scope: Scope, style: Style, relation: &Relation, view: &View) -> Result<String> {
    let names: Vec<_> = relation.columns.iter().map(|column| column.name.as_str()).collect();
    let mut p = Printer::new(scope, style);
    p.query(&view.query, Labels::Visible, &names);
    p.push(";");
    p.finish()
}

/// The rule that PostgreSQL would implement a view with.
pub(crate) fn rule_definition(scope: Scope, style: Style, relation: &Relation, view: &View) -> Result<String> {
    let mut p = Printer::new(scope, style);
    p.push("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO ").relation(relation).push(" DO INSTEAD ");
    Ok(p.finish()? + &view_definition(scope, style, relation, view)?)
}

impl<'a> Printer<'a> {
    /// The relation that a definition is about. The plain style always gives its schema.
    fn relation(&mut self, relation: &Relation) -> &mut Self {
        let name = match self.style {
            Style::Plain => self.scope.qualified_name(relation.schema, &relation.name),
            Style::Pretty => self.scope.relation_name(relation),
        };
        self.push(&name)
    }

    pub(super) fn index_key(&mut self, key: &'a IndexKey) {
        self.parenthesized(key.column().is_none() && !looks_like_call(&key.expr), |p| p.bare(&key.expr));
    }

    fn included(&mut self, table: &Relation, index: &Index) -> &mut Self {
        if !index.include.is_empty() {
            self.push(" INCLUDE ").names(column_names(table, &index.include));
        }
        self
    }

    fn references(&mut self, referenced: &Relation, key: &ForeignKey) {
        let name = self.scope.relation_name(referenced);
        self.push(" REFERENCES ").push(&name).names(column_names(referenced, &key.referenced_columns));
        self.push_if(key.match_full, " MATCH FULL");
        for (event, action) in [(" ON UPDATE ", key.on_update), (" ON DELETE ", key.on_delete)] {
            if action != ReferentialAction::NoAction {
                self.push(event).push(action_words(action));
            }
        }
    }
}
