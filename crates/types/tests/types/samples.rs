//! Values of each type in ascending order, and ways to damage their text.

use fastrand::Rng;
use spatedb_types::{FixedContext, Type, Value, read_text};

/// `|` separates values in ascending order, and `=` joins spellings of equal ones.
pub const SAMPLES: &[(&str, &str)] = &[
    ("bool", "f=no=0|t=TRUE= on "),
    ("int2", "-32768|-257|-256|-255|-1|0|1|255=0xff|256|32767"),
    ("int4", "-2147483648|-65537|-65536|0=-0|1000=1_000|65536|2147483647"),
    ("int8", "-9223372036854775808|-4294967297|-1|0|4294967296|9223372036854775807"),
    ("oid", "0|16|4294967295=-1"),
    ("tid", "(0,1)|(0,65535)|(1,0)"),
    ("float4", "-inf|-1e30|-0=0|1e-40|0.1|1234567|inf|nan"),
    ("float8", "-Infinity|-1.5|-1e-300|0=-0.0|5e-324|0.0001|1e15|1.7976931348623157e308|Infinity|NaN"),
    (
        "numeric",
        "-inf|-1e50|-100.5|-100=-1e2|-99.99|-0.001|0=0.000=-0|1e-60|0.05|0.1=0.10|0.101|1=1.000000000000000000000000000000000000000000|\
         10|10000.0001|170141183460469231731687303715884105727|170141183460469231731687303715884105728|1e50|inf|NaN",
    ),
    ("text", "|\u{1}|\u{2}| |a|a\u{1}|a |a rather long text that is kept on the heap|ab|é"),
    ("bpchar", "= |a=a  |a\u{1}|a b|b"),
    ("bytea", "\\x|\\x00|\\x0000|\\x0001|\\x01|\\x02|a=\\141|\\xff"),
    (
        "date",
        "-infinity|4714-11-24 BC|0001-12-31 BC|0001-01-01|1999-01-08=Jan 8, 1999=1/8/99=19990108=1999.008=J2451187|5874897-12-31|infinity",
    ),
    ("time", "00:00=allballs|04:05:06.789=040506.789|16:05=4:05 pm|24:00"),
    ("timetz", "12:00+03|11:00+01|10:00Z|10:00 PST=10:00-8"),
    (
        "timestamp",
        "-infinity|4714-11-24 00:00 BC|epoch=1970-01-01|2001-02-03 04:05:06.5=Sat Feb 03 04:05:06.5 2001|294276-12-31 23:59:59|infinity",
    ),
    (
        "timestamptz",
        "1900-01-01 00:00 Europe/Paris|2014-07-01 12:00Z=2014-07-01 08:00 America/New_York=2014-07-01T17:30+05:30|20000-01-01 EST",
    ),
    (
        "interval",
        "-infinity|1 year ago=-1-0|-1 day +1 us|0=PT0S|1 day=24:00=P1D|1 mon=30 days|1.5 years=P1Y6M|infinity",
    ),
    (
        "uuid",
        "00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11={A0EEBC999C0B4EF8BB6D6BB9BD380A11}",
    ),
    ("inet", "10.0.0.0/8|10.9.0.1/8|10.0.0.0/9|10.0.0.1=10.0.0.1/32|::1|::1.2.3.4|2001:db8::/32"),
    (
        "jsonb",
        r#"[]|null|""|"a\n\u00e9"|-1|1=1.0|false|true|[null]|[[]]|[1,2]|{}|{"a":1}={"a":0,"a":1.0}|{"b":0}|{"a":[],"bb":{}}"#,
    ),
    ("_int4", "{}|[0:0]={1}|{1}={ \"1\" }|{1,2}|{{1,2}}|{{1},{2}}|{1,NULL}|{2}|{NULL}"),
    ("_text", r#"{""}|{"NULL"}={\NULL}|{a,"b c"}|{"a\"{"}|{NULL}"#),
];

pub struct Sample {
    pub ty: Type,
    /// Equal values have equal ranks.
    pub rank: usize,
    pub text: &'static str,
    pub value: Value,
}

/// The samples of each type.
pub fn all() -> impl Iterator<Item = Vec<Sample>> {
    SAMPLES.iter().map(|&(name, list)| {
        let ty = Type::from_name(name).unwrap();
        let sample = |rank, text| {
            let value =
                read_text(text, ty, &FixedContext::default()).unwrap_or_else(|error| panic!("{name} {text}: {error}"));
            Sample { ty, rank, text, value }
        };
        let spellings = |group: &'static str| group.splitn(if group.starts_with("[0:") { 1 } else { usize::MAX }, '=');
        list.split('|')
            .enumerate()
            .flat_map(|(rank, group)| spellings(group).map(move |text| sample(rank, text)))
            .collect()
    })
}

/// Makes a few small changes, of the kinds most likely to find an edge.
pub fn mutate(text: &str, rng: &mut Rng) -> String {
    const PIECES: &str =
        "0|1|9|00|2147483647|9223372036854775807|-|+|.|:|/| |e|T|Z|_|,|\"|\\|{|}|[|]|é| bc| pm|J|\\u|ago";
    let pieces: Vec<&str> = PIECES.split('|').collect();
    let mut text = text.to_owned();
    for _ in 0..rng.usize(0..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..3));
        text.replace_range(start..end, if rng.u8(..4) == 0 { "" } else { pieces[rng.usize(..pieces.len())] });
    }
    text
}
