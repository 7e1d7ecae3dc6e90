//! What a log record says: a series of entries, each a tag byte and its fields.

use std::ops::Range;

use spatedb_error::Result;

use crate::codec::{Decoder, Encoder, malformed};
use crate::page::Op;
use crate::space::{Persistence, StorageId};
use crate::store::Stored;

#[derive(PartialEq, Debug)]
pub enum Entry<'a> {
    /// The page to which the operations that follow apply.
    Page {
        space: StorageId,
        page: u32,
    },
    Op(Op<'a>),
    /// Consecutive pages now lie in these slots, whatever they were before.
    Adopt {
        space: StorageId,
        first: u32,
        places: Vec<Stored>,
    },
    DiscardPages {
        space: StorageId,
        pages: Range<u32>,
    },
    CreateSpace {
        space: StorageId,
        kind: u8,
        persistence: Persistence,
    },
    DropSpace {
        space: StorageId,
    },
    /// The client's. It takes the rest of the record.
    Note(&'a [u8]),
}

mod tag {
    pub const PAGE: u8 = 1;
    pub const INIT: u8 = 2;
    pub const IMAGE: u8 = 3;
    pub const INSERT: u8 = 4;
    pub const REMOVE: u8 = 5;
    pub const PUT: u8 = 6;
    pub const CLEAR: u8 = 7;
    pub const SPLICE: u8 = 8;
    pub const TRUNCATE: u8 = 9;
    pub const DISCARD: u8 = 10;
    pub const ADOPT: u8 = 11;
    pub const DISCARD_PAGES: u8 = 12;
    pub const CREATE_SPACE: u8 = 13;
    pub const DROP_SPACE: u8 = 14;
    pub const NOTE: u8 = 15;
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn encode(&self, out: &mut Encoder) {
        match *self {
            Self::Page { space, page } => out.byte(tag::PAGE).number(space.0).number(page),
            Self::Op(op) => encode_op(op, out),
            Self::Adopt { space, first, ref places } => {
                out.byte(tag::ADOPT).number(space.0).number(first);
                encode_places(places, out)
            }
            Self::DiscardPages { space, ref pages } => {
                out.byte(tag::DISCARD_PAGES).number(space.0).number(pages.start).number(pages.end)
            }
            Self::CreateSpace { space, kind, persistence } => {
                out.byte(tag::CREATE_SPACE).number(space.0).byte(kind).byte(persistence as u8)
            }
            Self::DropSpace { space } => out.byte(tag::DROP_SPACE).number(space.0),
            Self::Note(note) => out.byte(tag::NOTE).raw(note),
        };
    }

    pub fn decode(input: &mut Decoder<'a>) -> Result<Self> {
        let space = |input: &mut Decoder<'_>| input.number().map(StorageId);
        Ok(match input.byte()? {
            tag::PAGE => Self::Page { space: space(input)?, page: input.number()? },
            tag::ADOPT => Self::Adopt { space: space(input)?, first: input.number()?, places: decode_places(input)? },
            tag::DISCARD_PAGES => Self::DiscardPages { space: space(input)?, pages: input.number()?..input.number()? },
            tag::CREATE_SPACE => Self::CreateSpace {
                space: space(input)?,
                kind: input.byte()?,
                persistence: Persistence::decode(input)?,
            },
            tag::DROP_SPACE => Self::DropSpace { space: space(input)? },
            tag::NOTE => Self::Note(input.rest()),
            tag => Self::Op(decode_op(tag, input)?),
        })
    }

    /// Reads the next entry only if it is an operation.
    pub fn decode_op(input: &mut Decoder<'a>) -> Result<Option<Op<'a>>> {
        match input.0.first() {
            Some(tag::INIT..=tag::DISCARD) => decode_op(input.byte()?, input).map(Some),
            _ => Ok(None),
        }
    }
}

#[inline]
fn encode_op<'e>(op: Op<'_>, out: &'e mut Encoder) -> &'e mut Encoder {
    match op {
        Op::Init { level } => out.byte(tag::INIT).byte(level),
        Op::Image { front, back } => out.byte(tag::IMAGE).counted(front).counted(back),
        Op::Insert { slot, item } => out.byte(tag::INSERT).number(slot).counted(item),
        Op::Remove { slot } => out.byte(tag::REMOVE).number(slot),
        Op::Put { slot, item } => out.byte(tag::PUT).number(slot).counted(item),
        Op::Clear { slot } => out.byte(tag::CLEAR).number(slot),
        Op::Splice { slot, at, removed, bytes } => {
            out.byte(tag::SPLICE).number(slot).number(at).number(removed).counted(bytes)
        }
        Op::Truncate { slots } => out.byte(tag::TRUNCATE).number(slots),
        Op::Discard => out.byte(tag::DISCARD),
    }
}

fn decode_op<'a>(tag: u8, input: &mut Decoder<'a>) -> Result<Op<'a>> {
    Ok(match tag {
        tag::INIT => Op::Init { level: input.byte()? },
        tag::IMAGE => Op::Image { front: input.counted()?, back: input.counted()? },
        tag::INSERT => Op::Insert { slot: input.number()?, item: input.counted()? },
        tag::REMOVE => Op::Remove { slot: input.number()? },
        tag::PUT => Op::Put { slot: input.number()?, item: input.counted()? },
        tag::CLEAR => Op::Clear { slot: input.number()? },
        tag::SPLICE => {
            Op::Splice { slot: input.number()?, at: input.number()?, removed: input.number()?, bytes: input.counted()? }
        }
        tag::TRUNCATE => Op::Truncate { slots: input.number()? },
        tag::DISCARD => Op::Discard,
        _ => return Err(malformed()),
    })
}

/// Runs of consecutive slots: the first slot, and then a checksum each.
fn encode_places<'e>(places: &[Stored], out: &'e mut Encoder) -> &'e mut Encoder {
    out.count(Stored::runs(places).count());
    for run in Stored::runs(places) {
        out.number(run[0].slot).count(run.len());
        for place in run {
            out.raw(&place.checksum.to_le_bytes());
        }
    }
    out
}

fn decode_places(input: &mut Decoder<'_>) -> Result<Vec<Stored>> {
    let runs = input.list(|input| {
        let first: u32 = input.number()?;
        let checksums = input.list(|input| input.array().map(u32::from_le_bytes))?;
        Ok((first..).zip(checksums).map(|(slot, checksum)| Stored { slot, checksum }))
    })?;
    Ok(runs.into_iter().flatten().collect())
}
