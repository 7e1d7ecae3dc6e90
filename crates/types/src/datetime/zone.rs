//! Time zones: those of the IANA database, POSIX rules, and fixed offsets.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{self, AmbiguousOffset, Offset};
use spatedb_error::Result;

use super::calendar::DAYS_PER_ERA;
use super::digits::write_offset;
use super::lexer::unrecognized_zone;
use super::words::{self, Abbreviation};
use super::{DAY, SECOND, UNIX_EPOCH_MICROS, checked_timestamp, interval_input, is_infinite};
use crate::{IntervalStyle, Text, scan};

/// Offsets are seconds east of Greenwich.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct TimeZone {
    name: Text,
    rules: Rules,
}

impl Hash for TimeZone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
enum Rules {
    Fixed {
        offset: i32,
        abbreviation: Text,
    },
    Changing(tz::TimeZone),
    /// What the zone has meant by the abbreviation that is this one's name.
    Abbreviation(tz::TimeZone),
}

/// A fixed offset is less than a week.
const MAX_FIXED_OFFSET: i64 = 168 * 3600 - 1;
/// About the year 9600. The library stops at 9999, so later instants are moved back by whole eras.
const HORIZON: i64 = 19 * DAYS_PER_ERA * DAY;

fn instant(micros: i64) -> Timestamp {
    let micros = if micros > HORIZON { HORIZON - DAYS_PER_ERA * DAY + micros % (DAYS_PER_ERA * DAY) } else { micros };
    Timestamp::from_second(micros.div_euclid(SECOND) + UNIX_EPOCH_MICROS / SECOND).unwrap_or(Timestamp::MIN)
}

fn micros_of(instant: Timestamp) -> i64 {
    instant.as_microsecond() - UNIX_EPOCH_MICROS
}

/// The offset that an abbreviation last had in a zone before an instant, or failing that first had after it.
fn meaning(zone: &tz::TimeZone, abbreviation: &str, at: Timestamp) -> Option<i32> {
    // A zone with daylight saving time has changes without end.
    const MAX_CHANGES: usize = 400;
    let (current, earliest) = (zone.to_offset_info(at), zone.to_offset_info(Timestamp::MIN));
    let of = |info: tz::TimeZoneOffsetInfo| (info.abbreviation() == abbreviation).then(|| info.offset());
    let mut changes = zone.preceding(at).take(MAX_CHANGES).chain(zone.following(at).take(MAX_CHANGES));
    let nearest = || changes.find(|change| change.abbreviation() == abbreviation).map(|change| change.offset());
    of(current).or(of(earliest)).or_else(nearest).map(Offset::seconds)
}

impl TimeZone {
    pub fn utc() -> Self {
        Self::fixed("UTC", 0)
    }

    pub(crate) fn fixed(abbreviation: &str, offset: i32) -> Self {
        Self { name: abbreviation.into(), rules: Rules::Fixed { offset, abbreviation: abbreviation.into() } }
    }

    /// Reads a value of the `TimeZone` setting: a name, a POSIX rule, a number of hours or `INTERVAL '...'`.
    pub fn parse(setting: &str) -> Option<Self> {
        let seconds = match setting.split_at_checked(8) {
            Some((word, rest)) if word.eq_ignore_ascii_case("interval") => {
                let text = scan::trim(rest).strip_prefix('\'')?.strip_suffix('\'')?;
                let interval = interval_input::parse(text, -1, IntervalStyle::Postgres).ok()?;
                (interval.months == 0 && interval.days == 0).then_some(interval.micros / SECOND)?
            }
            _ => match setting.parse::<f64>() {
                Ok(hours) if hours.is_finite() => (hours * 3600.0) as i64,
                _ => return Self::named(setting),
            },
        };
        let offset = (seconds.saturating_abs() <= MAX_FIXED_OFFSET).then_some(seconds as i32)?;
        let iso = scan::written(|out| write_offset(offset, out));
        let name = format!("<{iso}>{}{}", if offset < 0 { '+' } else { '-' }, &iso[1..]);
        Some(Self { name: name.into(), ..Self::fixed(&iso, offset) })
    }

    /// As `SHOW TimeZone` gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A zone of the database, in any case, or a POSIX rule.
    pub(crate) fn named(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("utc") {
            return Some(Self::utc());
        }
        match tz::db().get(name) {
            Ok(zone) => Some(Self { name: zone.iana_name()?.into(), rules: Rules::Changing(zone) }),
            Err(_) => Self::posix(&name.to_ascii_uppercase()),
        }
    }

