//! The words of dates and intervals. Lookups take them in lower case.

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Word {
    Month(i32),
    Weekday,
    Am,
    Pm,
    Ad,
    Bc,
    Now,
    /// Yesterday, today or tomorrow.
    DaysFromToday(i64),
    Midnight,
    Epoch,
    Infinity,
    /// The next number is a Julian day.
    Julian,
    /// The next field is a time.
    T,
    Dst,
    Noise,
}

pub fn word(text: &str) -> Option<Word> {
    let names = |name: &&str| name.eq_ignore_ascii_case(text) || name[..3].eq_ignore_ascii_case(text);
    Some(match text {
        "am" => Word::Am,
        "pm" => Word::Pm,
        "ad" => Word::Ad,
        "bc" => Word::Bc,
        "now" => Word::Now,
        "yesterday" => Word::DaysFromToday(-1),
        "today" => Word::DaysFromToday(0),
        "tomorrow" => Word::DaysFromToday(1),
        "allballs" => Word::Midnight,
        "epoch" => Word::Epoch,
        "infinity" => Word::Infinity,
        "j" | "jd" | "julian" => Word::Julian,
        "t" => Word::T,
        "dst" => Word::Dst,
        "at" | "on" => Word::Noise,
        "sept" => Word::Month(9),
        "tues" | "weds" | "thur" | "thurs" => Word::Weekday,
        _ if WEEKDAYS.iter().any(names) => Word::Weekday,
        _ => Word::Month(MONTHS.iter().position(names)? as i32 + 1),
    })
}

/// The units of an interval from least to greatest, and then the other fields that `extract` knows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    Zone,
    ZoneHour,
    ZoneMinute,
    DayOfWeek,
    DayOfYear,
    IsoDayOfWeek,
    IsoYear,
    Julian,
    Epoch,
}

/// PostgreSQL looks at only the first ten letters.
pub fn unit(text: &str) -> Option<Unit> {
    Some(match text.get(..10).unwrap_or(text) {
        "us" | "usec" | "usecs" | "usecond" | "useconds" | "microsecon" => Unit::Microsecond,
        "ms" | "msec" | "msecs" | "msecond" | "mseconds" | "millisecon" => Unit::Millisecond,
        "s" | "sec" | "secs" | "second" | "seconds" => Unit::Second,
        "m" | "min" | "mins" | "minute" | "minutes" => Unit::Minute,
        "h" | "hr" | "hrs" | "hour" | "hours" => Unit::Hour,
        "d" | "day" | "days" => Unit::Day,
        "w" | "week" | "weeks" => Unit::Week,
        "mon" | "mons" | "month" | "months" => Unit::Month,
        "qtr" | "quarter" => Unit::Quarter,
        "y" | "yr" | "yrs" | "year" | "years" => Unit::Year,
        "dec" | "decs" | "decade" | "decades" => Unit::Decade,
        "c" | "cent" | "century" | "centuries" => Unit::Century,
        "mil" | "mils" | "millennia" | "millennium" => Unit::Millennium,
        "timezone" => Unit::Zone,
        "timezone_h" => Unit::ZoneHour,
        "timezone_m" => Unit::ZoneMinute,
        "dow" => Unit::DayOfWeek,
        "doy" => Unit::DayOfYear,
        "isodow" => Unit::IsoDayOfWeek,
        "isoyear" => Unit::IsoYear,
        "j" | "jd" | "julian" => Unit::Julian,
        "epoch" => Unit::Epoch,
        _ => return None,
    })
}

pub enum Abbreviation {
    /// Seconds east of Greenwich.
    Fixed(i32),
    /// One whose meaning has changed, and so follows this zone's history.
    Zone(&'static str),
}

/// The widely used ones among PostgreSQL's default abbreviations of time zones.
pub fn abbreviation(text: &str) -> Option<Abbreviation> {
    let minutes = match text {
        "hst" => -600,
        "akst" => -540,
        "akdt" | "pst" => -480,
        "pdt" | "mst" => -420,
        "mdt" | "cst" => -360,
        "cdt" | "est" | "act" | "cot" | "pet" => -300,
        "edt" | "ast" | "bot" => -240,
        "nst" => -210,
        "adt" | "brt" | "clst" | "uyt" => -180,
        "ndt" => -150,
        "brst" | "fnt" => -120,
        "utc" | "ut" | "uct" | "gmt" | "z" | "zulu" | "wet" => 0,
        "bst" | "cet" | "met" | "mez" | "wat" | "wetdst" => 60,
        "cest" | "cetdst" | "mest" | "mesz" | "metdst" | "eet" | "ist" | "sast" => 120,
        "eest" | "eetdst" | "eat" | "idt" | "fet" => 180,
        "irt" => 210,
        "msd" | "mut" => 240,
        "aft" => 270,
        "pkt" | "mvt" | "uzt" => 300,
        "npt" => 345,
        "bdt" | "btt" => 360,
        "mmt" => 390,
        "ict" => 420,
        "awst" | "hkt" | "myt" | "pht" | "cct" => 480,
        "jst" | "kst" => 540,
        "acst" => 570,
        "aest" | "pgt" => 600,
        "acdt" | "acsst" => 630,
        "aedt" | "aesst" => 660,
        "nzst" | "nzt" | "fjt" => 720,
        "nzdt" => 780,
        _ => {
            return Some(Abbreviation::Zone(match text {
                "msk" => "Europe/Moscow",
                "sgt" => "Asia/Singapore",
                "art" => "America/Argentina/Buenos_Aires",
                "clt" => "America/Santiago",
                "vet" => "America/Caracas",
                _ => return None,
            }));
        }
    };
    Some(Abbreviation::Fixed(minutes * 60))
}
