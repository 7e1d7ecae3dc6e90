//! A view of a part of a `json` or a `jsonb` value, so that one function can serve both types.

use spatedb_error::Result;

use super::Json;
use super::parse::unquote;
use crate::{Args, Text, Value};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    /// Valid JSON with no space around it. Its parts keep their spelling.
    Raw(&'a str),
    Tree(&'a Json),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Shape {
    pub fn name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self as usize]
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Array | Self::Object)
    }
}

impl<'a> Node<'a> {
    pub fn argument(a: &Args<'a>, index: usize) -> Self {
        a.values[index].as_json().map_or_else(|| Self::Raw(a.text(index).trim_ascii()), Self::Tree)
    }

    /// `json` or `jsonb`, which start the names of the functions.
    pub fn type_name(self) -> &'static str {
        if let Self::Raw(_) = self { "json" } else { "jsonb" }
    }

    pub fn shape(self) -> Shape {
        match self {
            Self::Tree(Json::Null) => Shape::Null,
            Self::Tree(Json::Bool(_)) => Shape::Boolean,
            Self::Tree(Json::Number(_)) => Shape::Number,
            Self::Tree(Json::String(_)) => Shape::String,
            Self::Tree(Json::Array(_)) => Shape::Array,
            Self::Tree(Json::Object(_)) => Shape::Object,
            Self::Raw(text) => match text.bytes().next() {
                Some(b'n') => Shape::Null,
                Some(b't' | b'f') => Shape::Boolean,
                Some(b'"') => Shape::String,
                Some(b'[') => Shape::Array,
                Some(b'{') => Shape::Object,
                _ => Shape::Number,
            },
        }
    }

    /// None unless it is an array.
    pub fn items(self) -> Vec<Node<'a>> {
        match self {
            Self::Tree(Json::Array(items)) => items.iter().map(Self::Tree).collect(),
            Self::Raw(text) if self.shape() == Shape::Array => pieces(text).into_iter().map(Self::Raw).collect(),
            _ => Vec::new(),
        }
    }

    /// None unless it is an object.
    pub fn members(self) -> Result<Vec<(Text, Node<'a>)>> {
        match self {
            Self::Tree(Json::Object(members)) => {
                Ok(members.iter().map(|(key, value)| (key.clone(), Self::Tree(value))).collect())
            }
            Self::Raw(text) if self.shape() == Shape::Object => {
                pieces(text).as_chunks().0.iter().map(|[key, value]| Ok((unquote(key)?, Self::Raw(value)))).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn member(self, key: &str) -> Result<Option<Node<'a>>> {
        Ok(match self {
            Self::Tree(json) => json.member(key).map(Self::Tree),
            Self::Raw(_) => self.members()?.into_iter().rfind(|(name, _)| name.as_str() == key).map(|(_, value)| value),
        })
    }

    pub fn item(self, index: i64) -> Option<Node<'a>> {
        if let Self::Tree(Json::Array(items)) = self {
            return position(index, items.len()).map(|index| Self::Tree(&items[index]));
        }
        let items = self.items();
        position(index, items.len()).map(|index| items[index])
    }

    /// As a value of its own type.
    pub fn value(self) -> Value {
        match self {
            Self::Raw(text) => text.into(),
            Self::Tree(json) => json.clone().into(),
        }
    }

    /// As JSON text.
    pub fn source(self) -> Text {
        match self {
            Self::Raw(text) => text.into(),
            Self::Tree(json) => json.to_string().into(),
        }
    }

    /// As `->>` gives it: a string without its quotes, and nothing for null.
    pub fn text(self) -> Result<Option<Text>> {
        Ok(match (self, self.shape()) {
            (_, Shape::Null) => None,
            (Self::Tree(Json::String(text)), _) => Some(text.clone()),
            (Self::Raw(token), Shape::String) => Some(unquote(token)?),
            _ => Some(self.source()),
        })
    }
}

/// The item that an index picks, where a negative one counts from the end.
pub fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&index| index < length)
}

/// The items of an array, or the keys and values of an object in turn.
fn pieces(container: &str) -> Vec<&str> {
    let inner = &container[1..container.len() - 1];
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    let separates = move |c: char| {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            _ => return depth == 0 && matches!(c, ',' | ':'),
        }
        false
    };
    inner.split(separates).map(str::trim_ascii).filter(|piece| !piece.is_empty()).collect()
}
