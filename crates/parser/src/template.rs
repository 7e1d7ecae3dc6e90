//! Lifts the constants out of a statement, so that statements which differ only in them can share a plan.
//!
//! The template is ordinary SQL with parameters, each of the type that its constant had. That means the same as the
//! original only where nothing but the constant's value and type matter, so lifting is confined to
//!
//! - the WHERE, SET and VALUES clauses, outside any other clause. A select list or an ORDER BY may be compared with
//!   a GROUP BY, and a conflict target with an index;
//! - whole items of a VALUES row or an IN list, and right operands of comparisons, `BETWEEN`, `+` and `-`. This
//!   leaves out type modifiers, typed constants, patterns and anything under a cast.
//!
//! Two things are left to the caller, who must run the original text instead: when preparing the template or reading
//! a parameter fails, since the error would point into the wrong text; and when a string turns out to be an
//! `interval`, whose input depends on the column that receives it.

use std::ops::Range;

use crate::decode;
use crate::lexer::Lexer;
use crate::token::Kind::{self, *};
use crate::token::Token;

/// Beyond these, a statement is unlikely to come again in the same shape.
const MAX_BYTES: usize = 16 * 1024;
const MAX_LITERALS: usize = 999;
const MAX_NESTING: usize = 16;

/// The type that a lifted constant has as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralClass {
    Int4,
    Int8,
    Numeric,
    /// A string, which takes its type from where it stands.
    Unknown,
}

/// A statement with parameters in place of its constants. Reusing one avoids allocation.
#[derive(Debug, Default)]
pub struct Template {
    /// The text, a zero byte, and a digit for the class of each constant.
    key: String,
    text_length: usize,
    values: String,
    literals: Vec<(LiteralClass, Range<usize>)>,
}

/// What the tokens at one level of parentheses are part of.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A clause whose constants stay.
    Fixed,
    /// From `ON CONFLICT` to `DO`.
    ConflictTarget,
    /// Parentheses inside one of those two, whatever clauses they hold.
    Sealed,
    Expression,
    /// Between the rows of VALUES.
    Rows,
    /// A row of VALUES, or the list of IN.
    Items,
}

impl Place {
    fn inside_parentheses(self, before: Kind) -> Self {
        match self {
            Self::Fixed | Self::ConflictTarget | Self::Sealed => Self::Sealed,
            Self::Rows => Self::Items,
            Self::Expression | Self::Items if before == IN => Self::Items,
            Self::Expression | Self::Items => Self::Expression,
        }
    }

    /// The place after `kind`. Any of these keywords could be a column's name instead, as in `t.where`.
    fn after(self, before: Kind, kind: Kind) -> Self {
        match (self, before, kind) {
            (Self::Sealed, ..) | (_, DOT | AS, _) => self,
            (Self::ConflictTarget, _, DO) => Self::Fixed,
            (Self::ConflictTarget, ..) | (_, ON, CONFLICT) => Self::ConflictTarget,
            (_, _, WHERE) | (_, UPDATE, SET) => Self::Expression,
            (_, _, SELECT | FROM | GROUP | HAVING | WINDOW | ORDER | LIMIT | OFFSET | FETCH | RETURNING | ON) => {
                Self::Fixed
            }
            _ => self,
        }
    }
}

/// Whether a constant between these tokens is an operand or an item all by itself.
fn stands_alone(place: Place, before: [Kind; 2], next: Kind) -> bool {
    let opens = match before {
        // Arithmetic on two constants is left to fail when it is planned, as it does in PostgreSQL.
        [INT_LIT | DECIMAL_LIT, PLUS | MINUS] => false,
        [_, EQ | COMPARISON | PLUS | MINUS | BETWEEN | AND] => matches!(place, Place::Expression | Place::Items),
        [_, LPAREN | COMMA] => place == Place::Items,
        _ => false,
    };
    let closes = matches!(next, EOF | SEMICOLON | COMMA | RPAREN | AND | OR | THEN)
        || matches!(next, WHERE | FROM | GROUP | ORDER | LIMIT | OFFSET | FOR | RETURNING);
    opens && closes
}

