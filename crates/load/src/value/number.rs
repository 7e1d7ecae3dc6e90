//! Numbers as people write them: 1,234.5 and 1.234,5 and 1 234,5 and (12.50).

use clap::ValueEnum;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// Group thousands, whichever the decimal mark is.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// A spreadsheet shows a longer integer with an exponent, and saves it without its last digits.
const MAX_DIGITS_SHOWN: usize = 11;

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl Mark {
    fn decimal_and_group(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// Something that is a number under at least one decimal mark.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub is_negative: bool,
    pub has_plus: bool,
    /// Negative by its brackets, or by a minus at its end.
    pub is_accounting: bool,
    pub has_currency: bool,
    /// The digits and their marks.
    pub body: &'a str,
    pub exponent: Option<&'a str>,
}

/// A number's digits under one decimal mark.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// With the marks between its groups.
    pub whole: &'a str,
    pub fraction: Option<&'a str>,
    pub group_mark: Option<char>,
}

pub fn parse(text: &str) -> Option<Number<'_>> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let accounting = bracketed.or_else(|| text.strip_suffix('-'));
    let mut rest = accounting.unwrap_or(text);
    let mut take = |signs: &[char]| rest.strip_prefix(signs).map(|after| rest = after).is_some();
    let currency_first = take(&CURRENCIES);
    let has_minus = take(&['-', '\u{2212}']);
    let has_plus = !has_minus && take(&['+']);
    let mut has_currency = currency_first || take(&CURRENCIES);
    if !has_currency && let Some(before) = rest.strip_suffix(CURRENCIES) {
        (rest, has_currency) = (before, true);
    }
    if has_currency {
        rest = rest.trim();
    }
    if !rest.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
        return None;
    }
    let (body, exponent) = match rest.bytes().position(|byte| byte | 0x20 == b'e') {
        Some(at) => (&rest[..at], Some(&rest[at + 1..])),
        None => (rest, None),
    };
    let is_accounting = accounting.is_some();
    let number =
        Number { is_negative: has_minus || is_accounting, has_plus, is_accounting, has_currency, body, exponent };
    let is_valid = !(is_accounting && (has_minus || has_plus))
        && exponent.is_none_or(|exponent| exponent.parse::<i16>().is_ok_and(|power| power.unsigned_abs() <= 400))
        && (number.read(Mark::Point).is_some() || number.read(Mark::Comma).is_some());
    is_valid.then_some(number)
}

pub fn is_non_finite(text: &str) -> bool {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    text.eq_ignore_ascii_case("nan") || ["inf", "infinity"].iter().any(|word| word.eq_ignore_ascii_case(unsigned))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Number<'a> {
    pub fn read(&self, mark: Mark) -> Option<Reading<'a>> {
        let (decimal, group) = mark.decimal_and_group();
        let (whole, fraction) = match self.body.bytes().position(|byte| byte == decimal as u8) {
            Some(at) => (&self.body[..at], Some(&self.body[at + 1..])),
            None => (self.body, None),
        };
        if !fraction.is_none_or(is_digits) || (whole.is_empty() && fraction.is_none_or(str::is_empty)) {
            return None;
        }
        let group_mark = whole.chars().find(|c| !c.is_ascii_digit());
        let is_valid = group_mark.is_none_or(|found| {
            (found == group || SPACERS.contains(&found)) && self.exponent.is_none() && is_grouped(whole, found)
        });
        is_valid.then_some(Reading { whole, fraction, group_mark })
    }

    pub fn write(&self, reading: Reading<'_>, out: &mut Vec<u8>) {
        self.write_whole(reading, out);
        for (mark, part) in [(b'.', reading.fraction), (b'e', self.exponent)] {
            if let Some(part) = part {
                out.push(mark);
                out.extend_from_slice(part.as_bytes());
            }
        }
    }

    /// Writes 12.0 and 1.2E+01 as 12. Anything that is not exactly an integer is left for the server to refuse.
    pub fn write_integer(&self, reading: Reading<'_>, out: &mut Vec<u8>) {
        let fraction = reading.fraction.unwrap_or_default();
        if let Ok(shift) = self.exponent.map_or(Ok(0), str::parse::<usize>) {
            let (moved, left) = fraction.split_at(shift.min(fraction.len()));
            let zeros = shift - moved.len();
            if left.bytes().all(|digit| digit == b'0')
                && (zeros == 0 || reading.whole.len() + shift <= MAX_DIGITS_SHOWN)
            {
                self.write_whole(reading, out);
                out.extend(moved.bytes().chain(std::iter::repeat_n(b'0', zeros)));
                return;
            }
        }
        self.write(reading, out);
    }

    fn write_whole(&self, reading: Reading<'_>, out: &mut Vec<u8>) {
        out.extend(self.is_negative.then_some(b'-'));
        out.extend(reading.whole.is_empty().then_some(b'0'));
        out.extend(reading.whole.bytes().filter(u8::is_ascii_digit));
    }
}

/// In threes, or as in India: 12,34,567.
fn is_grouped(whole: &str, mark: char) -> bool {
    let mut groups = whole.split(mark);
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return false };
    let all_of = |size| first.len() <= size && groups.clone().all(|group| group.len() == size);
    whole.split(mark).all(is_digits)
        && first.starts_with(|c| c != '0')
        && last.len() == 3
        && (all_of(3) || (mark == ',' && all_of(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str, mark: Mark, as_integer: bool) -> String {
        let mut out = Vec::new();
        if let Some((number, reading)) = parse(text).and_then(|number| Some((number, number.read(mark)?))) {
            if as_integer { number.write_integer(reading, &mut out) } else { number.write(reading, &mut out) }
        }
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn readings() {
        for (text, by_point, by_comma) in [
            ("1,234", "1234", "1.234"),
            ("1.234,50", "", "1234.50"),
            ("1\u{a0}234,5", "", "1234.5"),
            ("1'234.5", "1234.5", ""),
            ("12,34,567", "1234567", ""),
            ("0,123", "", "0.123"),
            ("1234.567", "1234.567", ""),
            ("($1,200.00)", "-1200.00", ""),
            ("12,5- ", "", ""),
            ("12,5-", "", "-12.5"),
            ("\u{2212}.5", "-0.5", ""),
            ("1,5E+03", "", "1.5e+03"),
            ("1,23,4", "", ""),
            ("1.2.3", "", ""),
            ("1e", "", ""),
            ("-", "", ""),
            (".", "", ""),
        ] {
            assert_eq!(
                [Mark::Point, Mark::Comma].map(|mark| written(text, mark, false)),
                [by_point, by_comma],
                "{text}"
            );
        }
    }

    #[test]
    fn integers_lose_nothing() {
        for (text, expected) in
            [("12.00", "12"), ("1.2E+03", "1200"), ("12.5", "12.5"), ("1.23457E+15", "1.23457e+15"), ("5e-1", "5e-1")]
        {
            assert_eq!(written(text, Mark::Point, true), expected);
        }
    }
}
