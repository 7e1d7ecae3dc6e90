//! `bytea`: its text forms, encodings, digests and functions.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::Digest;
use spatedb_error::{Error, Result};

use crate::errors::{bail, check_length, error, out_of_range};
use crate::scan::{self, Append};
use crate::text::{overlay_ranges, substring_range};
use crate::{Args, Builder, ByteaOutput, CastContext, Encoding, Value, integer};

pub fn parse(text: &str) -> Result<Vec<u8>> {
    text.strip_prefix("\\x").map_or_else(|| decode_escapes(text), decode_hex)
}

fn decode_hex(text: &str) -> Result<Vec<u8>> {
    let digit = |c: char| match c.to_digit(16) {
        Some(digit) => Ok(digit as u8),
        None => bail!(INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"{c}\""),
    };
    let odd = || error!(INVALID_PARAMETER_VALUE, "invalid hexadecimal data: odd number of digits");
    let (mut bytes, mut chars) = (Vec::with_capacity(text.len() / 2), text.chars());
    while let Some(high) = chars.find(|c| !matches!(c, ' ' | '\n' | '\t' | '\r')) {
        bytes.push(digit(high)? << 4 | digit(chars.next().ok_or_else(odd)?)?);
    }
    Ok(bytes)
}

fn decode_escapes(text: &str) -> Result<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return Ok(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', ..] => bail!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea"),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn decode_base64(text: &str) -> Result<Vec<u8>> {
    use base64::DecodeError::InvalidByte;
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    let engine = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let symbols = text.replace([' ', '\t', '\n', '\r'], "");
    engine.decode(&symbols).map_err(|fault| match fault {
        InvalidByte(_, b'=') => error!(INVALID_PARAMETER_VALUE, "unexpected \"=\" while decoding base64 sequence"),
        InvalidByte(at, _) => {
            let symbol = symbols[symbols.floor_char_boundary(at)..].chars().next().unwrap_or_default();
            error!(INVALID_PARAMETER_VALUE, "invalid symbol \"{symbol}\" found while decoding base64 sequence")
        }
        _ => error!(INVALID_PARAMETER_VALUE, "invalid base64 end sequence")
            .hint("Input data is missing padding, is truncated, or is otherwise corrupted."),
    })
}

pub fn write(bytes: &[u8], style: ByteaOutput, out: &mut Vec<u8>) {
    match style {
        ByteaOutput::Hex => {
            out.text("\\x");
            out.hex(bytes);
        }
        ByteaOutput::Escape => write_escaped(bytes, b' '..=b'~', out),
    }
}

fn write_escaped(bytes: &[u8], plain: std::ops::RangeInclusive<u8>, out: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            b'\\' => out.text("\\\\"),
            _ if plain.contains(&byte) => out.push(byte),
            _ => out.text(&format!("\\{byte:03o}")),
        }
    }
}

fn unknown_encoding(a: &Args) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized encoding: \"{}\"", a.text(1))
}

fn encode(a: &Args) -> Result<Value> {
    const BYTES_PER_LINE: usize = 57;
    let mut out = Vec::new();
    match a.text(1).to_ascii_lowercase().as_str() {
        "hex" => out.hex(a.bytes(0)),
        "escape" => write_escaped(a.bytes(0), 1..=0x7f, &mut out),
        "base64" => a.bytes(0).chunks(BYTES_PER_LINE).for_each(|line| {
            out.text(&BASE64.encode(line));
            out.extend((line.len() == BYTES_PER_LINE).then_some(b'\n'));
        }),
        _ => return Err(unknown_encoding(a)),
    }
    check_length(out.len())?;
    Ok(scan::into_string(out).into())
}

fn decode(a: &Args) -> Result<Value> {
    let decoder = match a.text(1).to_ascii_lowercase().as_str() {
        "hex" => decode_hex,
        "escape" => decode_escapes,
        "base64" => decode_base64,
        _ => return Err(unknown_encoding(a)),
    };
    decoder(a.text(0)).map(Value::from)
}

fn encoding(name: &str, role: &str) -> Result<Encoding> {
    Encoding::named(name).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid {role} encoding name \"{name}\""))
}

fn convert_from(bytes: &[u8], name: &str) -> Result<String> {
    Ok(encoding(name, "source")?.decode(bytes)?.into_owned())
}

fn convert_to(text: &str, name: &str) -> Result<Value> {
    Ok(encoding(name, "destination")?.encode(text)?.as_ref().into())
}

fn md5(bytes: &[u8]) -> Result<Value> {
    Ok(scan::written(|out| out.hex(&md5::Md5::digest(bytes))).into())
}

