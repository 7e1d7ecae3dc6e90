//! The operators and functions that make a changed copy of a `jsonb` value.

use spatedb_error::Result;

use super::access::parse_index;
use super::node::{Node, position};
use super::{Json, MAX_DEPTH};
use crate::array::check_element_count;
use crate::errors::{bail, error, too_deep};
use crate::{Args, Builder, Value};

/// The most nulls that assigning beyond the end of an array may add.
const MAX_PADDING: usize = 1 << 24;

pub fn declare(b: &mut Builder) {
    const SET: &str = "jsonb_in jsonb, path text[], replacement jsonb";
    b.function("jsonb_concat(jsonb, jsonb) -> jsonb", concatenate).operator("||");
    b.function("jsonb_delete(jsonb, text) -> jsonb", |a| delete_keys(a.json(0), &a[1..])).operator("-");
    b.function("jsonb_delete(jsonb, variadic text[]) -> jsonb", |a| delete_keys(a.json(0), a.array(1).elements()))
        .operator("-");
    b.function("jsonb_delete(jsonb, int4) -> jsonb", |a| match container(a.json(0), "delete from")? {
        Json::Object(_) => bail!(INVALID_PARAMETER_VALUE, "cannot delete from object using integer index"),
        array => Ok(Edit { path: &[a.int(1).to_string().into()], change: Change::Delete }.apply(array, 0)?.into()),
    })
    .operator("-");
    b.function("jsonb_delete_path(jsonb, text[]) -> jsonb", |a| edit(a, Change::Delete)).operator("#-");
    b.function(&format!("jsonb_set({SET}, create_if_missing bool = true) -> jsonb"), |a| set(a, a.json(2)));
    let lax = "create_if_missing bool = true, null_value_treatment text = 'use_json_null'";
    b.function(&format!("jsonb_set_lax({SET}, {lax}) -> jsonb"), set_lax).takes_nulls();
    b.function(&format!("jsonb_insert({SET}, insert_after bool = false) -> jsonb"), |a| {
        edit(a, Change::Insert { value: a.json(2), after: a.bool(3) })
    });
    b.function("jsonb_subscript_assign(jsonb, text[], jsonb) -> jsonb", assign).takes_nulls();
}

fn container<'a>(json: &'a Json, action: &str) -> Result<&'a Json> {
    if Node::Tree(json).shape().is_scalar() {
        bail!(INVALID_PARAMETER_VALUE, "cannot {action} scalar");
    }
    Ok(json)
}

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(members) => 1 + members.iter().map(|(_, value)| depth(value)).max().unwrap_or(0),
        _ => 0,
    }
}

pub(super) fn checked(json: Json) -> Result<Value> {
    if depth(&json) > MAX_DEPTH { Err(too_deep()) } else { Ok(json.into()) }
}

fn concatenate(a: &Args) -> Result<Value> {
    let items = |index| match a.json(index) {
        Json::Array(items) => items,
        other => std::slice::from_ref(other),
    };
    check_element_count(items(0).len() + items(1).len())?;
    checked(match (a.json(0), a.json(1)) {
        (Json::Object(first), Json::Object(second)) => Json::object([&first[..], second].concat()),
        _ => Json::Array([items(0), items(1)].concat().into()),
    })
}

fn delete_keys(json: &Json, keys: &[Value]) -> Result<Value> {
    let kept = |text: &str| !keys.iter().any(|key| key.as_str() == Some(text));
    Ok(match container(json, "delete from")? {
        Json::Object(members) => Json::Object(members.iter().filter(|(key, _)| kept(key)).cloned().collect()),
        Json::Array(items) => Json::Array(
            items.iter().filter(|item| !matches!(item, Json::String(text) if !kept(text))).cloned().collect(),
        ),
        other => other.clone(),
    }
    .into())
}

fn set(a: &Args, value: &Json) -> Result<Value> {
    edit(a, Change::Set { value, create: a.bool(3) })
}

fn set_lax(a: &Args) -> Result<Value> {
    if [0, 1, 3].iter().any(|&index| a[index].is_null()) {
        return Ok(Value::Null);
    }
    match (a[2].as_json(), a[4].as_str()) {
        (Some(value), Some(_)) => set(a, value),
        (_, Some("use_json_null")) => set(a, &Json::Null),
        (_, Some("delete_key")) => edit(a, Change::Delete),
        (_, Some("return_target")) => Ok(a[0].clone()),
        (_, Some("raise_exception")) => Err(error!(NULL_VALUE_NOT_ALLOWED, "JSON value must not be null")
            .detail("Exception was raised because null_value_treatment is \"raise_exception\".")
            .hint(
                "To avoid, either change the null_value_treatment argument or ensure that an SQL NULL is not passed.",
            )),
        _ => bail!(
            INVALID_PARAMETER_VALUE,
            "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or \"raise_exception\""
        ),
    }
}

