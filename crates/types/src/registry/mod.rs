//! Every built-in function, operator, cast and aggregate, each declared once.
//!
//! ```
//! use spatedb_types::{Builder, Value, extend_registry, registry};
//!
//! fn declare(b: &mut Builder) {
//!     b.function("is_even(int8) -> bool", |a| Ok(Value::Bool(a.int(0) % 2 == 0)));
//! }
//! extend_registry("example", declare);
//! assert_eq!(registry().functions("is_even").len(), 1);
//! ```
//!
//! A declaration names types by their `pg_type.typname`, and may also take these forms:
//! `f(label text, width int4 = 0) -> text[]`, `f(variadic any) -> text`, `f(int4) -> setof int4` and
//! `f(jsonb) -> setof (key text, value jsonb)`. A function is immutable and strict unless it says otherwise.

mod function;
mod signature;

use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use spatedb_error::Result;

pub use function::{Accumulator, Args, Body, Comparison, Function, FunctionId, Rows, Volatility, rows};
pub use signature::{Parameter, Signature};

use crate::{Oid, Type, Value};

/// Where a cast may be applied. Each context also allows the casts of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum CastContext {
    Implicit,
    Assignment,
    Explicit,
}

#[derive(Clone, Copy, Debug)]
pub struct Cast {
    pub from: Type,
    pub to: Type,
    pub context: CastContext,
    /// `None` if the value stays as it is.
    pub function: Option<FunctionId>,
}

/// Above PostgreSQL's hand-assigned OIDs, and below those of users' objects.
const FIRST_FUNCTION_OID: Oid = 7000;

#[derive(Default)]
pub struct Registry {
    all: Vec<FunctionId>,
    by_name: HashMap<&'static str, Vec<FunctionId>>,
    operators: HashMap<&'static str, Vec<FunctionId>>,
    casts: HashMap<(Oid, Oid), Cast>,
    /// The registry that extends this one. Following the chain costs readers no write to shared memory.
    next: OnceLock<Box<Registry>>,
}

/// The built-ins of this crate, with every extension so far.
pub fn registry() -> &'static Registry {
    static FIRST: OnceLock<Registry> = OnceLock::new();
    let mut registry = FIRST.get_or_init(|| Registry::default().extended(crate::declare));
    while let Some(next) = registry.next.get() {
        registry = next;
    }
    registry
}

/// Adds a higher crate's declarations, unless those called `name` were added already. It must precede the reading
/// of any stored expression that uses them.
pub fn extend_registry(name: &'static str, declare: fn(&mut Builder)) {
    static ADDED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut added = ADDED.lock().unwrap_or_else(PoisonError::into_inner);
    if !added.contains(&name) {
        let last = registry();
        last.next.get_or_init(|| Box::new(last.extended(declare)));
        added.push(name);
    }
}

impl Registry {
    pub fn all(&self) -> &[FunctionId] {
        &self.all
    }

