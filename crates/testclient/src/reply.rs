//! The messages that a server sends.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Authenticated,
    /// A step of a SASL login: its code, and what follows that.
    Challenge(i32, String),
    CancelKey {
        process_id: i32,
        secret: i32,
    },
    Negotiate {
        version: i32,
        unknown_options: Vec<String>,
    },
    Setting {
        name: String,
        value: String,
    },
    Ready(char),
    ParseComplete,
    BindComplete,
    CloseComplete,
    NoData,
    Suspended,
    EmptyQuery,
    ParameterTypes(Vec<i32>),
    /// Each column's name, type and whether it is sent in binary.
    Columns(Vec<(String, i32, bool)>),
    Row(Vec<Option<Vec<u8>>>),
    Complete(String),
    CopyIn,
    CopyOut,
    CopyData(Vec<u8>),
    CopyDone,
    Notification {
        channel: String,
        payload: String,
    },
    Notice(Report),
    Error(Report),
    /// The server hung up.
    Closed,
}

/// The fields of an error or a notice, by their letters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report(BTreeMap<char, String>);

impl Report {
    pub fn field(&self, letter: char) -> Option<&str> {
        self.0.get(&letter).map(String::as_str)
    }

    pub fn severity(&self) -> &str {
        self.field('V').unwrap_or_default()
    }

    pub fn state(&self) -> &str {
        self.field('C').unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.field('M').unwrap_or_default()
    }
}

impl Reply {
    pub fn ends_cycle(&self) -> bool {
        matches!(self, Self::Ready(_) | Self::Closed)
    }

    pub(crate) fn decode(kind: u8, body: &[u8]) -> Self {
        let mut body = Cursor(body);
        let reply = match kind {
            b'R' => match body.int32() {
                0 => Self::Authenticated,
                code => Self::Challenge(code, String::from_utf8_lossy(body.take(body.0.len())).into_owned()),
            },
            b'K' => Self::CancelKey { process_id: body.int32(), secret: body.int32() },
            b'v' => Self::Negotiate {
                version: body.int32(),
                unknown_options: (0..body.int32()).map(|_| body.string()).collect(),
            },
            b'S' => Self::Setting { name: body.string(), value: body.string() },
            b'Z' => Self::Ready(body.take(1)[0].into()),
            b'1' => Self::ParseComplete,
            b'2' => Self::BindComplete,
            b'3' => Self::CloseComplete,
            b'n' => Self::NoData,
            b's' => Self::Suspended,
            b'I' => Self::EmptyQuery,
            b't' => Self::ParameterTypes(body.list(Cursor::int32)),
            b'T' => Self::Columns(body.list(Cursor::column)),
            b'D' => Self::Row(body.list(Cursor::value)),
            b'C' => Self::Complete(body.string()),
            b'G' | b'H' => {
                body.take(1);
                body.list(Cursor::int16);
                if kind == b'G' { Self::CopyIn } else { Self::CopyOut }
            }
            b'd' => Self::CopyData(body.take(body.0.len()).to_vec()),
            b'c' => Self::CopyDone,
            b'A' => {
                body.int32();
                Self::Notification { channel: body.string(), payload: body.string() }
            }
            b'N' => Self::Notice(body.report()),
            b'E' => Self::Error(body.report()),
            _ => panic!("unexpected message {:?}", char::from(kind)),
        };
        assert!(body.0.is_empty(), "bytes are left over after {reply:?}");
        reply
    }
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).expect("the message is whole")
    }

    fn int16(&mut self) -> u16 {
        self.take(2).iter().fold(0, |number, &byte| number << 8 | u16::from(byte))
    }

    fn int32(&mut self) -> i32 {
        i32::from(self.int16()) << 16 | i32::from(self.int16())
    }

    fn string(&mut self) -> String {
        let length = self.0.iter().position(|&byte| byte == 0).expect("the string is terminated");
        String::from_utf8_lossy(&self.take(length + 1)[..length]).into_owned()
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> T) -> Vec<T> {
        (0..self.int16()).map(|_| item(self)).collect()
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        usize::try_from(self.int32()).ok().map(|length| self.take(length).to_vec())
    }

    fn column(&mut self) -> (String, i32, bool) {
        let name = self.string();
        let (_table, _number, type_oid) = (self.int32(), self.int16(), self.int32());
        let (_size, _modifier, format) = (self.int16(), self.int32(), self.int16());
        (name, type_oid, format == 1)
    }

    fn report(&mut self) -> Report {
        let next_field = || Some(self.take(1)[0]).filter(|&letter| letter != 0).map(|l| (l.into(), self.string()));
        Report(std::iter::from_fn(next_field).collect())
    }
}
