//! Grouping and aggregates, by hashing.
//!
//! If the input brings each group's rows together, a pass simply ends after a few groups, and the next reads on.
//! Otherwise, when the table is full, rows of the groups that are not in it are set aside for later passes. An
//! aggregate with `DISTINCT` or `ORDER BY` sorts its inputs for all the groups of a pass at once, by group and then by
//! its own order.

use spatedb_error::{Error, Result};
use spatedb_planner::{GroupMethod, Node};
use spatedb_query::{Aggregate, AggregateCall, Expr, ExprKind, Grouping, Oid};
use spatedb_types::key::Order;
use spatedb_types::{Accumulator, Args, Body, Collation, FunctionId, Type, Value};

use super::keyed::KeyedInput;
use super::sort::{RowSorter, order_of};
use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler};
use crate::expr::{Code, eval_into};
use crate::run::{Run, Slot};
use crate::store::{KeyTable, release};

/// Roughly the memory of an accumulator that does not grow.
const STATE_BYTES: usize = 64;
const ADJACENT_GROUPS_PER_PASS: usize = 32;

/// An aggregate function, with the types that it is called for.
pub(super) struct Folder {
    function: FunctionId,
    start: fn() -> Box<dyn Accumulator>,
    types: Vec<Type>,
    result: Type,
    collation: Collation,
    /// Whether it is one of those that gather their inputs.
    may_grow: bool,
}

impl Folder {
    pub fn new<'e>(
        function: FunctionId,
        args: impl IntoIterator<Item = &'e Expr>,
        result: Type,
        collation: Oid,
    ) -> Result<Self> {
        let Body::Aggregate(start) = function.body else {
            return Err(Error::internal(format!("{} is not an aggregate", function.key)));
        };
        Ok(Self {
            function,
            start,
            types: args.into_iter().map(|arg| arg.ty).collect(),
            result,
            collation: Collation(collation),
            may_grow: function.name.contains("_agg"),
        })
    }

    pub fn start(&self) -> Box<dyn Accumulator> {
        (self.start)()
    }

    fn args<'a>(&'a self, values: &'a [Value], run: &'a Run) -> Args<'a> {
        Args {
            values,
            types: &self.types,
            result: self.result,
            collation: self.collation,
            cx: run.environment.context(),
        }
    }

    /// See [`Accumulator::remove`].
    pub fn remove(&self, state: &mut dyn Accumulator, values: &[Value], run: &Run) -> Result<bool> {
        let was_skipped = self.function.strict && values.iter().any(Value::is_null);
        Ok(was_skipped || state.remove(&self.args(values, run))?)
    }

    #[inline]
    pub fn add(&self, state: &mut dyn Accumulator, values: &[Value], run: &Run) -> Result<()> {
        if self.function.strict && values.iter().any(Value::is_null) {
            Ok(())
        } else {
            state.add(&self.args(values, run))
        }
    }

    /// The same, and by how many bytes the state has grown.
    #[inline]
    fn add_measured(&self, state: &mut dyn Accumulator, values: &[Value], run: &Run) -> Result<usize> {
        if !self.may_grow {
            return self.add(state, values, run).map(|()| 0);
        }
        let before = state.heap_bytes();
        self.add(state, values, run).map(|()| state.heap_bytes().saturating_sub(before))
    }

    pub fn finish(&self, state: &dyn Accumulator, direct: &[Value], run: &Run) -> Result<Value> {
        state.finish(&self.args(direct, run))
    }
}

struct Call {
    folder: Folder,
    /// For `WITHIN GROUP`, the arguments that are evaluated once a group, when it is finished.
    direct: Vec<Code>,
    args: Vec<Code>,
    filter: Option<Code>,
    sorting: Option<Box<Sorting>>,
    slot: Slot,
}

struct Sorting {
    /// With `DISTINCT`, they end with every argument.
    keys: Vec<SortKey>,
    orders: Vec<Order>,
    is_distinct: bool,
    sorter: Option<RowSorter>,
    key: Vec<Value>,
}

