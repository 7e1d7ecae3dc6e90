//! The operators and functions of arrays.

use foldhash::HashSet;
use spatedb_error::Result;

use super::{Array, Dimension, check_dimension_count, count_elements, io, wrong_subscript_count};
use crate::errors::{bail, check_length, error};
use crate::key::Order;
use crate::registry::rows;
use crate::{Args, Builder, Rows, Value, scan, write_text};

static EMPTY: Array = Array { dimensions: Vec::new(), elements: Vec::new() };

pub fn declare(b: &mut Builder) {
    const ARRAY: &str = "anycompatiblearray";
    b.function(&format!("array_append({ARRAY}, anycompatible) -> {ARRAY}"), |a| push(&a[0], &a[1], false))
        .operator("||")
        .takes_nulls();
    b.function(&format!("array_prepend(anycompatible, {ARRAY}) -> {ARRAY}"), |a| push(&a[1], &a[0], true))
        .operator("||")
        .takes_nulls();
    b.function(&format!("array_cat({ARRAY}, {ARRAY}) -> {ARRAY}"), concatenate).operator("||").takes_nulls();
    b.function("arraycontains(anyarray, anyarray) -> bool", |a| Ok(found_in(a, 1, 0)?.all(|found| found).into()))
        .operator("@>");
    b.function("arraycontained(anyarray, anyarray) -> bool", |a| Ok(found_in(a, 0, 1)?.all(|found| found).into()))
        .operator("<@");
    b.function("arrayoverlap(anyarray, anyarray) -> bool", |a| Ok(found_in(a, 0, 1)?.any(|found| found).into()))
        .operator("&&");
    b.function("cardinality(anyarray) -> int4", |a| Ok((a.array(0).elements.len() as i64).into()));
    b.function("array_ndims(anyarray) -> int4", |a| {
        Ok(Some(a.array(0).dimensions.len() as i64).filter(|&n| n > 0).into())
    });
    b.function("array_length(anyarray, int4) -> int4", |a| Ok(dimension(a).map(|d| d.length).into()));
    b.function("array_lower(anyarray, int4) -> int4", |a| Ok(dimension(a).map(|d| d.lower).into()));
    b.function("array_upper(anyarray, int4) -> int4", |a| Ok(dimension(a).map(Dimension::upper).into()));
    b.function("array_dims(anyarray) -> text", |a| {
        Ok(Some(scan::written(|out| io::write_dimensions(a.array(0), out))).filter(|text| !text.is_empty()).into())
    });
    for start in ["", ", int4"] {
        b.function(&format!("array_position({ARRAY}, anycompatible{start}) -> int4"), position).takes_nulls();
    }
    b.function(&format!("array_positions({ARRAY}, anycompatible) -> int4[]"), |a| {
        Ok(positions(a)?.map(Value::array).into())
    })
    .takes_nulls();
    b.function(&format!("array_remove({ARRAY}, anycompatible) -> {ARRAY}"), remove).takes_nulls();
    b.function(&format!("array_replace({ARRAY}, anycompatible, anycompatible) -> {ARRAY}"), |a| {
        let replace = |value: &Value| Ok(if *value == a[1] { &a[2] } else { value }.clone());
        Ok(a[0].as_array().map(|array| array.map(replace)).transpose()?.into())
    })
    .takes_nulls();
    b.function("array_to_string(anyarray, text) -> text", join).stable();
    b.function("array_to_string(anyarray, text, text) -> text", join).stable().takes_nulls();
    b.function("array_fill(anyelement, int4[]) -> anyarray", fill).takes_nulls();
    b.function("array_fill(anyelement, int4[], int4[]) -> anyarray", fill).takes_nulls();
    b.function("trim_array(anyarray, int4) -> anyarray", trim);
    b.function("array_reverse(anyarray) -> anyarray", |a| rearrange(a.array(0), |rows| rows.reverse()));
    b.function("array_shuffle(anyarray) -> anyarray", |a| rearrange(a.array(0), |rows| fastrand::shuffle(rows)))
        .volatile();
    b.function("array_sample(anyarray, int4) -> anyarray", sample).volatile();
    for options in ["", ", descending bool", ", descending bool, nulls_first bool"] {
        b.function(&format!("array_sort(array anyarray{options}) -> anyarray"), sort);
    }
    b.function(&format!("width_bucket(anycompatible, {ARRAY}) -> int4"), width_bucket);
    b.set_function("unnest(anyarray) -> setof anyelement", |a| Ok(rows(a.array(0).elements.clone())));
    b.set_function("generate_subscripts(anyarray, int4) -> setof int4", subscripts);
    b.set_function("generate_subscripts(anyarray, int4, bool) -> setof int4", subscripts);
}

