//! `JOIN`. Its columns are expressions over those of its inputs.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, FromItem, Join, JoinKind, Position, Test};
use spatedb_types::{CastContext, Type};

use super::from::{Item, rename_columns};
use crate::binder::Binder;
use crate::clause::Clause;
use crate::coerce::cannot_cast;
use crate::expr::Operator;
use crate::scope::{Entry, EntryColumn, Reach, Visible, check_distinct_names};

const MAX_JOIN_COLUMNS: usize = 32_767;

impl Binder<'_> {
    pub(super) fn join(&mut self, join: &ast::Join) -> Result<Item> {
        let kind = match join.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
        };
        let (left, right) = self.join_inputs(join, kind)?;
        let mut scope = [left.scope, right.scope].concat();
        let using = shared_names(&join.condition, &left.entry, &right.entry)?;
        let (mut columns, mut equalities) = (Vec::new(), Vec::new());
        for name in &using {
            let (left, right) = (using_column(&left.entry, name, "left")?, using_column(&right.entry, name, "right")?);
            let equality = self.binary(Operator::implied("="), left.value.clone(), right.value.clone())?;
            equalities.push(self.coerce_argument(equality, Type::BOOL, "JOIN/USING")?);
            columns.push(self.merged_column(kind, left, right)?);
        }
        let condition = match &join.condition {
            ast::JoinCondition::On(condition) => self.join_condition(condition, &scope)?,
            _ => (!equalities.is_empty()).then(|| Expr::and(equalities)),
        };
        if matches!(kind, JoinKind::Right | JoinKind::Full) {
            note_null_extended(&left.tree, &scope);
        }
        if matches!(kind, JoinKind::Left | JoinKind::Full) {
            note_null_extended(&right.tree, &scope);
        }
        if let ast::JoinCondition::Using { alias: Some(alias), .. } = &join.condition {
            let named = [Visible::new(self.add_entry(Entry::derived(Some(alias.name.clone()), columns.clone())))];
            check_distinct_names(&scope, &named)?;
            scope.extend(named);
        }
        let inputs = left.entry.live_columns().chain(right.entry.live_columns());
        columns.extend(inputs.filter(|column| !using.contains(&column.name)).cloned());
        if columns.len() > MAX_JOIN_COLUMNS {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "joins can have at most {MAX_JOIN_COLUMNS} columns"));
        }
        let names = columns.iter_mut().map(|column| &mut column.name).collect();
        let alias = join.alias.as_ref().map(|alias| rename_columns("join expression", alias, names)).transpose()?;
        let entry = self.add_entry(Entry::derived(alias.as_ref().map(|alias| alias.name.clone()), columns));
        // An alias hides the inputs. Without one their names remain, but bare columns are found through the join.
        scope.retain(|item| item.by_name && alias.is_none());
        scope.iter_mut().for_each(|item| item.by_columns = false);
        scope.push(Visible::new(entry.clone()));
        let tree = FromItem::Join(Box::new(Join { kind, left: left.tree, right: right.tree, condition, using, alias }));
        Ok(Item { tree, entry, scope })
    }

    fn join_inputs(&mut self, join: &ast::Join, kind: JoinKind) -> Result<(Item, Item)> {
        let left = self.item(&join.left)?;
        let reach = if matches!(kind, JoinKind::Inner | JoinKind::Left) { Reach::Lateral } else { Reach::WrongJoin };
        let outer = self.level().scope.len();
        self.level_mut().scope.extend(left.scope.iter().map(|item| Visible { reach, ..item.clone() }));
        let right = self.item(&join.right)?;
        self.level_mut().scope.truncate(outer);
        check_distinct_names(&left.scope, &right.scope)?;
        Ok((left, right))
    }

    /// `ON` sees only the two inputs, of all that is in its query.
    fn join_condition(&mut self, condition: &ast::Expr, scope: &[Visible]) -> Result<Option<Expr>> {
        let outer = std::mem::replace(&mut self.level_mut().scope, scope.to_vec());
        let condition = self.filter(Some(condition), Clause::Join, "JOIN/ON");
        self.level_mut().scope = outer;
        condition
    }

    fn merged_column(&mut self, kind: JoinKind, left: &EntryColumn, right: &EntryColumn) -> Result<EntryColumn> {
        let ty =
            self.common_type(&[(left.value.ty, Position::NONE), (right.value.ty, Position::NONE)], "JOIN/USING")?;
        let mut convert = |column: &EntryColumn| {
            let value = self.copy(&column.value)?;
            self.cast_or(value, ty, CastContext::Implicit, cannot_cast)
        };
        let value = match kind {
            JoinKind::Inner if left.value.ty != ty && right.value.ty == ty => convert(right)?,
            JoinKind::Inner | JoinKind::Left => convert(left)?,
            JoinKind::Right => convert(right)?,
            JoinKind::Full => {
                let both = vec![convert(left)?, convert(right)?];
                self.node(ExprKind::Coalesce(both), ty, Position::NONE)?
            }
        };
        Ok(EntryColumn::new(left.name.clone(), value))
    }
}

/// Tells the named joins within an item that from here on they may have no row.
pub(crate) fn note_null_extended(item: &FromItem, scope: &[Visible]) {
    let FromItem::Join(join) = item else { return };
    let Some(alias) = &join.alias else {
        note_null_extended(&join.left, scope);
        return note_null_extended(&join.right, scope);
    };
    if let Some(named) = scope.iter().find(|named| named.entry.name.as_ref() == Some(&alias.name)) {
        named.entry.presence.get_or_init(|| presence(item));
    }
}

/// The condition that an item has a row.
fn presence(item: &FromItem) -> Expr {
    let kind = match item {
        FromItem::Source(source) => {
            ExprKind::Is(Box::new(Expr::new(ExprKind::WholeRow(source.id), Type::RECORD)), Test::NotNull)
        }
        FromItem::Join(join) => match join.kind {
            JoinKind::Inner | JoinKind::Left => return presence(&join.left),
            JoinKind::Right => return presence(&join.right),
            JoinKind::Full => ExprKind::Or(vec![presence(&join.left), presence(&join.right)]),
        },
    };
    Expr::new(kind, Type::BOOL)
}

/// The columns of `USING` or `NATURAL`.
fn shared_names(condition: &ast::JoinCondition, left: &Entry, right: &Entry) -> Result<Vec<String>> {
    let mut names = Vec::new();
    match condition {
        ast::JoinCondition::Natural => {
            let shared = left.live_columns().filter(|left| right.live_columns().any(|right| right.name == left.name));
            names.extend(shared.map(|column| column.name.clone()));
        }
        ast::JoinCondition::Using { columns, .. } => {
            for ast::Ident { name, .. } in columns {
                if names.contains(name) {
                    return Err(error!(
                        DUPLICATE_COLUMN,
                        "column name \"{name}\" appears more than once in USING clause"
                    ));
                }
                names.push(name.clone());
            }
        }
        ast::JoinCondition::Cross | ast::JoinCondition::On(_) => {}
    }
    Ok(names)
}

fn using_column<'e>(entry: &'e Entry, name: &str, side: &str) -> Result<&'e EntryColumn> {
    let mut matches = entry.live_columns().filter(|column| column.name == name);
    match (matches.next(), matches.next()) {
        (Some(column), None) => Ok(column),
        (Some(_), Some(_)) => {
            Err(error!(AMBIGUOUS_COLUMN, "common column name \"{name}\" appears more than once in {side} table"))
        }
        (None, _) => {
            Err(error!(UNDEFINED_COLUMN, "column \"{name}\" specified in USING clause does not exist in {side} table"))
        }
    }
}