enum SortKey {
    /// An argument is evaluated once, since it may be volatile.
    Argument(usize, Sorted),
    Other(Code),
}

/// What [`Expr::into_own_sort_key`] does to an expression, for its value.
enum Sorted {
    Whole(Collation, Type),
    /// A row's value does not say which collations its fields have.
    Fields(Vec<Sorted>),
}

impl Sorted {
    fn of(expr: &Expr) -> Self {
        match &expr.kind {
            ExprKind::Row { fields, .. } if expr.clone().into_own_sort_key() != *expr => {
                Self::Fields(fields.iter().map(Self::of).collect())
            }
            _ => Self::Whole(Collation(expr.collation), expr.ty),
        }
    }

    fn key(&self, value: &Value) -> Value {
        match self {
            Self::Whole(collation, ty) => collation.sort_key(value, *ty),
            Self::Fields(fields) => value.as_record().map_or(Value::Null, |row| {
                let keys = fields.iter().zip(&row.values).map(|(field, value)| field.key(value));
                Value::record(row.fields.clone(), keys.collect())
            }),
        }
    }
}

struct HashAggregate {
    input: KeyedInput,
    method: GroupMethod,
    /// Whether the last pass ended at a row that is still to be added.
    has_pending_row: bool,
    key_columns: Columns,
    calls: Vec<Call>,
    /// For each `GROUPING(...)`, its slot and its value in each grouping set.
    set_masks: Vec<(Slot, Vec<i64>)>,
    /// The keys of the groups that exist even if there are no rows.
    standing: Vec<Vec<Value>>,
    groups: KeyTable,
    /// For each group, one for each call.
    states: Vec<Box<dyn Accumulator>>,
    /// What they hold beyond [`STATE_BYTES`] each.
    gathered_bytes: usize,
    /// `None` before the first pass.
    next_group: Option<usize>,
    values: Vec<Value>,
}

impl HashAggregate {
    fn start_group(states: &mut Vec<Box<dyn Accumulator>>, calls: &[Call]) {
        states.extend(calls.iter().map(|call| call.folder.start()));
    }

    /// The current row's group, unless the row is left for a later pass.
    #[inline]
    fn group(&mut self, run: &mut Run) -> Result<Option<usize>> {
        if self.input.key.is_empty() {
            return Ok(Some(0));
        }
        let hash = self.groups.hash(&self.input.key);
        if let Some(group) = self.groups.find(hash, &self.input.key) {
            return Ok(Some(group));
        }
        if self.method == GroupMethod::Adjacent {
            self.has_pending_row = self.groups.len() == ADJACENT_GROUPS_PER_PASS;
            if self.has_pending_row {
                return Ok(None);
            }
        } else if self.input.is_full(self.groups.bytes() + self.states.len() * STATE_BYTES + self.gathered_bytes) {
            return self.input.set_aside(run, hash).map(|()| None);
        }
        Self::start_group(&mut self.states, &self.calls);
        Ok(Some(self.groups.insert(hash, &self.input.key)))
    }

    fn read_pass(&mut self, run: &mut Run) -> Result<()> {
        while std::mem::take(&mut self.has_pending_row) || self.input.next(run)? {
            let group = match self.group(run)? {
                Some(group) => group,
                None if self.has_pending_row => break,
                None => continue,
            };
            let states = &mut self.states[group * self.calls.len()..];
            for (call, state) in self.calls.iter_mut().zip(states) {
                if let Some(filter) = &mut call.filter
                    && !filter.holds(run)?
                {
                    continue;
                }
                if let (None, [only]) = (&call.sorting, call.args.as_slice())
                    && let Some(value) = only.peek(run)
                {
                    self.gathered_bytes += call.folder.add_measured(&mut **state, std::slice::from_ref(value), run)?;
                    continue;
                }
                eval_into(&mut call.args, run, &mut self.values)?;
                match &mut call.sorting {
                    None => self.gathered_bytes += call.folder.add_measured(&mut **state, &self.values, run)?,
                    Some(sorting) => sorting.push(group, &self.values, run)?,
                }
            }
        }
        (0..self.calls.len()).try_for_each(|call| self.feed_sorted(call, run))
    }

