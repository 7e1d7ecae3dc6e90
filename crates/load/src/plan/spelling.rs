//! Decides what 1,234 and 03/04/2025 mean, or refuses to.
//!
//! A field's own values come first: one 12,5 settles its decimal mark. Then the file's other fields count, if they
//! agree with each other.

use spatedb_error::{Error, Result};

use crate::console::quoted;
use crate::facts::{Fact, Facts, Profile};
use crate::failure::ambiguous;
use crate::options::Spelling;
use crate::survey::Survey;
use crate::value::date::{ORDERS, Order};
use crate::value::number::Mark;

pub struct Question<'a> {
    pub survey: &'a Survey,
    pub profile: &'a Profile,
    pub column: &'a str,
    /// The facts of all the file's fields of this kind.
    pub neighbours: Facts,
    pub spelling: &'a Spelling,
    pub is_inferred: bool,
}

impl Question<'_> {
    /// `None` while no value has a mark.
    pub fn decimal(&self, wants_integers: bool) -> Result<Option<Mark>> {
        const ADVICE: &str = "Give the decimal mark with --decimal point or --decimal comma";
        let facts = self.profile.facts;
        let marks = |facts: Facts| (facts.has(Fact::OnlyPoint), facts.has(Fact::OnlyComma));
        let either = (facts.has(Fact::EitherWithPoint), facts.has(Fact::EitherWithComma));
        // Semicolons are what spreadsheets use where the comma is the decimal mark.
        let has_semicolons = self.survey.style.separator == Some(b';');
        let is_grouped_integer = wants_integers && facts.has(Fact::EitherNotWhole);
        let mark = match (marks(facts), either, marks(self.neighbours)) {
            _ if self.spelling.decimal.is_some() => return Ok(self.spelling.decimal),
            ((true, true), ..) => {
                let examples = [Fact::OnlyPoint.into(), Fact::OnlyComma.into()];
                return Err(self.refusal("has both decimal points and decimal commas", &examples, ADVICE));
            }
            ((true, false), ..) => Mark::Point,
            ((false, true), ..) => Mark::Comma,
            (_, (false, false), _) => return Ok(None),
            (_, _, (true, false)) => Mark::Point,
            (_, (false, true), (false, true)) => Mark::Comma,
            (_, _, (false, true)) if has_semicolons => Mark::Comma,
            (_, (false, true), _) if is_grouped_integer => Mark::Point,
            (_, (true, false), _) if is_grouped_integer && has_semicolons => Mark::Comma,
            // This is how any program writes three decimals. Only 1.000 for an integer would go wrong unnoticed.
            (_, (true, false), (_, false)) if !has_semicolons && (is_grouped_integer || !wants_integers) => Mark::Point,
            _ => {
                let examples = [Fact::EitherWithPoint | Fact::EitherWithComma];
                return Err(self.refusal(
                    "is ambiguous: its mark may set off decimals or thousands",
                    &examples,
                    ADVICE,
                ));
            }
        };
        Ok(Some(mark))
    }

    /// `None` while every order gives the same dates.
    pub fn order(&self) -> Result<Option<Order>> {
        const ADVICE: &str = "Give the order with --date-order dmy, mdy or ymd";
        let facts = self.profile.facts;
        let left =
            |facts: Facts| ORDERS.into_iter().filter(|&order| !facts.has(Fact::excluding(order))).collect::<Vec<_>>();
        match (&left(facts)[..], &left(self.neighbours)[..]) {
            _ if self.spelling.date_order.is_some() => Ok(self.spelling.date_order),
            ([], _) => {
                let examples = [Fact::NotMdy.into(), Fact::NotDmy.into()];
                Err(self.refusal("has dates with the day and the month in different orders", &examples, ADVICE))
            }
            (&[order], _) => Ok(Some(order)),
            _ if !facts.has(Fact::OrderMatters) => Ok(None),
            (_, &[order]) => Ok(Some(order)),
            (&[Order::Dmy, Order::Mdy], _) => Err(self.refusal(
                "is ambiguous: the day or the month may come first",
                &[Fact::OrderMatters.into()],
                ADVICE,
            )),
            _ => Err(self.refusal(
                "is ambiguous: the day, month or year may come first",
                &[Fact::OrderMatters.into()],
                ADVICE,
            )),
        }
    }

    fn refusal(&self, problem: &str, examples: &[Facts], advice: &str) -> Error {
        let examples: Vec<_> =
            examples.iter().filter_map(|&facts| self.profile.example(facts)).map(ToString::to_string).collect();
        let hint = match self.is_inferred {
            true => format!("{advice}, or keep the values as they are with --type {}=text.", quoted(self.column)),
            false => format!("{advice}."),
        };
        ambiguous(format!("column {} {problem}", quoted(self.column)), hint)
            .detail(format!("It has {}.", examples.join(", and ")))
            .column(self.column)
            .context(&self.survey.name)
    }
}