impl Template {
    /// Makes this the template of `sql`. False unless that is one SELECT, INSERT, UPDATE or DELETE of moderate size.
    pub fn lift(&mut self, sql: &str) -> bool {
        self.key.clear();
        self.values.clear();
        self.literals.clear();
        self.text_length = 0;
        if sql.len() > MAX_BYTES || self.rewrite(sql).is_none() {
            return false;
        }
        self.text_length = self.key.len();
        self.key.push('\0');
        self.key.extend(self.literals.iter().map(|(class, _)| char::from(b'0' + *class as u8)));
        true
    }

    /// Equal for two statements if they have the same text and classes of constants.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The statement, with `$1`, `$2`... for its constants.
    pub fn text(&self) -> &str {
        &self.key[..self.text_length]
    }

    /// The class of each parameter, and its value in text form.
    pub fn literals(&self) -> impl ExactSizeIterator<Item = (LiteralClass, &str)> {
        self.literals.iter().map(|(class, range)| (*class, &self.values[range.clone()]))
    }

    fn rewrite(&mut self, sql: &str) -> Option<()> {
        let mut lexer = Lexer::new(sql).ok()?;
        let mut token = lexer.next_token().ok()?;
        // The first SET of an UPDATE and the first VALUES of an INSERT, which are not reserved words.
        let mut awaited = match token.kind {
            UPDATE => Some((SET, Place::Expression)),
            INSERT => Some((VALUES, Place::Rows)),
            SELECT | DELETE => None,
            _ => return None,
        };
        let (mut places, mut depth) = ([Place::Fixed; MAX_NESTING], 0usize);
        let (mut before, mut copied) = ([EOF; 2], 0);
        while token.kind != EOF {
            let mut next = lexer.next_token().ok()?;
            let start = token.start as usize;
            let is_sign = token.kind == MINUS && matches!(before[1], EQ | COMPARISON | PLUS | MINUS | LPAREN | COMMA);
            let negative = is_sign && matches!(next.kind, INT_LIT | DECIMAL_LIT);
            if negative {
                token = std::mem::replace(&mut next, lexer.next_token().ok()?);
            }
            match token.kind {
                INT_LIT | DECIMAL_LIT | STRING_LIT => {
                    // With a sign that stays in the text, these two are of a narrower type than without.
                    let is_extreme = !negative
                        && before[1] == MINUS
                        && matches!(token.text(sql).trim_start_matches('0'), "2147483648" | "9223372036854775808");
                    if !is_extreme
                        && stands_alone(places[depth], before, next.kind)
                        && self.push_literal(token, sql, negative)
                    {
                        self.key.push_str(&sql[copied..start]);
                        self.push_parameter()?;
                        copied = token.end as usize;
                    }
                }
                LPAREN | LBRACKET => {
                    *places.get_mut(depth + 1)? = places[depth].inside_parentheses(before[1]);
                    depth += 1;
                }
                RPAREN | RBRACKET => depth = depth.checked_sub(1)?,
                PARAM => return None,
                SEMICOLON if next.kind != EOF => return None,
                INTO if before[1] != INSERT => return None,
                SELECT if depth == 0 => (awaited, places[0]) = (None, places[0].after(before[1], SELECT)),
                kind => match awaited
                    .take_if(|(keyword, _)| *keyword == kind && depth == 0 && !matches!(before[1], INTO | DOT | AS))
                {
                    Some((_, place)) => places[0] = place,
                    None => places[depth] = places[depth].after(before[1], kind),
                },
            }
            before = [before[1], token.kind];
            token = next;
        }
        self.key.push_str(&sql[copied..]);
        Some(())
    }

