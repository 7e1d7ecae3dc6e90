//! Reading and printing the `reg*` types, which are OIDs that look like names.

use spatedb_catalog::{Oid, Relation, Schema, oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::QualifiedName;
use spatedb_parser::{parse_qualified_name, quote_ident, split_names};
use spatedb_query::collation;
use spatedb_types::{Context, FunctionId, Kind, Type, registry};

use crate::routine::Routine;
use crate::scope::Scope;

/// Reads a name as a value of the `reg*` type `kind`.
pub fn object_oid(cx: &dyn Context, kind: Kind, name: &str) -> Result<Oid> {
    let scope = Scope::new(cx)?;
    let missing = |state, noun: &str, name: &str| Error::new(state, format!("{noun} \"{name}\" does not exist"));
    match kind {
        Kind::RegClass => scope.find_relation(name).map(|relation| relation.oid),
        Kind::RegType => cx.parse_type(name).map(Type::oid),
        Kind::RegProc | Kind::RegProcedure => scope.find_routine(kind, name),
        Kind::RegOper | Kind::RegOperator => scope.find_operator(kind, name),
        Kind::RegNamespace => scope.path.existing_schema(scope.catalog, &single_name(name)?),
        Kind::RegRole => {
            let name = single_name(name)?;
            let role = scope.catalog.role_named(&name).map(|role| role.oid);
            role.ok_or_else(|| missing(SqlState::UNDEFINED_OBJECT, "role", &name))
        }
        _ => {
            let name = parse_qualified_name(name)?;
            let found =
                collation::named(&name.name).filter(|_| name.schema.as_deref().is_none_or(|s| s == "pg_catalog"));
            let message = || format!("collation \"{name}\" for encoding \"UTF8\" does not exist");
            found.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, message()))
        }
    }
}

/// Prints a value of the `reg*` type `kind`, if there is such an object.
pub fn object_name(cx: &dyn Context, kind: Kind, oid: Oid) -> Option<String> {
    let scope = Scope::new(cx).ok()?;
    let catalog = scope.catalog;
    Some(match kind {
        Kind::RegClass => scope.relation_name(catalog.relation(oid)?),
        Kind::RegType => scope.type_name(catalog.type_of(oid)?),
        Kind::RegProc => {
            let routine = Routine::find(catalog, oid)?;
            match scope.visible_routines(routine.name()).as_slice() {
                [only] if only.name() == routine.name() && only.schema() == routine.schema() => {
                    quote_ident(routine.name()).into_owned()
                }
                _ => scope.qualified_name(routine.schema(), routine.name()),
            }
        }
        Kind::RegProcedure => {
            let routine = Routine::find(catalog, oid)?;
            let name =
                routine.user().map_or_else(|| quote_ident(routine.name()).into(), |user| scope.function_name(user));
            format!("{name}({})", scope.type_list(&routine.input_types()))
        }
        Kind::RegOper => {
            let symbol = registry().by_oid(oid)?.operator?;
            if registry().operators(symbol).len() == 1 { symbol.to_owned() } else { format!("pg_catalog.{symbol}") }
        }
        Kind::RegOperator => {
            let function = registry().by_oid(oid)?;
            let operands = Routine::BuiltIn(function).input_types();
            let left = if operands.len() == 1 { "NONE," } else { "" };
            format!("{}({left}{})", function.operator?, scope.type_list(&operands))
        }
        Kind::RegNamespace => quote_ident(&catalog.get::<Schema>(oid)?.name).into_owned(),
        Kind::RegRole => quote_ident(scope.role_name(oid)?).into_owned(),
        _ => quote_ident(collation::name(oid)?).into_owned(),
    })
}

fn single_name(text: &str) -> Result<String> {
    let name = split_names(text, '.').filter(|names| names.len() == 1).and_then(|mut names| names.pop());
    name.ok_or_else(|| Error::new(SqlState::INVALID_NAME, "invalid name syntax"))
}

/// Splits at the commas that are outside quotes and parentheses.
fn split_types(list: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut depth) = (false, 0i32);
    let separates = move |c| {
        quoted ^= c == '"';
        depth += i32::from(!quoted && c == '(') - i32::from(!quoted && c == ')');
        c == ',' && !quoted && depth == 0
    };
    list.split(separates).map(str::trim).filter(|_| !list.trim().is_empty())
}

