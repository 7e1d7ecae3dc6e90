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

/// The abbreviations of time zones that PostgreSQL knows by default.
pub fn abbreviation(text: &str) -> Option<Abbreviation> {
    let minutes = match text {
        "hst" | "taht" => -600,
        "mart" => -570,
        "akst" | "gamt" => -540,
        "akdt" | "pst" => -480,
        "mst" | "pdt" => -420,
        "cst" | "galt" | "mdt" => -360,
        "act" | "cdt" | "cot" | "est" | "pet" => -300,
        "amt" | "ast" | "bot" | "edt" => -240,
        "nft" | "nst" => -210,
        "adt" | "bra" | "brt" | "clst" | "gft" | "pmst" | "pyst" | "uyt" | "wgt" => -180,
        "ndt" => -150,
        "brst" | "fnt" | "pmdt" | "uyst" | "wgst" => -120,
        "azot" | "egt" | "fnst" => -60,
        "azost" | "egst" | "gmt" | "uct" | "ut" | "utc" | "wet" | "z" | "zulu" => 0,
        "bst" | "cet" | "met" | "mez" | "wat" | "wetdst" => 60,
        "bdst" | "cest" | "cetdst" | "eet" | "ist" | "mest" | "mesz" | "metdst" | "sast" => 120,
        "eat" | "eest" | "eetdst" | "fet" | "idt" => 180,
        "irt" => 210,
        "msd" | "mut" | "ret" | "sct" => 240,
        "aft" => 270,
        "must" | "mvt" | "pkt" | "tft" | "tjt" | "uzt" => 300,
        "npt" => 345,
        "almt" | "bdt" | "btt" | "kgst" | "pkst" | "uzst" | "xjt" | "yekst" => 360,
        "mmt" => 390,
        "almst" | "cxt" | "ict" | "wast" => 420,
        "awst" | "bnt" | "bort" | "cct" | "hkt" | "myt" | "pht" | "wadt" => 480,
        "acwst" => 525,
        "awsst" | "jayt" | "jst" | "kst" | "pwt" | "ulast" | "wdt" => 540,
        "acst" | "cast" => 570,
        "aest" | "chut" | "ddut" | "kdt" | "ligt" | "mpt" | "pgt" | "trut" | "yapt" => 600,
        "acdt" | "acsst" | "cadt" | "lhst" | "sadt" => 630,
        "aedt" | "aesst" | "pont" | "vut" => 660,
        "fjt" | "gilt" | "mht" | "nzst" | "nzt" | "tvt" | "wakt" | "wft" => 720,
        "chast" => 765,
        "fjst" | "nzdt" | "tot" => 780,
        "chadt" => 825,
        _ => return changing_abbreviation(text).map(Abbreviation::Zone),
    };
    Some(Abbreviation::Fixed(minutes * 60))
}

fn changing_abbreviation(text: &str) -> Option<&'static str> {
    Some(match text {
        "arst" | "art" => "America/Argentina/Buenos_Aires",
        "pyt" => "America/Asuncion",
        "vet" => "America/Caracas",
        "gyt" => "America/Guyana",
        "clt" => "America/Santiago",
        "davt" => "Antarctica/Davis",
        "mawt" => "Antarctica/Mawson",
        "anast" | "anat" => "Asia/Anadyr",
        "tmt" => "Asia/Ashgabat",
        "azst" | "azt" => "Asia/Baku",
        "kgt" => "Asia/Bishkek",
        "lkt" => "Asia/Colombo",
        "irkst" | "irkt" => "Asia/Irkutsk",
        "petst" | "pett" => "Asia/Kamchatka",
        "krast" | "krat" => "Asia/Krasnoyarsk",
        "magst" | "magt" => "Asia/Magadan",
        "novst" | "novt" => "Asia/Novosibirsk",
        "omsst" | "omst" => "Asia/Omsk",
        "sgt" => "Asia/Singapore",
        "gest" | "get" => "Asia/Tbilisi",
        "ulat" => "Asia/Ulaanbaatar",
        "vlast" | "vlat" => "Asia/Vladivostok",
        "yakst" | "yakt" => "Asia/Yakutsk",
        "yekt" => "Asia/Yekaterinburg",
        "amst" => "Asia/Yerevan",
        "fkst" | "fkt" => "Atlantic/Stanley",
        "lhdt" => "Australia/Lord_Howe",
        "msk" => "Europe/Moscow",
        "volt" => "Europe/Volgograd",
        "iot" => "Indian/Chagos",
        "easst" | "east" => "Pacific/Easter",
        "tkt" => "Pacific/Fakaofo",
        "lint" => "Pacific/Kiritimati",
        "kost" => "Pacific/Kosrae",
        "nut" => "Pacific/Niue",
        "ckt" => "Pacific/Rarotonga",
        _ => return None,
    })
}
