//! Resolves the column list of a `COPY`, and the lists in its `FORCE_*` options.

use spatedb_binder::Resolver;
use spatedb_catalog::{Privileges, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::Ident;
use spatedb_query::OutputColumn;
use spatedb_types::Type;

use crate::Host;
use crate::options::Selection;

/// A field of the data.
#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub ty: Type,
    /// In the table's row, or the query's.
    pub position: usize,
}

pub(crate) struct Columns<'a> {
    pub copied: Vec<Column>,
    table: Option<&'a Relation>,
}

impl<'a> Columns<'a> {
    /// An empty list stands for all the columns but the generated ones.
    pub fn of_table(table: &'a Relation, list: &[Ident]) -> Result<Self> {
        let mut columns = Self { copied: Vec::new(), table: Some(table) };
        let positions = if list.is_empty() {
            let stored = table.live_columns().filter(|(_, column)| column.generated_expr().is_none());
            stored.map(|(position, _)| position.into()).collect()
        } else {
            columns.positions(list.iter().map(|ident| &ident.name))?
        };
        columns.copied.extend(positions.into_iter().map(|position| {
            let column = &table.columns[position];
            Column { name: column.name.clone(), ty: column.ty, position }
        }));
        Ok(columns)
    }

    /// Fails unless the current role holds the privilege on each of a table's copied columns.
    pub fn require(&self, host: &dyn Host, privilege: Privileges) -> Result<()> {
        let positions: Vec<_> = self.copied.iter().map(|column| column.position as u16).collect();
        let require =
            |table| Resolver::catalog(host).require_columns(host.current_role(), table, privilege, &positions);
        self.table.map_or(Ok(()), require)
    }

    pub fn of_query(outputs: &[OutputColumn]) -> Self {
        let column =
            |(position, output): (_, &OutputColumn)| Column { name: output.name.clone(), ty: output.ty, position };
        Self { copied: outputs.iter().enumerate().map(column).collect(), table: None }
    }

    /// Whether the option called `name` applies, for each copied column.
    pub fn flags(&self, name: &str, selection: &Selection) -> Result<Vec<bool>> {
        let mut flags = vec![matches!(selection, Selection::All); self.copied.len()];
        if let Selection::Named(names) = selection {
            for (position, column) in self.positions(names.iter())?.into_iter().zip(names) {
                let field = self.copied.iter().position(|copied| copied.position == position).ok_or_else(|| {
                    let message = format!("{name} column \"{column}\" not referenced by COPY");
                    Error::new(SqlState::INVALID_COLUMN_REFERENCE, message)
                })?;
                flags[field] = true;
            }
        }
        Ok(flags)
    }

    fn positions<'n>(&self, names: impl Iterator<Item = &'n String>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let position = self.position(name)?;
            if positions.contains(&position) {
                return Err(Error::new(
                    SqlState::DUPLICATE_COLUMN,
                    format!("column \"{name}\" specified more than once"),
                ));
            }
            positions.push(position);
        }
        Ok(positions)
    }

    fn position(&self, name: &str) -> Result<usize> {
        let undefined =
            |of: String| Error::new(SqlState::UNDEFINED_COLUMN, format!("column \"{name}\"{of} does not exist"));
        let Some(table) = self.table else {
            return self.copied.iter().position(|column| column.name == name).ok_or_else(|| undefined(String::new()));
        };
        let (position, column) =
            table.column(name).ok_or_else(|| undefined(format!(" of relation \"{}\"", table.name)))?;
        if column.generated_expr().is_some() {
            return Err(Error::new(
                SqlState::INVALID_COLUMN_REFERENCE,
                format!("column \"{name}\" is a generated column"),
            )
            .detail("Generated columns cannot be used in COPY."));
        }
        Ok(position.into())
    }
}
