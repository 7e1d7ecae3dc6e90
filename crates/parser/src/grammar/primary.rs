//! Expressions without an operator at the top: constants, columns, rows, arrays, CASE and subqueries.

use super::expr::{literal, syntax_call};
use super::*;
use crate::{decode, names};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let value = match self.peek() {
            INT_LIT | DECIMAL_LIT => decode::number(self.text()),
            kind if kind.is_string() => return self.string_literal(),
            NULL => Literal::Null,
            TRUE => Literal::Bool(true),
            FALSE => Literal::Bool(false),
            BIT_STRING => {
                let (base, digits) = self.text().split_at(1);
                Literal::Bits(base.to_ascii_lowercase() + &decode::plain_string(digits))
            }
            PARAM => return self.parameter(),
            LPAREN => return self.parenthesized(),
            IDENT => return self.named(),
            _ => return self.keyword_led(),
        };
        Ok(self.take(1, literal(value, at)))
    }

    pub(super) fn string_literal(&mut self) -> Result<Expr> {
        let at = self.at();
        Ok(literal(Literal::String(self.string()?), at))
    }

    fn keyword_led(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = match self.peek_two() {
            (CASE, _) => self.case()?,
            (ARRAY, LBRACKET) => self.after(1).array_elements()?,
            (ARRAY, _) => ExprKind::ArrayQuery(self.after(1).subquery()?),
            (EXISTS, LPAREN) => ExprKind::Exists(self.after(1).subquery()?),
            (GROUPING, LPAREN) => ExprKind::Grouping(self.after(1).paren_list(Self::expr)?),
            (ROW, LPAREN) => {
                let fields = self.after(1).paren_list_or_empty(Self::expr)?;
                return self.row(ExprKind::Row { fields, explicit: true }, at);
            }
            (UNIQUE, LPAREN | NULLS) => return Err(not_implemented("UNIQUE predicate is not yet implemented", at)),
            _ => match self.special_function()? {
                Some(kind) => kind,
                None if self.at_typed_constant() => return self.typed_constant(),
                None => return self.named(),
            },
        };
        Ok(Expr::new(kind, at))
    }

    fn parameter(&mut self) -> Result<Expr> {
        let (text, at) = (self.text(), self.at());
        let number: i32 = text[1..].parse().map_err(|_| error_near("parameter number too large", text, at))?;
        self.after(1).with_indirection(Expr::new(ExprKind::Param(number.unsigned_abs()), at))
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let at = self.at();
        if self.at_parenthesized_query() {
            let query = self.subquery()?;
            return self.with_indirection(Expr::new(ExprKind::Subquery(query), at));
        }
        let first = self.after(1).expr()?;
        if self.eat(RPAREN) {
            return self.with_indirection(first);
        }
        let fields = self.list_from(first, Self::expr)?;
        self.expect(RPAREN)?;
        self.row(ExprKind::Row { fields, explicit: false }, at)
    }

    /// After a row: an optional `OVERLAPS` and another row.
    fn row(&mut self, row: ExprKind, at: usize) -> Result<Expr> {
        let mut args = match row {
            ExprKind::Row { fields, .. } if self.is(OVERLAPS) => fields,
            _ => return Ok(Expr::new(row, at)),
        };
        let keyword_at = self.at();
        let right_at = self.after(1).at();
        self.eat(ROW);
        let right = self.paren_list_or_empty(Self::expr)?;
        for (side, fields, at) in [("left", &args, at), ("right", &right, right_at)] {
            if fields.len() != 2 {
                let message = format!("wrong number of parameters on {side} side of OVERLAPS expression");
                return Err(syntax_error(message, at));
            }
        }
        args.extend(right);
        Ok(Expr::new(syntax_call("overlaps", args, keyword_at), keyword_at))
    }

    /// A column, a call, or a constant after the name of its type.
    fn named(&mut self) -> Result<Expr> {
        let at = self.at();
        let first = self.peek();
        let mut parts = vec![self.word(Kind::is_non_reserved)?];
        while first.is_name() && self.is(DOT) && self.peek_at(1) != STAR {
            parts.push(self.after(1).label()?);
        }
        if parts.len() > 1 || first.is_type_or_function_name() {
            if self.is(LPAREN) {
                return self.call_or_typed_constant(names::qualified(parts, at)?);
            }
            if self.peek().is_string() {
                return self.constant_of(names::qualified(parts, at)?, Vec::new());
            }
        }
        if !first.is_name() {
            return Err(self.unexpected());
        }
        if self.eat_all(&[DOT, STAR]) {
            self.end_of_path()?;
            return Ok(Expr::new(ExprKind::Star(parts), at));
        }
        self.with_indirection(Expr::new(ExprKind::Column(parts), at))
    }

    /// The string that follows a type's name and modifiers.
    pub(super) fn constant_of(&mut self, name: QualifiedName, modifiers: Vec<Expr>) -> Result<Expr> {
        let operand = Box::new(self.string_literal()?);
        let at = name.at;
        let type_name = Box::new(TypeName { name, modifiers, array_dimensions: 0 });
        Ok(Expr::new(ExprKind::Cast { operand, type_name }, at))
    }

    fn with_indirection(&mut self, base: Expr) -> Result<Expr> {
        let path = self.indirection()?;
        if path.is_empty() {
            return Ok(base);
        }
        self.deepen()?;
        let at = base.at;
        Ok(Expr::new(ExprKind::Indirection { base: Box::new(base), path }, at))
    }

    /// Any number of `.field`, `[index]` and `[lower:upper]`, and perhaps a last `.*`.
    pub(super) fn indirection(&mut self) -> Result<Vec<Indirection>> {
        let mut path = Vec::new();
        loop {
            path.push(match self.peek_two() {
                (DOT, STAR) => self.after(2).end_of_path().map(|()| Indirection::Star)?,
                (DOT, _) => Indirection::Field(self.after(1).label()?),
                (LBRACKET, _) => self.subscript()?,
                _ => return Ok(path),
            });
            // Each step becomes a node of its own once it is bound.
            self.deepen()?;
        }
    }

    fn end_of_path(&self) -> Result<()> {
        match self.peek() {
            DOT | LBRACKET => Err(error_near("improper use of \"*\"", self.text(), self.at())),
            _ => Ok(()),
        }
    }

    fn subscript(&mut self) -> Result<Indirection> {
        self.expect(LBRACKET)?;
        let lower = (!self.is(COLON)).then(|| self.expr()).transpose()?;
        let subscript = match lower {
            Some(index) if !self.is(COLON) => Indirection::Index(index),
            _ => Indirection::Slice { lower, upper: (!self.after(1).is(RBRACKET)).then(|| self.expr()).transpose()? },
        };
        self.expect(RBRACKET)?;
        Ok(subscript)
    }

    fn array_elements(&mut self) -> Result<ExprKind> {
        self.expect(LBRACKET)?;
        let elements = match self.peek() {
            RBRACKET => Vec::new(),
            LBRACKET => self.list(|p| {
                let at = p.at();
                Ok(Expr::new(p.nested(Self::array_elements)?, at))
            })?,
            _ => self.list(Self::expr)?,
        };
        self.expect(RBRACKET)?;
        Ok(ExprKind::Array(elements))
    }

    fn case(&mut self) -> Result<ExprKind> {
        self.expect(CASE)?;
        let operand = (!self.is(WHEN)).then(|| self.expr().map(Box::new)).transpose()?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.is(WHEN) {
            let at = self.at();
            self.expect(WHEN)?;
            let when = self.expr()?;
            self.expect(THEN)?;
            branches.push(CaseBranch { when, then: self.expr()?, at });
        }
        let otherwise = self.clause(&[ELSE], Self::expr)?.map(Box::new);
        self.expect(END)?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }
}
