//! Runs a `jsonpath` over a value.
//!
//! Items are appended as they are found, so that those before an error survive it: the silent mode returns them.

use spatedb_error::{Error, Result};

use super::method;
use super::method::as_items;
use super::tree::{Expr, LAST_LEVEL, Operator, Step};
use crate::array::check_element_count;
use crate::errors::{bail, error};
use crate::json::node::Node;
use crate::numeric::Rounding;
use crate::{Comparison, Context, Json, Numeric};

/// True, false or unknown.
type Truth = Option<bool>;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub cx: &'a dyn Context,
    pub root: &'a Json,
    pub variables: Option<&'a Json>,
    pub strict: bool,
    /// Whether a step that finds no such part yields nothing, rather than an error.
    pub forgiving: bool,
    /// What `@` and `last` stand for.
    pub current: &'a Json,
    pub last: i64,
}

/// Turns an error that the data caused into `None`.
pub fn suppress<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.state().code().starts_with("22") => Ok(None),
        result => result.map(Some),
    }
}

/// The flags are XQuery's, whose newline rules differ from the defaults of SQL's expressions.
pub fn like_regex(text: &str, pattern: &str, flags: &str) -> Result<bool> {
    if flags.contains('x') && !flags.contains('q') {
        return Err(Error::unsupported("the XQuery flag \"x\""));
    }
    let newlines = [["p", "n"], ["s", "w"]][usize::from(flags.contains('s'))][usize::from(flags.contains('m'))];
    crate::regex::test(text, pattern, &(flags.replace(['s', 'm', 'x'], "") + newlines))
}

