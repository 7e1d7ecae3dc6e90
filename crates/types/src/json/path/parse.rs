//! Reads a `jsonpath`.

use spatedb_error::{Error, Result};

use super::tree::{COMPARISON, Expr, LAST_LEVEL, OPERATORS, Operator, Path, Step};
use crate::errors::{bail, error, invalid_syntax, too_deep};
use crate::{Json, Numeric, Text, scan};

/// The most operands and steps in a path, which bounds every recursion over it.
const MAX_PARTS: usize = 1000;
const UNSUPPORTED_METHODS: &str = "keyvalue datetime date time time_tz timestamp timestamp_tz";

pub fn parse(text: &str) -> Result<Path> {
    if scan::trim(text).is_empty() {
        return Err(invalid_syntax("jsonpath", text));
    }
    let mut parser = Parser { rest: text, parts: 0, filters: 0, subscripts: 0 };
    let strict = !parser.eat("lax") && parser.eat("strict");
    let expr = parser.expr(0)?;
    if parser.peek().is_empty() { Ok(Path { strict, expr }) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    rest: &'a str,
    parts: usize,
    /// How many filters and subscripts are open, which `@` and `last` need.
    filters: usize,
    subscripts: usize,
}

fn is_word_char(c: char) -> bool {
    !scan::is_space(c) && !"?%$.[]{}()|&!=<>@#,*:-+/\\\"".contains(c)
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(scan::is_space);
        self.rest
    }

    fn unexpected(&mut self) -> Error {
        match (self.word(), self.rest.chars().next()) {
            ("", None) => error!(SYNTAX_ERROR, "syntax error at end of jsonpath input"),
            ("", Some(c)) => error!(SYNTAX_ERROR, "syntax error at or near \"{c}\" of jsonpath input"),
            (word, _) => error!(SYNTAX_ERROR, "syntax error at or near \"{word}\" of jsonpath input"),
        }
    }

    fn word(&mut self) -> &'a str {
        let text = self.peek();
        self.rest = text.trim_start_matches(is_word_char);
        &text[..text.len() - self.rest.len()]
    }

    /// Takes a symbol, or whole words in any case.
    fn eat(&mut self, tokens: &str) -> bool {
        let before = self.peek();
        let found = match before.strip_prefix(tokens) {
            _ if tokens.starts_with(is_word_char) => {
                tokens.split(' ').all(|word| self.word().eq_ignore_ascii_case(word))
            }
            rest => rest.map(|rest| self.rest = rest).is_some(),
        };
        self.rest = if found { self.rest } else { before };
        found
    }

    fn expect(&mut self, tokens: &str) -> Result<()> {
        if self.eat(tokens) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MAX_PARTS { Err(too_deep()) } else { Ok(()) }
    }

    /// Insists on a predicate, or on what is not one.
    fn checked(&mut self, expr: Expr, predicate: bool) -> Result<Expr> {
        if expr.is_predicate() == predicate { Ok(expr) } else { Err(self.unexpected()) }
    }

    fn operand(&mut self, priority: u8, predicate: bool) -> Result<Expr> {
        self.expr(priority).and_then(|expr| self.checked(expr, predicate))
    }

    fn parenthesized(&mut self, predicate: bool) -> Result<Expr> {
        self.expect("(")?;
        let expr = self.operand(0, predicate)?;
        self.expect(")").map(|()| expr)
    }

    /// Reads operations whose priority is at least `least`.
    fn expr(&mut self, least: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        loop {
            if least <= COMPARISON && self.eat("like_regex") {
                left = self.checked(left, false).and_then(|text| self.like_regex(text))?;
                continue;
            }
            let found = OPERATORS.into_iter().find(|&(_, spelling, priority)| priority >= least && self.eat(spelling));
            let Some((operator, _, priority)) = found else { return Ok(left) };
            let logical = priority < COMPARISON;
            let operands = [self.checked(left, logical)?, self.operand(priority + 1, logical)?];
            if operator == Operator::StartsWith
                && !matches!(operands[1], Expr::Variable(_) | Expr::Literal(Json::String(_)))
            {
                return Err(self.unexpected());
            }
            left = Expr::Binary(operator, Box::new(operands));
        }
    }

    fn like_regex(&mut self, text: Expr) -> Result<Expr> {
        let pattern = self.string()?;
        let written = if self.eat("flag") { self.string()? } else { "".into() };
        if let Some(flag) = written.chars().find(|&flag| !"ismxq".contains(flag)) {
            return Err(error!(SYNTAX_ERROR, "invalid input syntax for type jsonpath")
                .detail(format!("Unrecognized flag character \"{flag}\" in LIKE_REGEX predicate.")));
        }
        let flags: String = "ismxq".chars().filter(|&flag| written.contains(flag)).collect();
        super::evaluate::like_regex("", &pattern, &flags)?;
        Ok(Expr::LikeRegex { text: Box::new(text), pattern, flags })
    }

    fn unary(&mut self) -> Result<Expr> {
        self.count_part()?;
        if let Some(sign) = ["+", "-"].into_iter().find(|sign| self.eat(sign)) {
            return Ok(match self.unary().and_then(|operand| self.checked(operand, false))? {
                Expr::Literal(Json::Number(number)) => {
                    Expr::Literal(Json::Number(if sign == "-" { number.negate() } else { number }))
                }
                operand => Expr::Sign(sign, Box::new(operand)),
            });
        }
        let negated = self.eat("!");
        let positive = match self.eat("exists") {
            true => Expr::Exists(Box::new(self.parenthesized(false)?)),
            false if negated => self.parenthesized(true)?,
            false => return self.access(),
        };
        Ok(if negated { Expr::Not(Box::new(positive)) } else { positive })
    }

    fn access(&mut self) -> Result<Expr> {
        let (base, mut steps) = match self.primary()? {
            base if base.is_predicate() && self.eat("is unknown") => return Ok(Expr::IsUnknown(Box::new(base))),
            Expr::Access(base, steps) => (*base, steps),
            base => (base, Vec::new()),
        };
        while let Some(step) = self.step()? {
            steps.push(step);
        }
        Ok(if steps.is_empty() { base } else { Expr::Access(Box::new(base), steps) })
    }

    fn primary(&mut self) -> Result<Expr> {
        Ok(match self.peek().as_bytes() {
            [b'"', ..] => Expr::Literal(Json::String(self.string()?)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Expr::Literal(Json::Number(self.number()?)),
            _ if self.eat("(") => self.expr(0).and_then(|expr| self.expect(")").map(|()| expr))?,
            _ if self.eat("$") => match self.rest.starts_with(|c| c == '"' || is_word_char(c)) {
                true => Expr::Variable(self.name()?),
                false => Expr::Root,
            },
            _ if self.eat("@") => match self.filters {
                0 => bail!(SYNTAX_ERROR, "@ is not allowed in root expressions"),
                _ => Expr::Current,
            },
            _ if self.eat("last") => match self.subscripts {
                0 => bail!(SYNTAX_ERROR, "LAST is allowed only in array subscripts"),
                _ => Expr::Last,
            },
            _ => {
                let words = [("true", Json::Bool(true)), ("false", Json::Bool(false)), ("null", Json::Null)];
                let found = words.into_iter().find(|(word, _)| self.peek().starts_with(word) && self.eat(word));
                Expr::Literal(found.ok_or_else(|| self.unexpected())?.1)
            }
        })
    }

    fn number(&mut self) -> Result<Numeric> {
        let (text, mut point) = (self.rest, false);
        let mut previous = ' ';
        self.rest = text.trim_start_matches(|c: char| {
            let exponent_sign = matches!((std::mem::replace(&mut previous, c), c), ('e' | 'E', '+' | '-'));
            is_word_char(c) || exponent_sign || (c == '.' && !std::mem::replace(&mut point, true))
        });
        let digits = &text[..text.len() - self.rest.len()];
        let junk =
            || error!(SYNTAX_ERROR, "trailing junk after numeric literal at or near \"{digits}\" of jsonpath input");
        Numeric::parse(digits).map_err(|_| junk())
    }

    /// Takes the escapes of JSON.
    fn string(&mut self) -> Result<Text> {
        let text = self.peek();
        let mut escaped = false;
        let closes = |c| !std::mem::take(&mut escaped) && (c == '"' || std::mem::replace(&mut escaped, c == '\\'));
        let end = text.strip_prefix('"').and_then(|inner| inner.find(closes)).ok_or_else(|| self.unexpected())?;
        let (token, rest) = text.split_at(end + 2);
        self.rest = rest;
        match Json::parse(token) {
            Ok(Json::String(text)) => Ok(text),
            _ => Err(Error::unsupported(format_args!("the spelling of the jsonpath string {token}"))),
        }
    }

    fn name(&mut self) -> Result<Text> {
        if self.peek().starts_with(is_word_char) { Ok(self.word().into()) } else { self.string() }
    }

    fn step(&mut self) -> Result<Option<Step>> {
        let step = match ["?", "[", "."].into_iter().find(|symbol| self.eat(symbol)) {
            None => return Ok(None),
            Some("?") => {
                self.filters += 1;
                let predicate = self.parenthesized(true)?;
                self.filters -= 1;
                Step::Filter(predicate)
            }
            Some("[") => self.subscript().and_then(|step| self.expect("]").map(|()| step))?,
            Some(_) if self.eat("**") => self.levels()?,
            Some(_) if self.eat("*") => Step::AnyKey,
            Some(_) => self.member()?,
        };
        self.count_part().map(|()| Some(step))
    }

    fn member(&mut self) -> Result<Step> {
        let name = self.name()?;
        if !self.peek().starts_with('(') {
            return Ok(Step::Key(name));
        }
        if UNSUPPORTED_METHODS.split(' ').any(|method| method.eq_ignore_ascii_case(&name)) {
            return Err(Error::unsupported(format_args!("the jsonpath item method .{name}()")));
        }
        let method = super::method::NAMES
            .into_iter()
            .find(|method| method.eq_ignore_ascii_case(&name))
            .ok_or_else(|| self.unexpected())?;
        self.expect("(")?;
        if method == "decimal" && !self.peek().starts_with(')') {
            return Err(Error::unsupported("a precision for the jsonpath item method .decimal()"));
        }
        self.expect(")").map(|()| Step::Method(method))
    }

    fn subscript(&mut self) -> Result<Step> {
        if self.eat("*") {
            return Ok(Step::AnyIndex);
        }
        let mut ranges = Vec::new();
        self.subscripts += 1;
        while ranges.is_empty() || self.eat(",") {
            ranges.push((self.operand(0, false)?, self.eat("to").then(|| self.operand(0, false)).transpose()?));
        }
        self.subscripts -= 1;
        Ok(Step::Indexes(ranges))
    }

    fn levels(&mut self) -> Result<Step> {
        if !self.eat("{") {
            return Ok(Step::Descend(0, LAST_LEVEL));
        }
        let level = |parser: &mut Self| {
            if parser.eat("last") { Ok(LAST_LEVEL) } else { parser.word().parse().map_err(|_| parser.unexpected()) }
        };
        let first = level(self)?;
        let last = if self.eat("to") { level(self)? } else { first };
        self.expect("}").map(|()| Step::Descend(first, last))
    }
}
