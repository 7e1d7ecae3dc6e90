//! SQL values, their text and binary forms, index keys, casts, operators and functions.
//!
//! A [`Value`] knows enough of itself to be compared, hashed, [stored](Value::store) and made into a [`key`]. Reading
//! and printing it also takes its [`Type`] and a [`Context`]. Everything that SQL can call is declared once in the
//! [`registry()`], from which [`resolve`] picks by PostgreSQL's rules.

mod aggregate;
mod array;
mod boolean;
mod bytea;
pub mod collation;
mod context;
pub mod datetime;
mod encoding;
mod enumeration;
mod errors;
pub mod fast;
mod float;
mod generic;
mod hash;
mod identifier;
mod inet;
mod integer;
mod io;
mod json;
pub mod key;
mod kind;
mod modifier;
mod numeric;
mod order;
mod random;
mod record;
mod regex;
mod registry;
pub mod resolve;
mod scan;
mod store;
mod string;
mod template;
mod text;
mod ty;
mod uuid;
mod value;

pub use array::{Array, Dimension};
pub use collation::Collation;
pub use context::{
    ByteaOutput, Context, DateOrder, DateStyle, EnumLabel, Field, FixedContext, IntervalStyle, Settings, UserType,
    UserTypeShape,
};
pub use datetime::{Interval, TimeZone};
pub use encoding::Encoding;
pub use inet::Inet;
pub use integer::read_plain_integer;
pub use io::{read_binary, read_text, to_text, utf8, write_binary, write_text};
pub use json::Json;
pub use json::path::takes_json_containers;
pub use kind::{Category, Kind};
pub use modifier::apply_modifier;
pub use numeric::Numeric;
pub use registry::{
    Accumulator, Args, Body, Builder, Cast, CastContext, Comparison, Declaration, Function, FunctionId, Parameter,
    Registry, Rows, Signature, Volatility, extend_registry, registry, rows,
};
pub use string::Text;
pub use ty::Type;
pub use value::{EnumValue, Record, Value};

/// Names a type, a table or any other object of the catalog.
pub type Oid = u32;

fn declare(b: &mut Builder) {
    order::declare(b);
    boolean::declare(b);
    integer::declare(b);
    identifier::declare(b);
    float::declare(b);
    numeric::declare(b);
    text::declare(b);
    collation::declare(b);
    bytea::declare(b);
    datetime::declare(b);
    uuid::declare(b);
    inet::declare(b);
    enumeration::declare(b);
    array::declare(b);
    json::declare(b);
    regex::declare(b);
    template::declare(b);
    hash::declare(b);
    random::declare(b);
    generic::declare(b);
    aggregate::declare(b);
}
