//! Subqueries within expressions.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::SubplanKind;
use spatedb_query::{Quantifier, SourceId};
use spatedb_types::{Array, Field, Value};

use super::container::record_fields;
use super::logic::Verdict;
use super::{Code, eval_into};
use crate::compiler::{self, Compiler, Supplier};
use crate::operator::RowSource;
use crate::run::{Dependencies, Expiries, Run, Slot};
use crate::store::KeyTable;

/// It remembers its last result, and so runs again only when a column that it uses has changed.
pub(crate) struct Subplan {
    kind: Kind,
    source: RowSource,
    /// Of the result, or for [`Kind::Hashed`] of the table.
    dependencies: Dependencies,
    volatile: bool,
    expiries: Expiries,
    result: Value,
    row: Vec<Value>,
}

enum Kind {
    Exists,
    Single(Option<Arc<[Field]>>),
    Array { nested: bool },
    Quantified(Quantifier, Code),
    Hashed(Vec<Code>, Members),
}

/// The rows of an `IN` subquery.
struct Members {
    whole: KeyTable,
    with_nulls: KeyTable,
}

impl Members {
    fn contain(&self, values: &[Value]) -> Option<bool> {
        let has_null = values.iter().any(Value::is_null);
        if !has_null && self.whole.find(self.whole.hash(values), values).is_some() {
            return Some(true);
        }
        let may_equal = |row: &[Value]| row.iter().zip(values).all(|(a, b)| a.is_null() || b.is_null() || a == b);
        let is_unknown = self.with_nulls.keys().any(may_equal) || (has_null && self.whole.keys().any(may_equal));
        (!is_unknown).then_some(false)
    }

    fn clear(&mut self) {
        self.whole.clear();
        self.with_nulls.clear();
    }
}

impl Subplan {
    fn eval(&mut self, run: &mut Run) -> Result<Value> {
        if self.dependencies.changed(run) || (self.volatile && !matches!(self.kind, Kind::Hashed(..))) {
            self.expiries.expire(run);
            self.source.open(run)?;
            self.result = self.compute(run)?;
        }
        let Kind::Hashed(values, members) = &mut self.kind else { return Ok(self.result.clone()) };
        eval_into(values, run, &mut self.row)?;
        Ok(members.contain(&self.row).into())
    }

    fn compute(&mut self, run: &mut Run) -> Result<Value> {
        let (source, row) = (&mut self.source, &mut self.row);
        match &mut self.kind {
            Kind::Exists => Ok(source.input.next(run)?.into()),
            Kind::Single(fields) => {
                if !source.next_into(run, row)? {
                    return Ok(Value::Null);
                }
                if source.input.next(run)? {
                    let message = "more than one row returned by a subquery used as an expression";
                    return Err(Error::new(SqlState::CARDINALITY_VIOLATION, message));
                }
                Ok(match fields {
                    Some(fields) => Value::record(fields.clone(), std::mem::take(row)),
                    None => row.pop().unwrap_or_default(),
                })
            }
            Kind::Array { nested } => {
                let mut elements = Vec::new();
                while source.next_into(run, row)? {
                    elements.append(row);
                }
                Ok(if *nested { Array::stack(&elements)? } else { Array::starting_at(1, elements) }.into())
            }
            Kind::Quantified(quantifier, test) => {
                let mut verdict = Verdict::new(*quantifier == Quantifier::Any);
                while source.input.next(run)? && !verdict.add(test.truth(run)?) {}
                Ok(verdict.value())
            }
            Kind::Hashed(_, members) => {
                members.clear();
                while source.next_into(run, row)? {
                    let table =
                        if row.iter().any(Value::is_null) { &mut members.with_nulls } else { &mut members.whole };
                    table.add(row);
                }
                Ok(Value::Null)
            }
        }
    }

    pub fn close(&mut self) {
        self.source.close();
        self.result = Value::Null;
        if let Kind::Hashed(_, members) = &mut self.kind {
            members.clear();
        }
    }
}

impl Compiler<'_> {
    /// Uses of a subplan over the same slots share one instance. A recheck therefore gets the answer that the scan got.
    pub(super) fn subplan(&mut self, id: SourceId, plan: &spatedb_planner::Subplan) -> Result<Code> {
        let known =
            self.compiled_subplans.get(&id).filter(|(_, inputs)| inputs.iter().all(|&slot| self.is_awaited(slot)));
        let (index, inputs) = match known {
            Some(known) => known.clone(),
            None => {
                let (mark, volatile_calls) = (self.mark(), self.volatile_calls);
                let subplan = self.new_subplan(plan)?;
                self.volatile_calls = volatile_calls;
                self.shared.subplans.push(Some(Box::new(subplan)));
                (self.shared.subplans.len() - 1, self.inputs_since(mark))
            }
        };
        self.volatile_calls += usize::from(plan.volatile);
        for &slot in &inputs {
            self.note_use(slot);
        }
        self.compiled_subplans.insert(id, (index, inputs));
        Ok(Code::closure(move |run| {
            let mut subplan =
                run.shared.subplans[index].take().ok_or_else(|| Error::internal("a subplan runs itself"))?;
            let result = subplan.eval(run);
            run.shared.subplans[index] = Some(subplan);
            result
        }))
    }

    /// The row subplans that the expressions so far take fields of, each with the slot where they expect its value.
    pub fn assigned_rows(&mut self) -> Result<Vec<(Slot, Code)>> {
        let mut rows = Vec::new();
        for (&id, plan) in self.subplans.into_iter().flatten().rev() {
            if let Some(slot) = self.take_field(id, compiler::Field::Column(0)) {
                rows.push((slot, self.subplan(id, plan)?));
            }
        }
        Ok(rows)
    }

    fn new_subplan(&mut self, plan: &spatedb_planner::Subplan) -> Result<Subplan> {
        let start = self.mark();
        let mut mark = start;
        let outputs = &plan.rows.outputs;
        let kind = match &plan.kind {
            SubplanKind::Exists => Kind::Exists,
            SubplanKind::Scalar => Kind::Single(None),
            SubplanKind::Row(names) => Kind::Single(Some(record_fields(names, outputs))),
            SubplanKind::Array => Kind::Array { nested: outputs.iter().any(|output| output.ty.is_slice()) },
            SubplanKind::Quantified { quantifier, test, .. } => Kind::Quantified(*quantifier, self.expr(test)?),
            SubplanKind::Hashed(values) => {
                let members = Members { whole: KeyTable::new(values.len()), with_nulls: KeyTable::new(values.len()) };
                let values = self.exprs(values)?;
                mark = self.mark();
                Kind::Hashed(values, members)
            }
        };
        let source = self.rows(&plan.rows)?;
        let dependencies = Dependencies::new(self.inputs_since(mark));
        let expiries = self.take_expiries(start, Supplier::StillToCompile);
        let (volatile, result) = (plan.volatile, Value::Null);
        Ok(Subplan { kind, source, dependencies, volatile, expiries, result, row: Vec::new() })
    }
}
