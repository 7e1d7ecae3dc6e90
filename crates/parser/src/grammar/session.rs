//! Statements about the connection: transactions, settings, prepared statements, cursors and notifications.

use super::*;

const TWO_PHASE: &str = "two-phase commit";

fn single(name: &str, value: SetValue) -> SetAction {
    SetAction::Value { name: name.to_owned(), values: vec![value] }
}

impl Parser<'_> {
    pub(super) fn session_statement(&mut self) -> Result<Statement> {
        Ok(match self.peek_two() {
            (SET, CONSTRAINTS) if !matches!(self.peek_at(2), TO | EQ | DOT) => {
                let names = if self.after(2).eat(ALL) { Vec::new() } else { self.list(Self::qualified_name)? };
                Statement::SetConstraints { names, deferred: self.constraint_timing()? }
            }
            (SET, LOCAL | SESSION) if !matches!(self.peek_at(2), TO | EQ | DOT | AUTHORIZATION | CHARACTERISTICS) => {
                Statement::Set(Set { local: self.peek_at(1) == LOCAL, action: self.after(2).set_action()? })
            }
            (SET | RESET, _) => Statement::Set(Set { local: false, action: self.set_or_reset()? }),
            (SHOW, ALL) => self.take(2, Statement::Show("all".to_owned())),
            (SHOW, _) => Statement::Show(self.after(1).shown_setting()?),
            (DISCARD, _) => Statement::Discard(self.after(1).one_of(&[
                (&[ALL], Discard::All),
                (&[PLANS], Discard::Plans),
                (&[SEQUENCES], Discard::Sequences),
                (&[TEMP], Discard::Temp),
                (&[TEMPORARY], Discard::Temp),
            ])?),
            (PREPARE, TRANSACTION) if self.peek_at(2).is_string() => return Err(self.unsupported(TWO_PHASE)),
            (PREPARE, _) => {
                let (name, parameter_types) = (self.after(1).name()?, self.optional_paren_list(Self::type_name)?);
                self.expect(AS)?;
                Statement::Prepare { name, parameter_types, statement: Box::new(self.write_or(Self::query_statement)?) }
            }
            (EXECUTE, _) => Statement::Execute(self.execute()?),
            (DEALLOCATE, PREPARE) if self.peek_at(2).is_label() => Statement::Deallocate(self.after(2).name_or(ALL)?),
            (DEALLOCATE, _) => Statement::Deallocate(self.after(1).name_or(ALL)?),
            (DECLARE, _) => Statement::DeclareCursor(self.after(1).declare_cursor()?),
            (FETCH | MOVE, _) => Statement::Fetch(self.fetch()?),
            (CLOSE, _) => Statement::Close(self.after(1).name_or(ALL)?),
            (LISTEN, _) => Statement::Listen(self.after(1).name()?),
            (UNLISTEN, _) => Statement::Unlisten(self.after(1).name_or(STAR)?),
            (NOTIFY, _) => {
                Statement::Notify { channel: self.after(1).name()?, payload: self.clause(&[COMMA], Self::string)? }
            }
            (LOCK, _) => self.after(1).lock()?,
            (CHECKPOINT, _) => self.take(1, Statement::Checkpoint),
            _ => return Err(self.unexpected()),
        })
    }

    /// True for `DEFERRED`, false for `IMMEDIATE`.
    pub(super) fn constraint_timing(&mut self) -> Result<bool> {
        self.one_of(&[(&[DEFERRED], true), (&[IMMEDIATE], false)])
    }

    fn name_or(&mut self, wildcard: Kind) -> Result<Option<String>> {
        if self.eat(wildcard) { Ok(None) } else { self.name().map(Some) }
    }

    pub(super) fn transaction(&mut self) -> Result<Transaction> {
        let verb = self.peek();
        self.skip(1);
        match verb {
            SAVEPOINT => return self.name().map(Transaction::Savepoint),
            RELEASE => return self.savepoint_name().map(Transaction::Release),
            START => {
                self.expect(TRANSACTION)?;
                return self.transaction_modes().map(Transaction::Start);
            }
            COMMIT | ROLLBACK => self.refuse(PREPARED, TWO_PHASE)?,
            _ => {}
        }
        self.choose(&[(&[WORK], ()), (&[TRANSACTION], ())]);
        if verb == BEGIN {
            return self.transaction_modes().map(Transaction::Begin);
        }
        if verb == ROLLBACK && self.eat(TO) {
            return self.savepoint_name().map(Transaction::RollbackTo);
        }
        let chain = self.eat(AND) && self.one_of(&[(&[CHAIN], true), (&[NO, CHAIN], false)])?;
        Ok(if matches!(verb, COMMIT | END) { Transaction::Commit { chain } } else { Transaction::Rollback { chain } })
    }

    fn savepoint_name(&mut self) -> Result<String> {
        if self.peek_at(1).is_name() {
            self.eat(SAVEPOINT);
        }
        self.name()
    }

    fn transaction_modes(&mut self) -> Result<Vec<TransactionMode>> {
        if matches!(self.peek(), SEMICOLON | EOF) { Ok(Vec::new()) } else { self.some_transaction_modes() }
    }

    fn some_transaction_modes(&mut self) -> Result<Vec<TransactionMode>> {
        use IsolationLevel::*;
        use TransactionMode::*;
        let mut modes = Vec::new();
        while modes.is_empty() || self.eat(COMMA) || matches!(self.peek(), ISOLATION | READ | DEFERRABLE | NOT) {
            modes.push(self.one_of(&[
                (&[ISOLATION, LEVEL, READ, UNCOMMITTED], Isolation(ReadUncommitted)),
                (&[ISOLATION, LEVEL, READ, COMMITTED], Isolation(ReadCommitted)),
                (&[ISOLATION, LEVEL, REPEATABLE, READ], Isolation(RepeatableRead)),
                (&[ISOLATION, LEVEL, SERIALIZABLE], Isolation(Serializable)),
                (&[READ, ONLY], ReadOnly(true)),
                (&[READ, WRITE], ReadOnly(false)),
                (&[DEFERRABLE], Deferrable(true)),
                (&[NOT, DEFERRABLE], Deferrable(false)),
            ])?);
        }
        Ok(modes)
    }

    pub(super) fn set_or_reset(&mut self) -> Result<SetAction> {
        if self.eat(SET) {
            return self.set_action();
        }
        self.expect(RESET)?;
        if self.eat(ALL) { Ok(SetAction::ResetAll) } else { self.shown_setting().map(SetAction::Reset) }
    }

    fn setting_name(&mut self) -> Result<String> {
        Ok(self.dotted(Kind::is_name)?.join("."))
    }

    /// A setting as SHOW and RESET name it.
    fn shown_setting(&mut self) -> Result<String> {
        let special = self.choose(&[
            (&[TIME, ZONE], "timezone"),
            (&[TRANSACTION, ISOLATION, LEVEL], "transaction_isolation"),
            (&[SESSION, AUTHORIZATION], "session_authorization"),
        ]);
        special.map_or_else(|| self.setting_name(), |name| Ok(name.to_owned()))
    }

    fn set_action(&mut self) -> Result<SetAction> {
        let text_or_default = |p: &mut Self, name: &str| match p.peek() {
            DEFAULT => Ok(p.take(1, SetAction::Default(name.to_owned()))),
            _ => Ok(single(name, SetValue::Text(p.word_or_string()?))),
        };
        match self.peek_two() {
            (_, TO | EQ | DOT | FROM) => self.generic_set(),
            (TRANSACTION, SNAPSHOT) => self.after(2).string().map(SetAction::Snapshot),
            (TRANSACTION, _) => self.after(1).some_transaction_modes().map(SetAction::Transaction),
            (SESSION, CHARACTERISTICS) => {
                self.after(2).expect_all(&[AS, TRANSACTION])?;
                self.some_transaction_modes().map(SetAction::SessionCharacteristics)
            }
            (SESSION, AUTHORIZATION) => text_or_default(self.after(2), "session_authorization"),
            (TIME, ZONE) => self.after(2).time_zone(),
            (CATALOG, _) => Err(not_implemented("current database cannot be changed", self.after(1).at())),
            (SCHEMA, _) => Ok(single("search_path", SetValue::Text(self.after(1).string()?))),
            (NAMES, SEMICOLON | EOF) => Ok(self.take(1, SetAction::Default("client_encoding".to_owned()))),
            (NAMES, _) => text_or_default(self.after(1), "client_encoding"),
            (ROLE, _) => Ok(single("role", SetValue::Text(self.after(1).word_or_string()?))),
            (XML, OPTION) => {
                let value = self.after(2).one_of(&[(&[DOCUMENT], "DOCUMENT"), (&[CONTENT], "CONTENT")])?;
                Ok(single("xmloption", SetValue::Text(value.to_owned())))
            }
            _ => self.generic_set(),
        }
    }

    fn generic_set(&mut self) -> Result<SetAction> {
        let name = self.setting_name()?;
        if self.eat_phrase(&[FROM, CURRENT])? {
            return Ok(SetAction::FromCurrent(name));
        }
        self.one_of(&[(&[TO], ()), (&[EQ], ())])?;
        if self.eat(DEFAULT) {
            return Ok(SetAction::Default(name));
        }
        Ok(SetAction::Value { name, values: self.list(Self::set_value)? })
    }

    fn set_value(&mut self) -> Result<SetValue> {
        if self.at_number() { self.number().map(SetValue::Number) } else { self.setting_text().map(SetValue::Text) }
    }

    fn time_zone(&mut self) -> Result<SetAction> {
        if self.eat(DEFAULT) || self.eat(LOCAL) {
            return Ok(SetAction::Default("timezone".to_owned()));
        }
        if !self.eat(INTERVAL) {
            return Ok(single("timezone", self.set_value()?));
        }
        self.precision()?;
        let mut offset = self.string()?;
        if self.eat(HOUR) && !self.eat_phrase(&[TO, MINUTE])? {
            let hours = offset.split(':').next().unwrap_or_default();
            offset = if hours.trim().parse::<i32>().is_ok() { format!("{hours} hours") } else { offset };
        } else if matches!(self.peek(), YEAR | MONTH | DAY | MINUTE | SECOND) {
            return Err(syntax_error("time zone interval must be HOUR or HOUR TO MINUTE", self.at()));
        }
        Ok(single("timezone", SetValue::Text(format!("INTERVAL '{offset}'"))))
    }

    pub(super) fn execute(&mut self) -> Result<Execute> {
        self.expect(EXECUTE)?;
        Ok(Execute { name: self.name()?, args: self.optional_paren_list(Self::expr)? })
    }

    fn declare_cursor(&mut self) -> Result<Box<DeclareCursor>> {
        let name = self.name()?;
        let mut options = Vec::new();
        while !self.eat(CURSOR) {
            options.push(self.one_of(&[
                (&[BINARY], BINARY),
                (&[SCROLL], SCROLL),
                (&[NO, SCROLL], NO),
                (&[ASENSITIVE], ASENSITIVE),
                (&[INSENSITIVE], INSENSITIVE),
            ])?);
        }
        let hold = !self.eat_phrase(&[WITHOUT, HOLD])? && self.eat_phrase(&[WITH, HOLD])?;
        self.expect(FOR)?;
        let query = self.query()?;
        let has = |option| options.contains(&option);
        let conflicts = [(SCROLL, NO, "SCROLL and NO SCROLL"), (ASENSITIVE, INSENSITIVE, "ASENSITIVE and INSENSITIVE")];
        if let Some((_, _, both)) = conflicts.iter().find(|&&(one, other, _)| has(one) && has(other)) {
            return Err(Error::new(SqlState::INVALID_CURSOR_DEFINITION, format!("cannot specify both {both}")));
        }
        let scroll = (has(SCROLL) || has(NO)).then_some(has(SCROLL));
        Ok(Box::new(DeclareCursor { name, binary: has(BINARY), scroll, hold, query }))
    }

    fn fetch(&mut self) -> Result<Fetch> {
        use FetchDirection::*;
        let is_move = self.is(MOVE);
        let direction = match self.after(1).peek_two() {
            (_, SEMICOLON | EOF) | (FROM | IN, _) => Forward(1),
            (NEXT, _) => self.take(1, Forward(1)),
            (PRIOR, _) => self.take(1, Backward(1)),
            (FIRST, _) => self.take(1, Absolute(1)),
            (LAST, _) => self.take(1, Absolute(-1)),
            (ABSOLUTE, _) => Absolute(self.after(1).signed()?),
            (RELATIVE, _) => Relative(self.after(1).signed()?),
            (FORWARD, _) => Forward(self.after(1).fetch_count()?),
            (BACKWARD, _) => Backward(self.after(1).fetch_count()?),
            _ => Forward(self.fetch_count()?),
        };
        self.choose(&[(&[FROM], ()), (&[IN], ())]);
        Ok(Fetch { cursor: self.name()?, direction, is_move })
    }

    fn fetch_count(&mut self) -> Result<i64> {
        match self.peek() {
            ALL => Ok(self.take(1, i64::MAX)),
            _ if self.at_number() => self.signed(),
            _ => Ok(1),
        }
    }

    fn lock(&mut self) -> Result<Statement> {
        use TableLockMode::*;
        self.eat(TABLE);
        let tables = self.list(Self::relation)?;
        let mode = self.clause(&[IN], |p| {
            p.one_of(&[
                (&[ACCESS, SHARE, MODE], AccessShare),
                (&[ROW, SHARE, MODE], RowShare),
                (&[ROW, EXCLUSIVE, MODE], RowExclusive),
                (&[SHARE, UPDATE, EXCLUSIVE, MODE], ShareUpdateExclusive),
                (&[SHARE, MODE], Share),
                (&[SHARE, ROW, EXCLUSIVE, MODE], ShareRowExclusive),
                (&[EXCLUSIVE, MODE], Exclusive),
                (&[ACCESS, EXCLUSIVE, MODE], AccessExclusive),
            ])
        })?;
        Ok(Statement::Lock { tables, mode: mode.unwrap_or(AccessExclusive), nowait: self.eat(NOWAIT) })
    }
}
