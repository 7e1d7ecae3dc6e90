//! Calls of functions, with their windows, and the functions that have syntax of their own.

use super::expr::{literal, plain_call, syntax_call};
use super::json_query::Function;
use super::*;

fn window_error(message: &str, at: usize) -> Error {
    Error::new(SqlState::WINDOWING_ERROR, message).at(at)
}

impl Parser<'_> {
    /// Whether a function's name and its opening parenthesis are next.
    pub(super) fn at_call(&self) -> bool {
        let mut ahead = 1;
        while self.peek().is_name() && self.peek_at(ahead) == DOT {
            ahead += 2;
        }
        self.peek_at(ahead) == LPAREN && (ahead > 1 || self.peek().is_type_or_function_name())
    }

    /// A call without aggregate or window clauses after it, if one is next.
    pub(super) fn windowless_call(&mut self) -> Result<Option<Expr>> {
        let at = self.at();
        let kind = match self.special_function()? {
            None if self.at_call() => {
                let name = self.qualified_name_from(Kind::is_non_reserved)?;
                Some(ExprKind::Call(self.arguments(name)?))
            }
            special => special,
        };
        Ok(kind.map(|kind| Expr::new(kind, at)))
    }

    /// After a name: `(arguments)` and the clauses that follow, or `(modifiers) 'string'`.
    pub(super) fn call_or_typed_constant(&mut self, name: QualifiedName) -> Result<Expr> {
        let at = name.at;
        let mut call = self.arguments(name)?;
        if self.peek().is_string() && !call.args.is_empty() && !call.distinct && !call.variadic {
            if let Some(name) = call.args.iter().find_map(|argument| argument.name.as_ref()) {
                return Err(syntax_error("type modifier cannot have parameter name", name.at));
            }
            if let Some(item) = call.order_by.first() {
                return Err(syntax_error("type modifier cannot have ORDER BY", item.expr.start()));
            }
            return self.constant_of(call.name, call.args.into_iter().map(|argument| argument.value).collect());
        }
        self.within_group(&mut call)?;
        self.filter_and_window(&mut call)?;
        Ok(Expr::new(ExprKind::Call(call), at))
    }

    pub(super) fn filter_and_window(&mut self, call: &mut Call) -> Result<()> {
        call.filter = self.clause(&[FILTER, LPAREN, WHERE], Self::expr)?;
        if call.filter.is_some() {
            self.expect(RPAREN)?;
        }
        call.over = self.clause(&[OVER], |p| match p.peek() {
            LPAREN => Ok(Over::Window(Box::new(p.window()?))),
            _ => p.ident().map(Over::Named),
        })?;
        Ok(())
    }

    fn arguments(&mut self, name: QualifiedName) -> Result<Box<Call>> {
        let mut call = Box::new(plain_call(name, Vec::new()));
        self.expect(LPAREN)?;
        call.star = self.eat(STAR);
        if !call.star && !self.is(RPAREN) {
            let quantifier = self.choose(&[(&[ALL], false), (&[DISTINCT], true)]);
            call.distinct = quantifier == Some(true);
            loop {
                call.variadic = quantifier.is_none() && self.eat(VARIADIC);
                call.args.push(self.argument()?);
                if call.variadic || !self.eat(COMMA) {
                    break;
                }
            }
            call.order_by = self.order_by()?;
        }
        self.expect(RPAREN)?;
        Ok(call)
    }

    fn argument(&mut self) -> Result<Argument> {
        let mut name = None;
        if self.peek_at(1) == ARROW && self.peek().is_type_or_function_name() {
            let at = self.at();
            name = Some(Ident { name: self.label()?, at });
            self.skip(1);
        }
        Ok(Argument { name, value: self.expr()? })
    }

    fn within_group(&mut self, call: &mut Call) -> Result<()> {
        let at = self.at();
        if !self.eat_phrase(&[WITHIN, GROUP, LPAREN, ORDER, BY])? {
            return Ok(());
        }
        let order_by = self.list(Self::order_item)?;
        self.expect(RPAREN)?;
        let conflicts = [
            (!call.order_by.is_empty(), "multiple ORDER BY clauses"),
            (call.distinct, "DISTINCT"),
            (call.variadic, "VARIADIC"),
        ];
        if let Some((_, what)) = conflicts.iter().find(|(present, _)| *present) {
            return Err(syntax_error(format!("cannot use {what} with WITHIN GROUP"), at));
        }
        call.order_by = order_by;
        call.within_group = true;
        Ok(())
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        let at = self.at();
        self.expect(LPAREN)?;
        let base = match self.peek() {
            PARTITION | RANGE | ROWS | GROUPS => None,
            _ => self.optional_ident()?,
        };
        let partition_by = self.list_clause(&[PARTITION, BY], Self::expr)?;
        let order_by = self.order_by()?;
        let units: [(&[Kind], _); 3] =
            [(&[RANGE], FrameUnit::Range), (&[ROWS], FrameUnit::Rows), (&[GROUPS], FrameUnit::Groups)];
        let frame = self.choose(&units).map(|unit| self.frame(unit)).transpose()?;
        self.expect(RPAREN)?;
        Ok(Window { base, partition_by, order_by, frame, at })
    }

    fn frame(&mut self, unit: FrameUnit) -> Result<Frame> {
        use FrameBound::*;
        let between = self.eat(BETWEEN);
        let start_at = self.at();
        let start = self.frame_bound()?;
        let (end_at, end) = if between {
            self.expect(AND)?;
            (self.at(), self.frame_bound()?)
        } else {
            (start_at, CurrentRow)
        };
        let problem = match (&start, &end) {
            (UnboundedFollowing, _) => return Err(window_error("frame start cannot be UNBOUNDED FOLLOWING", start_at)),
            (Following(_), _) if !between => Some("frame starting from following row cannot end with current row"),
            (_, UnboundedPreceding) => Some("frame end cannot be UNBOUNDED PRECEDING"),
            (CurrentRow, Preceding(_)) => Some("frame starting from current row cannot have preceding rows"),
            (Following(_), Preceding(_) | CurrentRow) => {
                Some("frame starting from following row cannot have preceding rows")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(window_error(problem, end_at));
        }
        let exclusion = self.clause(&[EXCLUDE], |p| {
            p.one_of(&[
                (&[CURRENT, ROW], FrameExclusion::CurrentRow),
                (&[GROUP], FrameExclusion::Group),
                (&[TIES], FrameExclusion::Ties),
                (&[NO, OTHERS], FrameExclusion::NoOthers),
            ])
        })?;
        Ok(Frame { unit, start, end, exclusion: exclusion.unwrap_or(FrameExclusion::NoOthers) })
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        let bound = match self.peek_two() {
            (UNBOUNDED, PRECEDING) => FrameBound::UnboundedPreceding,
            (UNBOUNDED, FOLLOWING) => FrameBound::UnboundedFollowing,
            (CURRENT, ROW) => FrameBound::CurrentRow,
            _ => {
                let offset = self.expr()?;
                let preceding = self.one_of(&[(&[PRECEDING], true), (&[FOLLOWING], false)])?;
                return Ok(if preceding { FrameBound::Preceding(offset) } else { FrameBound::Following(offset) });
            }
        };
        Ok(self.take(2, bound))
    }

    /// A function that is a keyword with syntax of its own, if one is next.
    pub(super) fn special_function(&mut self) -> Result<Option<ExprKind>> {
        if let Some(value) = self.sql_value()? {
            return Ok(Some(ExprKind::SqlValue(value)));
        }
        let at = self.at();
        let arguments: fn(&mut Self, usize) -> Result<ExprKind> = match self.peek_two() {
            (SYSTEM_USER, _) => return Ok(Some(self.take(1, syntax_call("system_user", Vec::new(), at)))),
            (COLLATION, FOR) => {
                let operand = self.after(2).in_parens(Self::expr)?;
                return Ok(Some(syntax_call("pg_collation_for", vec![operand], at)));
            }
            (CAST, _) => Self::cast,
            (_, next) if next != LPAREN => return Ok(None),
            (COALESCE, _) => |p, _| p.list(Self::expr).map(ExprKind::Coalesce),
            (GREATEST, _) => |p, _| p.list(Self::expr).map(ExprKind::Greatest),
            (LEAST, _) => |p, _| p.list(Self::expr).map(ExprKind::Least),
            (MERGE_ACTION, _) => |_, _| Ok(ExprKind::MergeAction),
            (NULLIF, _) => Self::null_if,
            (EXTRACT, _) => Self::extract,
            (NORMALIZE, _) => Self::normalize,
            (OVERLAY, _) => Self::overlay,
            (POSITION, _) => Self::position,
            (SUBSTRING, _) => Self::substring,
            (TRIM, _) => Self::trim,
            (JSON_OBJECT, _) => Self::json_object,
            (JSON_ARRAY, _) => Self::json_array,
            (JSON_OBJECTAGG | JSON_ARRAYAGG, _) => return self.json_aggregate().map(Some),
            (JSON, _) => Self::json_parse,
            (JSON_SCALAR, _) => Self::json_scalar,
            (JSON_SERIALIZE, _) => Self::json_serialize,
            (JSON_EXISTS, _) => |p, at| p.json_query(Function::Exists, at),
            (JSON_VALUE, _) => |p, at| p.json_query(Function::Value, at),
            (JSON_QUERY, _) => |p, at| p.json_query(Function::Query, at),
            (
                TREAT | XMLCONCAT | XMLELEMENT | XMLEXISTS | XMLFOREST | XMLPARSE | XMLPI | XMLROOT | XMLSERIALIZE
                | XMLTABLE,
                _,
            ) => return Err(self.unsupported(format_args!("{:?}()", self.peek()))),
            _ => return Ok(None),
        };
        self.after(1).expect(LPAREN)?;
        let kind = arguments(self, at)?;
        self.expect(RPAREN)?;
        Ok(Some(kind))
    }

    fn sql_value(&mut self) -> Result<Option<SqlValue>> {
        Ok(Some(match self.peek() {
            CURRENT_TIME => SqlValue::CurrentTime(self.after(1).precision()?),
            CURRENT_TIMESTAMP => SqlValue::CurrentTimestamp(self.after(1).precision()?),
            LOCALTIME => SqlValue::LocalTime(self.after(1).precision()?),
            LOCALTIMESTAMP => SqlValue::LocalTimestamp(self.after(1).precision()?),
            CURRENT_DATE => self.take(1, SqlValue::CurrentDate),
            CURRENT_ROLE => self.take(1, SqlValue::CurrentRole),
            CURRENT_USER => self.take(1, SqlValue::CurrentUser),
            SESSION_USER => self.take(1, SqlValue::SessionUser),
            USER => self.take(1, SqlValue::User),
            CURRENT_CATALOG => self.take(1, SqlValue::CurrentCatalog),
            CURRENT_SCHEMA if self.peek_at(1) != LPAREN => self.take(1, SqlValue::CurrentSchema),
            _ => return Ok(None),
        }))
    }

    fn expr_after(&mut self, keyword: Kind) -> Result<Expr> {
        self.expect(keyword)?;
        self.expr()
    }

    fn cast(&mut self, _: usize) -> Result<ExprKind> {
        let operand = Box::new(self.expr()?);
        self.expect(AS)?;
        Ok(ExprKind::Cast { operand, type_name: Box::new(self.type_name()?) })
    }

    fn null_if(&mut self, _: usize) -> Result<ExprKind> {
        Ok(ExprKind::NullIf(Box::new(self.expr()?), Box::new(self.expr_after(COMMA)?)))
    }

    fn extract(&mut self, at: usize) -> Result<ExprKind> {
        let field_at = self.at();
        let field = match self.peek() {
            YEAR | MONTH | DAY | HOUR | MINUTE | SECOND => self.label()?,
            kind if kind.is_string() => self.string()?,
            _ => self.word(Kind::is_identifier)?,
        };
        Ok(syntax_call("extract", vec![literal(Literal::String(field), field_at), self.expr_after(FROM)?], at))
    }

    fn normalize(&mut self, at: usize) -> Result<ExprKind> {
        let mut args = vec![self.expr()?];
        args.extend(self.clause(&[COMMA], |p| p.normal_form().ok_or_else(|| p.unexpected()))?);
        Ok(syntax_call("normalize", args, at))
    }

    fn position(&mut self, at: usize) -> Result<ExprKind> {
        let needle = self.restricted_expr()?;
        self.expect(IN)?;
        Ok(syntax_call("position", vec![self.restricted_expr()?, needle], at))
    }

    /// The rest of an ordinary argument list, for the keywords that are also names of functions.
    fn ordinary_call(&mut self, name: &str, first: Argument, at: usize) -> Result<ExprKind> {
        let args = self.list_from(first, Self::argument)?;
        Ok(ExprKind::Call(Box::new(Call { args, ..plain_call(QualifiedName::bare(name, at), Vec::new()) })))
    }

    fn json_object(&mut self, at: usize) -> Result<ExprKind> {
        if matches!(self.peek(), RPAREN | RETURNING) {
            return self.json_members(None, at);
        }
        match (self.argument()?, self.peek()) {
            (Argument { name: None, value }, COLON | VALUE) => self.json_members(Some(value), at),
            (first, _) => self.ordinary_call("json_object", first, at),
        }
    }

    fn overlay(&mut self, at: usize) -> Result<ExprKind> {
        let first = self.argument()?;
        if first.name.is_some() || !self.is(PLACING) {
            return self.ordinary_call("overlay", first, at);
        }
        let mut args = vec![first.value, self.expr_after(PLACING)?, self.expr_after(FROM)?];
        args.extend(self.clause(&[FOR], Self::expr)?);
        Ok(syntax_call("overlay", args, at))
    }

    fn substring(&mut self, at: usize) -> Result<ExprKind> {
        let first = self.argument()?;
        if first.name.is_some() || !matches!(self.peek(), FROM | FOR | SIMILAR) {
            return self.ordinary_call("substring", first, at);
        }
        let mut args = vec![first.value];
        if self.eat(SIMILAR) {
            args.extend([self.expr()?, self.expr_after(ESCAPE)?]);
        } else if self.eat(FROM) {
            args.push(self.expr()?);
            args.extend(self.clause(&[FOR], Self::expr)?);
        } else {
            let count = self.expr_after(FOR)?;
            args.extend(match self.clause(&[FROM], Self::expr)? {
                Some(start) => [start, count],
                None => {
                    // Without the cast, a string for the count would choose the form that takes a pattern.
                    let name = QualifiedName::system("int4", at);
                    let type_name = Box::new(TypeName { name, modifiers: Vec::new(), array_dimensions: 0 });
                    let count = Expr::new(ExprKind::Cast { operand: Box::new(count), type_name }, at);
                    [literal(Literal::Integer(1), at), count]
                }
            });
        }
        Ok(syntax_call("substring", args, at))
    }

    fn trim(&mut self, at: usize) -> Result<ExprKind> {
        let name = self.choose(&[(&[BOTH], "btrim"), (&[LEADING], "ltrim"), (&[TRAILING], "rtrim")]);
        let first = (!self.is(FROM)).then(|| self.expr()).transpose()?;
        let args = match first {
            Some(first) if !self.is(FROM) => self.list_from(first, Self::expr)?,
            characters => self.after(1).list(Self::expr)?.into_iter().chain(characters).collect(),
        };
        Ok(syntax_call(name.unwrap_or("btrim"), args, at))
    }
}
