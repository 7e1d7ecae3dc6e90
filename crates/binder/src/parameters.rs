//! `$n`, and working out its type from where it stands.

use spatedb_error::{Error, Result};
use spatedb_query::{Expr, ExprKind, Position, Query};
use spatedb_types::Type;

use crate::binder::{Binder, Near};

/// As many as a `Bind` message can carry.
const MAX_PARAMETERS: u32 = 65_535;

/// What `$1`, `$2`... stand for.
#[derive(Clone, Copy, Debug)]
pub enum Parameters<'a> {
    None,
    /// Those declared as `unknown`, and any beyond the list, take their types from where they stand.
    Declared(&'a [Type]),
    /// Constants lifted out of the text, a string as `unknown`. Binding fails wherever a constant's value would
    /// matter, so after any error the caller binds the original text.
    Lifted(&'a [Type]),
}

#[derive(Default)]
pub(crate) struct ParameterTypes {
    /// `unknown` until inferred.
    types: Vec<Type>,
    mode: Mode,
    /// Whether the tree may hold a parameter of type `unknown`.
    inferring: bool,
}

#[derive(Default)]
enum Mode {
    #[default]
    Fixed,
    Growing,
    /// With the types as written. Each use of a string starts again from `unknown`, as the constant would.
    Lifted(Vec<Type>),
    /// The arguments of the function called `name`.
    Function {
        name: String,
        arguments: Vec<Option<String>>,
    },
}

impl ParameterTypes {
    pub fn new(parameters: Parameters) -> Self {
        let (types, mode) = match parameters {
            Parameters::None => return Self::default(),
            Parameters::Declared(types) => (types, Mode::Growing),
            Parameters::Lifted(types) => (types, Mode::Lifted(types.to_vec())),
        };
        Self { types: types.to_vec(), mode, inferring: false }
    }

    pub fn of_function(name: &str, arguments: Vec<Option<String>>, types: &[Type]) -> Self {
        Self { types: types.to_vec(), mode: Mode::Function { name: name.to_owned(), arguments }, inferring: false }
    }

    pub fn are_lifted(&self) -> bool {
        matches!(self.mode, Mode::Lifted(_))
    }

    /// Refuses a statement that would not mean the same for every value of its lifted constants, or at every time.
    pub fn refuse_lifted(&self) -> Result<()> {
        if self.are_lifted() { Err(Error::unsupported("sharing the plan of this statement")) } else { Ok(()) }
    }

    /// The function's argument of this name, which may be qualified by the function's.
    pub fn named(&self, qualifier: Option<&str>, argument: &str) -> Option<u32> {
        let Mode::Function { name, arguments } = &self.mode else { return None };
        let index = arguments.iter().position(|known| known.as_deref() == Some(argument))?;
        (qualifier.is_none_or(|qualifier| qualifier == name) && index < self.types.len()).then_some(index as u32)
    }

    pub fn finish(self, query: &Query) -> Result<Vec<Type>> {
        let undetermined = |index: usize| format!("could not determine data type of parameter ${}", index + 1);
        let mut stale = None;
        if self.inferring {
            query.for_each_expr(|expr| match expr.kind {
                ExprKind::Param(index) if expr.ty != self.types[index as usize] => {
                    stale.get_or_insert((index as usize, expr.at));
                }
                _ => {}
            });
        }
        if let Some((index, at)) = stale {
            return Err(error!(AMBIGUOUS_PARAMETER, "{}", undetermined(index)).near(at));
        }
        match self.types.iter().position(|&ty| ty == Type::UNKNOWN) {
            Some(index) if !self.are_lifted() => Err(error!(INDETERMINATE_DATATYPE, "{}", undetermined(index))),
            _ => Ok(self.types),
        }
    }
}

impl Binder<'_> {
    pub fn parameter(&mut self, number: u32, at: usize) -> Result<Expr> {
        let ParameterTypes { types, mode, .. } = &mut self.parameters;
        if matches!(mode, Mode::Growing) && number <= MAX_PARAMETERS && number as usize > types.len() {
            types.resize(number as usize, Type::UNKNOWN);
        }
        if number == 0 || number as usize > types.len() {
            return Err(error!(UNDEFINED_PARAMETER, "there is no parameter ${number}").at(at));
        }
        Ok(self.parameter_expr(number - 1, Position::new(at)))
    }

    pub fn parameter_expr(&mut self, index: u32, at: Position) -> Expr {
        let ty = match &self.parameters.mode {
            Mode::Lifted(written) => written[index as usize],
            _ => self.parameters.types[index as usize],
        };
        self.parameters.inferring |= ty == Type::UNKNOWN;
        self.leaf(ExprKind::Param(index), ty, at)
    }

    /// Settles the type of a parameter that had none.
    pub fn infer_parameter(&mut self, index: u32, ty: Type, at: Position) -> Result<Expr> {
        let known = std::mem::replace(&mut self.parameters.types[index as usize], ty);
        if known != Type::UNKNOWN && known != ty {
            return Err(error!(AMBIGUOUS_PARAMETER, "inconsistent types deduced for parameter ${}", index + 1)
                .detail(format!("{} versus {}", self.type_name(known), self.type_name(ty)))
                .near(at));
        }
        Ok(self.leaf(ExprKind::Param(index), ty, at))
    }
}
