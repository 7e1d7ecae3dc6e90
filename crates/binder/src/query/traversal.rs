//! `SEARCH` and `CYCLE`, which add columns to a recursive query.
//!
//! Each term becomes a subquery, under a `SELECT` that computes the added columns. The recursive term passes up those
//! of the row that it read, and skips the rows that closed a cycle.

use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast;
use spatedb_query::{
    Body, Case, Expr, ExprKind, FromItem, Position, Quantifier, Query, SourceColumn, SourceId, SourceKind,
};
use spatedb_types::{Type, Value};

use super::function::column;
use super::{named_outputs, output_columns, select_from};
use crate::binder::Binder;
use crate::expr::Operator;

#[derive(Clone, Default)]
pub(super) struct Traversal {
    search: Option<ast::Search>,
    /// With the marks of a row that closes a cycle, and of one that does not.
    cycle: Option<(ast::Cycle, [Expr; 2])>,
    /// The sequence, the mark and the path, or those of them that are wanted.
    pub columns: Vec<SourceColumn>,
}

impl Binder<'_> {
    pub(super) fn traversal(&mut self, cte: &ast::Cte) -> Result<Traversal> {
        let mut traversal = Traversal { search: cte.search.as_deref().cloned(), ..Traversal::default() };
        let path = self.array_of(Type::RECORD)?;
        if let Some(search) = &cte.search {
            let ty = if search.breadth_first { Type::RECORD } else { path };
            traversal.columns.push(column(search.sequence.name.clone(), ty, 0));
        }
        if let Some(cycle) = &cte.cycle {
            let mut marks = match &cycle.marks {
                Some([closed, open]) => [self.expr(closed)?, self.expr(open)?],
                None => [Expr::boolean(true), Expr::boolean(false)],
            };
            let ty = self.unify(&mut marks, "CYCLE")?;
            self.require_type_equality(ty)?;
            traversal.columns.push(column(cycle.mark.name.clone(), ty, marks[0].collation));
            traversal.columns.push(column(cycle.path.name.clone(), path, 0));
            traversal.cycle = Some(((**cycle).clone(), marks));
        }
        if self.is_stored && !traversal.columns.is_empty() {
            return Err(
                Error::unsupported("SEARCH or CYCLE in a view or an SQL-standard function body").at(cte.name.at)
            );
        }
        Ok(traversal)
    }

    /// Adds the columns to the query of the recursive item `cte`, whose own columns go by `names`.
    pub(super) fn traverse(
        &mut self,
        traversal: &Traversal,
        cte: SourceId,
        names: &[String],
        mut query: Query,
    ) -> Result<Query> {
        traversal.check(names)?;
        let Body::SetOperation(mut union) = query.body else {
            return Err(Error::internal("a recursive query is no UNION"));
        };
        let terms =
            [(&union.left, "left", SqlState::FEATURE_NOT_SUPPORTED), (&union.right, "right", SqlState::SYNTAX_ERROR)];
        for (term, side, state) in terms {
            if matches!(term.body, Body::SetOperation(_)) {
                return Err(Error::new(
                    state,
                    format!("with a SEARCH or CYCLE clause, the {side} side of the UNION must be a SELECT"),
                ));
            }
        }
        self.pass_up_previous(traversal, cte, &mut union.right)?;
        union.left = self.extend_term(traversal, names, union.left)?;
        union.right = self.extend_term(traversal, names, union.right)?;
        query.columns.extend_from_slice(&union.left.columns[names.len()..]);
        Ok(Query { body: Body::SetOperation(union), ..query })
    }

    fn pass_up_previous(&mut self, traversal: &Traversal, cte: SourceId, term: &mut Query) -> Result<()> {
        let refusal = || Error::unsupported("SEARCH or CYCLE with this form of recursive term");
        let Body::Select(select) = &mut term.body else { return Err(refusal()) };
        let mut sources = select.from.iter().flat_map(FromItem::sources);
        let previous = sources.find(|source| matches!(source.kind, SourceKind::Cte { cte: read, .. } if read == cte));
        let is_plain = select.grouping.is_none() && select.outputs.len() == term.columns.len();
        let previous = previous.filter(|_| is_plain).ok_or_else(refusal)?;
        let added = previous.columns.iter().enumerate().skip(term.columns.len());
        let (columns, outputs) = named_outputs(
            added.map(|(index, added)| (added.name.clone(), Expr::column(previous.id, index, added.ty))).collect(),
        );
        if let (Some((_, [closed, _])), [.., mark, _]) = (&traversal.cycle, &outputs[..]) {
            let is_open = self.binary(Operator::implied("<>"), mark.clone(), closed.clone())?;
            select.filter = Some(Expr::and(select.filter.take().into_iter().chain([is_open]).collect()));
        }
        select.outputs.extend(outputs);
        term.columns.extend(columns);
        Ok(())
    }

    fn extend_term(&mut self, traversal: &Traversal, names: &[String], term: Query) -> Result<Query> {
        let id = self.new_source();
        let mut values = output_columns(id, &term);
        // Empty in the first term.
        let previous = values.split_off(names.len());
        let fields = |keys: &[ast::Ident]| {
            let named = |key: &ast::Ident| {
                Some((key.name.clone(), values[names.iter().position(|name| *name == key.name)?].clone()))
            };
            keys.iter().filter_map(named).collect::<Vec<_>>()
        };
        let mut added = Vec::new();
        if let Some(search) = &traversal.search {
            added.push(match search.breadth_first {
                true => {
                    row([vec![("*DEPTH*".to_owned(), self.next_depth(previous.first())?)], fields(&search.columns)]
                        .concat())
                }
                false => self.longer_path(previous.first(), row(fields(&search.columns)))?,
            });
        }
        if let Some((cycle, [closed, open])) = &traversal.cycle {
            let step = row(fields(&cycle.columns));
            let mut mark = open.clone();
            if let Some(path) = previous.last() {
                let seen = self.quantified(Operator::implied("="), Quantifier::Any, step.clone(), path.clone())?;
                let case = Case { operand: None, arms: vec![(seen, closed.clone())], otherwise: mark };
                mark = self.node(ExprKind::Case(Box::new(case)), open.ty, Position::NONE)?;
            }
            added.extend([mark, self.longer_path(previous.last(), step)?]);
        }
        let names = names.iter().chain(traversal.columns.iter().map(|column| &column.name)).cloned();
        Ok(select_from(id, term, names.zip(values.into_iter().chain(added)).collect()))
    }

    fn next_depth(&mut self, previous: Option<&Expr>) -> Result<Expr> {
        let number = |number| Expr::constant(Value::Int(number), Type::INT8);
        let Some(previous) = previous else { return Ok(number(0)) };
        let depth = self.select_field(previous, 0, Type::INT8)?;
        self.binary(Operator::implied("+"), depth, number(1))
    }

    fn longer_path(&mut self, path: Option<&Expr>, step: Expr) -> Result<Expr> {
        let step = Expr::new(ExprKind::Array { items: vec![step], nested: false }, self.array_of(Type::RECORD)?);
        match path {
            Some(path) => self.binary(Operator::implied("||"), path.clone(), step),
            None => Ok(step),
        }
    }
}

