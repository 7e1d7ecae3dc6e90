//! The standard's JSON constructors and `IS JSON`. Each becomes a call, with its options as the first arguments.

use super::expr::{literal, plain_call};
use super::*;

/// The clauses that end a constructor.
struct Options {
    skips_nulls: bool,
    has_unique_keys: bool,
    returning: Option<TypeName>,
}

impl Options {
    /// The type that is built, before any cast to the one that is returned.
    fn built_type(&self) -> &'static str {
        let is_jsonb = |ty: &TypeName| ty.name.name == "jsonb" && ty.array_dimensions == 0;
        if self.returning.as_ref().is_some_and(is_jsonb) { "jsonb" } else { "json" }
    }

    fn finish(self, label: &'static str, call: Call, at: usize) -> ExprKind {
        let is_built = |ty: &TypeName| ty.name.name == self.built_type() && ty.array_dimensions == 0;
        let call = ExprKind::Call(Box::new(Call { label: Some(label), ..call }));
        match self.returning.clone().filter(|ty| !is_built(ty)) {
            Some(ty) => ExprKind::Cast { operand: Box::new(Expr::new(call, at)), type_name: Box::new(ty) },
            None => call,
        }
    }
}

pub(super) fn flag(value: bool, at: usize) -> Expr {
    literal(Literal::Bool(value), at)
}

pub(super) fn system_type(name: &str, at: usize) -> TypeName {
    TypeName { name: QualifiedName::system(name, at), modifiers: Vec::new(), array_dimensions: 0 }
}

pub(super) fn cast(operand: Expr, ty: TypeName) -> Expr {
    let at = operand.at;
    Expr::new(ExprKind::Cast { operand: Box::new(operand), type_name: Box::new(ty) }, at)
}

fn labelled(label: &'static str, args: Vec<Expr>, at: usize) -> ExprKind {
    ExprKind::Call(Box::new(Call { label: Some(label), ..constructor(&format!("spatedb_{label}"), args, at) }))
}

pub(super) fn constructor(name: &str, args: Vec<Expr>, at: usize) -> Call {
    Call { sql_syntax: true, ..plain_call(QualifiedName::system(name, at), args) }
}

impl Parser<'_> {
    /// After `IS [NOT] JSON`.
    pub(super) fn is_json(&mut self, operand: Expr, at: usize) -> ExprKind {
        let kinds: [(&[Kind], _); 4] =
            [(&[VALUE], "VALUE"), (&[ARRAY], "ARRAY"), (&[OBJECT], "OBJECT"), (&[SCALAR], "SCALAR")];
        let kind = literal(Literal::String(self.choose(&kinds).unwrap_or("VALUE").to_owned()), at);
        let args = vec![operand, kind, flag(self.unique_keys(), at)];
        ExprKind::Call(Box::new(Call { label: Some("?column?"), ..constructor("spatedb_is_json", args, at) }))
    }

    /// Within the parentheses, and after the first key if there is one.
    pub(super) fn json_members(&mut self, mut key: Option<Expr>, at: usize) -> Result<ExprKind> {
        let mut members = Vec::new();
        while let Some(first) = key {
            members.extend([first, self.json_member_value()?]);
            key = self.clause(&[COMMA], Self::expr)?;
        }
        let options = self.json_options(false, true)?;
        members.splice(..0, [flag(options.skips_nulls, at), flag(options.has_unique_keys, at)]);
        let call = constructor(&format!("spatedb_{}_object", options.built_type()), members, at);
        Ok(options.finish("json_object", call, at))
    }

    /// Within the parentheses.
    pub(super) fn json_array(&mut self, at: usize) -> Result<ExprKind> {
        let mut items = match self.peek() {
            SELECT | WITH | VALUES | TABLE => return Err(self.unsupported("JSON_ARRAY() of a query")),
            RPAREN | RETURNING => Vec::new(),
            _ => self.list(Self::json_value)?,
        };
        let options = self.json_options(true, false)?;
        items.insert(0, flag(options.skips_nulls, at));
        let call = constructor(&format!("spatedb_{}_array", options.built_type()), items, at);
        Ok(options.finish("json_array", call, at))
    }

    /// Within the parentheses of `JSON()`.
    pub(super) fn json_parse(&mut self, at: usize) -> Result<ExprKind> {
        Ok(labelled("json", vec![self.json_value()?, flag(self.unique_keys(), at)], at))
    }

    /// Within the parentheses.
    pub(super) fn json_scalar(&mut self, at: usize) -> Result<ExprKind> {
        Ok(labelled("json_scalar", vec![self.expr()?], at))
    }

    /// Within the parentheses.
    pub(super) fn json_serialize(&mut self, at: usize) -> Result<ExprKind> {
        let text = labelled("json_serialize", vec![cast(self.json_value()?, system_type("json", at))], at);
        Ok(match self.clause(&[RETURNING], Self::type_name)? {
            Some(ty) if ty.name.name == "bytea" => return Err(self.unsupported("JSON_SERIALIZE() to bytea")),
            Some(ty) => cast(Expr::new(text, at), ty).kind,
            None => text,
        })
    }

    /// At `JSON_OBJECTAGG` or `JSON_ARRAYAGG`.
    pub(super) fn json_aggregate(&mut self) -> Result<ExprKind> {
        let (at, is_object) = (self.at(), self.is(JSON_OBJECTAGG));
        self.after(1).expect(LPAREN)?;
        let (args, order_by) = if is_object {
            (vec![self.expr()?, self.json_member_value()?], Vec::new())
        } else {
            (vec![self.json_value()?], self.order_by()?)
        };
        let options = self.json_options(!is_object, is_object)?;
        self.expect(RPAREN)?;
        let parts = [
            (is_object, "_object"),
            (true, "_agg"),
            (options.has_unique_keys, "_unique"),
            (options.skips_nulls, "_strict"),
        ];
        let suffix: String = parts.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part).collect();
        let name = QualifiedName::system(format!("{}{suffix}", options.built_type()), at);
        let mut call = Call { order_by, ..plain_call(name, args) };
        self.filter_and_window(&mut call)?;
        Ok(options.finish(if is_object { "json_objectagg" } else { "json_arrayagg" }, call, at))
    }

    fn json_member_value(&mut self) -> Result<Expr> {
        self.one_of(&[(&[COLON], ()), (&[VALUE], ())])?;
        self.json_value()
    }

    pub(super) fn json_value(&mut self) -> Result<Expr> {
        let (value, at) = (self.expr()?, self.at());
        Ok(if self.eat_phrase(&[FORMAT, JSON])? { cast(value, system_type("json", at)) } else { value })
    }

    fn json_options(&mut self, skips_nulls: bool, has_keys: bool) -> Result<Options> {
        let skips_nulls =
            self.choose(&[(&[NULL, ON, NULL], false), (&[ABSENT, ON, NULL], true)]).unwrap_or(skips_nulls);
        let has_unique_keys = has_keys && self.unique_keys();
        let returning = self.clause(&[RETURNING], Self::type_name)?;
        if returning.is_some() {
            self.eat_phrase(&[FORMAT, JSON])?;
        }
        Ok(Options { skips_nulls, has_unique_keys, returning })
    }

    fn unique_keys(&mut self) -> bool {
        let is_unique = self.choose(&[(&[WITH, UNIQUE], true), (&[WITHOUT, UNIQUE], false)]);
        if is_unique.is_some() {
            self.eat(KEYS);
        }
        is_unique == Some(true)
    }
}
