//! The tree of a `jsonpath`, and its canonical text.

use std::fmt::{self, Display, Formatter};

use crate::{Comparison, Json, Text};

pub struct Path {
    /// In lax mode arrays are unwrapped as needed, and a missing part is no error.
    pub strict: bool,
    pub expr: Expr,
}

pub enum Expr {
    Root,
    Current,
    Last,
    Variable(Text),
    Literal(Json),
    Access(Box<Expr>, Vec<Step>),
    Sign(&'static str, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Not(Box<Expr>),
    IsUnknown(Box<Expr>),
    Exists(Box<Expr>),
    LikeRegex { text: Box<Expr>, pattern: Text, flags: String },
}

pub enum Step {
    Key(Text),
    AnyKey,
    AnyIndex,
    /// Each is one index, or a first and a last.
    Indexes(Vec<(Expr, Option<Expr>)>),
    /// `.**`, between two depths. [`LAST_LEVEL`] is `last`.
    Descend(u32, u32),
    Filter(Expr),
    Method(&'static str),
}

pub const LAST_LEVEL: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Compare(Comparison),
    StartsWith,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Each operator with its spelling and its priority. Where one spelling starts another, the longer comes first.
pub const OPERATORS: [(Operator, &str, u8); 15] = [
    (Operator::Or, "||", 0),
    (Operator::And, "&&", 1),
    (Operator::Compare(Comparison::Eq), "==", COMPARISON),
    (Operator::Compare(Comparison::Ne), "!=", COMPARISON),
    (Operator::Compare(Comparison::Ne), "<>", COMPARISON),
    (Operator::Compare(Comparison::Le), "<=", COMPARISON),
    (Operator::Compare(Comparison::Lt), "<", COMPARISON),
    (Operator::Compare(Comparison::Ge), ">=", COMPARISON),
    (Operator::Compare(Comparison::Gt), ">", COMPARISON),
    (Operator::StartsWith, "starts with", COMPARISON),
    (Operator::Add, "+", 3),
    (Operator::Subtract, "-", 3),
    (Operator::Multiply, "*", 4),
    (Operator::Divide, "/", 4),
    (Operator::Remainder, "%", 4),
];

pub const COMPARISON: u8 = 2;
const SIGN: u8 = 5;
const PRIMARY: u8 = 6;

impl Operator {
    pub fn spelling_and_priority(self) -> (&'static str, u8) {
        let &(_, spelling, priority) =
            OPERATORS.iter().find(|(operator, ..)| *operator == self).expect("all are listed");
        (spelling, priority)
    }
}

impl Expr {
    /// Whether it gives true, false or unknown, rather than a sequence of values.
    pub fn is_predicate(&self) -> bool {
        matches!(self, Self::Not(_) | Self::IsUnknown(_) | Self::Exists(_) | Self::LikeRegex { .. })
            || self.priority() <= COMPARISON
    }

    fn priority(&self) -> u8 {
        match self {
            Self::Binary(operator, _) => operator.spelling_and_priority().1,
            Self::Sign(..) => SIGN,
            _ => PRIMARY,
        }
    }

    /// In parentheses, if it is an operation that binds no tighter than `priority`.
    fn within(&self, priority: u8) -> String {
        let operation = matches!(self, Self::Binary(..) | Self::Sign(..) | Self::LikeRegex { .. });
        if operation && self.priority() <= priority { format!("({self})") } else { self.to_string() }
    }
}

fn quoted(text: &Text) -> Json {
    Json::String(text.clone())
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.strict { "strict " } else { "" }, self.expr.within(PRIMARY))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("$"),
            Self::Current => f.write_str("@"),
            Self::Last => f.write_str("last"),
            Self::Variable(name) => write!(f, "${}", quoted(name)),
            Self::Literal(json) => json.fmt(f),
            Self::Access(base, steps) => {
                let enclosed = base.is_predicate()
                    || base.priority() < PRIMARY
                    || matches!(**base, Self::Literal(Json::Number(_)));
                if enclosed { write!(f, "({base})") } else { base.fmt(f) }?;
                steps.iter().try_for_each(|step| step.fmt(f))
            }
            Self::Sign(sign, operand) => write!(f, "{sign}{}", operand.within(SIGN)),
            Self::Binary(operator, operands) => {
                let (spelling, priority) = operator.spelling_and_priority();
                write!(f, "{} {spelling} {}", operands[0].within(priority), operands[1].within(priority))
            }
            Self::Not(operand) => write!(f, "!({operand})"),
            Self::IsUnknown(operand) => write!(f, "({operand}) is unknown"),
            Self::Exists(operand) => write!(f, "exists ({operand})"),
            Self::LikeRegex { text, pattern, flags } => {
                write!(f, "{} like_regex {}", text.within(PRIMARY), quoted(pattern))?;
                if flags.is_empty() { Ok(()) } else { write!(f, " flag \"{flags}\"") }
            }
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let level = |level: u32| if level == LAST_LEVEL { "last".to_owned() } else { level.to_string() };
        let range = |(first, last): &(Expr, Option<Expr>)| match last {
            Some(last) => format!("{first} to {last}"),
            None => first.to_string(),
        };
        match self {
            Self::Key(key) => write!(f, ".{}", quoted(key)),
            Self::AnyKey => f.write_str(".*"),
            Self::AnyIndex => f.write_str("[*]"),
            Self::Indexes(ranges) => write!(f, "[{}]", ranges.iter().map(range).collect::<Vec<_>>().join(",")),
            Self::Descend(0, LAST_LEVEL) => f.write_str(".**"),
            &Self::Descend(first, last) if first == last => write!(f, ".**{{{}}}", level(first)),
            &Self::Descend(first, last) => write!(f, ".**{{{} to {}}}", level(first), level(last)),
            Self::Filter(predicate) => write!(f, "?({predicate})"),
            Self::Method(name) => write!(f, ".{name}()"),
        }
    }
}