    fn feed_sorted(&mut self, number: usize, run: &mut Run) -> Result<()> {
        let count = self.calls.len();
        let Call { folder, sorting: Some(sorting), .. } = &mut self.calls[number] else { return Ok(()) };
        let Some(sorter) = sorting.sorter.take() else { return Ok(()) };
        let (mut sorted, mut previous) = (sorter.finish()?, Vec::new());
        while let Some(record) = sorted.next_record()? {
            run.step()?;
            if sorting.is_distinct && record.key == previous {
                continue;
            }
            record.key.clone_into(&mut previous);
            let group = record.key.first_chunk().map_or(0, |bytes| u32::from_be_bytes(*bytes) as usize);
            self.values.clear();
            let mut payload = record.payload;
            while !payload.is_empty() {
                self.values.push(Value::load(&mut payload)?);
            }
            folder.add(&mut *self.states[group * count + number], &self.values, run)?;
        }
        Ok(())
    }

    fn clear(&mut self) {
        self.groups.clear();
        release(&mut self.states);
        self.gathered_bytes = 0;
        self.calls.iter_mut().filter_map(|call| call.sorting.as_mut()).for_each(|sorting| sorting.sorter = None);
    }
}

impl Sorting {
    fn push(&mut self, group: usize, args: &[Value], run: &mut Run) -> Result<()> {
        self.key.clear();
        for key in &mut self.keys {
            self.key.push(match key {
                SortKey::Argument(position, sorted) => sorted.key(&args[*position]),
                SortKey::Other(code) => code.eval(run)?,
            });
        }
        let sorter = match &mut self.sorter {
            Some(sorter) => sorter,
            None => self.sorter.insert(RowSorter::new(run)?),
        };
        sorter.key.extend((group as u32).to_be_bytes());
        sorter.push(&self.key, &self.orders, args)
    }
}

impl Operator for HashAggregate {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.clear();
        (self.next_group, self.has_pending_row) = (None, false);
        for key in &self.standing {
            self.groups.add(key);
            Self::start_group(&mut self.states, &self.calls);
        }
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        let mut group = match self.next_group {
            Some(group) => group,
            None => self.read_pass(run).map(|()| 0)?,
        };
        while group == self.groups.len() {
            if !self.has_pending_row && !self.input.next_pass()? {
                return Ok(false);
            }
            self.clear();
            self.read_pass(run)?;
            group = 0;
        }
        run.step()?;
        self.next_group = Some(group + 1);
        let key = self.groups.key(group);
        self.key_columns.set(run, key);
        let states = &self.states[group * self.calls.len()..];
        for (call, state) in self.calls.iter_mut().zip(states) {
            eval_into(&mut call.direct, run, &mut self.values)?;
            run.slots[call.slot] = call.folder.finish(&**state, &self.values, run)?;
        }
        for (slot, masks) in &self.set_masks {
            let set = if masks.len() > 1 { key.last().and_then(Value::as_int).unwrap_or(0) } else { 0 };
            run.slots[*slot] = Value::Int(masks[set as usize]);
        }
        Ok(true)
    }

    fn close(&mut self) {
        self.clear();
        self.values.clear();
        self.input.close();
    }
}

/// Yields each row once for each grouping set, with that set's keys and then its number.
struct EachSet {
    input: Boxed,
    keys: Vec<Code>,
    sets: Vec<Vec<usize>>,
    slots: Vec<Slot>,
    values: Vec<Value>,
    next_set: usize,
}

