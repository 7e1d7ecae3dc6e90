//! Reads intervals, in PostgreSQL's, the SQL standard's and ISO 8601's spellings.

use spatedb_error::Result;

use super::lexer::{self, Fault, Field, Read, Shape, TwoParts};
use super::words::{self, Unit, Word};
use super::{DAY, HOUR, Interval, IntervalModifier, MINUTE, SECOND, out_of_range};
use crate::{IntervalStyle, scan};

/// The modifier's least field is the unit of a number that has none.
pub fn parse(text: &str, modifier: i32, style: IntervalStyle) -> Result<Interval> {
    let lower = text.to_ascii_lowercase();
    let read = lexer::split(&lower).and_then(|fields| match fields[..] {
        [Field { shape: Shape::Word, negative, text: "infinity" }] => Ok(Sum::infinite(negative)),
        _ => read_fields(&fields, IntervalModifier::unpack(modifier), style),
    });
    let read = if let Err(Fault::Syntax) = read { read_iso(text) } else { read };
    let sum = read.map_err(|fault| if let Fault::Field = fault { Fault::IntervalField } else { fault });
    let Sum { years, months, days, micros } = sum.map_err(|fault| fault.into_error("interval", text))?;
    let months = (i64::from(years) * 12 + i64::from(months)).try_into().map_err(|_| out_of_range("interval"))?;
    Ok(Interval { months, days, micros })
}

/// A number split at its point. Both parts have its sign.
#[derive(Clone, Copy)]
struct Amount {
    whole: i64,
    fraction: f64,
}

impl Amount {
    fn whole(whole: i64) -> Self {
        Self { whole, fraction: 0.0 }
    }
}

#[derive(Default)]
struct Sum {
    years: i32,
    months: i32,
    days: i32,
    micros: i64,
}

fn add_to(total: &mut i32, count: i64, scale: i32) -> Option<()> {
    *total = total.checked_add(i32::try_from(count).ok()?.checked_mul(scale)?)?;
    Some(())
}

impl Sum {
    fn infinite(negative: bool) -> Self {
        let Interval { months, days, micros } = Interval::infinite(negative);
        Self { years: 0, months, days, micros }
    }

    fn add(&mut self, Amount { whole, fraction }: Amount, unit: Unit) -> Read<()> {
        let added = match unit {
            Unit::Microsecond => self.add_time(whole, fraction, 1),
            Unit::Millisecond => self.add_time(whole, fraction, 1000),
            Unit::Second => self.add_time(whole, fraction, SECOND),
            Unit::Minute => self.add_time(whole, fraction, MINUTE),
            Unit::Hour => self.add_time(whole, fraction, HOUR),
            Unit::Day => add_to(&mut self.days, whole, 1).and_then(|()| self.add_days(fraction)),
            Unit::Week => add_to(&mut self.days, whole, 7).and_then(|()| self.add_days(fraction * 7.0)),
            Unit::Month => add_to(&mut self.months, whole, 1).and_then(|()| self.add_days(fraction * 30.0)),
            Unit::Year => self.add_years(whole, fraction, 1),
            Unit::Decade => self.add_years(whole, fraction, 10),
            Unit::Century => self.add_years(whole, fraction, 100),
            Unit::Millennium => self.add_years(whole, fraction, 1000),
            _ => return Err(Fault::Syntax),
        };
        added.ok_or(Fault::Field)
    }

    fn add_time(&mut self, whole: i64, fraction: f64, scale: i64) -> Option<()> {
        let part = fraction * scale as f64;
        let rounded = part as i64 + if part.fract().abs() > 0.5 { part.signum() as i64 } else { 0 };
        self.micros = self.micros.checked_add(whole.checked_mul(scale)?)?.checked_add(rounded)?;
        Some(())
    }

    fn add_days(&mut self, days: f64) -> Option<()> {
        add_to(&mut self.days, days as i64, 1)?;
        self.add_time(0, days.fract(), DAY)
    }

    fn add_years(&mut self, whole: i64, fraction: f64, scale: i32) -> Option<()> {
        add_to(&mut self.years, whole, scale)?;
        add_to(&mut self.months, (fraction * f64::from(scale) * 12.0).round_ties_even() as i64, 1)
    }

    fn negate(self) -> Option<Self> {
        let [years, months, days] = [self.years, self.months, self.days].map(i32::checked_neg);
        Some(Self { years: years?, months: months?, days: days?, micros: self.micros.checked_neg()? })
    }
}

/// The bits of the units from `least` to `greatest`.
fn units(least: Unit, greatest: Unit) -> u32 {
    (2 << greatest as u32) - (1 << least as u32)
}

