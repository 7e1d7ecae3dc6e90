//! References to columns and to whole rows, and the errors for those that find nothing.

use std::rc::Rc;

use spatedb_error::{Error, Result};
use spatedb_query::{Expr, ExprKind, Position, SystemColumn};
use spatedb_types::Type;

use crate::binder::Binder;
use crate::clause::Clause;
use crate::privileges::{SYSTEM_COLUMN, WHOLE_ROW};
use crate::scope::{Entry, Level, Reach, Visible, out_of_reach};

/// A name further than this many edits from the one written is not suggested.
const MAX_SUGGESTION_DISTANCE: usize = 3;

impl Binder<'_> {
    pub(super) fn column(&mut self, names: &[String], at: usize) -> Result<Expr> {
        if self.level().clause == Clause::Default {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot use column reference in DEFAULT expression").at(at));
        }
        let (name, qualifiers) = names.split_last().ok_or_else(|| Error::internal("a column has no name"))?;
        if qualifiers.is_empty() {
            return self.bare_column(name, at);
        }
        let Some(entry) = self.find_entry(qualifiers, Some(name), at)? else {
            return self.qualified_argument(names, at)?.ok_or_else(|| self.missing_entry(qualifiers, at));
        };
        if let Some(column) = self.column_of(&entry, name, at)? {
            return Ok(column);
        }
        if let Some(argument) = self.qualified_argument(names, at)? {
            return Ok(argument);
        }
        let row = self.whole_row(&entry, at)?;
        self.call_as_field(name, row, at)?.ok_or_else(|| self.missing_column(entry.name.as_deref(), name, at))
    }

    fn bare_column(&mut self, name: &str, at: usize) -> Result<Expr> {
        if let Some(ty) = self.domain_value.filter(|_| name == "value") {
            return Ok(self.leaf(ExprKind::Operand, ty, Position::new(at)));
        }
        for level in self.levels.iter().rev() {
            if let Some(column) = self.column_in(level, name, at)? {
                return Ok(column);
            }
        }
        if let Some(entry) = self.find_entry(&[name.to_owned()], None, at)? {
            return self.whole_row(&entry, at);
        }
        match self.parameters.named(None, name) {
            Some(index) => Ok(self.parameter_expr(index, Position::new(at))),
            None => Err(self.missing_column(None, name, at)),
        }
    }

    /// In the body of a function: `function.argument`, `argument.field` or `function.argument.field`.
    fn qualified_argument(&mut self, names: &[String], at: usize) -> Result<Option<Expr>> {
        let qualified = self.parameters.named(Some(&names[0]), &names[1]).map(|index| (index, &names[2..]));
        let Some((index, fields)) = qualified.or_else(|| Some((self.parameters.named(None, &names[0])?, &names[1..])))
        else {
            return Ok(None);
        };
        let argument = self.parameter_expr(index, Position::new(at));
        match fields {
            [] => Ok(Some(argument)),
            [field] => self.field(&argument, field),
            _ => Ok(None),
        }
    }

    /// The column that a bare name means in one query.
    pub fn column_in(&self, level: &Level, name: &str, at: usize) -> Result<Option<Expr>> {
        let mut found = None;
        for item in level.visible().filter(|item| item.by_columns) {
            if let Some(column) = self.column_of(&item.entry, name, at)? {
                if found.replace(column).is_some() {
                    return Err(ambiguous_column(name, at));
                }
                item.check_reach(at)?;
            }
        }
        Ok(found)
    }

    pub fn column_of(&self, entry: &Entry, name: &str, at: usize) -> Result<Option<Expr>> {
        let mut matches = entry.columns.iter().enumerate().filter(|(_, column)| !column.dropped && column.name == name);
        match (matches.next(), matches.next()) {
            (Some((index, column)), None) => {
                entry.mention(index as u16);
                Ok(Some(Expr { at: Position::new(at), ..column.value.clone() }))
            }
            (Some(_), Some(_)) => Err(ambiguous_column(name, at)),
            (None, _) => self.system_column(entry, name, at),
        }
    }

    fn system_column(&self, entry: &Entry, name: &str, at: usize) -> Result<Option<Expr>> {
        let column = SystemColumn::ALL.into_iter().find(|column| column.name() == name);
        let Some((column, source)) = column.zip(entry.system_source()) else { return Ok(None) };
        let refusal = match self.level().clause {
            Clause::IndexKey | Clause::IndexPredicate => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "index creation on system columns is not supported"));
            }
            _ if column == SystemColumn::TableOid => None,
            Clause::Check => Some(format!("system column \"{name}\" reference in check constraint is invalid")),
            Clause::Generated => Some(format!("cannot use system column \"{name}\" in column generation expression")),
            Clause::MergeWhen => Some(format!("cannot use system column \"{name}\" in MERGE WHEN condition")),
            Clause::CopyFilter => Some("system columns are not supported in COPY FROM WHERE conditions".to_owned()),
            _ => None,
        };
        if let Some(message) = refusal {
            return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(at));
        }
        entry.mention(SYSTEM_COLUMN);
        let ty = match column {
            SystemColumn::Ctid => Type::TID,
            SystemColumn::Xmin | SystemColumn::Xmax => Type::XID,
            SystemColumn::Cmin | SystemColumn::Cmax => Type::CID,
            SystemColumn::TableOid => Type::OID,
        };
        Ok(Some(self.leaf(ExprKind::System(source, column), ty, Position::new(at))))
    }

    /// The entry that `[[database.]schema.]table` names. `column` is what follows it, if not `*`.
    fn find_entry(&self, qualifiers: &[String], column: Option<&str>, at: usize) -> Result<Option<Rc<Entry>>> {
        let written = || format!("{}.{}", qualifiers.join("."), column.unwrap_or("*"));
        let (schema, name) = match qualifiers {
            [name] => (None, name),
            [database, _, _] if *database != self.catalog.database().name => {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "cross-database references are not implemented: {}",
                    written()
                )
                .at(at));
            }
            [schema, name] | [_, schema, name] => {
                (Some(self.resolver.search_path().schema(&self.catalog, schema)), name)
            }
            _ => {
                return Err(
                    error!(SYNTAX_ERROR, "improper qualified name (too many dotted names): {}", written()).at(at)
                );
            }
        };
        let is_named = |item: &&Visible| {
            item.by_name
                && item.entry.name.as_ref() == Some(name)
                && schema.is_none_or(|schema| item.entry.unaliased().is_some_and(|table| Some(table.schema) == schema))
        };
        for level in self.levels.iter().rev() {
            let mut matches = level.visible().filter(is_named);
            if let Some(item) = matches.next() {
                item.check_reach(at)?;
                if matches.next().is_some() {
                    return Err(error!(AMBIGUOUS_ALIAS, "table reference \"{name}\" is ambiguous").at(at));
                }
                return Ok(Some(item.entry.clone()));
            }
        }
        Ok(None)
    }

    /// `t.*` where one value is expected.
    pub(super) fn star_as_row(&mut self, qualifiers: &[String], at: usize) -> Result<Expr> {
        if qualifiers.is_empty() {
            return Err(error!(SYNTAX_ERROR, "syntax error at or near \"*\"").at(at));
        }
        if let Some(entry) = self.find_entry(qualifiers, None, at)? {
            return self.whole_row(&entry, at);
        }
        let argument = match qualifiers {
            [name] => self.parameters.named(None, name),
            [function, name] => self.parameters.named(Some(function), name),
            _ => None,
        };
        let index = argument.ok_or_else(|| self.missing_entry(qualifiers, at))?;
        Ok(self.parameter_expr(index, Position::new(at)))
    }

    /// `*` or `t.*` in a list: the columns, with their names.
    pub(super) fn star(&mut self, qualifiers: &[String], at: usize) -> Result<Vec<(String, Expr)>> {
        if qualifiers.is_empty() {
            let mut items = self.level().scope.iter().filter(|item| item.by_columns).peekable();
            if items.peek().is_none() {
                return Err(error!(SYNTAX_ERROR, "SELECT * with no tables specified is not valid").at(at));
            }
            return Ok(items.flat_map(|item| named_columns(&item.entry, Position::new(at))).collect());
        }
        match self.find_entry(qualifiers, None, at)? {
            Some(entry) => Ok(named_columns(&entry, Position::new(at)).collect()),
            None => self.star_as_row(qualifiers, at).and_then(|row| self.expand_row(row)),
        }
    }

    fn whole_row(&self, entry: &Entry, at: usize) -> Result<Expr> {
        let at = Position::new(at);
        entry.mention(WHOLE_ROW);
        match (entry.source, entry.row_type, entry.columns.first()) {
            (_, None, Some(only)) => Ok(Expr { at, ..only.value.clone() }),
            (Some(source), ty, _) => Ok(self.leaf(ExprKind::WholeRow(source), ty.unwrap_or(Type::RECORD), at)),
            (None, ty, _) => {
                let (names, fields) = named_columns(entry, at).unzip();
                let row = self.node(ExprKind::Row { fields, names }, ty.unwrap_or(Type::RECORD), at)?;
                Ok(match entry.presence.get() {
                    Some(presence) => row.only_if(presence.clone()),
                    None => row,
                })
            }
        }
    }

    fn all_entries(&self) -> impl Iterator<Item = &Rc<Entry>> {
        self.levels.iter().rev().flat_map(|level| &level.entries)
    }

    fn visibility(&self, entry: &Rc<Entry>) -> Option<(&Level, &Visible)> {
        let mut items = self.levels.iter().rev().flat_map(|level| level.scope.iter().map(move |item| (level, item)));
        items.find(|(_, item)| Rc::ptr_eq(&item.entry, entry))
    }

    fn needs_lateral(&self, entry: &Rc<Entry>) -> bool {
        self.visibility(entry).is_some_and(|(level, item)| item.reach == Reach::Lateral && !level.in_lateral)
    }

    fn missing_entry(&self, qualifiers: &[String], at: usize) -> Error {
        let name = qualifiers.last().map_or("", String::as_str);
        let reads_it = |entry: &Entry| entry.relation.as_ref().is_some_and(|(relation, _)| relation.name == name);
        let Some(entry) = self.all_entries().find(|entry| entry.name.as_deref() == Some(name) || reads_it(entry))
        else {
            return error!(UNDEFINED_TABLE, "missing FROM-clause entry for table \"{name}\"").at(at);
        };
        let error = error!(UNDEFINED_TABLE, "invalid reference to FROM-clause entry for table \"{name}\"").at(at);
        let alias = entry.display_name();
        let found_by_alias = self.find_entry(&[alias.to_owned()], None, at).ok().flatten();
        if alias != name && found_by_alias.is_some_and(|found| Rc::ptr_eq(&found, entry)) {
            error.hint(format!("Perhaps you meant to reference the table alias \"{alias}\"."))
        } else if self.needs_lateral(entry) {
            error.detail(out_of_reach(alias)).hint("To reference that table, you must mark this subquery with LATERAL.")
        } else {
            error.detail(out_of_reach(alias))
        }
    }

    pub(super) fn missing_column(&self, table: Option<&str>, name: &str, at: usize) -> Error {
        let error = match table {
            Some(table) => error!(UNDEFINED_COLUMN, "column {table}.{name} does not exist").at(at),
            None => error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist").at(at),
        };
        let mut candidates = Vec::new();
        for entry in self.all_entries().filter(|entry| entry.source.is_some()) {
            let penalty = table.map_or(0, |table| edit_distance(table, entry.display_name()));
            for column in entry.live_columns() {
                let distance = edit_distance(name, &column.name);
                if distance <= name.len() / 2 && distance + penalty <= MAX_SUGGESTION_DISTANCE {
                    candidates.push((distance + penalty, entry, &column.name));
                }
            }
        }
        let best = candidates.iter().map(|&(distance, ..)| distance).min();
        candidates.retain(|&(distance, ..)| Some(distance) == best);
        let quoted = |entry: &Entry, column: &str| format!("the column \"{}.{column}\"", entry.display_name());
        match candidates[..] {
            [(0, entry, _)] => self.explain_hidden_column(error, entry, name, table.is_some()),
            [(0, ..), ..] => {
                let error = error.detail(format!(
                    "There are columns named \"{name}\", but they are in tables that cannot be referenced from this part of the query."
                ));
                if table.is_none() { error.hint("Try using a table-qualified name.") } else { error }
            }
            [(_, entry, column)] => error.hint(format!("Perhaps you meant to reference {}.", quoted(entry, column))),
            [(_, a, first), (_, b, second)] => {
                error.hint(format!("Perhaps you meant to reference {} or {}.", quoted(a, first), quoted(b, second)))
            }
            _ => error,
        }
    }

    fn explain_hidden_column(&self, error: Error, entry: &Rc<Entry>, name: &str, qualified: bool) -> Error {
        let error = error.detail(format!(
            "There is a column named \"{name}\" in table \"{}\", but it cannot be referenced from this part of the query.",
            entry.display_name()
        ));
        if self.needs_lateral(entry) {
            error.hint("To reference that column, you must mark this subquery with LATERAL.")
        } else if !qualified && self.visibility(entry).is_some_and(|(_, item)| item.by_name && !item.by_columns) {
            error.hint("To reference that column, you must use a table-qualified name.")
        } else {
            error
        }
    }
}

pub(super) fn named_columns(entry: &Entry, at: Position) -> impl Iterator<Item = (String, Expr)> {
    entry.mention(WHOLE_ROW);
    entry
        .live_columns()
        .filter(|column| column.starred)
        .map(move |column| (column.name.clone(), Expr { at, ..column.value.clone() }))
}

pub(super) fn ambiguous_column(name: &str, at: usize) -> Error {
    error!(AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous").at(at)
}

/// The Levenshtein distance.
fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.chars().count()).collect();
    for a in from.chars() {
        let mut diagonal = row[0];
        row[0] += 1;
        for (index, b) in to.chars().enumerate() {
            let best = (diagonal + usize::from(a != b)).min(row[index] + 1).min(row[index + 1] + 1);
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row[row.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::edit_distance;

    #[test]
    fn edits_are_counted_in_characters() {
        assert_eq!(edit_distance("kitten", "sitting"), 3);
        assert_eq!(edit_distance("", "abc"), 3);
        assert_eq!(edit_distance("naïve", "naive"), 1);
        assert_eq!(edit_distance("same", "same"), 0);
    }
}