fn dimension(a: &Args) -> Option<Dimension> {
    a.array(0).dimensions.get(usize::try_from(a.int(1) - 1).ok()?).copied()
}

/// A list of elements with the lower bound of `model`.
fn list_like(model: &Array, elements: Vec<Value>) -> Result<Value> {
    let lower = model.dimensions.first().map_or(1, |d| d.lower);
    Ok(Array::new(vec![Dimension { length: elements.len() as i32, lower }], elements)?.into())
}

fn push(array: &Value, element: &Value, in_front: bool) -> Result<Value> {
    let array = array.as_array().unwrap_or(&EMPTY);
    if array.dimensions.len() > 1 {
        bail!(DATA_EXCEPTION, "argument must be empty or one-dimensional array");
    }
    let element = std::slice::from_ref(element);
    list_like(array, if in_front { [element, &array.elements] } else { [&array.elements, element] }.concat())
}

/// Two arrays of one shape but for their first dimensions, or an array and what could be one of its rows.
fn concatenate(a: &Args) -> Result<Value> {
    let (x, y) = (a[0].as_array().unwrap_or(&EMPTY), a[1].as_array().unwrap_or(&EMPTY));
    if x.elements.is_empty() || y.elements.is_empty() {
        return Ok(a[usize::from(x.elements.is_empty() && !a[1].is_null())].clone());
    }
    let (m, n) = (x.dimensions.len(), y.dimensions.len());
    let (outer, other) = if m >= n { (&x.dimensions, &y.dimensions) } else { (&y.dimensions, &x.dimensions) };
    let fault = match m.abs_diff(n) {
        0 if outer[1..] != other[1..] => {
            "Arrays with differing element dimensions are not compatible for concatenation.".into()
        }
        1 if outer[1..] != other[..] => "Arrays with differing dimensions are not compatible for concatenation.".into(),
        2.. => format!("Arrays of {m} and {n} dimensions are not compatible for concatenation."),
        _ => {
            let mut dimensions = outer.clone();
            dimensions[0].length += if m == n { other[0].length } else { 1 };
            return Ok(Array::new(dimensions, [&x.elements[..], &y.elements].concat())?.into());
        }
    };
    Err(error!(ARRAY_SUBSCRIPT_ERROR, "cannot concatenate incompatible arrays").detail(fault))
}

/// For each element of one argument, whether the other has it. NULL is never found.
fn found_in<'a>(a: &Args<'a>, needles: usize, haystack: usize) -> Result<impl Iterator<Item = bool> + 'a> {
    const WORTH_HASHING: usize = 16;
    if let Some(element) = a.types[0].element().filter(|element| !element.has_equality()) {
        bail!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {element}");
    }
    let (needles, haystack) = (&a.array(needles).elements, &a.array(haystack).elements);
    let set = (needles.len().min(haystack.len()) > WORTH_HASHING).then(|| haystack.iter().collect::<HashSet<_>>());
    let has = move |needle: &Value| set.as_ref().map_or_else(|| haystack.contains(needle), |set| set.contains(needle));
    Ok(needles.iter().map(move |needle| !needle.is_null() && has(needle)))
}

fn positions<'a>(a: &Args<'a>) -> Result<Option<impl Iterator<Item = i32> + 'a>> {
    let (Some(array), wanted) = (a.values[0].as_array(), &a.values[1]) else { return Ok(None) };
    if array.dimensions.len() > 1 {
        bail!(FEATURE_NOT_SUPPORTED, "searching for elements in multidimensional arrays is not supported");
    }
    let indexes = array.dimensions.iter().flat_map(|d| d.lower..=d.upper());
    Ok(Some(indexes.zip(&array.elements).filter(move |&(_, value)| value == wanted).map(|(index, _)| index)))
}

fn position(a: &Args) -> Result<Value> {
    let Some(mut found) = positions(a)? else { return Ok(Value::Null) };
    let Some(start) = a.get(2).map_or(Some(i64::MIN), Value::as_int) else {
        bail!(NULL_VALUE_NOT_ALLOWED, "initial position must not be null");
    };
    Ok(found.find(|&index| i64::from(index) >= start).into())
}

fn remove(a: &Args) -> Result<Value> {
    let Some(array) = a[0].as_array() else { return Ok(Value::Null) };
    if array.dimensions.len() > 1 {
        bail!(FEATURE_NOT_SUPPORTED, "removing elements from multidimensional arrays is not supported");
    }
    list_like(array, array.elements.iter().filter(|&value| *value != a[1]).cloned().collect())
}

