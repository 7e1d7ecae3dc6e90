//! SQL values, their text and binary forms, index keys, casts, operators and functions.
//!
//! A [`Value`] knows enough of itself to be compared, hashed, [stored](Value::store) and made into a [`key`]. Reading
//! and printing it also takes its [`Type`] and a [`Context`]. Everything that SQL can call is declared once in the
//! [`registry()`], from which [`resolve`] picks by PostgreSQL's rules.

mod context;
pub mod datetime;
mod encoding;
pub mod fast;
mod io;
pub mod key;
mod kind;
mod numeric;
mod order;
mod registry;
pub mod resolve;
mod store;
mod string;
mod ty;
mod value;

pub use context::{
    ByteaOutput, Context, DateOrder, DateStyle, EnumLabel, Field, FixedContext, IntervalStyle, Settings, UserType,
    UserTypeShape,
};
pub use datetime::{Interval, TimeZone};
pub use encoding::Encoding;
pub use io::{apply_modifier, read_binary, read_text, to_text, utf8, write_binary, write_text};
pub use kind::{Category, Kind};
pub use numeric::Numeric;
pub use registry::{
    Accumulator, Args, Body, Builder, Cast, CastContext, Comparison, Declaration, Function, FunctionId, Parameter,
    Registry, Rows, Signature, Volatility, extend_registry, registry,
};
pub use string::Text;
pub use ty::Type;
pub use value::{Array, Dimension, EnumValue, Record, Value};

/// Names a type, a table or any other object of the catalog.
pub type Oid = u32;