    /// The overloads of a function or an aggregate.
    pub fn functions(&self, name: &str) -> &[FunctionId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The overloads of an operator, prefix and infix.
    pub fn operators(&self, symbol: &str) -> &[FunctionId] {
        self.operators.get(symbol).map_or(&[], Vec::as_slice)
    }

    /// Finds a function by its [`Function::key`].
    pub fn by_key(&self, key: &str) -> Option<FunctionId> {
        self.functions(key.split_once('(')?.0).iter().copied().find(|function| function.key == key)
    }

    pub fn by_oid(&self, oid: Oid) -> Option<FunctionId> {
        self.all.get(oid.checked_sub(FIRST_FUNCTION_OID)? as usize).copied()
    }

    /// The declared casts, in no order. [`crate::resolve::cast`] also knows those that follow from rules.
    pub fn casts(&self) -> impl Iterator<Item = &Cast> {
        self.casts.values()
    }

    pub fn cast(&self, from: Type, to: Type) -> Option<&Cast> {
        self.casts.get(&(from.oid(), to.oid()))
    }

    fn extended(&self, declare: fn(&mut Builder)) -> Registry {
        let mut builder = Builder { declarations: Vec::new(), relabellings: Vec::new() };
        declare(&mut builder);
        let mut registry = Registry {
            all: self.all.clone(),
            by_name: self.by_name.clone(),
            operators: self.operators.clone(),
            casts: self.casts.clone(),
            next: OnceLock::new(),
        };
        builder.relabellings.into_iter().for_each(|cast| registry.add_cast(cast));
        builder.declarations.into_iter().for_each(|declaration| registry.add(declaration));
        registry
    }

    /// The first declaration of a signature stands, so that handles already given out stay the only ones.
    fn add(&mut self, Declaration { mut function, cast }: Declaration) {
        if self.by_key(&function.key).is_some() {
            return;
        }
        function.oid = FIRST_FUNCTION_OID + self.all.len() as Oid;
        let function: &'static Function = Box::leak(Box::new(function));
        let id = FunctionId(function);
        self.all.push(id);
        self.by_name.entry(&function.name).or_default().push(id);
        if let Some(symbol) = function.operator {
            self.operators.entry(symbol).or_default().push(id);
        }
        if let Some(context) = cast {
            let signature = &function.signature;
            self.add_cast(Cast { from: signature.parameters[0].ty, to: signature.result, context, function: Some(id) });
        }
    }

    fn add_cast(&mut self, cast: Cast) {
        self.casts.insert((cast.from.oid(), cast.to.oid()), cast);
    }
}

/// Collects declarations.
pub struct Builder {
    declarations: Vec<Declaration>,
    relabellings: Vec<Cast>,
}

impl Builder {
    pub fn function(&mut self, declaration: &str, body: fn(&Args) -> Result<Value>) -> &mut Declaration {
        self.declare(declaration, Body::Scalar(body))
    }

    pub fn set_function(&mut self, declaration: &str, body: fn(&Args) -> Result<Rows>) -> &mut Declaration {
        self.declare(declaration, Body::Set(body))
    }

    pub fn aggregate(&mut self, declaration: &str, start: fn() -> Box<dyn Accumulator>) -> &mut Declaration {
        self.declare(declaration, Body::Aggregate(start))
    }

    pub fn window_function(&mut self, declaration: &str) -> &mut Declaration {
        self.declare(declaration, Body::Window)
    }

    pub fn session_function(&mut self, declaration: &str) -> &mut Declaration {
        self.declare(declaration, Body::Session).volatile()
    }

    /// Declares a cast that leaves the value as it is.
    pub fn relabel(&mut self, from: &str, to: &str, context: CastContext) {
        let (from, to) = (signature::parse_type(from), signature::parse_type(to));
        self.relabellings.push(Cast { from, to, context, function: None });
    }

    fn declare(&mut self, declaration: &str, body: Body) -> &mut Declaration {
        let (name, signature) = Signature::parse(declaration);
        let types: Vec<_> = signature.parameters.iter().filter_map(|parameter| parameter.ty.builtin_name()).collect();
        let function = Function {
            oid: 0,
            name: name.to_owned(),
            key: format!("{name}({})", types.join(",")),
            signature,
            volatility: Volatility::Immutable,
            strict: true,
            operator: None,
            comparison: None,
            is_internal: false,
            body,
        };
        let index = self.declarations.len();
        self.declarations.push(Declaration { function, cast: None });
        &mut self.declarations[index]
    }
}

/// A function being declared.
pub struct Declaration {
    function: Function,
    cast: Option<CastContext>,
}

impl Declaration {
    pub fn stable(&mut self) -> &mut Self {
        self.function.volatility = Volatility::Stable;
        self
    }

    pub(crate) fn stable_if(&mut self, condition: bool) -> &mut Self {
        if condition { self.stable() } else { self }
    }

    pub fn volatile(&mut self) -> &mut Self {
        self.function.volatility = Volatility::Volatile;
        self
    }

    /// It is called for NULL arguments too.
    pub fn takes_nulls(&mut self) -> &mut Self {
        self.function.strict = false;
        self
    }

    pub fn internal(&mut self) -> &mut Self {
        self.function.is_internal = true;
        self
    }

    /// It also implements an operator.
    pub fn operator(&mut self, symbol: &'static str) -> &mut Self {
        self.function.operator = Some(symbol);
        self
    }

    pub(crate) fn comparison(&mut self, comparison: Comparison) -> &mut Self {
        self.function.comparison = Some(comparison);
        self
    }

    /// It is also the cast from its parameter's type to its result's.
    pub fn cast(&mut self, context: CastContext) -> &mut Self {
        self.cast = Some(context);
        self
    }
}