fn children(json: &Json) -> Vec<&Json> {
    match json {
        Json::Array(items) => items.iter().collect(),
        Json::Object(members) => members.iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Scope<'a> {
    pub fn new(cx: &'a dyn Context, root: &'a Json, variables: Option<&'a Json>, strict: bool) -> Self {
        Self { cx, root, variables, strict, forgiving: !strict, current: root, last: 0 }
    }

    pub fn evaluate(self, expr: &Expr, out: &mut Vec<Json>) -> Result<()> {
        let item = match expr {
            _ if expr.is_predicate() => self.test(expr)?.map_or(Json::Null, Json::Bool),
            Expr::Current => self.current.clone(),
            Expr::Last => Json::Number(self.last.into()),
            Expr::Literal(json) => json.clone(),
            Expr::Variable(name) => match self.variables.and_then(|variables| variables.member(name)) {
                Some(value) => value.clone(),
                None => bail!(UNDEFINED_OBJECT, "could not find jsonpath variable \"{name}\""),
            },
            Expr::Access(base, steps) => {
                return self.items(base)?.iter().try_for_each(|item| self.follow(item, steps, out));
            }
            Expr::Sign(sign, operand) => {
                return self.unwrapped(operand)?.into_iter().try_for_each(|item| {
                    let Json::Number(number) = item else {
                        bail!(
                            SQL_JSON_NUMBER_NOT_FOUND,
                            "operand of unary jsonpath operator {sign} is not a numeric value"
                        );
                    };
                    out.push(Json::Number(if *sign == "-" { number.negate() } else { number }));
                    Ok(())
                });
            }
            Expr::Binary(operator, operands) => Json::Number(self.arithmetic(*operator, operands)?),
            _ => self.root.clone(),
        };
        out.push(item);
        Ok(())
    }

    pub fn items(self, expr: &Expr) -> Result<Vec<Json>> {
        let mut items = Vec::new();
        self.evaluate(expr, &mut items).map(|()| items)
    }

    /// In lax mode an operand's arrays give way to their items.
    fn unwrapped(self, expr: &Expr) -> Result<Vec<Json>> {
        let items = self.items(expr)?;
        Ok(if self.strict { items } else { items.iter().flat_map(as_items).cloned().collect() })
    }

    fn arithmetic(self, operator: Operator, [left, right]: &[Expr; 2]) -> Result<Numeric> {
        let spelling = operator.spelling_and_priority().0;
        let single = |items: Vec<Json>, side| match &items[..] {
            [Json::Number(number)] => Ok(number.clone()),
            _ => bail!(
                SINGLETON_SQL_JSON_ITEM_REQUIRED,
                "{side} operand of jsonpath operator {spelling} is not a single numeric value"
            ),
        };
        let (left, right) = (self.unwrapped(left)?, self.unwrapped(right)?);
        let (left, right) = (single(left, "left")?, single(right, "right")?);
        match operator {
            Operator::Add => left.add(&right),
            Operator::Subtract => left.subtract(&right),
            Operator::Multiply => left.multiply(&right),
            Operator::Divide => left.divide(&right),
            _ => left.remainder(&right),
        }
    }

    fn follow(self, item: &Json, steps: &[Step], out: &mut Vec<Json>) -> Result<()> {
        let Some((step, rest)) = steps.split_first() else {
            out.push(item.clone());
            return check_element_count(out.len());
        };
        self.cx.check_interrupt()?;
        let takes_arrays =
            matches!(step, Step::AnyIndex | Step::Indexes(_) | Step::Descend(..) | Step::Method("type" | "size"));
        let items = if self.strict || takes_arrays { std::slice::from_ref(item) } else { as_items(item) };
        items.iter().try_for_each(|item| self.step(item, step, rest, out))
    }

    fn missing(self, error: impl FnOnce() -> Error) -> Result<()> {
        if self.forgiving { Ok(()) } else { Err(error()) }
    }

    fn step(self, item: &Json, step: &Step, rest: &[Step], out: &mut Vec<Json>) -> Result<()> {
        let like_an_array = !self.strict || matches!(item, Json::Array(_));
        let only = |accessor, what| format!("jsonpath {accessor} can only be applied to an {what}");
        match (step, item) {
            (Step::Key(key), Json::Object(_)) => match item.member(key) {
                Some(value) => self.follow(value, rest, out),
                None => {
                    self.missing(|| error!(SQL_JSON_MEMBER_NOT_FOUND, "JSON object does not contain key \"{key}\""))
                }
            },
            (Step::Key(_), _) => {
                self.missing(|| error!(SQL_JSON_MEMBER_NOT_FOUND, "{}", only("member accessor", "object")))
            }
            (Step::AnyKey, Json::Object(members)) => {
                members.iter().try_for_each(|(_, value)| self.follow(value, rest, out))
            }
            (Step::AnyKey, _) => {
                self.missing(|| error!(SQL_JSON_OBJECT_NOT_FOUND, "{}", only("wildcard member accessor", "object")))
            }
            (Step::AnyIndex | Step::Indexes(_) | Step::Method("size"), _) if !like_an_array => {
                let accessor = match step {
                    Step::AnyIndex => "wildcard array accessor",
                    Step::Indexes(_) => "array accessor",
                    _ => "item method .size()",
                };
                self.missing(|| error!(SQL_JSON_ARRAY_NOT_FOUND, "{}", only(accessor, "array")))
            }
            (Step::AnyIndex, _) => as_items(item).iter().try_for_each(|item| self.follow(item, rest, out)),
            (Step::Indexes(ranges), _) => ranges.iter().try_for_each(|(first, last)| {
                self.slice(as_items(item), first, last.as_ref())?
                    .iter()
                    .try_for_each(|item| self.follow(item, rest, out))
            }),
            (&Step::Descend(first, last), _) => {
                Self { forgiving: true, ..self }.descend(item, 0, (first, last), rest, out)
            }
            (Step::Filter(predicate), _) => match (Scope { current: item, ..self }).test(predicate)? {
                Some(true) => self.follow(item, rest, out),
                _ => Ok(()),
            },
            (Step::Method(name), _) => self.follow(&method::apply(name, item, self.cx)?, rest, out),
        }
    }

    fn slice<'j>(self, items: &'j [Json], first: &Expr, last: Option<&Expr>) -> Result<&'j [Json]> {
        let end = items.len() as i64 - 1;
        let index = |expr| match &(Self { last: end, ..self }).items(expr)?[..] {
            [Json::Number(number)] => number
                .round(0, Rounding::TowardZero)?
                .to_int()
                .filter(|&index| i32::try_from(index).is_ok())
                .ok_or_else(|| error!(INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is out of integer range")),
            _ => bail!(INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is not a single numeric value"),
        };
        let first = index(first)?;
        let last = last.map_or(Ok(first), index)?;
        if first < 0 || first > last || last > end {
            self.missing(|| error!(INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is out of bounds"))?;
        }
        Ok(items.get(first.max(0) as usize..(last.min(end) + 1).max(0) as usize).unwrap_or_default())
    }

    /// `.**{last}` picks the scalars below the item, at whatever depth.
    fn descend(self, item: &Json, level: u32, levels: (u32, u32), rest: &[Step], out: &mut Vec<Json>) -> Result<()> {
        let is_leaf = level > 0 && Node::Tree(item).shape().is_scalar();
        if level >= levels.0 || (levels == (LAST_LEVEL, LAST_LEVEL) && is_leaf) {
            self.follow(item, rest, out)?;
        }
        let below = if level < levels.1 { children(item) } else { Vec::new() };
        below.into_iter().try_for_each(|child| self.descend(child, level + 1, levels, rest, out))
    }

    /// In lax mode the first item settles it, and a later error goes unseen.
    pub fn exists(self, expr: &Expr) -> Result<bool> {
        let mut items = Vec::new();
        let outcome = self.evaluate(expr, &mut items);
        if self.strict || items.is_empty() {
            outcome.map(|()| !items.is_empty())
        } else {
            suppress(outcome).map(|_| true)
        }
    }

    fn test(self, predicate: &Expr) -> Result<Truth> {
        match predicate {
            Expr::Not(operand) => Ok(self.test(operand)?.map(|truth| !truth)),
            Expr::IsUnknown(operand) => Ok(Some(self.test(operand)?.is_none())),
            Expr::Exists(operand) => suppress(self.exists(operand)),
            Expr::LikeRegex { text, pattern, flags } => self.any(text, |item| match item {
                Json::String(text) => like_regex(text, pattern, flags).map(Some),
                _ => Ok(None),
            }),
            Expr::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                let (decisive, left) = (Some(*operator == Operator::Or), self.test(&operands[0])?);
                let right = if left == decisive { left } else { self.test(&operands[1])? };
                Ok(if right == decisive { right } else { left.and(right) })
            }
            Expr::Binary(operator, operands) => {
                let others = if *operator == Operator::StartsWith {
                    self.items(&operands[1])
                } else {
                    self.unwrapped(&operands[1])
                };
                let Some(others) = suppress(others)? else { return Ok(None) };
                self.any(&operands[0], |item| {
                    self.gather(others.iter().map(|other| Ok(compare(*operator, item, other))))
                })
            }
            _ => Ok(None),
        }
    }

    fn any(self, operand: &Expr, test: impl FnMut(&Json) -> Result<Truth>) -> Result<Truth> {
        suppress(self.unwrapped(operand))?.map_or(Ok(None), |items| self.gather(items.iter().map(test)))
    }

    /// True if any is, except that in strict mode one unknown makes the whole so.
    fn gather(self, truths: impl Iterator<Item = Result<Truth>>) -> Result<Truth> {
        let (decisive, mut result) = (if self.strict { None } else { Some(true) }, Some(false));
        for truth in truths {
            match truth? {
                truth if truth == decisive => return Ok(truth),
                Some(false) => {}
                truth => result = truth,
            }
        }
        self.cx.check_interrupt().map(|()| result)
    }
}

fn compare(operator: Operator, a: &Json, b: &Json) -> Truth {
    match (operator, a, b) {
        (Operator::StartsWith, Json::String(text), Json::String(prefix)) => Some(text.starts_with(prefix.as_str())),
        (Operator::Compare(test), ..) if a.rank() == b.rank() => {
            Node::Tree(a).shape().is_scalar().then(|| test.holds(a.cmp(b)))
        }
        (Operator::Compare(test), Json::Null, _) | (Operator::Compare(test), _, Json::Null) => {
            Some(test == Comparison::Ne)
        }
        _ => None,
    }
}
