//! `json`, which is checked text, and `jsonb`, which is the tree defined here.

mod access;
mod build;
mod edit;
mod node;
mod parse;
pub(crate) mod path;
mod populate;

use std::cmp::Ordering;
use std::sync::Arc;

pub(crate) use parse::validate;

use crate::scan::{self, Append};
use crate::{Builder, Numeric, Text};

/// How deeply arrays and objects may nest.
pub(crate) const MAX_DEPTH: usize = 1000;

/// A `jsonb` value. Cloning it, or any part of it, never allocates.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Json {
    Null,
    Bool(bool),
    Number(Numeric),
    String(Text),
    Array(Arc<[Json]>),
    /// The keys are distinct, and ordered by length and then by bytes.
    Object(Arc<[(Text, Json)]>),
}

pub(crate) fn declare(b: &mut Builder) {
    access::declare(b);
    build::declare(b);
    edit::declare(b);
    path::declare(b);
    populate::declare(b);
}

fn key_order(a: &str, b: &str) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}

impl Json {
    /// Of members with the same key, the last is kept.
    pub(crate) fn object(mut members: Vec<(Text, Json)>) -> Self {
        members.reverse();
        members.sort_by(|(a, _), (b, _)| key_order(a, b));
        members.dedup_by(|(a, _), (b, _)| a == b);
        Self::Object(members.into())
    }

    fn member(&self, key: &str) -> Option<&Json> {
        let Self::Object(members) = self else { return None };
        members.binary_search_by(|(name, _)| key_order(name, key)).ok().map(|index| &members[index].1)
    }

    /// Orders values of different kinds.
    pub(crate) fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::String(_) => 1,
            Self::Number(_) => 2,
            Self::Bool(_) => 3,
            Self::Array(_) => 4,
            Self::Object(_) => 5,
        }
    }

    /// In PostgreSQL an empty array sorts below the scalars, though only when it is the whole value.
    pub(crate) fn top_rank(&self) -> u8 {
        if matches!(self, Self::Array(items) if items.is_empty()) { 0 } else { 1 + self.rank() }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let first_difference =
            |orderings: &mut dyn Iterator<Item = Ordering>| orderings.fold(Ordering::Equal, Ordering::then);
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.cmp(b),
            (Self::String(a), Self::String(b)) => a.as_str().cmp(b),
            (Self::Array(a), Self::Array(b)) => a
                .len()
                .cmp(&b.len())
                .then_with(|| first_difference(&mut a.iter().zip(b.iter()).map(|(a, b)| a.compare(b)))),
            (Self::Object(a), Self::Object(b)) => a.len().cmp(&b.len()).then_with(|| {
                first_difference(
                    &mut a.iter().zip(b.iter()).map(|(a, b)| a.0.as_str().cmp(&b.0).then_with(|| a.1.compare(&b.1))),
                )
            }),
            _ => self.rank().cmp(&other.rank()),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::String(text) => text.heap_bytes(),
            Self::Array(items) => size_of_val(&**items) + items.iter().map(Self::heap_bytes).sum::<usize>(),
            Self::Object(members) => {
                size_of_val(&**members)
                    + members.iter().map(|(key, value)| key.heap_bytes() + value.heap_bytes()).sum::<usize>()
            }
            _ => 0,
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        self.write_indented(None, out);
    }

    /// With a depth, each item goes on a line of its own.
    fn write_indented(&self, depth: Option<usize>, out: &mut Vec<u8>) {
        let inner = depth.map(|depth| depth + 1);
        let start_item = |index: usize, out: &mut Vec<u8>| {
            out.text(match (index, depth) {
                (0, _) => "",
                (_, None) => ", ",
                _ => ",",
            });
            new_line(inner, out);
        };
        match self {
            Self::Null => out.text("null"),
            Self::Bool(value) => out.text(crate::boolean::name(*value)),
            Self::Number(number) => number.write(out),
            Self::String(text) => write_string(text, out),
            Self::Array(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    start_item(index, out);
                    item.write_indented(inner, out);
                }
                new_line(depth, out);
                out.push(b']');
            }
            Self::Object(members) => {
                out.push(b'{');
                for (index, (key, value)) in members.iter().enumerate() {
                    start_item(index, out);
                    write_string(key, out);
                    out.text(": ");
                    value.write_indented(inner, out);
                }
                new_line(depth, out);
                out.push(b'}');
            }
        }
    }
}

fn new_line(depth: Option<usize>, out: &mut Vec<u8>) {
    if let Some(depth) = depth {
        out.push(b'\n');
        out.resize(out.len() + 4 * depth, b' ');
    }
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for byte in text.bytes() {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            0x08..=0x0a | 0x0c | 0x0d => out.extend([b'\\', b"btn.fr"[usize::from(byte) - 8]]),
            ..0x20 => {
                out.text("\\u00");
                out.hex(&[byte]);
            }
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

impl Ord for Json {
    fn cmp(&self, other: &Self) -> Ordering {
        self.top_rank().cmp(&other.top_rank()).then_with(|| self.compare(other))
    }
}

impl PartialOrd for Json {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for Json {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&scan::written(|out| self.write(out)))
    }
}
