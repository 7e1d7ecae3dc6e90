//! The pieces of text that dates, times, intervals and zones share.

use super::Clock;
use crate::scan::Append;

pub fn write_infinity(negative: bool, out: &mut Vec<u8>) {
    out.text(if negative { "-infinity" } else { "infinity" });
}

/// Leaves out the sign.
pub fn write_clock(clock: Clock, hour_width: usize, out: &mut Vec<u8>) {
    out.padded(clock.hour.unsigned_abs(), hour_width);
    out.push(b':');
    out.padded(clock.minute.unsigned_abs(), 2);
    out.push(b':');
    write_seconds(clock, 2, out);
}

/// Leaves out the sign, and the fraction's trailing zeros.
pub fn write_seconds(clock: Clock, width: usize, out: &mut Vec<u8>) {
    out.padded(clock.second.unsigned_abs(), width);
    if clock.micros != 0 {
        out.push(b'.');
        out.padded(clock.micros.unsigned_abs(), 6);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

/// `+05`, with minutes and seconds only if there are any.
pub fn write_offset(offset: i32, out: &mut Vec<u8>) {
    let seconds = u64::from(offset.unsigned_abs());
    out.push(if offset < 0 { b'-' } else { b'+' });
    out.padded(seconds / 3600, 2);
    for (rest, unit) in [(seconds % 3600, 60), (seconds % 60, 1)] {
        if rest != 0 {
            out.push(b':');
            out.padded(rest / unit, 2);
        }
    }
}
