//! `to_char`, `to_number`, `to_date` and `to_timestamp`, in the C locale.

mod datetime_in;
mod datetime_out;
mod datetime_pattern;
mod number_in;
mod number_out;
mod number_pattern;

use crate::Builder;

pub fn declare(b: &mut Builder) {
    for t in ["timestamp", "timestamptz", "interval"] {
        b.function(&format!("to_char({t}, text) -> text"), datetime_out::to_char).stable();
    }
    for t in ["int4", "int8", "float4", "float8", "numeric"] {
        b.function(&format!("to_char({t}, text) -> text"), number_out::to_char).stable();
    }
    b.function("to_number(text, text) -> numeric", number_in::to_number).stable();
    b.function("to_date(text, text) -> date", datetime_in::to_date).stable();
    b.function("to_timestamp(text, text) -> timestamptz", datetime_in::to_timestamp).stable();
}

/// The suffix that makes a number's digits an ordinal.
fn ordinal_suffix(digits: &str) -> &'static str {
    match digits.as_bytes() {
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        _ => "th",
    }
}

/// How the letters of a keyword were written, which its output copies.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Case {
    Upper,
    Capitalized,
    Lower,
}

impl Case {
    fn of(keyword: &str) -> Self {
        match keyword.bytes().position(|byte| byte.is_ascii_lowercase()) {
            None => Self::Upper,
            Some(0) => Self::Lower,
            Some(_) => Self::Capitalized,
        }
    }

    fn apply(self, word: &str) -> String {
        match self {
            Self::Upper => word.to_ascii_uppercase(),
            Self::Capitalized => word.to_owned(),
            Self::Lower => word.to_ascii_lowercase(),
        }
    }
}

/// Splits off a keyword, given in capitals, if the template starts with it in capitals or in small letters.
fn split_keyword<'a>(template: &'a str, keyword: &str) -> Option<(&'a str, &'a str)> {
    template.split_at_checked(keyword.len()).filter(|&(word, _)| {
        word == keyword || (word.eq_ignore_ascii_case(keyword) && !word.bytes().any(|byte| byte.is_ascii_uppercase()))
    })
}

/// Splits off the text that is not a keyword: one character, or a run in double quotes.
fn split_literal(template: &str) -> (String, &str) {
    let mut chars = template.chars();
    let mut literal = String::new();
    match chars.next() {
        Some('"') => {
            while let Some(c) = chars.next().filter(|&c| c != '"') {
                literal.push(if c == '\\' { chars.next().unwrap_or(c) } else { c });
            }
        }
        Some('\\') if chars.as_str().starts_with('"') => literal.extend(chars.next()),
        first => literal.extend(first),
    }
    (literal, chars.as_str())
}

const NUMERALS: [(i64, &str); 13] = [
    (1000, "M"),
    (900, "CM"),
    (500, "D"),
    (400, "CD"),
    (100, "C"),
    (90, "XC"),
    (50, "L"),
    (40, "XL"),
    (10, "X"),
    (9, "IX"),
    (5, "V"),
    (4, "IV"),
    (1, "I"),
];

/// `None` unless it is from 1 to 3999.
fn to_roman(number: i64) -> Option<String> {
    let mut rest = Some(number).filter(|number| (1..4000).contains(number))?;
    let mut roman = String::new();
    for (value, numeral) in NUMERALS {
        roman += &numeral.repeat((rest / value) as usize);
        rest %= value;
    }
    Some(roman)
}

/// Reads the Roman numeral, in either case, that the text starts with. Only the standard spelling will do.
fn split_roman(text: &str) -> Option<(i64, &str)> {
    let (word, after) = text.split_at(text.bytes().take_while(|byte| b"IVXLCDMivxlcdm".contains(byte)).count());
    let word = word.to_ascii_uppercase();
    let (mut number, mut rest) = (0, word.as_str());
    for (value, numeral) in NUMERALS {
        while let Some(shorter) = rest.strip_prefix(numeral) {
            (number, rest) = (number + value, shorter);
        }
    }
    (to_roman(number)? == word).then_some((number, after))
}
