//! The times of commits, backups and archives.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use jiff::Timestamp;

/// Microseconds since 1970, by the primary's clock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Time(pub u64);

impl Time {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as u64))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = Timestamp::from_microsecond(self.0.cast_signed()).unwrap_or(Timestamp::MAX);
        write!(f, "{}", time.strftime("%Y-%m-%d %H:%M:%S%.6f+00"))
    }
}

impl FromStr for Time {
    type Err = &'static str;

    /// The offset is required: the zone of the shell is too often not the one that was meant.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = text.trim().parse::<Timestamp>().ok().and_then(|time| u64::try_from(time.as_microsecond()).ok());
        time.map(Self).ok_or("expected a time with its offset from UTC, such as '2026-03-01 14:30:00+01'")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_and_postgresql_print() {
        let time = Time(1_772_371_800_250_000);
        assert_eq!(time.to_string(), "2026-03-01 13:30:00.250000+00");
        for text in
            [&time.to_string(), "2026-03-01 14:30:00.25+01", "2026-03-01T13:30:00.25Z", "2026-03-01 19:00:00.25+05:30"]
        {
            assert_eq!(text.parse(), Ok(time));
        }
        assert!("2026-03-01 13:30:00".parse::<Time>().is_err());
    }
}
