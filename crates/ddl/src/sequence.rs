//! Creating and altering sequences.

use spatedb_binder::bind_type;
use spatedb_catalog::{Column, Counter, Oid, Relation, RelationKind, Sequence, SequenceOptions, SequencePosition};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, QualifiedName, SequenceOption};
use spatedb_types::Type;

use crate::context::Context;
use crate::lookup;
use crate::naming::{self, Among};
use crate::schema::Placement;

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateSequence) -> Result<()> {
    let place = cx.place(&statement.name, statement.persistence)?;
    if !cx.is_free(place.schema, &statement.name.name, statement.if_not_exists)? {
        return Ok(());
    }
    refuse_identity_options(&statement.options)?;
    let (options, position) = resolve(cx, None, &statement.options)?;
    let owned_by = owner(cx, place.schema, cx.host.current_role(), &statement.options)?.flatten();
    let sequence = Sequence { counter: Counter::create(cx.session(), position)?, options, owned_by, identity: false };
    enter(cx, place, &statement.name.name, cx.host.current_role(), sequence).map(drop)
}

/// Creates the sequence of a serial column or, given its options, of an identity column.
pub(crate) fn create_for_column(
    cx: &mut Context,
    table: &Relation,
    position: u16,
    identity: Option<&[SequenceOption]>,
) -> Result<Oid> {
    let column = &table.columns[usize::from(position)];
    let mut place = Placement { schema: table.schema, persistence: table.persistence };
    let mut name = naming::choose(&cx.catalog(), table.schema, Among::Relations, &table.name, &[&column.name], "seq");
    let written = identity.unwrap_or_default();
    for option in written {
        match option {
            SequenceOption::Name(chosen) => {
                name = chosen.name.clone();
                if chosen.schema.is_some() {
                    place.schema = cx.creation_schema(chosen)?;
                }
            }
            SequenceOption::Logged(_) if table.persistence == spatedb_catalog::Persistence::Temporary => {
                return Err(error!(INVALID_TABLE_DEFINITION, "cannot set logged status of a temporary sequence"));
            }
            SequenceOption::Logged(true) => place.persistence = spatedb_catalog::Persistence::Permanent,
            SequenceOption::Logged(false) => place.persistence = spatedb_catalog::Persistence::Unlogged,
            SequenceOption::As(_) => return Err(error!(SYNTAX_ERROR, "conflicting or redundant options")),
            _ => {}
        }
    }
    cx.require_free(place.schema, &name)?;
    let (options, start) = Draft::new(identity_type(column.ty)?).apply(None, written)?;
    let counter = Counter::create(cx.session(), start)?;
    let sequence = Sequence { counter, options, owned_by: Some((table.oid, position)), identity: identity.is_some() };
    enter(cx, place, &name, table.owner, sequence)
}

fn enter(cx: &mut Context, place: Placement, name: &str, owner: Oid, sequence: Sequence) -> Result<Oid> {
    let oid = cx.new_oid()?;
    let columns = [("last_value", Type::INT8), ("log_cnt", Type::INT8), ("is_called", Type::BOOL)]
        .map(|(name, ty)| Column { not_null: true, ..Column::new(name, ty, 0) });
    let relation = Relation::new(oid, place.schema, name, columns.into(), RelationKind::Sequence(sequence));
    cx.create(Relation { owner, persistence: place.persistence, ..relation })?;
    Ok(oid)
}

pub(crate) fn alter(cx: &mut Context, name: &QualifiedName, if_exists: bool, options: &[SequenceOption]) -> Result<()> {
    let Some(relation) = cx.open_if(name, LockMode::ShareRowExclusive, if_exists)? else { return Ok(()) };
    let Some(sequence) = relation.sequence() else {
        return Err(lookup::wrong_kind(&relation, format!("cannot open relation \"{}\"", relation.name)));
    };
    refuse_identity_options(options)?;
    if let Some(owned_by) = owner(cx, relation.schema, relation.owner, options)? {
        if let Some((table, _)) = sequence.owned_by.filter(|_| sequence.identity) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot change ownership of identity sequence").detail(format!(
                "Sequence \"{}\" is linked to table \"{}\".",
                relation.name,
                cx.relation(table)?.name
            )));
        }
        edit(cx, relation.oid, |sequence| sequence.owned_by = owned_by)?;
    }
    if options.iter().all(|option| matches!(option, SequenceOption::OwnedBy(_))) {
        return Ok(());
    }
    reconfigure(cx, relation.oid, options)
}

