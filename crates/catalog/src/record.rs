//! A definition as a row of the root heap: see `docs/formats/catalog.md`.
//!
//! | Bytes | Content |
//! |---|---|
//! | 1 | the format's version |
//! | 4 | the database's OID, little-endian, or zero for a shared object |
//! | rest | the [`Object`] as JSON |

use serde::Deserialize;
use spatedb_engine::Engine;
use spatedb_error::{Error, Result, SqlState};

use crate::{Counter, Object, Oid, RelationKind};

const FORMAT: u8 = 1;

pub(crate) fn encode(database: Oid, object: &Object) -> Result<Vec<u8>> {
    // A row that could not be read back would keep the server from starting, so it must not be committed.
    let json = serde_json::to_vec(object).and_then(|json| parse(&json).map(|_| json));
    let json = json.map_err(|cause| Error::internal(format!("could not store object {}: {cause}", object.oid())))?;
    Ok([&[FORMAT][..], &database.to_le_bytes(), &json].concat())
}

fn parse(json: &[u8]) -> serde_json::Result<Object> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    // The depth of a stored tree was bounded when it was bound.
    reader.disable_recursion_limit();
    Object::deserialize(&mut reader)
}

/// Also opens the object's storage.
pub(crate) fn decode(engine: &Engine, bytes: &[u8]) -> Result<(Oid, Object)> {
    let (&[format, database @ ..], json) =
        bytes.split_first_chunk::<5>().ok_or_else(|| Error::corrupt("catalog row is too short"))?;
    if format != FORMAT {
        let message = format!("the catalog has format {format}, but this server reads format {FORMAT}");
        return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
    }
    let object = parse(json).map_err(|cause| Error::corrupt(format!("invalid catalog row: {cause}")))?;
    if let Object::Relation(relation) = &object {
        match &relation.kind {
            RelationKind::Table(table) => table.heap.attach(|id| engine.heap(id))?,
            RelationKind::Index(index) => index.tree.attach(|id| engine.index(id))?,
            RelationKind::Sequence(sequence) => sequence.counter.attach(|id| Counter::open(engine.register(id)?))?,
            _ => {}
        }
    }
    Ok((Oid::from_le_bytes(database), object))
}
