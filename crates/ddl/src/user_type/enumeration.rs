//! Enums.

use spatedb_catalog::{EnumLabel, TypeKind, UserType};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::MAX_NAME_BYTES;
use spatedb_parser::ast::{AlterEnum, EnumPlace, QualifiedName};
use spatedb_types::Type;

use crate::context::Context;

pub(crate) fn create(cx: &mut Context, name: &QualifiedName, written: &[String]) -> Result<()> {
    let schema = cx.creation_schema(name)?;
    super::make_room(cx, schema, &name.name)?;
    let oid = cx.new_oid_pair()?;
    let (mut labels, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for (label, order) in written.iter().zip(1_u32..) {
        check_length(label)?;
        if !seen.insert(label) {
            return Err(error!(
                UNIQUE_VIOLATION,
                "duplicate key value violates unique constraint \"pg_enum_typid_label_index\""
            )
            .detail(format!("Key (enumtypid, enumlabel)=({oid}, {label}) already exists.")));
        }
        labels.push(EnumLabel { oid: cx.new_oid()?, label: label.clone(), order: order.into() });
    }
    super::enter(cx, schema, &name.name, Type::enumeration(oid), TypeKind::Enum(labels))
}

pub(crate) fn alter(cx: &mut Context, name: &QualifiedName, action: &AlterEnum) -> Result<()> {
    let ty = cx.lock_object::<UserType>(cx.user_type_named(name)?.oid, LockMode::Exclusive)?;
    let TypeKind::Enum(labels) = &ty.kind else {
        return Err(error!(WRONG_OBJECT_TYPE, "{} is not an enum", cx.type_name(ty.ty)));
    };
    let mut labels = labels.clone();
    let duplicate = |label| error!(DUPLICATE_OBJECT, "enum label \"{label}\" already exists");
    match action {
        AlterEnum::AddValue { label, if_not_exists, place } => {
            check_length(label)?;
            if position(&labels, label).is_ok() {
                return cx.skip_or_fail(*if_not_exists, duplicate(label));
            }
            let at = match place {
                None => labels.len(),
                Some(EnumPlace::Before(neighbor)) => position(&labels, neighbor)?,
                Some(EnumPlace::After(neighbor)) => position(&labels, neighbor)? + 1,
            };
            let order = order_at(&labels, at)?;
            labels.insert(at, EnumLabel { oid: cx.new_oid()?, label: label.clone(), order });
        }
        AlterEnum::RenameValue { old, new } => {
            check_length(new)?;
            let at = position(&labels, old)?;
            if position(&labels, new).is_ok() {
                return Err(duplicate(new));
            }
            labels[at].label.clone_from(new);
        }
    }
    cx.update(ty.oid, |ty: &mut UserType| ty.kind = TypeKind::Enum(labels))
}

/// Stored values and index keys carry a label's order, so the others cannot be renumbered to make room.
fn order_at(labels: &[EnumLabel], at: usize) -> Result<f64> {
    match (labels[..at].last(), labels.get(at)) {
        (None, None) => Ok(1.0),
        (None, Some(next)) => Ok(next.order - 1.0),
        (Some(previous), None) => Ok(previous.order + 1.0),
        (Some(previous), Some(next)) => {
            let middle = previous.order.midpoint(next.order);
            (previous.order < middle && middle < next.order).then_some(middle).ok_or_else(|| {
                error!(
                    PROGRAM_LIMIT_EXCEEDED,
                    "no room for an enum label between \"{}\" and \"{}\"", previous.label, next.label
                )
            })
        }
    }
}

fn position(labels: &[EnumLabel], label: &str) -> Result<usize> {
    let found = labels.iter().position(|known| known.label == label);
    found.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "\"{label}\" is not an existing enum label"))
}

fn check_length(label: &str) -> Result<()> {
    if label.len() > MAX_NAME_BYTES {
        return Err(error!(INVALID_NAME, "invalid enum label \"{label}\"")
            .detail(format!("Labels must be {MAX_NAME_BYTES} bytes or less.")));
    }
    Ok(())
}
