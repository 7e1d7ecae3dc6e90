//! Signatures, and the notation in which built-in ones are declared.

use crate::{Field, Type};

#[derive(Clone, PartialEq, Debug)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// Whether the last parameter, an array or `"any"`, takes any number of arguments.
    pub variadic: bool,
    pub result: Type,
    pub returns_set: bool,
    /// The `OUT` parameters. With several the result is `record`; a single one only names the result.
    pub columns: Vec<Field>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Parameter {
    pub name: Option<String>,
    pub ty: Type,
    /// The default, in its type's text form. Resolution only asks whether there is one.
    pub default: Option<String>,
}

impl Signature {
    /// Reads a declaration, giving its name too. A malformed one is a fault in the program.
    pub(super) fn parse(declaration: &str) -> (&str, Signature) {
        let parts = declaration.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(") -> ")?)));
        let (name, (parameters, result)) = parts.unwrap_or_else(|| panic!("malformed declaration {declaration}"));
        let returns_set = result.starts_with("setof ");
        let result = result.trim_start_matches("setof ");
        let columns: Vec<Field> = match result.strip_prefix('(') {
            Some(columns) => parse_list(columns.trim_end_matches(')'))
                .map(|column| Field { name: column.name.unwrap_or_default(), ty: column.ty })
                .collect(),
            None => Vec::new(),
        };
        let result = match columns.as_slice() {
            [] => parse_type(result),
            [only] => only.ty,
            _ => Type::RECORD,
        };
        let variadic = parameters.contains("variadic ");
        (name, Signature { parameters: parse_list(parameters).collect(), variadic, result, returns_set, columns })
    }
}

fn parse_list(list: &str) -> impl Iterator<Item = Parameter> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| {
        let (item, default) = match item.trim_start_matches("variadic ").split_once(" = ") {
            Some((item, default)) => (item, Some(default.trim_matches('\'').to_owned())),
            None => (item.trim_start_matches("variadic "), None),
        };
        let (name, ty) = item.split_once(' ').map_or((None, item), |(name, ty)| (Some(name.to_owned()), ty));
        Parameter { name, ty: parse_type(ty), default }
    })
}

pub(super) fn parse_type(name: &str) -> Type {
    let ty = match name.strip_suffix("[]") {
        Some(element) => Type::from_name(element).and_then(Type::array),
        None => Type::from_name(name),
    };
    ty.unwrap_or_else(|| panic!("unknown type {name} in a declaration"))
}
