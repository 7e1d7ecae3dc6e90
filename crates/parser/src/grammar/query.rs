//! SELECT, VALUES, set operations and WITH.

use super::expr::literal;
use super::*;

/// `SELECT ... INTO` is a CREATE TABLE AS that is announced in the middle of its query.
pub(super) enum SelectInto {
    Forbidden,
    /// The next SELECT is the first of a whole statement.
    Allowed,
    Found(Box<NewTable>),
}

fn starts_query(first: Kind, next: Kind) -> bool {
    matches!((first, next), (SELECT | WITH | TABLE, _) | (VALUES, LPAREN))
}

fn continues_query(kind: Kind) -> bool {
    matches!(kind, UNION | INTERSECT | EXCEPT | ORDER | LIMIT | OFFSET | FETCH | FOR)
}

fn repeated(clause: &str, at: usize) -> Error {
    syntax_error(format!("multiple {clause} clauses not allowed"), at)
}

/// `SELECT * FROM table`
fn select_all(name: QualifiedName) -> Select {
    let target = Target { expr: Expr::new(ExprKind::Star(Vec::new()), name.at), alias: None, at: name.at };
    Select { targets: vec![target], from: vec![FromItem::Table { name, alias: None }], ..Select::default() }
}

impl Parser<'_> {
    /// Whether the next parentheses hold a query, as in `((SELECT 1) LIMIT 1)` but not in `((SELECT 1) + 1)`.
    pub(super) fn at_parenthesized_query(&self) -> bool {
        let opening = (0..=MAX_DEPTH).take_while(|&ahead| self.peek_at(ahead) == LPAREN).count();
        if opening == 0 || !starts_query(self.peek_at(opening), self.peek_at(opening + 1)) {
            return false;
        }
        // Each of the inner opening parentheses must be closed before something that only a query allows.
        let (mut unchecked, mut open) = (opening, opening);
        let mut ahead = opening;
        while unchecked > 1 {
            match self.peek_at(ahead) {
                EOF => break,
                LPAREN => open += 1,
                RPAREN => open -= 1,
                _ => {}
            }
            ahead += 1;
            if open < unchecked {
                unchecked = open;
                if self.peek_at(ahead) != RPAREN && !continues_query(self.peek_at(ahead)) {
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn subquery(&mut self) -> Result<Box<Query>> {
        self.in_parens(Self::query).map(Box::new)
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        let with = self.with()?;
        self.query_after(with)
    }

    /// A query that is a whole statement, and so may have an INTO clause.
    pub(super) fn query_statement(&mut self, with: Option<With>) -> Result<Statement> {
        self.select_into = SelectInto::Allowed;
        let query = Box::new(self.query_after(with)?);
        Ok(match std::mem::replace(&mut self.select_into, SelectInto::Forbidden) {
            SelectInto::Found(table) => {
                let source = TableSource::Query(query);
                let create = CreateTableAs { table: *table, columns: Vec::new(), source, with_data: true };
                Statement::Ddl(Box::new(Ddl::CreateTableAs(create)))
            }
            _ => Statement::Query(query),
        })
    }

    pub(super) fn query_after(&mut self, with: Option<With>) -> Result<Query> {
        self.nested(|p| {
            let mut query = p.set_operations(&[UNION, EXCEPT], |p| p.set_operations(&[INTERSECT], Self::query_term))?;
            p.result_clauses(&mut query)?;
            if let Some(with) = with {
                if query.with.is_some() {
                    return Err(repeated("WITH", with.at));
                }
                query.with = Some(with);
            }
            Ok(query)
        })
    }

    pub(super) fn with(&mut self) -> Result<Option<With>> {
        let at = self.at();
        if !self.eat(WITH) {
            return Ok(None);
        }
        let recursive = self.peek_at(1).is_name() && self.eat(RECURSIVE);
        let into = std::mem::replace(&mut self.select_into, SelectInto::Forbidden);
        let ctes = self.list(Self::cte)?;
        self.select_into = into;
        Ok(Some(With { recursive, ctes, at }))
    }

    fn cte(&mut self) -> Result<Cte> {
        let (name, columns) = (self.ident()?, self.column_list()?);
        self.expect(AS)?;
        let materialized = self.choose(&[(&[MATERIALIZED], true), (&[NOT, MATERIALIZED], false)]);
        let statement = self.in_parens(|p| p.nested(Self::preparable))?;
        Ok(Cte { name, columns, materialized, statement, search: self.search_clause()?, cycle: self.cycle_clause()? })
    }

    fn search_clause(&mut self) -> Result<Option<Box<Search>>> {
        let at = self.at();
        if !self.eat(SEARCH) {
            return Ok(None);
        }
        let breadth_first = self.one_of(&[(&[BREADTH], true), (&[DEPTH], false)])?;
        self.expect_all(&[FIRST, BY])?;
        let columns = self.list(Self::ident)?;
        self.expect(SET)?;
        Ok(Some(Box::new(Search { breadth_first, columns, sequence: self.ident()?, at })))
    }

    fn cycle_clause(&mut self) -> Result<Option<Box<Cycle>>> {
        let at = self.at();
        if !self.eat(CYCLE) {
            return Ok(None);
        }
        let columns = self.list(Self::ident)?;
        self.expect(SET)?;
        let (mark, mut marks) = (self.ident()?, None);
        if self.eat(TO) {
            let closed = self.cycle_mark()?;
            self.expect(DEFAULT)?;
            marks = Some([closed, self.cycle_mark()?]);
        }
        self.expect(USING)?;
        Ok(Some(Box::new(Cycle { columns, mark, marks, path: self.ident()?, at })))
    }

    fn cycle_mark(&mut self) -> Result<Expr> {
        let (unexpected, mark) = (self.unexpected(), self.nested(Self::primary)?);
        let constant = if let ExprKind::Cast { operand, .. } = &mark.kind { operand } else { &mark };
        if matches!(constant.kind, ExprKind::Literal(_)) { Ok(mark) } else { Err(unexpected) }
    }

    fn set_operations(&mut self, keywords: &[Kind], input: fn(&mut Self) -> Result<Query>) -> Result<Query> {
        let mut left = input(self)?;
        while keywords.contains(&self.peek()) {
            let next_op = self.one_of(&[
                (&[UNION], SetOperator::Union),
                (&[EXCEPT], SetOperator::Except),
                (&[INTERSECT], SetOperator::Intersect),
            ])?;
            let next_all = !self.eat(DISTINCT) && self.eat(ALL);
            let right = self.nested(input)?;
            let bare = left.is_bare();
            match &mut left.body {
                QueryBody::SetOperation { op, all, inputs } if bare && (*op, *all) == (next_op, next_all) => {
                    inputs.push(right);
                }
                _ => {
                    self.deepen()?;
                    left = QueryBody::SetOperation { op: next_op, all: next_all, inputs: vec![left, right] }.into();
                }
            }
        }
        Ok(left)
    }

    fn query_term(&mut self) -> Result<Query> {
        if self.is(LPAREN) {
            return self.in_parens(Self::query);
        }
        let outer = std::mem::replace(&mut self.select_into, SelectInto::Forbidden);
        let mut into = None;
        let body = match self.peek() {
            SELECT => QueryBody::Select(self.select(&mut into)?),
            VALUES => QueryBody::Values(self.after(1).values()?),
            TABLE => QueryBody::Select(Box::new(select_all(self.after(1).relation()?))),
            _ => return Err(self.unexpected()),
        };
        self.select_into = match (outer, into) {
            (SelectInto::Allowed, Some(table)) => SelectInto::Found(table),
            (SelectInto::Allowed, None) => SelectInto::Forbidden,
            (_, Some(table)) => return Err(syntax_error("SELECT ... INTO is not allowed here", table.name.at)),
            (outer, None) => outer,
        };
        Ok(body.into())
    }

    fn values(&mut self) -> Result<Vec<Vec<Expr>>> {
        let mut rows = vec![self.paren_list(Self::expr)?];
        while self.eat(COMMA) {
            let mut row = Vec::with_capacity(rows.last().map_or(0, Vec::len));
            self.expect(LPAREN)?;
            while row.is_empty() || self.eat(COMMA) {
                row.push(self.expr()?);
            }
            self.expect(RPAREN)?;
            rows.push(row);
        }
        Ok(rows)
    }

    fn select(&mut self, into: &mut Option<Box<NewTable>>) -> Result<Box<Select>> {
        let mut select = Box::<Select>::default();
        self.expect(SELECT)?;
        if !self.eat(ALL) && self.eat(DISTINCT) {
            select.distinct =
                Some(self.clause(&[ON], |p| p.paren_list(Self::expr))?.map_or(Distinct::Rows, Distinct::On));
        }
        let next = self.peek();
        let no_targets = continues_query(next)
            || matches!(next, FROM | INTO | WHERE | GROUP | HAVING | WINDOW | ON | RETURNING | WITH)
            || matches!(next, RPAREN | SEMICOLON | EOF);
        if select.distinct.is_some() || !no_targets {
            select.targets = self.list(Self::target)?;
        }
        *into = self.clause(&[INTO], Self::select_destination)?.map(Box::new);
        select.from = self.list_clause(&[FROM], Self::table_ref)?;
        select.filter = self.where_clause()?;
        if self.eat_phrase(&[GROUP, BY])? {
            select.group_distinct = !self.eat(ALL) && self.eat(DISTINCT);
            select.group_by = self.list(Self::group_item)?;
        }
        select.having = self.clause(&[HAVING], Self::expr)?;
        select.windows = self.list_clause(&[WINDOW], |p| {
            let name = p.ident()?;
            p.expect(AS)?;
            Ok((name, p.window()?))
        })?;
        Ok(select)
    }

    fn select_destination(&mut self) -> Result<NewTable> {
        let next = self.peek_at(1);
        let persistence = if next == TABLE || next.is_name() { self.persistence() } else { Persistence::Permanent };
        self.eat(TABLE);
        Ok(table::new_table(self.qualified_name()?, persistence))
    }

    pub(super) fn target(&mut self) -> Result<Target> {
        let at = self.at();
        if self.eat(STAR) {
            return Ok(Target { expr: Expr::new(ExprKind::Star(Vec::new()), at), alias: None, at });
        }
        let expr = self.expr()?;
        let alias = (self.eat(AS) || self.peek().is_bare_label()).then(|| self.label()).transpose()?;
        Ok(Target { expr, alias, at })
    }

    fn group_item(&mut self) -> Result<GroupItem> {
        Ok(match self.peek_two() {
            (LPAREN, RPAREN) => self.take(2, GroupItem::Empty),
            (ROLLUP, LPAREN) => GroupItem::Rollup(self.after(1).paren_list(Self::expr)?),
            (CUBE, LPAREN) => GroupItem::Cube(self.after(1).paren_list(Self::expr)?),
            (GROUPING, SETS) => GroupItem::Sets(self.after(2).nested(|p| p.paren_list(Self::group_item))?),
            _ => GroupItem::Expr(self.expr()?),
        })
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<OrderItem>> {
        self.list_clause(&[ORDER, BY], Self::order_item)
    }

    pub(super) fn order_item(&mut self) -> Result<OrderItem> {
        let expr = self.expr()?;
        let using = self.clause(&[USING], Self::operator)?;
        let direction = if using.is_none() { self.direction() } else { None };
        Ok(OrderItem { expr, direction, using, nulls: self.nulls_order() })
    }

    pub(super) fn direction(&mut self) -> Option<Direction> {
        self.choose(&[(&[ASC], Direction::Ascending), (&[DESC], Direction::Descending)])
    }

    pub(super) fn nulls_order(&mut self) -> Option<NullsOrder> {
        self.choose(&[(&[NULLS, FIRST], NullsOrder::First), (&[NULLS, LAST], NullsOrder::Last)])
    }

    /// ORDER BY, LIMIT and locking, which join any that the query had inside its parentheses.
    fn result_clauses(&mut self, query: &mut Query) -> Result<()> {
        let order_by = self.order_by()?;
        if let Some(first) = order_by.first() {
            if !query.order_by.is_empty() {
                return Err(repeated("ORDER BY", first.expr.start()));
            }
            query.order_by = order_by;
        }
        let locks_first = self.is(FOR);
        self.locking(query)?;
        let offset_first = self.offset(query)?;
        self.limit(query)?;
        let at = self.tokens[self.position.saturating_sub(2)].start as usize;
        if !offset_first {
            self.offset(query)?;
        }
        if !locks_first {
            self.locking(query)?;
        }
        if query.with_ties && query.order_by.is_empty() {
            return Err(syntax_error("WITH TIES cannot be specified without ORDER BY clause", at));
        }
        if query.with_ties && query.locking.iter().any(|clause| clause.wait == LockWait::SkipLocked) {
            return Err(syntax_error("SKIP LOCKED and WITH TIES options cannot be used together", at));
        }
        Ok(())
    }

    fn offset(&mut self, query: &mut Query) -> Result<bool> {
        let Some(offset) = self.clause(&[OFFSET], Self::expr)? else { return Ok(false) };
        if query.offset.is_some() {
            return Err(repeated("OFFSET", offset.start()));
        }
        query.offset = Some(offset);
        self.choose(&[(&[ROW], ()), (&[ROWS], ())]);
        Ok(true)
    }

    fn limit(&mut self, query: &mut Query) -> Result<()> {
        let at = self.at();
        let limit = match self.peek_two() {
            (LIMIT, ALL) => self.take(2, literal(Literal::Null, at)),
            (LIMIT, _) => self.after(1).expr()?,
            (FETCH, _) => {
                self.one_of(&[(&[FETCH, FIRST], ()), (&[FETCH, NEXT], ())])?;
                let count = match self.peek_two() {
                    (ROW | ROWS, ONLY | WITH) => literal(Literal::Integer(1), at),
                    (PLUS | MINUS, _) => literal(crate::decode::number(&self.number()?), at),
                    _ => self.nested(Self::primary)?,
                };
                self.one_of(&[(&[ROW], ()), (&[ROWS], ())])?;
                query.with_ties = self.one_of(&[(&[ONLY], false), (&[WITH, TIES], true)])?;
                count
            }
            _ => return Ok(()),
        };
        if self.is(COMMA) {
            return Err(
                syntax_error("LIMIT #,# syntax is not supported", at).hint("Use separate LIMIT and OFFSET clauses.")
            );
        }
        if query.limit.is_some() {
            return Err(repeated("LIMIT", limit.start()));
        }
        query.limit = Some(limit);
        Ok(())
    }

    fn locking(&mut self, query: &mut Query) -> Result<()> {
        if self.eat_all(&[FOR, READ, ONLY]) {
            return Ok(());
        }
        while self.eat(FOR) {
            let strength = self.one_of(&[
                (&[UPDATE], LockStrength::Update),
                (&[NO, KEY, UPDATE], LockStrength::NoKeyUpdate),
                (&[SHARE], LockStrength::Share),
                (&[KEY, SHARE], LockStrength::KeyShare),
            ])?;
            let relations = self.list_clause(&[OF], Self::qualified_name)?;
            let wait = self.choose(&[(&[NOWAIT], LockWait::NoWait), (&[SKIP, LOCKED], LockWait::SkipLocked)]);
            query.locking.push(LockingClause { strength, relations, wait: wait.unwrap_or(LockWait::Block) });
        }
        Ok(())
    }
}
