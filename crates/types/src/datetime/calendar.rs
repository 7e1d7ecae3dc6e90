//! The Gregorian calendar and the clock face.

use super::{HOUR, MINUTE, SECOND};

/// The calendar repeats after 400 years, which are this many days.
pub const DAYS_PER_ERA: i64 = 146_097;

/// A day of the calendar. Year 0 is 1 BC.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Civil {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Civil {
    /// Years are counted from March, which puts the leap day last (Hinnant, "chrono-Compatible Low-Level Date
    /// Algorithms"). An era began on 2000-03-01, which is day 60.
    pub fn from_days(days: i64) -> Self {
        let (era, day_of_era) = ((days - 60).div_euclid(DAYS_PER_ERA), (days - 60).rem_euclid(DAYS_PER_ERA) as u32);
        let year = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year + year / 4 - year / 100);
        let month = (5 * day_of_year + 2) / 153;
        Self {
            year: (2000 + era * 400) as i32 + year as i32 + i32::from(month >= 10),
            month: (month as i32 + 2) % 12 + 1,
            day: (day_of_year - (153 * month + 2) / 5 + 1) as i32,
        }
    }

    /// Days since 2000-01-01. The month is from 1 to 12; the day may be anything.
    #[inline]
    pub fn days(self) -> i64 {
        const DAYS_SINCE_MARCH: [i16; 16] = [0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 0, 0, 0];
        // Starting enough eras back to make every year positive lets the divisions be unsigned.
        const ERAS: i64 = 6_000_000;
        let year = (i64::from(self.year) - i64::from(self.month <= 2) - 2000 + ERAS * 400) as u64;
        let century = year / 100;
        let days = (365 * year + year / 4 - century + century / 4) as i64 - ERAS * DAYS_PER_ERA;
        days + i64::from(DAYS_SINCE_MARCH[self.month as usize & 15]) + i64::from(self.day) + 59
    }

    pub fn new_year(year: i32) -> Self {
        Self { year, month: 1, day: 1 }
    }

    #[inline]
    pub fn days_in_month(self) -> i32 {
        match self.month {
            2 => 28 + i32::from(self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0)),
            month => 30 + ((month ^ (month >> 3)) & 1),
        }
    }

    #[inline]
    pub fn is_valid(self) -> bool {
        (1..=12).contains(&self.month) && (1..=self.days_in_month()).contains(&self.day)
    }

    /// The year as it is written, without its BC.
    pub fn year_of_era(self) -> i32 {
        if self.year > 0 { self.year } else { 1 - self.year }
    }

    /// Sunday is 0.
    pub fn weekday(self) -> i32 {
        (self.days() + 6).rem_euclid(7) as i32
    }

    /// Monday is 1, and Sunday 7.
    pub fn iso_weekday(self) -> i32 {
        (self.weekday() + 6) % 7 + 1
    }

    pub fn day_of_year(self) -> i32 {
        (self.days() - Self::new_year(self.year).days()) as i32 + 1
    }

    /// The year and the week by ISO 8601, in which a week belongs to the year of its Thursday.
    pub fn iso_week(self) -> (i32, i32) {
        let thursday = Self::from_days(self.days() + i64::from(4 - self.iso_weekday()));
        (thursday.year, (thursday.day_of_year() - 1) / 7 + 1)
    }
}

/// A span of time in hours, minutes and so on, each with the sign of the whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub micros: i64,
}

impl Clock {
    pub fn new(micros: i64) -> Self {
        Self {
            hour: micros / HOUR,
            minute: micros / MINUTE % 60,
            second: micros / SECOND % 60,
            micros: micros % SECOND,
        }
    }

    pub fn total(self) -> Option<i64> {
        self.hour.checked_mul(HOUR)?.checked_add(self.minute * MINUTE + self.second * SECOND + self.micros)
    }

    /// The microseconds since midnight, if it is a time of day. 24:00:00 is one, as is a leap second.
    pub fn time_of_day(self) -> Option<i64> {
        let valid = self.hour >= 0 && (0..60).contains(&self.minute) && (0..=60).contains(&self.second);
        self.total().filter(|&total| valid && total <= super::DAY)
    }
}