impl Traversal {
    fn check(&self, names: &[String]) -> Result<()> {
        let mut added = Vec::new();
        if let Some(search) = &self.search {
            check_keys("search", &search.columns, names, search.at)?;
            added.push(("search sequence", &search.sequence.name, search.at));
        }
        if let Some((cycle, _)) = &self.cycle {
            check_keys("cycle", &cycle.columns, names, cycle.at)?;
            added.extend([("cycle mark", &cycle.mark.name, cycle.at), ("cycle path", &cycle.path.name, cycle.at)]);
        }
        for (index, &(role, name, at)) in added.iter().enumerate() {
            if names.contains(name) {
                return Err(error!(
                    SYNTAX_ERROR,
                    "{role} column name \"{name}\" already used in WITH query column list"
                )
                .at(at));
            }
            if let Some((other, ..)) = added[index + 1..].iter().find(|(_, other, _)| *other == name) {
                return Err(error!(SYNTAX_ERROR, "{role} column name and {other} column name are the same").at(at));
            }
        }
        super::check_column_count(names.len() + added.len()).map(drop)
    }
}

fn check_keys(clause: &str, keys: &[ast::Ident], names: &[String], at: usize) -> Result<()> {
    for (index, ast::Ident { name, .. }) in keys.iter().enumerate() {
        if !names.contains(name) {
            return Err(error!(SYNTAX_ERROR, "{clause} column \"{name}\" not in WITH query column list").at(at));
        }
        if keys[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(error!(DUPLICATE_COLUMN, "{clause} column \"{name}\" specified more than once").at(at));
        }
    }
    Ok(())
}

fn row(fields: Vec<(String, Expr)>) -> Expr {
    let (names, fields) = fields.into_iter().unzip();
    Expr::new(ExprKind::Row { fields, names }, Type::RECORD)
}
