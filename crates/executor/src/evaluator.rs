//! Expressions that stand outside any query: defaults, checks, index keys and the like.

use spatedb_catalog::Catalog;
use spatedb_error::Result;
use spatedb_query::{Cast, CastMethod, Expr, ExprKind, SourceId};
use spatedb_types::{Type, Value};

use crate::Environment;
use crate::compiler::Compiler;
use crate::expr::Code;
use crate::run::Frame;

/// Evaluates expressions over the columns of [`SourceId::TABLE`]. Each thread needs its own.
#[derive(Default)]
pub struct Evaluator {
    codes: Vec<Code>,
    needs_session: Vec<bool>,
    frame: Frame,
}

impl Evaluator {
    pub fn new<'e>(exprs: impl IntoIterator<Item = &'e Expr>, catalog: &Catalog) -> Result<Self> {
        let mut compiler = Compiler::new(catalog, None);
        let (mut codes, mut needs_session) = (Vec::new(), Vec::new());
        for expr in exprs {
            (compiler.volatile_calls, compiler.calls_sql_functions) = (0, false);
            codes.push(compiler.expr(expr)?);
            needs_session.push(compiler.volatile_calls > 0 || compiler.calls_sql_functions);
        }
        Ok(Self { codes, needs_session, frame: compiler.finish()? })
    }

    /// Checks a value, given as a row of one column, against a domain's constraints.
    pub fn for_domain(domain: Type, catalog: &Catalog) -> Result<Self> {
        let cast =
            Cast { arg: Expr::column(SourceId::TABLE, 0, domain.base()), method: CastMethod::Domain, explicit: false };
        Self::new([&Expr::new(ExprKind::Cast(Box::new(cast)), domain)], catalog)
    }

    /// Whether it calls SQL functions or volatile ones, and so needs [`Environment::Session`].
    pub fn needs_session(&self) -> bool {
        self.needs_session.contains(&true)
    }

    pub(crate) fn needs_session_at(&self, index: usize) -> bool {
        self.needs_session[index]
    }

    /// The value of the expression at `index`.
    pub fn evaluate(&mut self, index: usize, row: &[Value], mut environment: Environment) -> Result<Value> {
        self.frame.shared.generation += 1;
        self.codes[index].eval(&mut self.frame.run(row, None, environment.reborrow()))
    }
}