fn join(a: &Args) -> Result<Value> {
    let (Some(array), Some(separator)) = (a[0].as_array(), a[1].as_str()) else { return Ok(Value::Null) };
    let ty = super::io::shown_element(a.types[0])?;
    let shown = array.elements.iter().map(|value| if value.is_null() { a.get(2).unwrap_or(value) } else { value });
    let mut out = Vec::new();
    for (index, value) in shown.filter(|value| !value.is_null()).enumerate() {
        out.extend_from_slice(if index == 0 { b"" } else { separator.as_bytes() });
        write_text(value, ty, a.cx, &mut out)?;
        check_length(out.len())?;
    }
    Ok(scan::into_string(out).into())
}

fn fill(a: &Args) -> Result<Value> {
    let numbers = |value: &Value| -> Result<Vec<i32>> {
        let Some(array) = value.as_array() else {
            bail!(NULL_VALUE_NOT_ALLOWED, "dimension array or low bound array cannot be null");
        };
        if array.dimensions.len() > 1 {
            return Err(wrong_subscript_count().detail("Dimension array must be one dimensional."));
        }
        let numbers = array.elements.iter().map(|number| Some(number.as_int()? as i32)).collect::<Option<_>>();
        numbers.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null"))
    };
    let lengths = numbers(&a[1])?;
    check_dimension_count(lengths.len())?;
    let lowers = a.get(2).map_or_else(|| Ok(vec![1; lengths.len()]), numbers)?;
    if lowers.len() != lengths.len() {
        return Err(wrong_subscript_count().detail("Low bound array has different size than dimensions array."));
    }
    let dimensions: Vec<_> =
        lengths.into_iter().zip(lowers).map(|(length, lower)| Dimension { length, lower }).collect();
    let elements = vec![a[0].clone(); count_elements(&dimensions)?];
    Ok(Array::new(dimensions, elements)?.into())
}

/// The first `count` rows, with every subscript counted from one.
fn first_rows(array: &Array, count: i64) -> Value {
    let upper = array.dimensions.first().filter(|_| count > 0).map(|d| d.lower + (count as i32 - 1));
    upper.map_or_else(Array::default, |upper| array.slice(&[(None, Some(upper))])).into()
}

fn trim(a: &Args) -> Result<Value> {
    let length = a.array(0).rows().len() as i64;
    if !(0..=length).contains(&a.int(1)) {
        bail!(ARRAY_ELEMENT_ERROR, "number of elements to trim must be between 0 and {length}");
    }
    Ok(first_rows(a.array(0), length - a.int(1)))
}

fn rearrange(array: &Array, arrange: impl FnOnce(&mut [&[Value]])) -> Result<Value> {
    let mut rows: Vec<_> = array.rows().collect();
    arrange(&mut rows);
    Ok(Array::new(array.dimensions.clone(), rows.concat())?.into())
}

fn sample(a: &Args) -> Result<Value> {
    let mut rows: Vec<_> = a.array(0).rows().collect();
    if !(0..=rows.len() as i64).contains(&a.int(1)) {
        bail!(INVALID_PARAMETER_VALUE, "sample size must be between 0 and {}", rows.len());
    }
    fastrand::shuffle(&mut rows);
    let mut dimensions = a.array(0).dimensions.clone();
    if let Some(first) = dimensions.first_mut() {
        *first = Dimension { length: a.int(1) as i32, lower: 1 };
    }
    Ok(Array::new(dimensions, rows[..a.int(1) as usize].concat())?.into())
}

fn sort(a: &Args) -> Result<Value> {
    if !a.types[0].is_ordered() && a.array(0).rows().len() > 1 {
        let element = a.cx.type_name(a.types[0].element().unwrap_or(a.types[0]));
        bail!(UNDEFINED_FUNCTION, "could not identify a comparison function for type {element}");
    }
    let descending = a.get(1).and_then(Value::as_bool).unwrap_or(false);
    let order = Order { descending, nulls_first: a.get(2).and_then(Value::as_bool).unwrap_or(descending) };
    rearrange(a.array(0), |rows| {
        rows.sort_by(|x, y| match (x, y) {
            ([x], [y]) => order.compare(x, y),
            _ if descending => y.cmp(x),
            _ => x.cmp(y),
        });
    })
}

fn width_bucket(a: &Args) -> Result<Value> {
    let thresholds = a.array(1);
    if thresholds.dimensions.len() > 1 {
        bail!(ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array");
    }
    if thresholds.elements.iter().any(Value::is_null) {
        bail!(NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs");
    }
    Ok((thresholds.elements.partition_point(|threshold| *threshold <= a[0]) as i64).into())
}

fn subscripts(a: &Args) -> Result<Rows> {
    let indexes = dimension(a).into_iter().flat_map(|d| d.lower..=d.upper());
    Ok(if a.get(2).and_then(Value::as_bool) == Some(true) { rows(indexes.rev()) } else { rows(indexes) })
}
