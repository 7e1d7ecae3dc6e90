//! Working out what `anyelement`, `anycompatible` and their relatives stand for in one call.

use spatedb_error::Result;

use super::{common_type, is_implicit, is_unknown};
use crate::errors::error;
use crate::{Kind, Type};

pub struct Bindings {
    /// `None` if every argument of the family is unknown.
    element: Option<Type>,
    /// Kept beside the element, since it may be `int2vector` or `oidvector`.
    array: Option<Type>,
    compatible: Type,
}

impl Bindings {
    /// `None` if the arguments contradict each other or their parameters.
    pub fn new(declared: &[Type], actual: &[Type]) -> Option<Self> {
        let (mut element, mut array, mut compatibles) = (None, None, Vec::new());
        let agree = |slot: &mut Option<Type>, ty: Type| slot.get_or_insert(ty.unmodified()).is(ty).then_some(());
        for (wanted, &given) in declared.iter().zip(actual).filter(|&(_, &given)| !is_unknown(given)) {
            match wanted.kind() {
                Kind::AnyElement | Kind::AnyNonArray | Kind::AnyEnum => agree(&mut element, given)?,
                // A column of the catalog's, which suits a function that has no use for the element's type.
                Kind::AnyArray if given.kind() == Kind::AnyArray => agree(&mut array, given)?,
                Kind::AnyArray => {
                    agree(&mut array, given.base())?;
                    agree(&mut element, given.element()?)?;
                }
                Kind::AnyCompatible | Kind::AnyCompatibleNonArray => compatibles.push(given),
                Kind::AnyCompatibleArray => compatibles.push(given.element()?),
                _ => {}
            }
        }
        let compatible = common_type(&compatibles).ok()?.unmodified();
        let satisfied = |wanted: &Type| match wanted.kind() {
            Kind::AnyNonArray => !element.is_some_and(Type::is_array),
            Kind::AnyEnum => element.is_some_and(|ty| ty.kind() == Kind::Enum && !ty.is_domain()),
            Kind::AnyCompatibleNonArray => !compatible.is_array(),
            _ => true,
        };
        (declared.iter().all(satisfied) && compatibles.iter().all(|&ty| is_implicit(ty, compatible))).then_some(Self {
            element,
            array,
            compatible,
        })
    }

    pub fn substitute(&self, ty: Type) -> Result<Type> {
        let element = || {
            let unknown =
                || error!(DATATYPE_MISMATCH, "could not determine polymorphic type because input has type unknown");
            self.element.ok_or_else(unknown)
        };
        let array_of = |ty: Type| {
            ty.array().ok_or_else(|| error!(UNDEFINED_OBJECT, "could not find array type for data type {ty}"))
        };
        match ty.kind() {
            Kind::AnyElement | Kind::AnyNonArray | Kind::AnyEnum => element(),
            Kind::AnyArray => self.array.map_or_else(|| array_of(element()?), Ok),
            Kind::AnyCompatible | Kind::AnyCompatibleNonArray => Ok(self.compatible),
            Kind::AnyCompatibleArray => array_of(self.compatible),
            _ => Ok(ty),
        }
    }
}