pub fn declare(b: &mut Builder) {
    b.function("encode(bytea, text) -> text", encode);
    b.function("decode(text, text) -> bytea", decode);
    b.function("convert_from(bytea, name) -> text", |a| Ok(convert_from(a.bytes(0), a.text(1))?.into())).stable();
    b.function("convert_to(text, name) -> bytea", |a| convert_to(a.text(0), a.text(1))).stable();
    b.function("convert(bytea, name, name) -> bytea", |a| convert_to(&convert_from(a.bytes(0), a.text(1))?, a.text(2)))
        .stable();
    b.function("md5(text) -> text", |a| md5(a.text(0).as_bytes()));
    b.function("md5(bytea) -> text", |a| md5(a.bytes(0)));
    b.function("sha224(bytea) -> bytea", |a| Ok(sha2::Sha224::digest(a.bytes(0))[..].into()));
    b.function("sha256(bytea) -> bytea", |a| Ok(sha2::Sha256::digest(a.bytes(0))[..].into()));
    b.function("sha384(bytea) -> bytea", |a| Ok(sha2::Sha384::digest(a.bytes(0))[..].into()));
    b.function("sha512(bytea) -> bytea", |a| Ok(sha2::Sha512::digest(a.bytes(0))[..].into()));
    b.function("crc32(bytea) -> int8", |a| Ok(crc32fast::hash(a.bytes(0)).into()));
    b.function("crc32c(bytea) -> int8", |a| Ok(crc32c(a.bytes(0)).into()));
    b.function("byteacat(bytea, bytea) -> bytea", |a| join(&[a.bytes(0), a.bytes(1)])).operator("||");
    for name in ["length", "octet_length"] {
        b.function(&format!("{name}(bytea) -> int4"), |a| Ok((a.bytes(0).len() as i64).into()));
    }
    b.function("bit_length(bytea) -> int4", |a| integer::fit(Some(a.bytes(0).len() as i64 * 8), a.result));
    b.function("bit_count(bytea) -> int8", |a| {
        Ok(a.bytes(0).iter().map(|b| i64::from(b.count_ones())).sum::<i64>().into())
    });
    b.function("reverse(bytea) -> bytea", |a| Ok(a.bytes(0).iter().rev().copied().collect::<Vec<_>>().into()));
    b.function("position(bytea, bytea) -> int4", |a| {
        Ok(memchr::memmem::find(a.bytes(0), a.bytes(1)).map_or(0, |at| at as i64 + 1).into())
    });
    for count in ["", ", int4"] {
        for name in ["substring", "substr"] {
            b.function(&format!("{name}(bytea, int4{count}) -> bytea"), |a| {
                Ok(part(a.bytes(0), substring_range(a)?).into())
            });
        }
        b.function(&format!("overlay(bytea, bytea, int4{count}) -> bytea"), |a| {
            let [before, after] = overlay_ranges(a, a.bytes(1).len())?;
            join(&[part(a.bytes(0), before), a.bytes(1), part(a.bytes(0), after)])
        });
    }
    b.function("btrim(bytea, bytea) -> bytea", |a| Ok(trim_end(trim_start(a.bytes(0), a.bytes(1)), a.bytes(1)).into()));
    b.function("ltrim(bytea, bytea) -> bytea", |a| Ok(trim_start(a.bytes(0), a.bytes(1)).into()));
    b.function("rtrim(bytea, bytea) -> bytea", |a| Ok(trim_end(a.bytes(0), a.bytes(1)).into()));
    declare_numbers(b);
}

fn declare_numbers(b: &mut Builder) {
    b.function("get_byte(bytea, int4) -> int4", |a| Ok(i32::from(a.bytes(0)[index(a, 1)?]).into()));
    b.function("get_bit(bytea, int8) -> int4", |a| {
        index(a, 8).map(|bit| i32::from(a.bytes(0)[bit / 8] >> (bit % 8) & 1).into())
    });
    b.function("set_byte(bytea, int4, int4) -> bytea", |a| Ok(with_byte(a, index(a, 1)?, a.int(2) as u8)));
    b.function("set_bit(bytea, int8, int4) -> bytea", |a| match (index(a, 8)?, a.int(2)) {
        (bit, new @ (0 | 1)) => {
            Ok(with_byte(a, bit / 8, a.bytes(0)[bit / 8] & !(1 << (bit % 8)) | (new as u8) << (bit % 8)))
        }
        _ => bail!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1"),
    });
    for t in ["int2", "int4", "int8"] {
        b.function(&format!("bytea({t}) -> bytea"), |a| {
            Ok(a.int(0).to_be_bytes()[8 - a.types[0].length() as usize..].into())
        })
        .cast(CastContext::Explicit);
        b.function(&format!("{t}(bytea) -> {t}"), |a| {
            if a.bytes(0).len() > a.result.length() as usize {
                return Err(out_of_range(a.result));
            }
            Ok(integer::wrap(a.bytes(0).iter().fold(0, |number, &byte| number << 8 | i64::from(byte)), a.result))
        })
        .cast(CastContext::Explicit);
    }
}

fn crc32c(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
}

fn join(parts: &[&[u8]]) -> Result<Value> {
    check_length(parts.iter().map(|part| part.len()).sum())?;
    Ok(parts.concat().into())
}

fn part(bytes: &[u8], range: std::ops::Range<usize>) -> &[u8] {
    &bytes[range.start.min(bytes.len())..range.end.min(bytes.len())]
}

fn trim_start<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[bytes.iter().take_while(|byte| set.contains(byte)).count()..]
}

fn trim_end<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[..bytes.len() - bytes.iter().rev().take_while(|byte| set.contains(byte)).count()]
}

/// The second argument as an index, where each byte has `per_byte` places.
fn index(a: &Args, per_byte: i64) -> Result<usize> {
    let (index, count) = (a.int(1), a.bytes(0).len() as i64 * per_byte);
    if !(0..count).contains(&index) {
        bail!(ARRAY_SUBSCRIPT_ERROR, "index {index} out of valid range, 0..{}", count - 1);
    }
    Ok(index as usize)
}

fn with_byte(a: &Args, index: usize, byte: u8) -> Value {
    let mut bytes = a.bytes(0).to_vec();
    bytes[index] = byte;
    bytes.into()
}
