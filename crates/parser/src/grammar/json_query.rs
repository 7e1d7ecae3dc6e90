//! `JSON_EXISTS`, `JSON_VALUE` and `JSON_QUERY`. Each becomes a call: the document, the path, the options, and then the
//! name and the value of each variable.

use super::expr::literal;
use super::json::{cast, constructor, flag, system_type};
use super::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Function {
    Exists,
    Value,
    Query,
    /// A column of `JSON_TABLE`, which is a `Query` if its type has parts, and else a `Value`.
    Column,
}

/// What to look for, and where.
pub(super) struct Lookup {
    pub document: Expr,
    pub path: Expr,
    pub variables: Vec<(String, Expr)>,
}

/// What to give instead of a result.
pub(super) enum Fallback {
    Error,
    Value(Expr),
}

#[derive(Default)]
pub(super) struct Handling {
    /// `CONDITIONAL`, `UNCONDITIONAL` or `WITHOUT`.
    pub wrapper: Option<&'static str>,
    pub omits_quotes: Option<bool>,
    pub on_empty: Option<Fallback>,
    pub on_error: Option<Fallback>,
}

impl Function {
    fn name(self) -> &'static str {
        ["json_exists", "json_value", "json_query", "json_column"][self as usize]
    }
}

impl Lookup {
    pub(super) fn call(self, function: Function, ty: &TypeName, handling: Handling, at: usize) -> Expr {
        let text = |text: &str| literal(Literal::String(text.to_owned()), at);
        let null = || literal(Literal::Null, at);
        let is_test = function == Function::Exists;
        let computed = if is_test { system_type("bool", at) } else { ty.clone() };
        let fallback = |fallback: Option<Fallback>| match fallback {
            Some(Fallback::Error) => [flag(true, at), cast(null(), computed.clone())],
            Some(Fallback::Value(value)) => [flag(false, at), cast(value, computed.clone())],
            None => [flag(false, at), cast(if is_test { flag(false, at) } else { null() }, computed.clone())],
        };
        let mut args =
            vec![cast(self.document, system_type("jsonb", at)), cast(self.path, system_type("jsonpath", at))];
        args.extend([text(handling.wrapper.unwrap_or("WITHOUT")), flag(handling.omits_quotes == Some(true), at)]);
        args.extend([handling.on_empty, handling.on_error].into_iter().flat_map(fallback));
        args.extend(self.variables.into_iter().flat_map(|(name, value)| [text(&name), value]));
        let call = constructor(&format!("spatedb_{}", function.name()), args, at);
        let call = Expr::new(ExprKind::Call(Box::new(Call { label: Some(function.name()), ..call })), at);
        if ty.modifiers.is_empty() && computed.name.name == ty.name.name { call } else { cast(call, ty.clone()) }
    }
}

impl Parser<'_> {
    /// Within the parentheses.
    pub(super) fn json_query(&mut self, function: Function, at: usize) -> Result<ExprKind> {
        let document = self.json_value()?;
        self.expect(COMMA)?;
        let lookup = Lookup { document, path: self.expr()?, variables: self.json_variables()? };
        let returning = if function == Function::Exists { None } else { self.clause(&[RETURNING], Self::type_name)? };
        if function == Function::Query && returning.is_some() {
            self.eat_phrase(&[FORMAT, JSON])?;
        }
        let ty = returning.unwrap_or_else(|| system_type(["bool", "text", "jsonb"][function as usize], at));
        Ok(lookup.call(function, &ty, self.json_handling(function)?, at).kind)
    }

    pub(super) fn json_variables(&mut self) -> Result<Vec<(String, Expr)>> {
        self.list_clause(&[PASSING], |p| {
            let value = p.json_value()?;
            p.expect(AS)?;
            Ok((p.label()?, value))
        })
    }

    pub(super) fn json_handling(&mut self, function: Function) -> Result<Handling> {
        let mut handling = Handling::default();
        if matches!(function, Function::Query | Function::Column) {
            handling.wrapper = self.choose(&[
                (&[WITHOUT], "WITHOUT"),
                (&[WITH, CONDITIONAL], "CONDITIONAL"),
                (&[WITH, UNCONDITIONAL], "UNCONDITIONAL"),
                (&[WITH], "UNCONDITIONAL"),
            ]);
            if handling.wrapper.is_some() {
                self.eat(ARRAY);
                self.expect(WRAPPER)?;
            }
            let at = self.at();
            handling.omits_quotes = self.choose(&[(&[KEEP, QUOTES], false), (&[OMIT, QUOTES], true)]);
            if handling.omits_quotes.is_some() {
                self.eat_phrase(&[ON, SCALAR, STRING])?;
            }
            if handling.omits_quotes == Some(true) && handling.wrapper.is_some_and(|wrapper| wrapper != "WITHOUT") {
                return Err(syntax_error(
                    "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used",
                    at,
                ));
            }
        }
        handling.on_error = self.json_fallback(function)?;
        if handling.on_error.is_some() && function != Function::Exists && self.eat_all(&[ON, EMPTY]) {
            handling.on_empty = std::mem::replace(&mut handling.on_error, self.json_fallback(function)?);
        }
        if handling.on_error.is_some() {
            self.expect_all(&[ON, ERROR])?;
        }
        Ok(handling)
    }

    fn json_fallback(&mut self, function: Function) -> Result<Option<Fallback>> {
        let at = self.at();
        let value = match (self.peek(), function) {
            (ERROR, _) => return Ok(Some(self.take(1, Fallback::Error))),
            (word @ (TRUE | FALSE), Function::Exists) => self.take(1, flag(word == TRUE, at)),
            (UNKNOWN, Function::Exists) => self.take(1, literal(Literal::Null, at)),
            (_, Function::Exists) => return Ok(None),
            (NULL, _) => self.take(1, literal(Literal::Null, at)),
            (DEFAULT, _) => self.after(1).expr()?,
            (EMPTY, Function::Query | Function::Column) => {
                let empty = self.after(1).choose(&[(&[ARRAY], "[]"), (&[OBJECT], "{}")]).unwrap_or("[]");
                literal(Literal::String(empty.to_owned()), at)
            }
            _ => return Ok(None),
        };
        Ok(Some(Fallback::Value(value)))
    }
}