/// Applies options to a sequence. It moves to a new counter, so that a rollback restores the old one.
pub(crate) fn reconfigure(cx: &mut Context, oid: Oid, options: &[SequenceOption]) -> Result<()> {
    replace_counter(cx, oid, |cx, old| resolve(cx, Some(old), options))
}

/// Follows a change in the type of its identity column.
pub(crate) fn retype(cx: &mut Context, oid: Oid, ty: Type) -> Result<()> {
    replace_counter(cx, oid, |_, old| {
        Draft::of(old.options).retyped(identity_type(ty)?).apply(Some(old.counter.position()), &[])
    })
}

/// Takes on the options of another sequence, and starts afresh.
pub(crate) fn copy_options(cx: &mut Context, oid: Oid, options: SequenceOptions) -> Result<()> {
    replace_counter(cx, oid, |_, _| Ok((options, SequencePosition { last_value: options.start, is_called: false })))
}

fn replace_counter(
    cx: &mut Context,
    oid: Oid,
    decide: impl FnOnce(&Context, &Sequence) -> Result<(SequenceOptions, SequencePosition)>,
) -> Result<()> {
    let relation = cx.lock(oid, LockMode::ShareRowExclusive)?;
    let Some(old) = relation.sequence() else { return Ok(()) };
    let (options, position) = decide(cx, old)?;
    let counter = Counter::create(cx.session(), position)?;
    cx.session().drop_storage(old.counter.storage_id())?;
    edit(cx, oid, |sequence| (sequence.counter, sequence.options) = (counter, options))
}

pub(crate) fn edit(cx: &mut Context, oid: Oid, edit: impl FnOnce(&mut Sequence)) -> Result<()> {
    cx.update(oid, |relation: &mut Relation| relation.sequence_mut().map_or((), edit))
}

fn refuse_identity_options(options: &[SequenceOption]) -> Result<()> {
    match options.iter().any(|option| matches!(option, SequenceOption::Name(_) | SequenceOption::Logged(_))) {
        true => Err(error!(SYNTAX_ERROR, "invalid sequence option SEQUENCE NAME")),
        false => Ok(()),
    }
}

/// What `OWNED BY` says, if there is such an option.
fn owner(cx: &mut Context, schema: Oid, role: Oid, options: &[SequenceOption]) -> Result<Option<Option<(Oid, u16)>>> {
    let written = options.iter().find_map(|option| match option {
        SequenceOption::OwnedBy(column) => Some(column),
        _ => None,
    });
    let Some(Some((table, column))) = written else { return Ok(written.map(|_| None)) };
    let table = cx.peek(table)?;
    let table = cx.lock(table.oid, LockMode::AccessShare)?;
    if !["table", "view"].contains(&table.kind.noun()) {
        return Err(lookup::wrong_kind(&table, format!("sequence cannot be owned by relation \"{}\"", table.name)));
    }
    if table.owner != role {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "sequence must have same owner as table it is linked to"));
    }
    if table.schema != schema {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "sequence must be in same schema as table it is linked to"
        ));
    }
    Ok(Some(Some((table.oid, lookup::column(&table, column)?))))
}

fn resolve(
    cx: &Context,
    old: Option<&Sequence>,
    options: &[SequenceOption],
) -> Result<(SequenceOptions, SequencePosition)> {
    let mut draft = old.map_or(Draft::new(Type::INT8), |old| Draft::of(old.options));
    for option in options {
        if let SequenceOption::As(name) = option {
            let ty = bind_type(cx.host, name)?;
            range(ty)
                .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "sequence type must be smallint, integer, or bigint"))?;
            draft = draft.retyped(ty);
        }
    }
    draft.apply(old.map(|old| old.counter.position()), options)
}

pub(crate) fn identity_type(ty: Type) -> Result<Type> {
    let refusal = || error!(INVALID_PARAMETER_VALUE, "identity column type must be smallint, integer, or bigint");
    range(ty).map(|_| ty).ok_or_else(refusal)
}

