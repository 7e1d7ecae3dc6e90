//! Decodes the bodies of a client's messages, in place.

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Format, Formats};

#[cold]
pub fn violation(message: impl Into<String>) -> Error {
    Error::new(SqlState::PROTOCOL_VIOLATION, message)
}

/// A message of the simple or the extended query protocol. Names and SQL are in the client's encoding.
pub enum Request<'a> {
    Query(&'a [u8]),
    Parse { statement: &'a [u8], text: &'a [u8], parameter_types: &'a [[u8; 4]] },
    Bind { portal: &'a [u8], statement: &'a [u8], arguments: Arguments<'a>, results: Formats<'a> },
    Describe(Target<'a>),
    Execute { portal: &'a [u8], max_rows: Option<u64> },
    Close(Target<'a>),
    Flush,
    Sync,
}

pub enum Target<'a> {
    Statement(&'a [u8]),
    Portal(&'a [u8]),
}

impl<'a> Request<'a> {
    #[inline]
    pub fn decode(kind: u8, body: &'a [u8]) -> Result<Self> {
        let mut fields = Fields(body);
        let request = match kind {
            b'Q' => Self::Query(fields.string()?),
            b'P' => {
                Self::Parse { statement: fields.string()?, text: fields.string()?, parameter_types: fields.list()? }
            }
            b'B' => Self::Bind {
                portal: fields.string()?,
                statement: fields.string()?,
                arguments: Arguments::decode(&mut fields)?,
                results: Formats::new(fields.list()?)?,
            },
            b'D' => Self::Describe(fields.target("DESCRIBE")?),
            b'E' => Self::Execute {
                portal: fields.string()?,
                max_rows: u64::try_from(fields.int32()?).ok().filter(|&rows| rows > 0),
            },
            b'C' => Self::Close(fields.target("CLOSE")?),
            b'H' => Self::Flush,
            b'S' => Self::Sync,
            _ => return Err(Error::unsupported("the function call protocol")),
        };
        fields.finish()?;
        Ok(request)
    }
}

/// The parameter values of a Bind message, whose lengths have been checked. `None` is NULL.
pub struct Arguments<'a> {
    formats: Formats<'a>,
    values: Fields<'a>,
    positions: std::ops::Range<usize>,
}

impl<'a> Arguments<'a> {
    fn decode(fields: &mut Fields<'a>) -> Result<Self> {
        let formats = Formats::new(fields.list()?)?;
        let count = fields.count()?;
        if !formats.fits(count) {
            let given = formats.count();
            return Err(violation(format!("bind message has {given} parameter formats but {count} parameters")));
        }
        let values = *fields;
        for _ in 0..count {
            fields.value()?;
        }
        Ok(Self { formats, values, positions: 0..count })
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = (Format, Option<&'a [u8]>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let format = self.formats.get(self.positions.next()?);
        Some((format, self.values.value().ok()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl ExactSizeIterator for Arguments<'_> {}

/// The part of a message's body that has not been decoded yet.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(too_short)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&array, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(array)
    }

    fn count(&mut self) -> Result<usize> {
        Ok(u16::from_be_bytes(self.array()?).into())
    }

    pub fn int32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let length = if self.0.first() == Some(&0) { Some(0) } else { memchr::memchr(0, self.0) };
        let length = length.ok_or_else(|| violation("invalid string in message"))?;
        Ok(&self.bytes(length + 1)?[..length])
    }

    /// A count, and that many items of `N` bytes.
    fn list<const N: usize>(&mut self) -> Result<&'a [[u8; N]]> {
        let count = self.count()?;
        Ok(self.bytes(count * N)?.as_chunks().0)
    }

    #[inline]
    pub fn value(&mut self) -> Result<Option<&'a [u8]>> {
        match self.int32()? {
            -1 => Ok(None),
            length => self.bytes(usize::try_from(length).map_err(|_| too_short())?).map(Some),
        }
    }

    #[inline]
    fn target(&mut self, message: &str) -> Result<Target<'a>> {
        match self.array()? {
            [b'S'] => self.string().map(Target::Statement),
            [b'P'] => self.string().map(Target::Portal),
            [other] => Err(violation(format!("invalid {message} message subtype {other}"))),
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(violation("invalid message format")) }
    }
}

#[cold]
fn too_short() -> Error {
    violation("insufficient data left in message")
}
