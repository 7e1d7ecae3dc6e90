//! Operators, by precedence climbing over PostgreSQL's table.

use super::*;
use crate::{decode, names};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE`, `ILIKE` and `SIMILAR TO`.
    Membership,
    Other,
    Sum,
    Product,
    Power,
    AtZone,
    Collate,
    Sign,
    Cast,
}

/// Where a keyword that follows an expression could also continue it, as in `DEFAULT 1 NOT NULL` or
/// `BETWEEN 1 AND 2`, the expression is restricted to operators written as symbols.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Full,
    Restricted,
}

pub(super) fn literal(value: Literal, at: usize) -> Expr {
    Expr::new(ExprKind::Literal(value), at)
}

pub(super) fn plain_call(name: QualifiedName, args: Vec<Expr>) -> Call {
    Call {
        name,
        args: args.into_iter().map(|value| Argument { name: None, value }).collect(),
        star: false,
        distinct: false,
        variadic: false,
        order_by: Vec::new(),
        within_group: false,
        filter: None,
        over: None,
        sql_syntax: false,
        label: None,
    }
}

/// The call of a built-in function that a piece of SQL's own syntax stands for.
pub(super) fn syntax_call(name: &str, args: Vec<Expr>, at: usize) -> ExprKind {
    ExprKind::Call(Box::new(Call { sql_syntax: true, ..plain_call(QualifiedName::system(name, at), args) }))
}

fn negate_if(negated: bool, kind: ExprKind, at: usize) -> ExprKind {
    if negated { ExprKind::Not(Box::new(Expr::new(kind, at))) } else { kind }
}

fn is_operator_symbol(kind: Kind) -> bool {
    matches!(kind, PLUS | MINUS | STAR | SLASH | PERCENT | CARET | EQ | COMPARISON | OP)
}

impl Parser<'_> {
    pub(crate) fn expr(&mut self) -> Result<Expr> {
        self.expr_above(Precedence::Lowest, Syntax::Full)
    }

    pub(super) fn restricted_expr(&mut self) -> Result<Expr> {
        self.expr_above(Precedence::Lowest, Syntax::Restricted)
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn expr_above(&mut self, floor: Precedence, syntax: Syntax) -> Result<Expr> {
        self.nested(|p| {
            let mut left = p.prefixed(syntax)?;
            while let Some(precedence) = p.infix_precedence(syntax).filter(|&next| next > floor) {
                left = match precedence {
                    Precedence::Or | Precedence::And => p.connective(left, precedence)?,
                    _ => {
                        p.deepen()?;
                        let at = p.at();
                        Expr::new(p.infix(left, precedence, syntax)?, at)
                    }
                };
            }
            Ok(left)
        })
    }

    /// The right operand of an operator, some of which do not associate: `a < b < c` is an error.
    fn operand(&mut self, precedence: Precedence, syntax: Syntax) -> Result<Expr> {
        let operand = self.expr_above(precedence, syntax)?;
        let associates = !matches!(precedence, Precedence::Is | Precedence::Comparison | Precedence::Membership);
        if !associates && self.infix_precedence(syntax) == Some(precedence) {
            return Err(self.unexpected());
        }
        Ok(operand)
    }

    fn prefixed(&mut self, syntax: Syntax) -> Result<Expr> {
        let at = self.at();
        let precedence = match self.peek() {
            NOT if syntax == Syntax::Full => {
                let operand = self.after(1).expr_above(Precedence::Not, syntax)?;
                return Ok(Expr::new(ExprKind::Not(Box::new(operand)), at));
            }
            DEFAULT if syntax == Syntax::Full => return Ok(self.take(1, Expr::new(ExprKind::Default, at))),
            PLUS | MINUS => Precedence::Sign,
            OP => Precedence::Other,
            OPERATOR if self.peek_at(1) == LPAREN => Precedence::Other,
            _ => return self.primary(),
        };
        let minus = self.is(MINUS);
        let op = self.operator()?;
        let right = self.expr_above(precedence, syntax)?;
        if minus
            && let ExprKind::Literal(value) = &right.kind
            && let Some(negated) = decode::negated(value)
        {
            return Ok(literal(negated, at));
        }
        Ok(Expr::new(ExprKind::Operator { op, left: None, right: Box::new(right) }, at))
    }

    fn infix_precedence(&self, syntax: Syntax) -> Option<Precedence> {
        Some(match self.peek_two() {
            (COMMA | RPAREN, _) => return None,
            (EQ | COMPARISON, _) => Precedence::Comparison,
            (PLUS | MINUS, _) => Precedence::Sum,
            (STAR | SLASH | PERCENT, _) => Precedence::Product,
            (CARET, _) => Precedence::Power,
            (OP, _) | (OPERATOR, LPAREN) => Precedence::Other,
            (DOUBLE_COLON, _) => Precedence::Cast,
            (IS, _) => Precedence::Is,
            _ if syntax == Syntax::Restricted => return None,
            (OR, _) => Precedence::Or,
            (AND, _) => Precedence::And,
            (ISNULL | NOTNULL, _) => Precedence::Is,
            (BETWEEN | IN | LIKE | ILIKE, _) | (SIMILAR, TO) | (NOT, BETWEEN | IN | LIKE | ILIKE | SIMILAR) => {
                Precedence::Membership
            }
            (AT, TIME | LOCAL) => Precedence::AtZone,
            (COLLATE, _) => Precedence::Collate,
            _ => return None,
        })
    }

    /// A whole run of `AND` or of `OR`.
    fn connective(&mut self, left: Expr, precedence: Precedence) -> Result<Expr> {
        self.deepen()?;
        let keyword = self.peek();
        let (mut operands, at) = match (keyword, left) {
            (AND, Expr { kind: ExprKind::And(operands), at }) | (OR, Expr { kind: ExprKind::Or(operands), at }) => {
                (operands, at)
            }
            (_, left) => (vec![left], self.at()),
        };
        while self.eat(keyword) {
            operands.push(self.expr_above(precedence, Syntax::Full)?);
        }
        Ok(Expr::new(if keyword == AND { ExprKind::And(operands) } else { ExprKind::Or(operands) }, at))
    }

    fn infix(&mut self, left: Expr, precedence: Precedence, syntax: Syntax) -> Result<ExprKind> {
        Ok(match precedence {
            Precedence::Is => self.is_test(left, syntax)?,
            Precedence::Membership => self.membership(left)?,
            Precedence::AtZone => self.at_zone(left)?,
            Precedence::Cast => {
                ExprKind::Cast { operand: Box::new(left), type_name: Box::new(self.after(1).type_name()?) }
            }
            Precedence::Collate => {
                ExprKind::Collate { operand: Box::new(left), collation: Box::new(self.after(1).qualified_name()?) }
            }
            _ => {
                let op = self.operator()?;
                if syntax == Syntax::Full && matches!(self.peek(), ANY | SOME | ALL) {
                    return self.quantified(left, op);
                }
                let right = Box::new(self.operand(precedence, syntax)?);
                ExprKind::Operator { op, left: Some(Box::new(left)), right }
            }
        })
    }

    /// A symbol, or `OPERATOR(schema.symbol)`.
    pub(super) fn operator(&mut self) -> Result<Box<QualifiedName>> {
        let at = self.at();
        if !self.eat_phrase(&[OPERATOR, LPAREN])? {
            return Ok(Box::new(QualifiedName::bare(self.operator_symbol()?, at)));
        }
        let mut parts = Vec::new();
        while !is_operator_symbol(self.peek()) {
            parts.push(self.name()?);
            self.expect(DOT)?;
        }
        parts.push(self.operator_symbol()?);
        self.expect(RPAREN)?;
        names::qualified(parts, at).map(Box::new)
    }

    fn operator_symbol(&mut self) -> Result<String> {
        match self.text() {
            _ if !is_operator_symbol(self.peek()) => Err(self.unexpected()),
            "!=" => Ok(self.take(1, "<>".to_owned())),
            symbol => Ok(self.take(1, symbol.to_owned())),
        }
    }

    /// `ANY (...)`, `SOME (...)` or `ALL (...)`, after an operator.
    fn quantified(&mut self, left: Expr, op: Box<QualifiedName>) -> Result<ExprKind> {
        let left = Box::new(left);
        let quantifier = if self.is(ALL) { Quantifier::All } else { Quantifier::Any };
        Ok(if self.after(1).at_parenthesized_query() {
            ExprKind::QuantifiedQuery { left, op, quantifier, query: self.subquery()? }
        } else {
            ExprKind::QuantifiedArray { left, op, quantifier, array: Box::new(self.in_parens(Self::expr)?) }
        })
    }

    fn at_zone(&mut self, value: Expr) -> Result<ExprKind> {
        let at = self.at();
        if self.eat_all(&[AT, LOCAL]) {
            return Ok(syntax_call("timezone", vec![value], at));
        }
        self.expect_all(&[AT, TIME, ZONE])?;
        let zone = self.operand(Precedence::AtZone, Syntax::Full)?;
        Ok(syntax_call("timezone", vec![zone, value], at))
    }

    fn is_test(&mut self, left: Expr, syntax: Syntax) -> Result<ExprKind> {
        let at = self.at();
        if let Some(negated) = self.choose(&[(&[ISNULL], false), (&[NOTNULL], true)]) {
            return Ok(ExprKind::Is { operand: Box::new(left), test: IsTest::Null, negated });
        }
        let negated = self.after(1).eat(NOT);
        let test = match self.peek() {
            DISTINCT => {
                self.expect_all(&[DISTINCT, FROM])?;
                let right = Box::new(self.operand(Precedence::Is, syntax)?);
                return Ok(ExprKind::IsDistinct { left: Box::new(left), right, negated });
            }
            DOCUMENT => return Err(self.unsupported("XML")),
            _ if syntax == Syntax::Restricted => return Err(self.unexpected()),
            NULL => IsTest::Null,
            TRUE => IsTest::True,
            FALSE => IsTest::False,
            UNKNOWN => IsTest::Unknown,
            JSON => return Ok(negate_if(negated, self.after(1).is_json(left, at), at)),
            _ => {
                let args = std::iter::once(left).chain(self.normal_form()).collect();
                self.expect(NORMALIZED)?;
                return Ok(negate_if(negated, syntax_call("is_normalized", args, at), at));
            }
        };
        Ok(self.take(1, ExprKind::Is { operand: Box::new(left), test, negated }))
    }

    pub(super) fn normal_form(&mut self) -> Option<Expr> {
        let form = literal(Literal::String(self.text().to_ascii_uppercase()), self.at());
        matches!(self.peek(), NFC | NFD | NFKC | NFKD).then(|| self.take(1, form))
    }

    fn membership(&mut self, left: Expr) -> Result<ExprKind> {
        let at = self.at();
        let negated = self.eat(NOT);
        if self.eat(BETWEEN) {
            let symmetric = !self.eat(ASYMMETRIC) && self.eat(SYMMETRIC);
            let low = Box::new(self.restricted_expr()?);
            self.expect(AND)?;
            let high = Box::new(self.operand(Precedence::Membership, Syntax::Full)?);
            return Ok(ExprKind::Between { operand: Box::new(left), low, high, negated, symmetric });
        }
        if !self.eat(IN) {
            return self.pattern_match(left, if negated { "!" } else { "" }, at);
        }
        if !self.at_parenthesized_query() {
            return Ok(ExprKind::InList { operand: Box::new(left), list: self.paren_list(Self::expr)?, negated });
        }
        let (left, op) = (Box::new(left), Box::new(QualifiedName::bare("=", at)));
        let any = ExprKind::QuantifiedQuery { left, op, quantifier: Quantifier::Any, query: self.subquery()? };
        Ok(negate_if(negated, any, at))
    }

    /// `LIKE`, `ILIKE` or `SIMILAR TO`, whose operator takes `negation` as a prefix.
    fn pattern_match(&mut self, left: Expr, negation: &str, at: usize) -> Result<ExprKind> {
        let similar = self.is(SIMILAR);
        let symbol = self.one_of(&[(&[LIKE], "~~"), (&[ILIKE], "~~*"), (&[SIMILAR, TO], "~")])?;
        let op = Box::new(QualifiedName::bare(format!("{negation}{symbol}"), at));
        if !similar && matches!(self.peek(), ANY | SOME | ALL) {
            return self.quantified(left, op);
        }
        let mut pattern = self.operand(Precedence::Membership, Syntax::Full)?;
        let escape = self.clause(&[ESCAPE], |p| p.operand(Precedence::Membership, Syntax::Full))?;
        if similar || escape.is_some() {
            let name = QualifiedName::system(if similar { "similar_to_escape" } else { "like_escape" }, at);
            let call = plain_call(name, std::iter::once(pattern).chain(escape).collect());
            pattern = Expr::new(ExprKind::Call(Box::new(call)), at);
        }
        Ok(ExprKind::Operator { op, left: Some(Box::new(left)), right: Box::new(pattern) })
    }
}
