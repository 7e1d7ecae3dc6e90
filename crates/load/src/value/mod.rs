//! The spellings of values.

pub mod date;
pub mod number;

/// Whether a word is true, and how sure it makes us that its column is boolean.
#[derive(Clone, Copy, PartialEq)]
pub enum Truth {
    /// Has no other meaning.
    Certain(bool),
    /// NO is also Norway, so the column must have both answers.
    Likely(bool),
    /// Only in a column that is known to be boolean.
    Possible(bool),
}

const CERTAIN: [(&str, &str); 6] = [
    ("true", "false"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("verdadeiro", "falso"),
    ("waar", "onwaar"),
];
const LIKELY: [(&str, &str); 3] = [("t", "f"), ("yes", "no"), ("vero", "falso")];
const POSSIBLE: [(&str, &str); 9] = [
    ("y", "n"),
    ("1", "0"),
    ("1.0", "0.0"),
    ("on", "off"),
    ("ja", "nein"),
    ("j", "nee"),
    ("oui", "non"),
    ("si", "no"),
    ("sí", "no"),
];

pub fn truth(text: &str) -> Option<Truth> {
    let among = |pairs: &[(&str, &str)]| {
        let is_true = pairs.iter().any(|pair| pair.0.eq_ignore_ascii_case(text));
        (is_true || pairs.iter().any(|pair| pair.1.eq_ignore_ascii_case(text))).then_some(is_true)
    };
    among(&CERTAIN)
        .map(Truth::Certain)
        .or_else(|| among(&LIKELY).map(Truth::Likely))
        .or_else(|| among(&POSSIBLE).map(Truth::Possible))
}

/// In the one spelling that prints back the same.
pub fn is_uuid(bytes: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
    };
    bytes.len() == 36 && bytes.iter().enumerate().all(fits)
}

/// Words that often stand for a missing value. They may be data, so they only prompt a hint.
pub fn looks_missing(text: &str) -> bool {
    let words = ["na", "n/a", "#n/a", "n.a.", "none", "nil", "null", "nan", "nat", "-", "--", "?", ".", "0000-00-00"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}
