//! What reading, printing and calling a function may need from the session.

use std::any::{Any, TypeId};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spatedb_error::{Error, Result};

use crate::{EnumValue, Kind, Oid, TimeZone, Type, Value, datetime};

/// The session, as types and functions see it. The defaults are those of a session with no catalog.
pub trait Context {
    fn settings(&self) -> &Settings;

    /// When the transaction began, in the units of [`Value::TimestampTz`]. See [`datetime::now`].
    fn transaction_time(&self) -> i64;

    fn statement_time(&self) -> i64 {
        self.transaction_time()
    }

    /// Describes an enum, a composite or a domain.
    fn user_type(&self, _oid: Oid) -> Option<Arc<UserType>> {
        None
    }

    /// Finds a type by the name that SQL would give it, such as `varchar(3)[]`.
    fn parse_type(&self, name: &str) -> Result<Type> {
        Type::from_name(name).ok_or_else(|| Error::unsupported("looking up a type without a catalog"))
    }

    /// Checks a value of the base type, perhaps NULL, against a domain's constraints. [`crate::read_text`] and
    /// [`crate::read_binary`] call it for every domain they meet, within arrays and rows too.
    fn check_domain(&self, _domain: Type, _value: &Value) -> Result<()> {
        Ok(())
    }

    /// Reads a name as a value of the `reg*` type `kind`. Numbers and `-` never come here.
    fn object_oid(&self, _kind: Kind, _name: &str) -> Result<Oid> {
        Err(Error::unsupported("looking up a name without a catalog"))
    }

    /// Prints a value of the `reg*` type `kind`, if there is such an object.
    fn object_name(&self, _kind: Kind, _oid: Oid) -> Option<String> {
        None
    }

    /// Fails if the statement was cancelled. Functions that can run for long call it.
    fn check_interrupt(&self) -> Result<()> {
        Ok(())
    }

    /// Lends whatever of the session has the Rust type `id`, to a function that a higher crate declared. Such a
    /// function asks through [`crate::Args::state`].
    fn state(&self, _id: TypeId) -> Option<&dyn Any> {
        None
    }
}

impl dyn Context + '_ {
    /// A type's name as error messages give it.
    pub fn type_name(&self, ty: Type) -> String {
        ty.name(&|oid| self.user_type(oid).map(|user| user.name.clone()))
    }
}

/// A context with no catalog, whose clock stands still.
#[derive(Clone, Debug)]
pub struct FixedContext {
    pub settings: Settings,
    pub now: i64,
}

impl Default for FixedContext {
    fn default() -> Self {
        Self { settings: Settings::default(), now: datetime::now() }
    }
}

impl Context for FixedContext {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn transaction_time(&self) -> i64 {
        self.now
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct UserType {
    /// As it is to be printed: quoted, and qualified if it must be.
    pub name: String,
    pub ty: Type,
    pub shape: UserTypeShape,
}

#[derive(Clone, PartialEq, Debug)]
pub enum UserTypeShape {
    /// In sort order.
    Enum(Vec<EnumLabel>),
    /// Without dropped columns.
    Composite(Arc<[Field]>),
    Domain,
}

#[derive(Clone, PartialEq, Debug)]
pub struct EnumLabel {
    pub label: String,
    pub value: EnumValue,
    /// This transaction added it to an older type, and may not use it yet.
    pub is_pending: bool,
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
}

impl Field {
    pub fn list<'a>(fields: impl IntoIterator<Item = (&'a str, Type)>) -> Arc<[Field]> {
        fields.into_iter().map(|(name, ty)| Field { name: name.to_owned(), ty }).collect()
    }
}

/// The settings that change how values are read and printed.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Settings {
    pub time_zone: TimeZone,
    pub date_style: DateStyle,
    pub date_order: DateOrder,
    pub interval_style: IntervalStyle,
    pub extra_float_digits: i32,
    pub bytea_output: ByteaOutput,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            time_zone: TimeZone::utc(),
            date_style: DateStyle::Iso,
            date_order: DateOrder::Mdy,
            interval_style: IntervalStyle::Postgres,
            extra_float_digits: 1,
            bytea_output: ByteaOutput::Hex,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum DateStyle {
    Iso,
    Postgres,
    Sql,
    German,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum DateOrder {
    Mdy,
    Dmy,
    Ymd,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum IntervalStyle {
    Postgres,
    PostgresVerbose,
    SqlStandard,
    Iso8601,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ByteaOutput {
    Hex,
    Escape,
}