    /// Records a constant, unless its spelling is one of the rare ones.
    fn push_literal(&mut self, token: Token, sql: &str, negative: bool) -> bool {
        let (text, start) = (token.text(sql), self.values.len());
        let class = if token.kind == STRING_LIT {
            decode::append_plain_string(text, &mut self.values);
            LiteralClass::Unknown
        } else if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            self.values.extend(negative.then_some('-'));
            self.values.push_str(text);
            match decode::integer(&self.values[start..]).map(i32::try_from) {
                Some(Ok(_)) => LiteralClass::Int4,
                Some(Err(_)) => LiteralClass::Int8,
                None => LiteralClass::Numeric,
            }
        } else {
            return false;
        };
        self.literals.push((class, start..self.values.len()));
        true
    }

    /// Writes the parameter for the last constant, between spaces so that it joins no neighbour.
    fn push_parameter(&mut self) -> Option<()> {
        let number = Some(self.literals.len()).filter(|&number| number <= MAX_LITERALS)?;
        self.key.push_str(" $");
        for unit in [100, 10, 1].into_iter().filter(|&unit| number >= unit) {
            self.key.push(char::from(b'0' + (number / unit % 10) as u8));
        }
        self.key.push(' ');
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lifted(sql: &str) -> Option<String> {
        let mut template = Template::default();
        template.lift(sql).then(|| {
            let literals: Vec<_> = template.literals().map(|(class, text)| format!("{class:?} {text}")).collect();
            format!("{} [{}]", template.text().replace(' ', ""), literals.join(", "))
        })
    }

    #[test]
    fn lifts_operands_and_items() {
        for (sql, expected) in [
            ("UPDATE t SET a = a + -45 WHERE k = 7;", "UPDATEtSETa=a+$1WHEREk=$2; [Int4 -45, Int4 7]"),
            ("update t set a = a -1", "updatetseta=a-$1 [Int4 1]"),
            (
                "insert into t (a, b) values (-2147483648, 'it''s', now(), 2147483648), (1.50, f(1))",
                "insertintot(a,b)values($1,$2,now(),$3),($4,f(1)) \
                 [Int4 -2147483648, Unknown it's, Int8 2147483648, Numeric 1.50]",
            ),
            (
                "select 1, a from t where a between 1 and 2 or b in (3, 4) order by 1 limit 5",
                "select1,afromtwhereabetween$1and$2orbin($3,$4)orderby1limit5 [Int4 1, Int4 2, Int4 3, Int4 4]",
            ),
            (
                "insert into t values (1) on conflict (a) where b = 2 do update set c = 3",
                "insertintotvalues($1)onconflict(a)whereb=2doupdatesetc=$2 [Int4 1, Int4 3]",
            ),
        ] {
            assert_eq!(lifted(sql).as_deref(), Some(expected));
        }
    }

    #[test]
    fn leaves_constants_whose_spelling_or_place_matters() {
        for sql in [
            "select a + 1 from t group by a + 1 having a + 1 > 2 order by a + 1",
            "select count(*) filter (where a = 1), t.where + 1 from t",
            "delete from t where a = '1'::interval or b = date '2000-01-01' or c like 'x%' or d = -1::text",
            "delete from t where a::numeric(10, 2) = 1 / 0 or b = 2147483647 + 1 or c = 0x10 or d = -2 ^ 2",
            "delete from t where a in (select b + 1 from u group by b + 1 order by 1, 2)",
        ] {
            assert_eq!(lifted(sql), Some(format!("{} []", sql.replace(' ', ""))));
        }
    }

    #[test]
    fn refuses_other_statements() {
        for sql in ["", "begin", "select 1; select 2", "select $1", "select 1 into t", "select 'a", "select 1)"] {
            assert_eq!(lifted(sql), None, "{sql}");
        }
    }

    #[test]
    fn keys_differ_by_class_and_not_by_value() {
        let key = |value: &str| {
            let mut template = Template::default();
            assert!(template.lift(&format!("delete from t where a = {value}")));
            template.key().to_owned()
        };
        assert_eq!(key("1"), key("-20"));
        for other in ["3000000000", "1.0", "'1'"] {
            assert_ne!(key("1"), key(other));
        }
    }
}
