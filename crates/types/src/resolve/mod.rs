//! PostgreSQL's rules for choosing among overloads and converting between types.

use spatedb_error::Error;

use crate::{CastContext, FunctionId, Signature, Type};

/// How to convert between two types, domains and modifiers aside.
#[derive(Clone, PartialEq, Debug)]
pub enum CastPath {
    /// The value stays as it is.
    Relabel,
    Function(FunctionId),
    /// Print it, and read the text as the new type.
    Text,
    /// Convert each element of an array.
    Elements(Box<CastPath>),
}

/// Finds the conversion between the base types of `from` and `to`. `unknown` converts to anything, as
/// [`CastPath::Text`]. Rows are the caller's business, but for a composite becoming `record`.
pub fn cast(_from: Type, _to: Type, _context: CastContext) -> Option<CastPath> {
    todo!()
}

/// The type of a `UNION` column, a `CASE` or the like; `text` if all are unknown. It keeps a modifier that all share.
/// The error gives the type chosen so far and the position of the first that is of another category. The caller finds
/// out whether each input can be cast.
pub fn common_type(_types: &[Type]) -> Result<Type, (Type, usize)> {
    todo!()
}

/// The arguments of a call, as written.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub types: &'a [Type],
    /// The names of the last arguments, if they were given in named notation.
    pub names: &'a [&'a str],
    /// Whether the last argument was marked `VARIADIC`.
    pub variadic: bool,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Resolved {
    /// Which of the candidates was chosen.
    pub index: usize,
    /// For each argument as written, the type to cast it to. None is polymorphic. An argument to `"any"` or `record`
    /// keeps its own type, which may be `unknown`.
    pub types: Vec<Type>,
    /// For each argument as written, the parameter that it goes to. Parameters that get none take their defaults.
    pub positions: Vec<usize>,
    /// If set, the arguments that go to the last parameter are to be packed into an array of this type.
    pub pack: Option<Type>,
    pub result: Type,
    /// The types of [`Signature::columns`].
    pub columns: Vec<Type>,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Unresolved {
    NotFound,
    Ambiguous,
    /// One was chosen, but its polymorphic types could not be worked out.
    Invalid(Error),
}

/// Chooses among the overloads of a function. Of two with the same parameters, the earlier wins.
pub fn function(_candidates: &[&Signature], _call: Call) -> Result<Resolved, Unresolved> {
    todo!()
}

/// Chooses the operator for one operand or two.
pub fn operator(_symbol: &str, _operands: &[Type]) -> Result<(FunctionId, Resolved), Unresolved> {
    todo!()
}
