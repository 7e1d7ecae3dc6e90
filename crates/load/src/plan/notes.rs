//! Says what a plan does that is not plain from the file, each time with the flag that changes it.

use super::mapping::field_name;
use super::{FilePlan, Plan, Step};
use crate::console::{listed, quoted};
use crate::facts::{Fact, Facts, Profile};
use crate::options::Spelling;
use crate::survey::Survey;
use crate::table::{Column, Kind};
use crate::value::date::{DEFAULT_EARLIEST_YEAR, Order};
use crate::value::looks_missing;
use crate::value::number::Mark;

impl Plan {
    pub fn notes(&self, file: usize, survey: &Survey, spelling: &Spelling) -> Vec<String> {
        let FilePlan { steps, nulls, .. } = &self.files[file];
        if survey.fields.is_empty() {
            return vec!["the file is empty".to_owned()];
        }
        // Remarks about several columns are said once.
        let mut remarks: Vec<(String, Vec<String>)> = Vec::new();
        let mut remark = |remark: String, name: &str| match remarks.iter_mut().find(|known| known.0 == remark) {
            Some(known) => known.1.push(name.to_owned()),
            None => remarks.push((remark, vec![name.to_owned()])),
        };
        for step in steps {
            let (column, profile) = (&self.columns[step.column], &survey.profiles[step.field]);
            let found = about_spelling(step, profile.facts, spelling).into_iter().chain(why_text(column, profile));
            found.for_each(|found| remark(found, &column.name));
        }
        for (index, column) in self.columns.iter().enumerate() {
            if !column.is_generated && steps.iter().all(|step| step.column != index) {
                remark(
                    format!("not in the file, so {}", if column.has_default { "the default" } else { "NULL" }),
                    &column.name,
                );
            }
        }
        for (index, profile) in survey.profiles.iter().enumerate() {
            if !profile.is_blank() && steps.iter().all(|step| step.field != index) {
                remark("not loaded".to_owned(), &field_name(survey, index));
            }
        }
        let mut notes: Vec<_> =
            remarks.into_iter().map(|(remark, names)| format!("{}: {remark}", listed(names))).collect();
        notes.extend(nulls[spelling.nulls.len()..].iter().map(|word| format!("the word {word} is NULL (--null)")));
        notes
    }
}

fn about_spelling(step: &Step, facts: Facts, spelling: &Spelling) -> Vec<String> {
    let has = |fact: Fact| facts.has(fact);
    let first_year = spelling.earliest_year.unwrap_or(DEFAULT_EARLIEST_YEAR);
    let years = format!("two-digit years are {first_year} to {} (--earliest-year)", first_year + 99);
    let candidates = if step.kind.is_number() {
        let is_comma = step.decimal == Some(Mark::Comma);
        let is_grouped =
            has(Fact::Grouped) || has(if is_comma { Fact::EitherWithPoint } else { Fact::EitherWithComma });
        vec![
            (is_comma && facts.has(Fact::OnlyComma | Fact::EitherWithComma), "decimal commas (--decimal)"),
            (is_grouped, "thousands separators (--decimal)"),
            (!is_comma && has(Fact::EitherWithPoint) && !has(Fact::OnlyPoint), "decimal points (--decimal)"),
            (has(Fact::Accounting), "brackets or a final minus make a number negative"),
            (has(Fact::Currency), "currency signs dropped"),
        ]
    } else if step.kind.is_date() {
        let is = |order| has(Fact::NeedsOrder) && step.order == Some(order);
        vec![
            (is(Order::Dmy), "dates are day, month, year (--date-order)"),
            (is(Order::Mdy), "dates are month, day, year (--date-order)"),
            (is(Order::Ymd), "dates are year, month, day (--date-order)"),
            (has(Fact::NotIso), "dates with a month's name, or the year first"),
            (has(Fact::ShortYear), &years),
            (step.kind == Kind::Date && has(Fact::NotMidnight), "the type has no time of day, which is dropped"),
            (step.kind == Kind::Timestamp && has(Fact::Zoned), "the type has no time zone, which is dropped"),
            (step.kind == Kind::ZonedTimestamp && has(Fact::Unzoned), "times with no zone are in the session's (PGTZ)"),
            (step.kind != Kind::Date && has(Fact::FinerThanMicroseconds), "times are rounded to microseconds"),
        ]
    } else {
        vec![(step.kind == Kind::Text && has(Fact::Padded), "spaces around values are kept (--trim)")]
    };
    candidates.into_iter().filter(|candidate| candidate.0).map(|candidate| candidate.1.to_owned()).collect()
}

/// Explains a new column that looks as if it could have had another type.
fn why_text(column: &Column, profile: &Profile) -> Option<String> {
    if !(column.is_inferred && column.kind == Kind::Text && profile.is_mostly_typed()) {
        return None;
    }
    Some(match profile.example(Fact::Text | Fact::QuotedEmpty | Fact::FinerThanMicroseconds) {
        Some(example) if example.text.is_empty() => format!("text, to keep {example} (--quoted-empty, --type)"),
        Some(example) if looks_missing(&example.text) => {
            format!("text, to keep {example} (--null {})", quoted(&example.text))
        }
        Some(example) => format!("text, to keep {example} (--type)"),
        None => "text, since no other type holds all the values as they are (--type)".to_owned(),
    })
}
