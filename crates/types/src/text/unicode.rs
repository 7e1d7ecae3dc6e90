//! Unicode's normal forms and escapes.

use spatedb_error::Result;
use unicode_normalization::UnicodeNormalization;

use crate::errors::{bail, error};
use crate::{Args, Builder, Value};

pub fn declare(b: &mut Builder) {
    b.function("normalize(text, text = 'NFC') -> text", |a| normalize(a).map(Value::from));
    b.function("is_normalized(text, text = 'NFC') -> bool", |a| Ok((normalize(a)? == a.text(0)).into()));
    b.function("unistr(text) -> text", |a| unescape(a.text(0)).map(Value::from));
}

fn normalize(a: &Args) -> Result<String> {
    Ok(match a.text(1).to_ascii_uppercase().as_str() {
        "NFC" => a.text(0).nfc().collect(),
        "NFD" => a.text(0).nfd().collect(),
        "NFKC" => a.text(0).nfkc().collect(),
        "NFKD" => a.text(0).nfkd().collect(),
        _ => bail!(INVALID_PARAMETER_VALUE, "invalid normalization form: {}", a.text(1)),
    })
}

fn unescape(mut text: &str) -> Result<String> {
    let mut units: Vec<u16> = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        units.extend(plain.encode_utf16());
        let digits = |(prefix, count): (&str, usize)| {
            let (digits, rest) = escape.strip_prefix(prefix)?.split_at_checked(count)?;
            Some((u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?, rest))
        };
        let backslash = escape.strip_prefix('\\').map(|rest| ('\\'.into(), rest));
        let Some((code, rest)) =
            backslash.or_else(|| [("", 4), ("u", 4), ("+", 6), ("U", 8)].into_iter().find_map(digits))
        else {
            return Err(error!(SYNTAX_ERROR, "invalid Unicode escape")
                .hint("Unicode escapes must be \\XXXX, \\+XXXXXX, \\uXXXX, or \\UXXXXXXXX."));
        };
        match (code, char::from_u32(code)) {
            (0 | 0x11_0000.., _) => bail!(INVALID_PARAMETER_VALUE, "invalid Unicode code point: {code:04X}"),
            (_, Some(c)) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            (surrogate, None) => units.push(surrogate as u16),
        }
        text = rest;
    }
    units.extend(text.encode_utf16());
    String::from_utf16(&units).map_err(|_| error!(SYNTAX_ERROR, "invalid Unicode surrogate pair"))
}