    /// POSIX counts hours west of Greenwich. Like PostgreSQL we let the abbreviation be empty, and assume the United
    /// States' rules where daylight saving time is named without any.
    fn posix(rule: &str) -> Option<Self> {
        let (abbreviation, rest) = match rule.strip_prefix('<') {
            Some(quoted) => quoted.split_once('>')?,
            None => rule.split_at(rule.find(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | ','))?),
        };
        let (east, clock) = scan::split_sign(rest);
        if !clock.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
            let complete = if rule.contains(',') { rule.to_owned() } else { format!("{rule},M3.2.0,M11.1.0") };
            return Some(Self { name: rule.into(), rules: Rules::Changing(tz::TimeZone::posix(&complete).ok()?) });
        }
        let mut units = [(3600, 167), (60, 59), (1, 60)].into_iter();
        let seconds = clock.split(':').try_fold(0, |sum, part| {
            let (unit, most) = units.next()?;
            Some(sum + part.parse::<i32>().ok().filter(|&count| count <= most)? * unit)
        })?;
        Some(Self { name: rule.into(), ..Self::fixed(abbreviation, if east { seconds } else { -seconds }) })
    }

    /// What an abbreviation means: first in the session's zone, and then by PostgreSQL's default list.
    pub(crate) fn abbreviated(word: &str, session: &TimeZone) -> Option<Self> {
        let name = word.to_ascii_uppercase();
        let within = |zone: &TimeZone| match &zone.rules {
            Rules::Fixed { abbreviation, .. } => (abbreviation.as_str() == name).then(|| zone.clone()),
            Rules::Changing(zone) | Rules::Abbreviation(zone) => meaning(zone, &name, instant(super::now()))
                .map(|_| Self { name: name.as_str().into(), rules: Rules::Abbreviation(zone.clone()) }),
        };
        // No zone gives these another meaning, and searching its history to be sure would be slow.
        let universal = matches!(name.as_str(), "Z" | "UTC") || name.len() > 5;
        (!universal).then(|| within(session)).flatten().or_else(|| {
            match words::abbreviation(&word.to_ascii_lowercase())? {
                Abbreviation::Fixed(offset) => Some(Self::fixed(&name, offset)),
                Abbreviation::Zone(zone) => Self::named(zone).map(|zone| within(&zone).unwrap_or(zone)),
            }
        })
    }

    /// The zone argument of a function.
    pub(crate) fn lookup(name: &str, session: &TimeZone) -> Result<Self> {
        Self::abbreviated(name, session).or_else(|| Self::named(name)).ok_or_else(|| unrecognized_zone(name))
    }

    /// The offset, if it has never changed.
    pub(crate) fn constant_offset(&self) -> Option<i32> {
        match &self.rules {
            Rules::Changing(zone) if zone.following(Timestamp::MIN).next().is_some() => None,
            _ => Some(self.offset_at(super::now())),
        }
    }

    pub(crate) fn offset_at(&self, utc: i64) -> i32 {
        match &self.rules {
            Rules::Fixed { offset, .. } => *offset,
            Rules::Changing(zone) => zone.to_offset(instant(utc)).seconds(),
            Rules::Abbreviation(zone) => meaning(zone, &self.name, instant(utc)).unwrap_or_default(),
        }
    }

    pub(crate) fn abbreviation_at(&self, utc: i64) -> Text {
        match &self.rules {
            Rules::Fixed { abbreviation, .. } => abbreviation.clone(),
            Rules::Abbreviation(_) => self.name.clone(),
            Rules::Changing(zone) => zone.to_offset_info(instant(utc)).abbreviation().into(),
        }
    }

    /// A local time that was skipped takes the offset from before the change, and one that came twice that from after.
    pub(crate) fn offset_for_local(&self, local: i64) -> i32 {
        let zone = match &self.rules {
            Rules::Fixed { offset, .. } => return *offset,
            Rules::Changing(zone) | Rules::Abbreviation(zone) => zone,
        };
        let offset = match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(instant(local))).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { after: offset, .. } => offset.seconds(),
        };
        match self.rules {
            Rules::Abbreviation(_) => self.offset_at(local.saturating_sub(i64::from(offset) * SECOND)),
            _ => offset,
        }
    }

    /// The offset for a local time, and a span of local times, perhaps empty, that all have it.
    pub(crate) fn local_span(&self, local: i64) -> (i32, Range<i64>) {
        let offset = self.offset_for_local(local);
        let Rules::Changing(zone) = &self.rules else { return (offset, i64::MIN..i64::MAX) };
        if local > HORIZON - 2 * DAY {
            return (offset, 0..0);
        }
        let start = |change: tz::TimeZoneTransition| {
            micros_of(change.timestamp()) + i64::from(change.offset().seconds()) * SECOND
        };
        let from = zone.preceding(instant(local + DAY)).map(start).find(|&start| start <= local);
        let until = zone.following(instant(local - DAY)).map(start).find(|&start| start > local);
        (offset, from.unwrap_or(i64::MIN)..until.unwrap_or(i64::MAX))
    }

    /// The local time at an instant. It may lie a little outside a timestamp's range.
    pub(crate) fn wall_clock(&self, utc: i64) -> i64 {
        if is_infinite(utc) { utc } else { utc + i64::from(self.offset_at(utc)) * SECOND }
    }

    pub(crate) fn to_local(&self, utc: i64) -> Result<i64> {
        if is_infinite(utc) { Ok(utc) } else { checked_timestamp(Some(self.wall_clock(utc))) }
    }

    pub(crate) fn to_utc(&self, local: i64) -> Result<i64> {
        if is_infinite(local) {
            return Ok(local);
        }
        checked_timestamp(local.checked_sub(i64::from(self.offset_for_local(local)) * SECOND))
    }
}
