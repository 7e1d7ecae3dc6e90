//! The templates of numbers.

use spatedb_error::Result;

use super::{Case, split_keyword, split_literal};
use crate::errors::{bail, error};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Node {
    Nine,
    Zero,
    Point,
    Group,
    Currency,
    /// `MI`, `PL` and `SG`, which put a sign just where they stand.
    Minus,
    Plus,
    Sign,
    /// `S`, a sign that clings to the digits.
    Anchored,
    Brackets,
    Roman(Case),
    Ordinal(Case),
    FillMode,
    Shift,
    Exponent,
    Ignored,
    Literal(char),
}

const KEYWORDS: [(&str, Node); 20] = [
    ("9", Node::Nine),
    ("0", Node::Zero),
    (".", Node::Point),
    ("D", Node::Point),
    (",", Node::Group),
    ("G", Node::Group),
    ("L", Node::Currency),
    ("MI", Node::Minus),
    ("PL", Node::Plus),
    ("SG", Node::Sign),
    ("SP", Node::Ignored),
    ("S", Node::Anchored),
    ("PR", Node::Brackets),
    ("RN", Node::Roman(Case::Upper)),
    ("TH", Node::Ordinal(Case::Upper)),
    ("FM", Node::FillMode),
    ("V", Node::Shift),
    ("EEEE", Node::Exponent),
    ("B", Node::Ignored),
    ("C", Node::Ignored),
];

#[derive(Default)]
pub struct Pattern {
    pub nodes: Vec<Node>,
    /// The kinds of keyword among the nodes.
    seen: Vec<Node>,
    /// The places for digits before the point, after it, and after `V`.
    pub whole: usize,
    pub decimals: usize,
    pub shift: usize,
    /// The place of the first `0` before the point, from which on the number is padded with zeros.
    pub first_zero: Option<usize>,
    /// How many places there are up to the last `0`.
    pub through_last_zero: usize,
    /// Whether an `S` stands before some of the whole digits.
    pub sign_leads: bool,
}

impl Pattern {
    pub fn parse(mut template: &str) -> Result<Self> {
        let mut pattern = Self::default();
        while !template.is_empty() {
            if let Some((node, (word, rest))) =
                KEYWORDS.iter().find_map(|&(keyword, node)| Some((node, split_keyword(template, keyword)?)))
            {
                pattern.check(node)?;
                pattern.count(node);
                pattern.nodes.push(match node {
                    Node::Roman(_) => Node::Roman(Case::of(word)),
                    Node::Ordinal(_) => Node::Ordinal(Case::of(word)),
                    _ => node,
                });
                template = rest;
            } else {
                let (literal, rest) = split_literal(template);
                pattern.nodes.extend(literal.chars().map(Node::Literal));
                template = rest;
            }
        }
        if pattern.is_roman() && (pattern.has_any(&[Node::Zero, Node::Point, Node::Shift]) || pattern.has_sign()) {
            return Err(error!(SYNTAX_ERROR, "\"RN\" is incompatible with other formats")
                .detail("\"RN\" may only be used together with \"FM\"."));
        }
        Ok(pattern)
    }

    pub fn has(&self, node: Node) -> bool {
        self.seen.contains(&node)
    }

    pub fn has_any(&self, nodes: &[Node]) -> bool {
        nodes.iter().any(|&node| self.has(node))
    }

    pub fn is_roman(&self) -> bool {
        self.has(Node::Roman(Case::Upper))
    }

    fn has_sign(&self) -> bool {
        self.has_any(&[Node::Minus, Node::Plus, Node::Sign, Node::Anchored, Node::Brackets])
    }

    fn check(&self, node: Node) -> Result<()> {
        let message = match node {
            Node::Exponent if self.has(node) => "cannot use \"EEEE\" twice",
            _ if self.has(Node::Exponent) => "\"EEEE\" must be the last pattern used",
            Node::Nine if self.has(Node::Brackets) => "\"9\" must be ahead of \"PR\"",
            Node::Zero if self.has(Node::Brackets) => "\"0\" must be ahead of \"PR\"",
            Node::Point if self.has(node) => "multiple decimal points",
            Node::Point | Node::Shift if self.has_any(&[Node::Point, Node::Shift]) => {
                "cannot use \"V\" and decimal point together"
            }
            Node::Anchored if self.has(node) => "cannot use \"S\" twice",
            Node::Anchored if self.has_sign() => "cannot use \"S\" and \"PL\"/\"MI\"/\"SG\"/\"PR\" together",
            Node::Minus if self.has(Node::Anchored) => "cannot use \"S\" and \"MI\" together",
            Node::Plus if self.has(Node::Anchored) => "cannot use \"S\" and \"PL\" together",
            Node::Sign if self.has(Node::Anchored) => "cannot use \"S\" and \"SG\" together",
            Node::Brackets if self.has_sign() => "cannot use \"PR\" and \"S\"/\"PL\"/\"MI\"/\"SG\" together",
            Node::Roman(_) if self.is_roman() => "cannot use \"RN\" twice",
            Node::Exponent if self.has_sign() || self.is_roman() || self.has_any(&[Node::FillMode, Node::Shift]) => {
                return Err(error!(SYNTAX_ERROR, "\"EEEE\" is incompatible with other formats")
                    .detail("\"EEEE\" may only be used together with digit and decimal point patterns."));
            }
            _ => return Ok(()),
        };
        bail!(SYNTAX_ERROR, "{message}")
    }

    fn count(&mut self, node: Node) {
        match node {
            Node::Nine if self.has(Node::Shift) => self.shift += 1,
            Node::Nine | Node::Zero if self.has(Node::Point) => self.decimals += 1,
            Node::Nine | Node::Zero => {
                self.first_zero = self.first_zero.or((node == Node::Zero).then_some(self.whole));
                self.sign_leads = self.has(Node::Anchored);
                self.whole += 1;
            }
            _ => {}
        }
        if node == Node::Zero {
            self.through_last_zero = self.whole + self.decimals;
        }
        if !self.has(node) {
            self.seen.push(node);
        }
    }
}
