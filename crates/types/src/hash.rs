//! PostgreSQL's hash functions, which applications use to pick advisory locks and shards.
//!
//! They are Bob Jenkins's `lookup3` (2006) with PostgreSQL's starting state, as on a little-endian machine.

use crate::order::unpadded;
use crate::{Args, Builder, Value};

pub fn declare(b: &mut Builder) {
    for t in ["text", "name", "bpchar", "bytea", "int2", "int4", "int8", "oid"] {
        b.function(&format!("hash{t}({t}) -> int4"), |a| Ok((hash_argument(a, 0) as i32).into()));
        b.function(&format!("hash{t}extended({t}, int8) -> int8"), |a| {
            Ok((hash_argument(a, a.int(1) as u64) as i64).into())
        });
    }
    b.function("uuid_hash(uuid) -> int4", |a| Ok((hash_argument(a, 0) as i32).into()));
}

fn hash_argument(a: &Args, seed: u64) -> u64 {
    match &a[0] {
        // The halves are folded so that a number hashes alike in every width.
        &Value::Int(number) => hash(&((number ^ (number >> 32) ^ (number >> 63)) as u32).to_le_bytes(), seed),
        Value::BpChar(text) => hash(unpadded(text).as_bytes(), seed),
        Value::Bytea(bytes) => hash(bytes, seed),
        Value::Uuid(bytes) => hash(bytes, seed),
        _ => hash(a.text(0).as_bytes(), seed),
    }
}

fn hash(bytes: &[u8], seed: u64) -> u64 {
    let mut state = State([(bytes.len() as u32).wrapping_add(0x9e37_79b9 + 3_923_095); 3]);
    if seed != 0 {
        state.add([(seed >> 32) as u32, seed as u32, 0]).mix();
    }
    let words = |block: &[u8; 12]| [0, 1, 2].map(|word| u32::from_le_bytes(block.as_chunks().0[word]));
    let (blocks, tail) = bytes.as_chunks();
    blocks.iter().for_each(|block| state.add(words(block)).mix());
    let mut last = [0; 12];
    last[..tail.len()].copy_from_slice(tail);
    let [a, b, c] = words(&last);
    state.add([a, b, c << 8]).finish()
}

struct State([u32; 3]);

impl State {
    fn add(&mut self, words: [u32; 3]) -> &mut Self {
        self.0 = [0, 1, 2].map(|index| self.0[index].wrapping_add(words[index]));
        self
    }

    fn mix(&mut self) {
        for rotation in [4, 6, 8, 16, 19, 4] {
            let [a, b, c] = self.0;
            self.0 = [b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(rotation)];
        }
    }

    fn finish(&self) -> u64 {
        let step = |[a, b, c]: [u32; 3], rotation| [b, (c ^ b).wrapping_sub(b.rotate_left(rotation)), a];
        let [b, c, _] = [14, 11, 25, 16, 4, 14, 24].into_iter().fold(self.0, step);
        u64::from(b) << 32 | u64::from(c)
    }
}