/// Goes from right to left, so that a unit is met before its number.
fn read_fields(fields: &[Field], modifier: IntervalModifier, style: IntervalStyle) -> Read<Sum> {
    let (ago, fields) = match fields {
        [rest @ .., Field { shape: Shape::Word, text: "ago", .. }] => (true, rest),
        _ => (false, fields),
    };
    // In the standard, a leading minus applies to every field.
    let all_negative = style == IntervalStyle::SqlStandard
        && matches!(fields, [first, rest @ ..] if first.negative && rest.iter().all(|field| field.shape != Shape::Signed));
    let two_parts = match modifier.range() {
        (Unit::Minute, Unit::Second) => TwoParts::MinutesAndSeconds,
        _ => TwoParts::HoursAndMinutes,
    };
    let (mut sum, mut seen, mut unit, mut awaits_number) =
        (Sum::default(), 0, (!ago).then(|| modifier.range().1), false);
    for field in fields.iter().rev() {
        let negative = field.negative || all_negative;
        let given = match field.shape {
            Shape::Word if awaits_number => return Err(Fault::Syntax),
            Shape::Word if words::word(field.text) == Some(Word::Noise) => continue,
            Shape::Word => {
                (unit, awaits_number) = (Some(words::unit(field.text).ok_or(Fault::Syntax)?), true);
                continue;
            }
            Shape::Time | Shape::Signed if field.text.contains(':') => {
                let micros = lexer::clock(field.text, two_parts).and_then(|clock| clock.total().ok_or(Fault::Field));
                let micros =
                    micros.map_err(|fault| if field.shape == Shape::Signed { Fault::Syntax } else { fault })?;
                sum.add(Amount::whole(if negative { -micros } else { micros }), Unit::Microsecond)?;
                unit = Some(Unit::Day);
                units(Unit::Microsecond, Unit::Hour)
            }
            _ => {
                let (amount, own_unit) = read_amount(field.text, negative)?;
                let counted = own_unit.or(unit).ok_or(Fault::Syntax)?;
                sum.add(amount, counted)?;
                unit = Some(if counted == Unit::Hour { Unit::Day } else { counted });
                units(
                    if counted == Unit::Second && amount.fraction != 0.0 { Unit::Microsecond } else { counted },
                    counted,
                )
            }
        };
        if seen & given != 0 {
            return Err(Fault::Syntax);
        }
        (seen, awaits_number) = (seen | given, false);
    }
    if seen == 0 || awaits_number {
        return Err(Fault::Syntax);
    }
    if ago { sum.negate().ok_or(Fault::Field) } else { Ok(sum) }
}

/// A number, or the standard's `years-months`, which brings its own unit.
fn read_amount(text: &str, negative: bool) -> Read<(Amount, Option<Unit>)> {
    let sign = if negative { -1 } else { 1 };
    let signed = |magnitude: i128| i64::try_from(magnitude * sign).map_err(|_| Fault::Field);
    let (whole, rest) = lexer::number::<u64>(text)?;
    match rest.strip_prefix('-').map(lexer::number::<u32>).transpose()? {
        None => Ok((Amount { whole: signed(whole.into())?, fraction: lexer::fraction(rest)? * sign as f64 }, None)),
        Some((12.., _)) => Err(Fault::Field),
        Some((months, "")) => {
            Ok((Amount::whole(signed(i128::from(whole) * 12 + i128::from(months))?), Some(Unit::Month)))
        }
        Some(_) => Err(Fault::Syntax),
    }
}

/// `P1Y2M3DT4H5M6S`, `P0001-02-03T04:05:06` or `P00010203T040506`.
fn read_iso(text: &str) -> Read<Sum> {
    let text = text.strip_prefix('P').filter(|rest| !rest.is_empty()).ok_or(Fault::Syntax)?;
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let mut sum = Sum::default();
    read_iso_half(
        &mut sum,
        date,
        &[('Y', Unit::Year), ('M', Unit::Month), ('D', Unit::Day), ('W', Unit::Week)],
        '-',
        8,
    )?;
    read_iso_half(&mut sum, time, &[('H', Unit::Hour), ('M', Unit::Minute), ('S', Unit::Second)], ':', 6)?;
    Ok(sum)
}

/// The first three `units` are those of the forms without letters, which are joined by `joiner` or have `width` digits.
fn read_iso_half(sum: &mut Sum, text: &str, units: &[(char, Unit)], joiner: char, width: usize) -> Read<()> {
    if text.is_empty() {
        return Ok(());
    }
    let (mut amount, mut rest) = iso_number(text)?;
    if rest.is_empty() && scan::split_digits(text.trim_start_matches('-')).0.len() == width {
        let last = if joiner == '-' { Unit::Day } else { Unit::Microsecond };
        let counts = [amount.whole / 10_000, amount.whole / 100 % 100, amount.whole % 100];
        counts.into_iter().zip(units).try_for_each(|(count, &(_, unit))| sum.add(Amount::whole(count), unit))?;
        return sum.add(Amount { whole: 0, ..amount }, last);
    }
    if rest.is_empty() || rest.starts_with(joiner) {
        for &(_, unit) in &units[..3] {
            sum.add(amount, unit)?;
            if rest.is_empty() {
                return Ok(());
            }
            (amount, rest) = iso_number(rest.strip_prefix(joiner).ok_or(Fault::Syntax)?)?;
        }
        return Err(Fault::Syntax);
    }
    loop {
        let &(_, unit) = units.iter().find(|&&(letter, _)| rest.starts_with(letter)).ok_or(Fault::Syntax)?;
        sum.add(amount, unit)?;
        if rest.len() == 1 {
            return Ok(());
        }
        (amount, rest) = iso_number(&rest[1..])?;
    }
}

fn iso_number(text: &str) -> Read<(Amount, &str)> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.') {
        return Err(Fault::Syntax);
    }
    let (value, length) = fast_float2::parse_partial::<f64, _>(text).map_err(|_| Fault::Syntax)?;
    if value.is_nan() || value.abs() > 1e15 {
        return Err(Fault::Field);
    }
    Ok((Amount { whole: value as i64, fraction: value.fract() }, &text[length..]))
}
