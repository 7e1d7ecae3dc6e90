//! Names of types, in SQL's spellings and in general.

use super::expr::literal;
use super::*;

// The bits of an interval's field mask, which is part of its type modifier.
const MONTH_BIT: i32 = 1 << 1;
const YEAR_BIT: i32 = 1 << 2;
const DAY_BIT: i32 = 1 << 3;
const HOUR_BIT: i32 = 1 << 10;
const MINUTE_BIT: i32 = 1 << 11;
const SECOND_BIT: i32 = 1 << 12;
const ALL_FIELDS: i32 = 0x7FFF;

/// What `char` and `bit` mean without a length.
#[derive(Clone, Copy, PartialEq)]
enum DefaultLength {
    One,
    /// Before a string, whose own length then counts.
    Unlimited,
}

fn modifiers(values: impl IntoIterator<Item = i32>, at: usize) -> Vec<Expr> {
    values.into_iter().map(|value| literal(Literal::Integer(value.into()), at)).collect()
}

impl Parser<'_> {
    pub(crate) fn type_name(&mut self) -> Result<TypeName> {
        let mut type_name = self.element_type(DefaultLength::One)?;
        if self.eat(ARRAY) {
            type_name.array_dimensions = 1;
            if self.eat(LBRACKET) {
                self.unsigned()?;
                self.expect(RBRACKET)?;
            }
            return Ok(type_name);
        }
        while self.eat(LBRACKET) {
            self.eat(INT_LIT);
            self.expect(RBRACKET)?;
            type_name.array_dimensions += 1;
        }
        Ok(type_name)
    }

    pub(super) fn at_type_name(&self, ahead: usize) -> bool {
        let kind = self.peek_at(ahead);
        kind.is_type_or_function_name() || is_type_keyword(kind)
    }

    /// Whether one of SQL's own type names is next, and is not a column that happens to have that name.
    pub(super) fn at_typed_constant(&self) -> bool {
        match self.peek_two() {
            (DOUBLE, PRECISION) | (NATIONAL, CHAR | CHARACTER) | (BIT | CHAR | CHARACTER | NCHAR, VARYING) => true,
            (TIME | TIMESTAMP, WITH | WITHOUT) => self.peek_at(2) == TIME,
            (first, next) => is_type_keyword(first) && (next == LPAREN || next.is_string()),
        }
    }

    pub(super) fn typed_constant(&mut self) -> Result<Expr> {
        let interval = self.is(INTERVAL);
        let TypeName { name, modifiers, .. } = self.element_type(DefaultLength::Unlimited)?;
        let mut constant = self.constant_of(name, modifiers)?;
        if let ExprKind::Cast { type_name, .. } = &mut constant.kind
            && interval
            && type_name.modifiers.is_empty()
        {
            type_name.modifiers = self.interval_fields()?;
        }
        Ok(constant)
    }

    fn element_type(&mut self, default_length: DefaultLength) -> Result<TypeName> {
        let at = self.at();
        let fixed = |p: &mut Self, words, name| p.take(words, (name, Vec::new()));
        let (name, mut type_modifiers) = match self.peek_two() {
            (INT | INTEGER, _) => fixed(self, 1, "int4"),
            (SMALLINT, _) => fixed(self, 1, "int2"),
            (BIGINT, _) => fixed(self, 1, "int8"),
            (REAL, _) => fixed(self, 1, "float4"),
            (DOUBLE, PRECISION) => fixed(self, 2, "float8"),
            (BOOLEAN, _) => fixed(self, 1, "bool"),
            (JSON, _) => fixed(self, 1, "json"),
            (FLOAT, _) => (self.after(1).float_type()?, Vec::new()),
            (DECIMAL | DEC | NUMERIC, _) => ("numeric", self.after(1).optional_paren_list(Self::expr)?),
            (BIT, VARYING) => ("varbit", self.after(2).optional_paren_list(Self::expr)?),
            (BIT, _) => ("bit", self.after(1).optional_paren_list(Self::expr)?),
            (CHAR | CHARACTER | NCHAR | NATIONAL | VARCHAR, _) => {
                (self.character_type()?, modifiers(self.precision()?, at))
            }
            (TIME, _) => self.after(1).time_type("time", "timetz")?,
            (TIMESTAMP, _) => self.after(1).time_type("timestamp", "timestamptz")?,
            (INTERVAL, LPAREN) => ("interval", modifiers([ALL_FIELDS, self.after(1).in_parens(Self::unsigned)?], at)),
            (INTERVAL, _) => ("interval", self.after(1).interval_fields()?),
            _ => {
                let name = self.qualified_name_from(Kind::is_type_or_function_name)?;
                return Ok(TypeName { name, modifiers: self.optional_paren_list(Self::expr)?, array_dimensions: 0 });
            }
        };
        if matches!(name, "bpchar" | "bit") && type_modifiers.is_empty() && default_length == DefaultLength::One {
            type_modifiers = modifiers([1], at);
        }
        Ok(TypeName { name: QualifiedName::system(name, at), modifiers: type_modifiers, array_dimensions: 0 })
    }

    fn float_type(&mut self) -> Result<&'static str> {
        let at = self.at() + 1;
        let limit = match self.precision()? {
            Some(1..=24) => return Ok("float4"),
            Some(25..=53) | None => return Ok("float8"),
            Some(0) => "at least 1 bit",
            Some(_) => "less than 54 bits",
        };
        Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("precision for type float must be {limit}")).at(at))
    }

    fn character_type(&mut self) -> Result<&'static str> {
        let varying = self.one_of(&[
            (&[VARCHAR], true),
            (&[CHAR], false),
            (&[CHARACTER], false),
            (&[NCHAR], false),
            (&[NATIONAL, CHAR], false),
            (&[NATIONAL, CHARACTER], false),
        ])?;
        Ok(if varying || self.eat(VARYING) { "varchar" } else { "bpchar" })
    }

    fn time_type(&mut self, local: &'static str, zoned: &'static str) -> Result<(&'static str, Vec<Expr>)> {
        let at = self.at();
        let precision = self.precision()?;
        let name = match self.peek_two() {
            (WITH | WITHOUT, TIME) => self.one_of(&[(&[WITH, TIME, ZONE], zoned), (&[WITHOUT, TIME, ZONE], local)])?,
            _ => local,
        };
        Ok((name, modifiers(precision, at)))
    }

    /// An optional `YEAR TO MONTH` or the like, as modifiers.
    pub(super) fn interval_fields(&mut self) -> Result<Vec<Expr>> {
        let at = self.at();
        let mask = self.choose(&[
            (&[YEAR, TO, MONTH], YEAR_BIT | MONTH_BIT),
            (&[DAY, TO, HOUR], DAY_BIT | HOUR_BIT),
            (&[DAY, TO, MINUTE], DAY_BIT | HOUR_BIT | MINUTE_BIT),
            (&[DAY, TO, SECOND], DAY_BIT | HOUR_BIT | MINUTE_BIT | SECOND_BIT),
            (&[HOUR, TO, MINUTE], HOUR_BIT | MINUTE_BIT),
            (&[HOUR, TO, SECOND], HOUR_BIT | MINUTE_BIT | SECOND_BIT),
            (&[MINUTE, TO, SECOND], MINUTE_BIT | SECOND_BIT),
            (&[YEAR], YEAR_BIT),
            (&[MONTH], MONTH_BIT),
            (&[DAY], DAY_BIT),
            (&[HOUR], HOUR_BIT),
            (&[MINUTE], MINUTE_BIT),
            (&[SECOND], SECOND_BIT),
        ]);
        let precision = if mask.is_some_and(|mask| mask & SECOND_BIT != 0) { self.precision()? } else { None };
        Ok(modifiers(mask.into_iter().chain(precision), at))
    }

    /// `name type [COLLATE collation]`
    pub(super) fn typed_column(&mut self) -> Result<TypedColumn> {
        Ok(TypedColumn { name: self.ident()?, type_name: self.type_name()?, collation: self.collation()? })
    }
}

#[rustfmt::skip]
fn is_type_keyword(kind: Kind) -> bool {
    matches!(
        kind,
        INT | INTEGER | SMALLINT | BIGINT | REAL | FLOAT | DECIMAL | DEC | NUMERIC | BOOLEAN | JSON | BIT | CHAR
            | CHARACTER | NCHAR | NATIONAL | VARCHAR | TIME | TIMESTAMP | INTERVAL
    )
}
