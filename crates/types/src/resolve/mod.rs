//! PostgreSQL's rules for choosing among overloads and converting between types.

mod overload;
mod polymorphic;

use spatedb_error::Error;

pub use overload::{function, operator};

use crate::{CastContext, Category, FunctionId, Kind, Type, registry};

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
pub fn cast(from: Type, to: Type, context: CastContext) -> Option<CastPath> {
    let (from, to) = (from.base(), to.base());
    if from.is(to) || (from.kind(), to.kind()) == (Kind::Composite, Kind::Record) {
        return Some(CastPath::Relabel);
    }
    if let Some(cast) = registry().cast(from, to) {
        return (cast.context <= context).then(|| cast.function.map_or(CastPath::Relabel, CastPath::Function));
    }
    if let (Some(from), Some(element)) = (from.element(), to.element())
        && !to.is_vector()
    {
        return cast(from, element, context).map(|path| CastPath::Elements(Box::new(path)));
    }
    let through_text = from.kind() == Kind::Unknown
        || (to.category() == Category::String && context >= CastContext::Assignment)
        || (from.category() == Category::String && context == CastContext::Explicit);
    through_text.then_some(CastPath::Text)
}

fn is_implicit(from: Type, to: Type) -> bool {
    cast(from, to, CastContext::Implicit).is_some() || (from.kind(), to.kind()) == (Kind::Record, Kind::Composite)
}

fn is_unknown(ty: Type) -> bool {
    ty.kind() == Kind::Unknown
}

/// The type of a `UNION` column, a `CASE` or the like; `text` if all are unknown. It keeps a modifier that all share.
/// The error gives the type chosen so far and the position of the first that is of another category. The caller finds
/// out whether each input can be cast.
pub fn common_type(types: &[Type]) -> Result<Type, (Type, usize)> {
    if let Some(&first) = types.first()
        && !is_unknown(first)
        && types.iter().all(|ty| ty.is(first))
    {
        return Ok(if types.iter().all(|&ty| ty == first) { first } else { first.unmodified() });
    }
    let mut known = types.iter().map(|ty| ty.base().unmodified()).enumerate().filter(|&(_, ty)| !is_unknown(ty));
    let first = known.next().map_or(Type::TEXT, |(_, ty)| ty);
    known.try_fold(first, |chosen, (position, ty)| {
        if ty.category() != chosen.category() {
            return Err((chosen, position));
        }
        Ok(if !chosen.is_preferred() && is_implicit(chosen, ty) && !is_implicit(ty, chosen) { ty } else { chosen })
    })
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
