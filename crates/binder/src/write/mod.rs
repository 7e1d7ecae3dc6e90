//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

mod assign;
mod conflict;
mod insert;
mod merge;
mod target;

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{
    Action, Body, Call, Callee, Delete, Expr, ExprKind, FromItem, Modify, OutputColumn, Query, Returning, Syntax,
    SystemColumn, Update,
};
use spatedb_types::{Type, registry};

use crate::binder::Binder;
use crate::clause::Clause;
use crate::query::Unknowns;
use crate::scope::{Reach, Visible};
use target::{Command, Target};

impl Binder<'_> {
    pub fn update(&mut self, update: &ast::Update) -> Result<Query> {
        let target = self.target(&update.table, Command::Update)?;
        let (from, filter) = self.rows_to_change(&target, &update.from, update.filter.as_ref())?;
        let returning = self.returning(&target, update.returning.as_ref(), Clause::Returning)?;
        let assignments = self.assignments(&target, &update.assignments)?;
        Ok(target.statement(Action::Update(Update { from, filter, assignments }), returning))
    }

    pub fn delete(&mut self, delete: &ast::Delete) -> Result<Query> {
        let mut target = self.target(&delete.table, Command::Delete)?;
        let (using, filter) = self.rows_to_change(&target, &delete.using, delete.filter.as_ref())?;
        let returning = self.returning(&target, delete.returning.as_ref(), Clause::Returning)?;
        target.view_checks.clear();
        Ok(target.statement(Action::Delete(Delete { using, filter }), returning))
    }

    fn rows_to_change(
        &mut self,
        target: &Target,
        from: &[ast::FromItem],
        filter: Option<&ast::Expr>,
    ) -> Result<(Vec<FromItem>, Option<Expr>)> {
        self.level_mut().scope = vec![Visible { reach: Reach::WriteTarget, ..Visible::new(target.entry.clone()) }];
        let from = self.items(from)?;
        let filter = match filter {
            Some(ast::Expr { kind: ast::ExprKind::CurrentOf(cursor), .. }) => Some(target.current_of(cursor)?),
            _ => self.filter(filter, Clause::Where, "WHERE")?,
        };
        let conditions = self.within_views(target, filter)?;
        Ok((from, (!conditions.is_empty()).then(|| Expr::and(conditions))))
    }

    fn returning(
        &mut self,
        target: &Target,
        returning: Option<&ast::Returning>,
        clause: Clause,
    ) -> Result<Option<(Returning, Vec<OutputColumn>)>> {
        let Some(returning) = returning else { return Ok(None) };
        let outer = self.level().scope.len();
        let (old, new) = (self.new_source(), self.new_source());
        let mut versions = [(old, "old", &returning.old_alias), (new, "new", &returning.new_alias)];
        // A default name gives way to a table's, and to an alias of the other version.
        versions.sort_by_key(|(_, _, alias)| alias.is_none());
        for (source, default_name, alias) in versions {
            let name = alias.as_ref().map_or(default_name, |alias| &alias.name);
            let taken = self.level().scope.iter().any(|item| item.by_name && item.entry.name.as_deref() == Some(name));
            match alias {
                Some(alias) if taken => {
                    return Err(error!(DUPLICATE_ALIAS, "table name \"{name}\" specified more than once").at(alias.at));
                }
                None if taken => {}
                _ => {
                    let entry = self.returned_version(target, source, name)?;
                    let entry = self.add_entry(entry);
                    self.level_mut().scope.push(Visible::by_name_only(entry));
                }
            }
        }
        let mut targets = self.in_clause(clause, |this| this.targets(&returning.targets))?;
        if targets.exprs.is_empty() {
            return Err(error!(SYNTAX_ERROR, "RETURNING must have at least one column"));
        }
        let columns = self.describe_targets(&mut targets, Unknowns::AsText)?;
        self.level_mut().scope.truncate(outer);
        Ok(Some((Returning { old, new, outputs: targets.exprs }, columns)))
    }
}

impl Target {
    /// The condition that the row is the one that a cursor is on.
    fn current_of(&self, cursor: &str) -> Result<Expr> {
        if self.named.oid != self.table.oid {
            return Err(error!(FEATURE_NOT_SUPPORTED, "WHERE CURRENT OF on a view is not implemented"));
        }
        let call = |key: &str, args| {
            let function = registry().by_key(key).ok_or_else(|| Error::internal(format!("{key} is not declared")))?;
            let call = Call {
                callee: Callee::Builtin(function),
                args,
                collation: 0,
                returns_set: false,
                syntax: Syntax::Function,
            };
            Ok::<_, Error>(Expr::new(ExprKind::Call(Box::new(call)), function.signature.result))
        };
        let args =
            vec![Expr::constant(cursor.into(), Type::TEXT), Expr::constant(self.table.oid.into(), Type::REGCLASS)];
        let address = Expr::new(ExprKind::System(self.source.id, SystemColumn::Ctid), Type::TID);
        call("tideq(tid,tid)", vec![address, call("spatedb_cursor_row(text,regclass)", args)?])
    }

    fn statement(self, action: Action, returning: Option<(Returning, Vec<OutputColumn>)>) -> Query {
        let (returning, columns) = returning.unzip();
        let modify =
            Modify { table: self.table.oid, target: self.source, action, returning, view_checks: self.view_checks };
        Query::new(Body::Modify(Box::new(modify)), columns.unwrap_or_default())
    }
}
