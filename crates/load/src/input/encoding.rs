//! Which encoding some bytes are in.
//!
//! Any bytes at all are valid Windows-1252, so it is chosen only for what reads as a Western European language.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, MACINTOSH, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use spatedb_error::Result;

use crate::console::quoted;
use crate::failure::{ambiguous, unusable};

/// What the start of a file shows, and the length of its byte order mark.
pub fn from_start(head: &[u8], given: Option<&'static Encoding>) -> Result<Option<(&'static Encoding, usize)>> {
    if head.starts_with(b"\xff\xfe\0\0") || head.starts_with(b"\0\0\xfe\xff") {
        return Err(unusable("the file is in UTF-32").hint("Convert it with iconv -f utf-32 -t utf-8."));
    }
    // Separators and digits are ASCII in any language, and in UTF-16 half of each is zero.
    let head = &head[..head.len().min(4096)];
    let zeros = |first| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let dominates = |many: usize, few: usize| many * 16 > head.len() && many > few * 4;
    let unmarked = [(UTF_16LE, zeros(1), zeros(0)), (UTF_16BE, zeros(0), zeros(1))];
    let unmarked = unmarked.into_iter().find(|&(_, many, few)| dominates(many, few)).map(|found| found.0);
    Ok(Encoding::for_bom(head).or(given.or(unmarked).map(|encoding| (encoding, 0))))
}

/// Chooses for bytes that are not all ASCII. They may end in the middle of a character.
pub fn from_content(bytes: &[u8]) -> Result<&'static Encoding> {
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    // A damaged row must not turn every other accent into two. Asian encodings are valid UTF-8 only here and there.
    if valid >= invalid {
        return Ok(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    let decode = |encoding: &'static Encoding| encoding.decode_without_bom_handling(bytes).0;
    let western = decode(WINDOWS_1252);
    // The detector takes a country as its prior, which keeps a few accented names from swaying it.
    if reads_as_western(&western) && decode(detector.guess(Some(b"fr"), Utf8Detection::Deny)) == western {
        return Ok(WINDOWS_1252);
    }
    let likely = Some(detector.guess(None, Utf8Detection::Deny)).filter(|&guess| guess != WINDOWS_1252);
    let likely = likely.unwrap_or(MACINTOSH);
    let example = |text: &str| {
        quoted(text.split([',', ';', '\t', '|', '"', '\r', '\n']).find(|part| !part.is_ascii()).unwrap_or_default())
    };
    let hint = format!("Give it with a flag, such as --encoding {}.", likely.name().to_lowercase());
    Err(ambiguous("the file is not in UTF-8, and its encoding is uncertain", hint).detail(format!(
        "What is {} in windows-1252 is {} in {}.",
        example(&western),
        example(&decode(likely)),
        likely.name().to_lowercase()
    )))
}

/// Accents come among plain letters, and within a word they are lower-case letters themselves. Signs come singly.
fn reads_as_western(text: &str) -> bool {
    let chars: Vec<char> = [' '].into_iter().chain(text.chars()).chain([' ']).collect();
    let is_sign = |c: char| !c.is_ascii() && !c.is_alphabetic() && !"\u{a0}…".contains(c);
    let is_odd = |around: &&[char]| {
        let (before, c, after) = (around[0], around[1], around[2]);
        let joins_words = "’‘´–—·…\u{a0}\u{ad}".contains(c);
        c.is_control()
            || (!before.is_ascii() && !after.is_ascii())
            || (is_sign(c) && (is_sign(before) || is_sign(after)))
            || (before.is_ascii_lowercase() && c.is_uppercase())
            || (before.is_ascii_alphabetic() && after.is_ascii_lowercase() && !c.is_alphabetic() && !joins_words)
    };
    let foreign = chars.windows(3).filter(|around| !around[1].is_ascii());
    foreign.clone().filter(is_odd).count() * 4 <= foreign.count()
}

/// Whether there is an accented letter or a typographic mark in UTF-8, which no Western text has in Windows-1252.
pub fn has_utf8(bytes: &[u8]) -> bool {
    memchr::memchr2_iter(0xc3, 0xe2, bytes)
        .any(|at| matches!(bytes[at..], [0xc3, 0xa1..=0xbf, ..] | [0xe2, 0x80 | 0x82, 0x80..=0xbf, ..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::encoding_named;

    fn detected(text: &str, encoding: &str) -> Result<&'static str> {
        from_content(&encoding_named(encoding).unwrap().encode(text).0).map(Encoding::name)
    }

    #[test]
    fn western_text_is_windows_1252() {
        for text in
            ["1,José\n", "Müller;Größe\n", "5 €,“so” – it’s\n", "Søren,Åse,São João,ação\n", "café", "£5,20°C\n"]
        {
            assert_eq!(detected(text, "cp1252"), Ok("windows-1252"), "{text}");
            assert_eq!(detected(text, "utf8"), Ok("UTF-8"));
        }
    }

    #[test]
    fn other_scripts_are_never_taken_for_it() {
        let samples = [
            ("名前,年齢\n山田,25\n", "cp932"),
            ("имя,город\nИван,Москва\n", "win1251"),
            ("姓名,城市\n张伟,北京\n", "gbk"),
            ("imię,miasto\nMichał,Wrocław\nMałgorzata,Łódź\n", "cp1250"),
            ("Renée,Zürich,café\n", "macroman"),
        ];
        for (text, encoding) in samples {
            let error = detected(text, encoding).unwrap_err();
            assert!(error.report().hint.as_ref().unwrap().contains("--encoding"), "{text}");
        }
    }
}