fn range(ty: Type) -> Option<(i64, i64)> {
    let ranges = [(Type::INT2, i16::MAX.into()), (Type::INT4, i32::MAX.into()), (Type::INT8, i64::MAX)];
    ranges.into_iter().find(|&(known, _)| known == ty).map(|(_, max)| (-max - 1, max))
}

/// Options on their way to being settled. An absent one takes its default, which depends on the others.
struct Draft {
    ty: Type,
    start: Option<i64>,
    increment: i64,
    min: Option<i64>,
    max: Option<i64>,
    cache: i64,
    cycle: bool,
}

impl Draft {
    fn new(ty: Type) -> Self {
        Self { ty, start: None, increment: 1, min: None, max: None, cache: 1, cycle: false }
    }

    fn of(SequenceOptions { ty, start, increment, min, max, cache, cycle }: SequenceOptions) -> Self {
        Self { ty, start: Some(start), increment, min: Some(min), max: Some(max), cache, cycle }
    }

    /// A bound that was the old type's becomes the new type's.
    fn retyped(self, ty: Type) -> Self {
        let ((old_min, old_max), (new_min, new_max)) =
            (range(self.ty).unwrap_or_default(), range(ty).unwrap_or_default());
        let min = self.min.map(|min| if min == old_min { new_min } else { min });
        let max = self.max.map(|max| if max == old_max { new_max } else { max });
        Self { ty, min, max, ..self }
    }

    fn apply(
        mut self,
        position: Option<SequencePosition>,
        options: &[SequenceOption],
    ) -> Result<(SequenceOptions, SequencePosition)> {
        let mut restart = None;
        for option in options {
            match *option {
                SequenceOption::Increment(increment) => self.increment = increment,
                SequenceOption::MinValue(min) => self.min = min,
                SequenceOption::MaxValue(max) => self.max = max,
                SequenceOption::Start(start) => self.start = Some(start),
                SequenceOption::Restart(value) => restart = Some(value),
                SequenceOption::Cache(cache) => self.cache = cache,
                SequenceOption::Cycle(cycle) => self.cycle = cycle,
                _ => {}
            }
        }
        let options = self.settle()?;
        let fresh = SequencePosition { last_value: restart.flatten().unwrap_or(options.start), is_called: false };
        let position = position.filter(|_| restart.is_none()).unwrap_or(fresh);
        check_within(&options, "RESTART", position.last_value)?;
        Ok((options, position))
    }

    fn settle(self) -> Result<SequenceOptions> {
        let Self { ty, increment, cache, cycle, .. } = self;
        if increment == 0 {
            return Err(error!(INVALID_PARAMETER_VALUE, "INCREMENT must not be zero"));
        }
        let (lowest, highest) = range(ty).unwrap_or_default();
        let max = self.max.unwrap_or(if increment > 0 { highest } else { -1 });
        let min = self.min.unwrap_or(if increment > 0 { 1 } else { lowest });
        for (name, bound) in [("MAXVALUE", max), ("MINVALUE", min)] {
            if !(lowest..=highest).contains(&bound) {
                return Err(error!(
                    INVALID_PARAMETER_VALUE,
                    "{name} ({bound}) is out of range for sequence data type {ty}"
                ));
            }
        }
        if min >= max {
            return Err(error!(INVALID_PARAMETER_VALUE, "MINVALUE ({min}) must be less than MAXVALUE ({max})"));
        }
        let start = self.start.unwrap_or(if increment > 0 { min } else { max });
        let options = SequenceOptions { ty, start, increment, min, max, cache, cycle };
        check_within(&options, "START", start)?;
        if cache <= 0 {
            return Err(error!(INVALID_PARAMETER_VALUE, "CACHE ({cache}) must be greater than zero"));
        }
        Ok(options)
    }
}

fn check_within(&SequenceOptions { min, max, .. }: &SequenceOptions, name: &str, value: i64) -> Result<()> {
    if value < min {
        return Err(error!(INVALID_PARAMETER_VALUE, "{name} value ({value}) cannot be less than MINVALUE ({min})"));
    }
    if value > max {
        return Err(error!(INVALID_PARAMETER_VALUE, "{name} value ({value}) cannot be greater than MAXVALUE ({max})"));
    }
    Ok(())
}
