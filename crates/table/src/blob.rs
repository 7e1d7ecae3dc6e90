//! A value that is stored out of line, compressed if that helps.

use spatedb_engine::{BlobId, Heap};
use spatedb_error::Result;
use spatedb_types::Value;

use crate::codec::{Codec, damaged};

const RAW: u8 = 0;

const LZ4: u8 = 1;

const MAX_LZ4_RATIO: usize = 256;

#[cold]
pub(crate) fn read(heap: &Heap, blob: BlobId, codec: Codec) -> Result<Value> {
    let mut bytes = Vec::new();
    heap.read_blob(blob, &mut bytes)?;
    let value = match bytes.split_first() {
        Some((&RAW, content)) => codec.decode(content),
        Some((&LZ4, packed)) => decompress(packed).and_then(|content| codec.decode(&content)),
        _ => None,
    };
    value.ok_or_else(damaged)
}

pub(crate) fn compress(content: &[u8]) -> Vec<u8> {
    let packed = lz4_flex::block::compress(content);
    if packed.len() < content.len() - content.len() / 8 {
        [&[LZ4], &(content.len() as u32).to_le_bytes()[..], &packed].concat()
    } else {
        [&[RAW], content].concat()
    }
}

fn decompress(bytes: &[u8]) -> Option<Vec<u8>> {
    let (len, packed) = bytes.split_first_chunk()?;
    let len = Some(u32::from_le_bytes(*len) as usize).filter(|len| len / MAX_LZ4_RATIO <= packed.len())?;
    lz4_flex::block::decompress(packed, len).ok().filter(|content| content.len() == len)
}
