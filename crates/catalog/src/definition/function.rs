//! Functions written in SQL.

use serde::{Deserialize, Serialize};
use spatedb_query::{Expr, Query};
use spatedb_types::{Type, Volatility};

use crate::{Acl, Oid};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub oid: Oid,
    pub schema: Oid,
    pub name: String,
    pub owner: Oid,
    #[serde(default)]
    pub acl: Option<Acl>,
    pub parameters: Vec<Parameter>,
    /// `record` if there are several output parameters.
    pub returns: Type,
    pub returns_set: bool,
    pub body: FunctionBody,
    pub volatility: Volatility,
    pub strict: bool,
    pub leakproof: bool,
    pub security_definer: bool,
    pub parallel: Parallel,
    pub cost: f32,
    pub rows: f32,
    /// Its `SET` clauses, which hold while it runs.
    #[serde(default)]
    pub settings: Vec<(String, String)>,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Option<String>,
    pub mode: ParameterMode,
    pub ty: Type,
    pub default: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum ParameterMode {
    In,
    Out,
    InOut,
    Variadic,
    /// A column of `RETURNS TABLE`.
    Table,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FunctionBody {
    /// `AS '...'`: parsed and bound when it is called.
    Text(String),
    /// `RETURN expr` (as `SELECT expr`) or, if `atomic`, `BEGIN ATOMIC`: bound when it was created.
    Bound { statements: Vec<Query>, atomic: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Parallel {
    Safe,
    Restricted,
    Unsafe,
}

impl ParameterMode {
    pub fn is_input(self) -> bool {
        matches!(self, Self::In | Self::InOut | Self::Variadic)
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Out | Self::InOut | Self::Table)
    }
}

impl Function {
    /// The parameters that a call passes, whose types identify the function among those of its name.
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_input())
    }

    /// Whether its inputs are of exactly these types.
    pub fn takes(&self, types: impl Iterator<Item = Type>) -> bool {
        self.inputs().map(|input| input.ty.oid()).eq(types.map(Type::oid))
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_output())
    }
}
