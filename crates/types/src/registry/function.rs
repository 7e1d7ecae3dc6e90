//! What is known of a function, and how it is called.

use std::any::{Any, TypeId};
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spatedb_error::{Error, Result};

use super::{Signature, registry};
use crate::{Array, Collation, Context, Json, Numeric, Oid, Type, Value};

/// A built-in function, operator, cast function or aggregate.
#[derive(Clone)]
pub struct Function {
    /// For the catalog's tables. It may change between releases, so nothing stores it.
    pub oid: Oid,
    pub name: String,
    /// The name and the parameters' types, as in `int4pl(int4,int4)`. This is what is stored.
    pub key: String,
    pub signature: Signature,
    pub volatility: Volatility,
    /// A strict function is not called if any argument is NULL: its result is NULL, or no rows. A strict aggregate
    /// is not given such a row.
    pub strict: bool,
    /// The operator that it implements.
    pub operator: Option<&'static str>,
    /// Set if the result is just that of [`Value::cmp`] on the two arguments. The call can then be hashed, merged or
    /// answered from an index (see [`crate::key::probe`]). Ask [`Function::comparison_under`] if they may be text.
    pub comparison: Option<Comparison>,
    /// Only the planner calls it. No name in a statement finds it.
    pub is_internal: bool,
    pub body: Body,
}

impl Function {
    /// Its [`Function::comparison`], unless the collation gives it another meaning.
    pub fn comparison_under(&self, collation: Collation) -> Option<Comparison> {
        let is_pattern_operator = self.operator.is_some_and(|symbol| symbol.starts_with('~'));
        let is_plain = !collation.is_linguistic() || is_pattern_operator;
        self.comparison.filter(|test| is_plain || matches!(test, Comparison::Eq | Comparison::Ne))
    }
}

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(fn(&Args) -> Result<Value>),
    /// Yields a value a row; a [`Value::Record`] if the result has columns.
    Set(fn(&Args) -> Result<Rows>),
    /// Makes the state of one group.
    Aggregate(fn() -> Box<dyn Accumulator>),
    /// A function such as `rank`, which the executor computes from its view of the partition, and knows by name.
    Window,
    /// A scalar function that changes the session, such as `nextval`. The session implements it.
    Session,
}

pub type Rows = Box<dyn Iterator<Item = Result<Value>> + Send>;

/// The rows of a function that cannot fail once it has begun.
pub fn rows(values: impl IntoIterator<Item: Into<Value>, IntoIter: Send + 'static>) -> Rows {
    Box::new(values.into_iter().map(|value| Ok(value.into())))
}

/// The running state of an aggregate.
pub trait Accumulator: Send {
    fn add(&mut self, args: &Args) -> Result<()>;

    /// Takes back a row that was added, for a window's moving frame. False if it cannot do so exactly, and is then of
    /// no further use.
    fn remove(&mut self, _args: &Args) -> Result<bool> {
        Ok(false)
    }

    /// The result so far; more rows may follow. The only values in `args` are the direct ones of `WITHIN GROUP`.
    fn finish(&self, args: &Args) -> Result<Value>;

    /// Roughly the memory that it holds, if that grows with the input.
    fn heap_bytes(&self) -> usize {
        0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum Volatility {
    Immutable,
    Stable,
    Volatile,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    /// Whether it is true of operands that compare so.
    #[inline]
    pub fn holds(self, ordering: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => ordering.is_eq(),
            Self::Ne => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::Le => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::Ge => ordering.is_ge(),
        }
    }

    /// The same test with its operands swapped.
    #[must_use]
    pub fn commuted(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }
}

/// The arguments of a call.
///
/// Those of a `VARIADIC` parameter come packed in one array, except that `VARIADIC "any"` takes them one by one.
/// The typed accessors panic on a NULL or a value of another type, which strictness and binding rule out.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    pub values: &'a [Value],
    /// The actual type of each argument.
    pub types: &'a [Type],
    /// The actual type of the result.
    pub result: Type,
    /// What the arguments that are text agree on.
    pub collation: Collation,
    pub cx: &'a dyn Context,
}

macro_rules! accessors {
    ($($name:ident: $accessor:ident -> $result:ty;)*) => {$(
        #[inline]
        pub fn $name(&self, index: usize) -> $result {
            self.values[index].$accessor().unwrap_or_else(|| self.mismatch(index))
        }
    )*};
}

impl<'a> Args<'a> {
    accessors! {
        bool: as_bool -> bool;
        int: as_int -> i64;
        oid: as_oid -> Oid;
        float: as_float -> f64;
        numeric: as_numeric -> &'a Numeric;
        text: as_str -> &'a str;
        bytes: as_bytes -> &'a [u8];
        json: as_json -> &'a Json;
        array: as_array -> &'a Array;
    }

    /// The part of the session that has the Rust type `T`. See [`Context::state`].
    pub fn state<T: Any>(&self) -> Result<&'a T> {
        let state = self.cx.state(TypeId::of::<T>()).and_then(<dyn Any>::downcast_ref);
        state.ok_or_else(|| Error::unsupported("calling this function here"))
    }

    #[cold]
    pub(crate) fn mismatch(&self, index: usize) -> ! {
        panic!("argument {index} is not of its declared type: {:?}", self.values[index])
    }
}

impl Deref for Args<'_> {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.values
    }
}

/// A handle on a [`Function`], which serialises as its key.
#[derive(Clone, Copy)]
pub struct FunctionId(pub(super) &'static Function);

impl FunctionId {
    pub fn get(self) -> &'static Function {
        self.0
    }

    /// Calls a scalar function, minding its strictness.
    #[inline]
    pub fn call(self, args: &Args) -> Result<Value> {
        match self.body {
            Body::Scalar(_) if self.strict && args.iter().any(Value::is_null) => Ok(Value::Null),
            Body::Scalar(body) => body(args),
            _ => Err(Error::internal(format!("{} is not a scalar function", self.key))),
        }
    }
}

impl Deref for FunctionId {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.0
    }
}

impl PartialEq for FunctionId {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for FunctionId {}

impl fmt::Debug for FunctionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key)
    }
}

impl Serialize for FunctionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.key)
    }
}

impl<'de> Deserialize<'de> for FunctionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let key = String::deserialize(deserializer)?;
        registry().by_key(&key).ok_or_else(|| serde::de::Error::custom(format!("unknown function {key}")))
    }
}