fn edit(a: &Args, change: Change) -> Result<Value> {
    if a.array(1).dimensions().len() > 1 {
        bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    let json = container(a.json(0), if let Change::Delete = change { "delete path in" } else { "set path in" })?;
    if matches!(json, Json::Array(items) if items.is_empty())
        && matches!(change, Change::Delete | Change::Set { create: false, .. })
    {
        return Ok(a[0].clone());
    }
    checked(Edit { path: a.array(1).elements(), change }.apply(json, 0)?)
}

/// `SET column[a][b] = value`.
fn assign(a: &Args) -> Result<Value> {
    let path = a.array(1).elements();
    if path.iter().any(Value::is_null) {
        bail!(NULL_VALUE_NOT_ALLOWED, "jsonb subscript in assignment must not be null");
    }
    if path.len() > MAX_DEPTH {
        return Err(too_deep());
    }
    let edit = Edit { path, change: Change::Assign(a[2].as_json().unwrap_or(&Json::Null)) };
    checked(a[0].as_json().map_or_else(|| edit.create(0), |json| edit.apply(json, 0))?)
}

#[derive(Clone, Copy)]
enum Change<'a> {
    Delete,
    Set {
        value: &'a Json,
        create: bool,
    },
    Insert {
        value: &'a Json,
        after: bool,
    },
    /// Makes whatever is missing along the path, padding arrays with nulls.
    Assign(&'a Json),
}

struct Edit<'a> {
    path: &'a [Value],
    change: Change<'a>,
}

impl Edit<'_> {
    /// Changes `json`, which the first `level` steps of the path led to.
    fn apply(&self, json: &Json, level: usize) -> Result<Json> {
        let Some(step) = self.path.get(level) else {
            return Ok(match self.change {
                Change::Set { value, .. } | Change::Assign(value) if level > 0 => value,
                _ => json,
            }
            .clone());
        };
        let Some(step) = step.as_str() else {
            bail!(NULL_VALUE_NOT_ALLOWED, "path element at position {} is null", level + 1)
        };
        match (json, self.change) {
            (Json::Object(members), _) => self.in_object(members.to_vec(), step, level),
            (Json::Array(items), _) => self.in_array(items.to_vec(), step, level),
            (_, Change::Assign(_)) => Err(error!(INVALID_PARAMETER_VALUE, "cannot replace existing key")
                .detail("The path assumes key is a composite object, but it is a scalar value.")),
            _ => Ok(json.clone()),
        }
    }

    /// What to put where the step at `level` finds nothing.
    fn addition(&self, level: usize) -> Result<Option<Json>> {
        match self.change {
            Change::Assign(_) => self.create(level + 1).map(Some),
            Change::Set { value, create: true } | Change::Insert { value, .. } if self.is_last(level) => {
                Ok(Some(value.clone()))
            }
            _ => Ok(None),
        }
    }

    fn create(&self, level: usize) -> Result<Json> {
        let is_index = self.path.get(level).and_then(Value::as_str).and_then(parse_index).is_some();
        self.apply(&if is_index { Json::Array([].into()) } else { Json::Object([].into()) }, level)
    }

    fn is_last(&self, level: usize) -> bool {
        level + 1 == self.path.len()
    }

    fn in_object(&self, mut members: Vec<(crate::Text, Json)>, key: &str, level: usize) -> Result<Json> {
        match (members.iter().position(|(name, _)| name.as_str() == key), self.change) {
            (None, _) => members.extend(self.addition(level)?.map(|value| (key.into(), value))),
            (Some(index), Change::Delete) if self.is_last(level) => drop(members.remove(index)),
            (Some(_), Change::Insert { .. }) if self.is_last(level) => {
                return Err(error!(INVALID_PARAMETER_VALUE, "cannot replace existing key")
                    .hint("Try using the function jsonb_set to replace key value."));
            }
            (Some(index), _) => members[index].1 = self.apply(&members[index].1, level + 1)?,
        }
        Ok(Json::object(members))
    }

    fn in_array(&self, mut items: Vec<Json>, step: &str, level: usize) -> Result<Json> {
        let Some(wanted) = parse_index(step) else {
            bail!(INVALID_TEXT_REPRESENTATION, "path element at position {} is not an integer: \"{step}\"", level + 1);
        };
        match (position(wanted, items.len()), self.change) {
            (None, Change::Assign(_)) if wanted as usize > items.len() + MAX_PADDING => {
                bail!(INVALID_PARAMETER_VALUE, "path element at position {} is out of range: {wanted}", level + 1)
            }
            (None, change) => {
                if let Change::Assign(_) = change {
                    items.resize(wanted as usize, Json::Null);
                }
                let end = if wanted < 0 { 0 } else { items.len() };
                items.splice(end..end, self.addition(level)?);
            }
            (Some(index), Change::Delete) if self.is_last(level) => drop(items.remove(index)),
            (Some(index), Change::Insert { value, after }) if self.is_last(level) => {
                items.insert(index + usize::from(after), value.clone());
            }
            (Some(index), _) => items[index] = self.apply(&items[index], level + 1)?,
        }
        Ok(Json::Array(items.into()))
    }
}