impl Operator for EachSet {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.next_set = self.sets.len();
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        if self.next_set == self.sets.len() {
            if !self.input.next(run)? {
                return Ok(false);
            }
            eval_into(&mut self.keys, run, &mut self.values)?;
            self.next_set = 0;
        }
        run.set_null(&self.slots);
        self.sets[self.next_set].iter().for_each(|&key| run.slots[self.slots[key]] = self.values[key].clone());
        run.slots[self.slots[self.keys.len()]] = Value::Int(self.next_set as i64);
        self.next_set += 1;
        Ok(true)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

impl Compiler<'_> {
    pub(super) fn aggregate(&mut self, input: &Node, grouping: &Grouping, method: GroupMethod) -> Result<Boxed> {
        let width = grouping.keys.len();
        let sets = grouping.sets.clone().unwrap_or_else(|| vec![(0..width).collect()]);
        let (mut calls, mut set_masks) = (Vec::new(), Vec::new());
        for (position, slot) in self.take(grouping.aggregate_source).plain {
            match &grouping.aggregates[position] {
                Aggregate::Call(call) => calls.push(self.aggregate_call(call, slot)?),
                Aggregate::Grouping(keys) => {
                    let mask =
                        |set: &Vec<usize>| keys.iter().fold(0, |mask, key| mask << 1 | i64::from(!set.contains(key)));
                    set_masks.push((slot, sets.iter().map(mask).collect()));
                }
            }
        }
        let key_columns = self.take(grouping.key_source);
        let (input, standing) = if grouping.sets.is_some() {
            let empty = (0..).zip(&sets).filter(|(_, set)| set.is_empty());
            let standing =
                empty.map(|(number, _)| [vec![Value::Null; width], vec![Value::Int(number)]].concat()).collect();
            (self.each_set(input, &grouping.keys, sets)?, standing)
        } else {
            (self.keyed(input, &grouping.keys)?, vec![Vec::new(); usize::from(width == 0)])
        };
        let groups = KeyTable::new(width + usize::from(grouping.sets.is_some()));
        let (states, values) = Default::default();
        Ok(Box::new(HashAggregate {
            input,
            method,
            has_pending_row: false,
            key_columns,
            calls,
            set_masks,
            standing,
            groups,
            states,
            gathered_bytes: 0,
            next_group: None,
            values,
        }))
    }

    fn each_set(&mut self, input: &Node, keys: &[Expr], sets: Vec<Vec<usize>>) -> Result<KeyedInput> {
        let mark = self.mark();
        let slots: Vec<Slot> = (0..=keys.len()).map(|_| self.new_slot()).collect();
        let set_keys = slots.iter().map(|&slot| Code::Slot(self.produce(slot))).collect();
        let keys = self.exprs(keys)?;
        let each = EachSet { input: self.node(input)?, keys, sets, slots, values: Vec::new(), next_set: 0 };
        Ok(KeyedInput::new(Box::new(each), set_keys, self.outputs_since(mark)))
    }

    fn aggregate_key(&mut self, expr: &Expr, args: &[&Expr]) -> Result<SortKey> {
        Ok(match args.iter().position(|arg| *arg == expr) {
            Some(position) => SortKey::Argument(position, Sorted::of(expr)),
            None => SortKey::Other(self.expr(&expr.clone().into_own_sort_key())?),
        })
    }

    fn aggregate_call(&mut self, call: &AggregateCall, slot: Slot) -> Result<Call> {
        let sort_keys = || call.order_by.iter().map(|key| &key.expr);
        let (direct, args): (&[Expr], Vec<&Expr>) =
            if call.within_group { (&call.args, sort_keys().collect()) } else { (&[], call.args.iter().collect()) };
        let mut sorting = None;
        if call.distinct || !call.order_by.is_empty() {
            let orders = call.order_by.iter().map(order_of).chain(args.iter().map(|_| Order::ASCENDING)).collect();
            let mut keys = sort_keys().map(|key| self.aggregate_key(key, &args)).collect::<Result<Vec<_>>>()?;
            if call.distinct {
                keys.extend((0..).zip(&args).map(|(position, arg)| SortKey::Argument(position, Sorted::of(arg))));
            }
            let is_distinct = call.distinct;
            sorting = Some(Box::new(Sorting { keys, orders, is_distinct, sorter: None, key: Vec::new() }));
        }
        Ok(Call {
            folder: Folder::new(call.function, args.iter().copied(), call.ty, call.collation)?,
            direct: self.exprs(direct)?,
            args: self.exprs(args)?,
            filter: self.optional_expr(call.filter.as_ref())?,
            sorting,
            slot,
        })
    }
}