impl<'a> Scope<'a> {
    fn local_name(&self, text: &str) -> Result<QualifiedName> {
        let name = parse_qualified_name(text)?;
        if name.database.as_ref().is_some_and(|database| *database != self.catalog.database().name) {
            let message = format!("cross-database references are not implemented: \"{name}\"");
            return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, message));
        }
        self.path.check_usage(self.catalog, name.schema.as_deref()).map(|()| name)
    }

    pub(crate) fn find_relation(&self, text: &str) -> Result<&'a Relation> {
        let name = self.local_name(text)?;
        match self.path.relation(self.catalog, name.schema.as_deref(), &name.name) {
            Some(relation) => Ok(relation),
            None => Err(Error::new(SqlState::UNDEFINED_TABLE, format!("relation \"{name}\" does not exist"))),
        }
    }

    fn type_list(&self, types: &[Type]) -> String {
        types.iter().map(|&ty| self.type_name(ty)).collect::<Vec<_>>().join(",")
    }

    fn visible_routines(&self, name: &str) -> Vec<Routine<'a>> {
        let schemas = self.path.function_schemas(self.catalog).into_iter();
        let routines = schemas.flat_map(|schema| Routine::named(self.catalog, schema, name));
        routines.filter(|routine| routine.user().is_none_or(|function| self.sees_function(function))).collect()
    }

    /// Splits `name(type, ...)`, if `kind` is one of those that have types. `NONE` is left out.
    fn signature<'t>(&self, kind: Kind, text: &'t str) -> Result<(&'t str, Option<Vec<Oid>>)> {
        if matches!(kind, Kind::RegProc | Kind::RegOper) {
            return Ok((text, None));
        }
        let expected =
            |side| Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("expected a {side} parenthesis"));
        let (name, rest) = text.split_once('(').ok_or_else(|| expected("left"))?;
        let list = rest.trim_end().strip_suffix(')').ok_or_else(|| expected("right"))?;
        let types = split_types(list).filter(|name| kind == Kind::RegProcedure || !name.eq_ignore_ascii_case("none"));
        Ok((name, Some(types.map(|name| self.cx.parse_type(name).map(Type::oid)).collect::<Result<_>>()?)))
    }

    fn find_routine(&self, kind: Kind, text: &str) -> Result<Oid> {
        let (name, types) = self.signature(kind, text)?;
        let name = self.local_name(name)?;
        let candidates = match name.schema.as_deref().map(|schema| self.path.schema(self.catalog, schema)) {
            Some(schema) => schema.map(|schema| Routine::named(self.catalog, schema, &name.name)).unwrap_or_default(),
            None => self.visible_routines(&name.name),
        };
        match matching(candidates, types.as_deref()).as_slice() {
            [] => Err(Error::new(SqlState::UNDEFINED_FUNCTION, format!("function \"{text}\" does not exist"))),
            [only] => Ok(only.oid()),
            _ => Err(Error::new(SqlState::AMBIGUOUS_FUNCTION, format!("more than one function named \"{text}\""))),
        }
    }

    fn find_operator(&self, kind: Kind, text: &str) -> Result<Oid> {
        let (name, types) = self.signature(kind, text)?;
        let name = self.local_name(name)?;
        let in_catalog =
            name.schema.is_none_or(|schema| self.path.schema(self.catalog, &schema) == Some(oid::PG_CATALOG));
        let operators: &[FunctionId] = if in_catalog { registry().operators(&name.name) } else { &[] };
        match matching(operators.iter().copied().map(Routine::BuiltIn).collect(), types.as_deref()).as_slice() {
            [] => Err(Error::new(SqlState::UNDEFINED_FUNCTION, format!("operator does not exist: {text}"))),
            [only] => Ok(only.oid()),
            _ => Err(Error::new(SqlState::AMBIGUOUS_FUNCTION, format!("more than one operator named {text}"))),
        }
    }
}

fn matching<'a>(mut candidates: Vec<Routine<'a>>, types: Option<&[Oid]>) -> Vec<Routine<'a>> {
    if let Some(types) = types {
        candidates.retain(|routine| routine.input_types().into_iter().map(Type::oid).eq(types.iter().copied()));
    }
    candidates
}
