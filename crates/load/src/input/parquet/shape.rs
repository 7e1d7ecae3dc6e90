//! Puts nested values together from their leaves, as in Melnik and others, "Dremel" (2010).

use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::errors::ParquetError;
use parquet::schema::types::Type;
use serde::de::IgnoredAny;
use spatedb_error::{Error, Result};

use super::leaf::Leaf;
use super::value::Meaning;
use crate::console::quoted;
use crate::failure::malformed;
use crate::input::Origin;

const MAX_DEPTH: usize = 64;

type Written<T> = parquet::errors::Result<T>;

pub struct Node {
    pub name: String,
    leaves: Range<usize>,
    /// Below this definition level the value is NULL.
    definition: i16,
    shape: Shape,
}

enum Shape {
    Leaf,
    Structure(Vec<Node>),
    /// The element is there at its own definition level, and goes on at this repetition level. A map's elements are
    /// pairs.
    List {
        element: Box<Node>,
        definition: i16,
        repetition: i16,
        is_map: bool,
    },
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    depth: usize,
}

pub fn top_level(root: &Type) -> Result<Vec<Node>> {
    let mut next_leaf = 0;
    root.get_fields().iter().map(|field| node(field, Levels::default(), &mut next_leaf)).collect()
}

fn node(field: &Type, mut levels: Levels, next_leaf: &mut usize) -> Result<Node> {
    let info = field.get_basic_info();
    levels.depth += 1;
    if levels.depth > MAX_DEPTH || !info.has_repetition() || (field.is_group() && field.get_fields().is_empty()) {
        return Err(malformed("the Parquet schema is nested too deeply, or has an empty group"));
    }
    let first_leaf = *next_leaf;
    levels.definition += i16::from(info.repetition() == Repetition::OPTIONAL);
    let shape = match info.repetition() {
        Repetition::REPEATED => list(field, None, levels, next_leaf)?,
        _ => shape(field, levels, next_leaf)?,
    };
    Ok(Node { name: field.name().to_owned(), leaves: first_leaf..*next_leaf, definition: levels.definition, shape })
}

fn shape(field: &Type, levels: Levels, next_leaf: &mut usize) -> Result<Shape> {
    if field.is_primitive() {
        *next_leaf += 1;
        return Ok(Shape::Leaf);
    }
    if let Some(LogicalType::Variant { .. }) = field.get_basic_info().logical_type_ref() {
        return Err(Error::unsupported(format!("the type VARIANT, which column {} has,", quoted(field.name()))));
    }
    match (field.get_basic_info().converted_type(), field.get_fields()) {
        (ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [only]) if is_repeated(only) => {
            list(only, Some(field), levels, next_leaf)
        }
        (_, fields) => {
            fields.iter().map(|field| node(field, levels, next_leaf)).collect::<Result<_>>().map(Shape::Structure)
        }
    }
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().has_repetition() && field.get_basic_info().repetition() == Repetition::REPEATED
}

fn list(repeated: &Type, parent: Option<&Type>, outer: Levels, next_leaf: &mut usize) -> Result<Shape> {
    let (definition, repetition) = (outer.definition + 1, outer.repetition + 1);
    let levels = Levels { definition, repetition, depth: outer.depth + 1 };
    let fields = if repeated.is_group() { repeated.get_fields() } else { &[] };
    if levels.depth > MAX_DEPTH || (repeated.is_group() && fields.is_empty()) {
        return Err(malformed("the Parquet schema is nested too deeply, or has an empty group"));
    }
    let is_map = parent.is_some_and(|parent| parent.get_basic_info().converted_type() != ConvertedType::LIST);
    // Old writers, known by these names, repeat the element itself and not a group around it.
    let is_wrapper = parent.is_some() && repeated.name() != "array" && !repeated.name().ends_with("_tuple");
    let element = match fields {
        [only] if is_wrapper && !is_repeated(only) => node(only, levels, next_leaf)?,
        _ => {
            let first_leaf = *next_leaf;
            let shape = shape(repeated, levels, next_leaf)?;
            Node { name: String::new(), leaves: first_leaf..*next_leaf, definition, shape }
        }
    };
    Ok(Shape::List { element: Box::new(element), definition, repetition, is_map: is_map && fields.len() == 2 })
}

impl Node {
    pub fn sql_type(&self, meanings: &[Meaning]) -> String {
        match (&self.shape, meanings.get(self.leaves.start)) {
            (Shape::Leaf, Some(meaning)) => meaning.sql_type(),
            _ => "jsonb".to_owned(),
        }
    }

    pub fn write_cell(&self, leaves: &mut [Leaf], out: &mut Vec<u8>) -> Written<Origin> {
        if self.skip_unless_defined(self.definition, leaves) {
            return Ok(Origin::Null);
        }
        match &self.shape {
            Shape::Leaf => return leaves[self.leaves.start].take(out),
            Shape::Structure(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    out.push(if index == 0 { b'{' } else { b',' });
                    write_string(field.name.as_bytes(), out);
                    out.push(b':');
                    field.write_json(leaves, out)?;
                }
                out.push(b'}');
            }
            Shape::List { element, definition, repetition, is_map } => {
                out.push(if *is_map { b'{' } else { b'[' });
                if !self.skip_unless_defined(*definition, leaves) {
                    element.write_element(*is_map, leaves, out)?;
                    while leaves[self.leaves.start].repetition() == *repetition {
                        out.push(b',');
                        element.write_element(*is_map, leaves, out)?;
                    }
                }
                out.push(if *is_map { b'}' } else { b']' });
            }
        }
        Ok(Origin::Json)
    }

    /// What is missing still has one entry in each leaf.
    fn skip_unless_defined(&self, definition: i16, leaves: &mut [Leaf]) -> bool {
        let is_missing = leaves[self.leaves.start].definition() < definition;
        if is_missing {
            leaves[self.leaves.clone()].iter_mut().for_each(Leaf::skip);
        }
        is_missing
    }

    fn write_element(&self, is_pair: bool, leaves: &mut [Leaf], out: &mut Vec<u8>) -> Written<()> {
        match &self.shape {
            Shape::Structure(pair) if is_pair && pair.len() == 2 => {
                let mut key = Vec::new();
                pair[0].write_cell(leaves, &mut key)?;
                write_string(&key, out);
                out.push(b':');
                pair[1].write_json(leaves, out)
            }
            _ => self.write_json(leaves, out),
        }
    }

    fn write_json(&self, leaves: &mut [Leaf], out: &mut Vec<u8>) -> Written<()> {
        let start = out.len();
        match self.write_cell(leaves, out)? {
            Origin::Null => out.extend_from_slice(b"null"),
            // Such as `1,2`, it could make sense in its place, and the wrong one.
            Origin::Json
                if matches!(self.shape, Shape::Leaf)
                    && serde_json::from_slice::<IgnoredAny>(&out[start..]).is_err() =>
            {
                return Err(ParquetError::General("a nested JSON value is invalid".to_owned()));
            }
            Origin::Json => {}
            _ if leaves[self.leaves.start].meaning.is_json_literal(&out[start..]) => {}
            _ => {
                let text = out.split_off(start);
                write_string(&text, out);
            }
        }
        Ok(())
    }
}

/// Invalid UTF-8 stays as it is, and fails its row.
fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    match str::from_utf8(bytes) {
        Ok(text) => _ = serde_json::to_writer(out, text),
        Err(_) => out.extend_from_slice(bytes),
    }
}
