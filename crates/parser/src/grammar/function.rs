//! CREATE FUNCTION, and references to functions.

use super::*;

impl Parser<'_> {
    /// After `CREATE FUNCTION`.
    pub(super) fn create_function(&mut self, or_replace: bool) -> Result<CreateFunction> {
        let name = self.qualified_name_from(Kind::is_non_reserved)?;
        let parameters = self.paren_list_or_empty(|p| {
            let parameter = p.function_parameter()?;
            let default = (p.eat(DEFAULT) || p.eat(EQ)).then(|| p.expr()).transpose()?;
            Ok(Parameter { default, ..parameter })
        })?;
        let returns = match self.peek_two() {
            (RETURNS, TABLE) => Some(Returns::Table(self.after(2).paren_list(Self::typed_column)?)),
            (RETURNS, SETOF) => Some(Returns::SetOf(self.after(2).function_type()?)),
            (RETURNS, next) if next != NULL => Some(Returns::Value(self.after(1).function_type()?)),
            _ => None,
        };
        let options = self.function_options()?;
        let body = matches!(self.peek(), RETURN | BEGIN).then(|| self.function_body()).transpose()?;
        Ok(CreateFunction { name, or_replace, parameters, returns, options, body })
    }

    fn function_type(&mut self) -> Result<TypeName> {
        let type_name = self.type_name()?;
        self.refuse(PERCENT, "%TYPE")?;
        Ok(type_name)
    }

    fn parameter_mode(&mut self) -> Option<ParameterMode> {
        self.choose(&[
            (&[IN, OUT], ParameterMode::InOut),
            (&[INOUT], ParameterMode::InOut),
            (&[IN], ParameterMode::In),
            (&[OUT], ParameterMode::Out),
            (&[VARIADIC], ParameterMode::Variadic),
        ])
    }

    fn function_parameter(&mut self) -> Result<Parameter> {
        let mut mode = self.parameter_mode();
        let mut name = None;
        let type_follows = self.at_type_name(1) || matches!(self.peek_at(1), IN | OUT | INOUT | VARIADIC);
        if self.peek().is_type_or_function_name() && type_follows {
            let at = self.at();
            name = Some(Ident { name: self.label()?, at });
            mode = mode.or_else(|| self.parameter_mode());
        }
        Ok(Parameter { mode: mode.unwrap_or(ParameterMode::In), name, type_name: self.function_type()?, default: None })
    }

    pub(crate) fn function_ref(&mut self) -> Result<FunctionRef> {
        let name = self.qualified_name_from(Kind::is_non_reserved)?;
        if !self.is(LPAREN) {
            return Ok(FunctionRef { name, arguments: None });
        }
        let inputs =
            self.paren_list_or_empty(Self::function_parameter)?.into_iter().filter(|p| p.mode != ParameterMode::Out);
        Ok(FunctionRef { name, arguments: Some(inputs.map(|parameter| parameter.type_name).collect()) })
    }

    pub(super) fn function_options(&mut self) -> Result<Vec<FunctionOption>> {
        let mut options = Vec::new();
        loop {
            let at = self.at();
            match self.function_option()? {
                Some(option @ FunctionOption::Set(_)) => options.push(option),
                Some(option) => push_once(&mut options, option, at)?,
                None => return Ok(options),
            }
        }
    }

    fn function_option(&mut self) -> Result<Option<FunctionOption>> {
        use FunctionOption::*;
        Ok(Some(match self.peek() {
            AS => {
                let text = self.after(1).string()?;
                self.refuse(COMMA, "a function in a shared library")?;
                As(text)
            }
            LANGUAGE => Language(self.after(1).word_or_string()?),
            IMMUTABLE => self.take(1, Volatility(crate::ast::Volatility::Immutable)),
            STABLE => self.take(1, Volatility(crate::ast::Volatility::Stable)),
            VOLATILE => self.take(1, Volatility(crate::ast::Volatility::Volatile)),
            STRICT | CALLED | RETURNS => Strict(self.one_of(&[
                (&[STRICT], true),
                (&[RETURNS, NULL, ON, NULL, INPUT], true),
                (&[CALLED, ON, NULL, INPUT], false),
            ])?),
            EXTERNAL | SECURITY => {
                self.eat(EXTERNAL);
                SecurityDefiner(self.one_of(&[(&[SECURITY, DEFINER], true), (&[SECURITY, INVOKER], false)])?)
            }
            LEAKPROOF | NOT => Leakproof(self.one_of(&[(&[LEAKPROOF], true), (&[NOT, LEAKPROOF], false)])?),
            COST => Cost(self.after(1).float()?),
            ROWS => Rows(self.after(1).float()?),
            PARALLEL => Parallel(self.after(1).name()?),
            SET | RESET => Set(self.set_or_reset()?),
            keyword @ (SUPPORT | TRANSFORM | WINDOW) => {
                return Err(self.unsupported(format_args!("the {keyword:?} clause of a function")));
            }
            _ => return Ok(None),
        }))
    }

    fn float(&mut self) -> Result<f64> {
        self.number()?.parse().map_err(|_| self.unexpected())
    }

    fn function_body(&mut self) -> Result<FunctionBody> {
        let (mut statements, is_atomic) = (Vec::new(), self.is(BEGIN));
        if self.is(RETURN) {
            statements.push(self.return_statement()?);
        } else {
            self.expect_all(&[BEGIN, ATOMIC])?;
            while !self.eat(END) {
                match self.peek() {
                    SEMICOLON => {}
                    RETURN => statements.push(self.return_statement()?),
                    _ => statements.push(self.statement()?),
                }
                self.expect(SEMICOLON)?;
            }
        }
        Ok(FunctionBody { statements, is_atomic })
    }

    fn return_statement(&mut self) -> Result<Statement> {
        let at = self.after(1).at();
        let select = Select { targets: vec![Target { expr: self.expr()?, alias: None, at }], ..Select::default() };
        Ok(Statement::Query(Box::new(QueryBody::Select(Box::new(select)).into())))
    }
}
