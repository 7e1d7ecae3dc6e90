//! What a backup or a standby says to a server, and what it hears.
//!
//! The client always speaks first. A request is a line of text, and its answer a series of messages. A standby asks for
//! the log after the point that it has made durable, so each request is also the acknowledgement of the last answer,
//! and a new connection starts like any other round.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::codec::{Decoder, Encoder};
use spatedb_storage::{FORMAT_VERSION, Holder, Lsn, Point, RunId};

/// The longest that a server lets a standby wait for log before it answers that there is none.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// Either side takes the other for gone after this much silence.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// A connection to a server.
pub trait Link {
    /// Sends a request, and hands over each message of the answer. Silence for `patience` is an error. After any error
    /// the link is good only for dropping.
    fn request(
        &mut self,
        request: &str,
        patience: Option<Duration>,
        receive: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()>;
}

/// As PostgreSQL's names of replication slots.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct StandbyName(String);

impl StandbyName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn holder(&self) -> Holder {
        Holder::Standby(self.0.clone())
    }
}

impl FromStr for StandbyName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if (1..64).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
            return Ok(Self(name.into()));
        }
        Err(Error::new(
            SqlState::INVALID_NAME,
            "a standby's name must be 1 to 63 lower-case letters, digits and underscores",
        ))
    }
}

impl fmt::Display for StandbyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(PartialEq, Debug)]
pub(crate) enum Request {
    /// Answered with the parts of an image. For a standby, the log after it is kept.
    Image { standby: Option<StandbyName> },
    /// Answered with one [`Update`].
    Log { standby: StandbyName, durable: Point, replayed: Lsn },
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SPATEDB {FORMAT_VERSION} ")?;
        match self {
            Self::Image { standby: None } => write!(f, "IMAGE"),
            Self::Image { standby: Some(name) } => write!(f, "IMAGE {name}"),
            Self::Log { standby, durable: Point { database, run, position }, replayed } => {
                write!(f, "LOG {standby} {database:x} {run} {:x} {:x}", position.0, replayed.0)
            }
        }
    }
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::new(SqlState::PROTOCOL_VIOLATION, "invalid replication request");
        let number = |word| u64::from_str_radix(word, 16).map_err(|_| invalid());
        let words: Vec<&str> = text.splitn(9, ' ').collect();
        let ["SPATEDB", version, ref rest @ ..] = words[..] else {
            return Err(Error::unsupported("PostgreSQL's replication protocol")
                .hint("Use \"spatedb backup\", or \"spatedb serve --standby-of\"."));
        };
        if version.parse() != Ok(FORMAT_VERSION) {
            let message = format!("cannot replicate to a program that does not use format version {FORMAT_VERSION}");
            return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, message));
        }
        match *rest {
            ["IMAGE"] => Ok(Self::Image { standby: None }),
            ["IMAGE", name] => Ok(Self::Image { standby: Some(name.parse()?) }),
            ["LOG", name, database, run, position, replayed] => Ok(Self::Log {
                standby: name.parse()?,
                durable: Point {
                    database: number(database)?,
                    run: RunId(number(run)?),
                    position: Lsn(number(position)?),
                },
                replayed: Lsn(number(replayed)?),
            }),
            _ => Err(invalid()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Update<'a> {
    /// How far the primary's log is durable.
    pub durable: Lsn,
    /// How far the primary's archive has come, if it has one.
    pub archived: Option<Lsn>,
    /// The standby's run ended where its log does, and this one took over. There are no records then.
    pub next_run: Option<RunId>,
    pub records: &'a [u8],
}

impl<'a> Update<'a> {
    pub fn encode(&self) -> Encoder {
        let mut out = Encoder::default();
        out.number(self.durable.0);
        for optional in [self.archived.map(|position| position.0), self.next_run.map(|run| run.0)] {
            out.byte(optional.is_some().into()).number(optional.unwrap_or(0));
        }
        out.raw(self.records);
        out
    }

    pub fn decode(message: &'a [u8]) -> Result<Self> {
        let input = &mut Decoder(message);
        let optional = |input: &mut Decoder<'_>| Result::<_>::Ok((input.byte()? != 0).then_some(input.number()?));
        Ok(Self {
            durable: Lsn(input.number()?),
            archived: optional(input)?.map(Lsn),
            next_run: optional(input)?.map(RunId),
            records: input.rest(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_survives_the_trip_and_others_are_refused() {
        let durable = Point { database: u64::MAX, run: RunId(7), position: Lsn(4096) };
        let request = Request::Log { standby: "east_1".parse().unwrap(), durable, replayed: Lsn(0) };
        assert_eq!(request.to_string().parse(), Ok(request));
        let refusal = |text: &str| text.parse::<Request>().unwrap_err().state();
        assert_eq!(refusal("IDENTIFY_SYSTEM"), SqlState::FEATURE_NOT_SUPPORTED);
        assert_eq!(refusal("SPATEDB 99 IMAGE"), SqlState::FEATURE_NOT_SUPPORTED);
        assert_eq!(refusal("SPATEDB 1 IMAGE East"), SqlState::INVALID_NAME);
        assert_eq!(refusal("SPATEDB 1 LOG a 1 2 3"), SqlState::PROTOCOL_VIOLATION);
        assert_eq!(refusal("SPATEDB 1 LOG a 1 2 3 x"), SqlState::PROTOCOL_VIOLATION);
    }
}
