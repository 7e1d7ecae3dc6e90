//! The decimal digits of a positive float.

use crate::Kind;
use crate::scan::Append;

/// `significand * 10^exponent`, where the significand does not end in zero.
pub struct Digits {
    significand: u64,
    exponent: i32,
}

impl Digits {
    /// Reads what Rust or `ryu` printed.
    fn read(number: &str) -> Self {
        let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let mut exponent = exponent.parse().unwrap_or(0) - decimals;
        let digits = mantissa.bytes().filter(u8::is_ascii_digit);
        let mut significand = digits.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        while significand != 0 && significand % 10 == 0 {
            (significand, exponent) = (significand / 10, exponent + 1);
        }
        Self { significand, exponent }
    }

    /// At most `count` digits, of which there may be 17.
    pub fn rounded(value: f64, count: usize) -> Self {
        Self::read(&format!("{value:.*e}", count - 1))
    }

    /// The fewest digits that read back as the value. Unlike `ryu`, PostgreSQL does not count on a tie being read back
    /// in the value's favour.
    pub fn shortest(value: f64, kind: Kind) -> Self {
        let mut buffer = ryu::Buffer::new();
        let (printed, bits) = match kind {
            Kind::Float4 => (buffer.format_finite(value as f32), f32::MANTISSA_DIGITS),
            _ => (buffer.format_finite(value), f64::MANTISSA_DIGITS),
        };
        let digits = Self::read(printed);
        if !digits.is_tie(bits) {
            return digits;
        }
        let mut longer = (digits.significand.ilog10() as usize + 2..=17).map(|count| Self::rounded(value, count));
        longer.find(|longer| !longer.is_tie(bits)).unwrap_or(digits)
    }

    /// Whether it lies exactly between two floats of that many bits, and so needs just one more.
    fn is_tie(&self, bits: u32) -> bool {
        let odd_part =
            |exponent| 5u64.checked_pow(exponent)?.checked_mul(self.significand >> self.significand.trailing_zeros());
        u32::try_from(self.exponent).ok().and_then(odd_part).is_some_and(|odd| odd.ilog2() == bits)
    }

    /// Uses an exponent if that would be below -4 or at least `limit`.
    pub fn write(&self, limit: i32, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.significand);
        let exponent = self.exponent + digits.len() as i32 - 1;
        let scientific = !(-4..limit).contains(&exponent);
        let whole = if scientific { 1 } else { exponent + 1 };
        if whole <= 0 {
            out.text(&"0.000"[..(2 - whole) as usize]);
            return out.text(digits);
        }
        let (before, after) = digits.split_at(digits.len().min(whole as usize));
        out.text(before);
        out.resize(out.len() + whole as usize - before.len(), b'0');
        if !after.is_empty() {
            out.push(b'.');
            out.text(after);
        }
        if scientific {
            out.text(if exponent < 0 { "e-" } else { "e+" });
            out.padded(exponent.unsigned_abs().into(), 2);
        }
    }
}
