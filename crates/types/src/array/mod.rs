//! Arrays: their shape, subscripts and slices.

mod functions;
mod io;

use spatedb_error::{Error, Result};

pub(crate) use functions::declare;
pub(crate) use io::{parse, receive, send, write};

use crate::Value;
use crate::errors::{bail, error};

const MAX_DIMENSIONS: usize = 6;
/// A gigabyte of values.
const MAX_ELEMENTS: usize = 1 << 25;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Dimension {
    pub length: i32,
    pub lower: i32,
}

impl Dimension {
    pub fn upper(self) -> i32 {
        self.lower + (self.length - 1)
    }

    fn between(lower: i32, upper: i32) -> Result<Self> {
        if upper < lower {
            bail!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
        }
        Ok(Self { lower, length: upper.checked_sub(lower).and_then(|n| n.checked_add(1)).ok_or_else(too_large)? })
    }

    fn contains(self, index: i32) -> bool {
        (self.lower..=self.upper()).contains(&index)
    }
}

/// An array of any number of dimensions. An empty one has none.
#[derive(Clone, Debug, Default)]
pub struct Array {
    pub(crate) dimensions: Vec<Dimension>,
    /// In row-major order.
    pub(crate) elements: Vec<Value>,
}

fn too_large() -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed ({MAX_ELEMENTS})")
}

fn wrong_subscript_count() -> Error {
    error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts")
}

pub(crate) fn check_dimension_count(count: usize) -> Result<()> {
    if count > MAX_DIMENSIONS {
        bail!(
            PROGRAM_LIMIT_EXCEEDED,
            "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        );
    }
    Ok(())
}

/// Refuses a list that would take too much memory, before it is built.
pub(crate) fn check_element_count(count: usize) -> Result<()> {
    if count > MAX_ELEMENTS { Err(too_large()) } else { spatedb_memory::check() }
}

/// Checks a shape against the limits, and counts its elements.
fn count_elements(dimensions: &[Dimension]) -> Result<usize> {
    check_dimension_count(dimensions.len())?;
    let times =
        |count: usize, d: &Dimension| count.checked_mul(d.length.try_into().ok()?).filter(|&n| n <= MAX_ELEMENTS);
    let count = dimensions.iter().try_fold(usize::from(!dimensions.is_empty()), times).ok_or_else(too_large)?;
    match dimensions.iter().find(|d| d.lower.checked_add(d.length).is_none()) {
        Some(dimension) => bail!(PROGRAM_LIMIT_EXCEEDED, "array lower bound is too large: {}", dimension.lower),
        None => spatedb_memory::check_for(count * size_of::<Value>()).map(|()| count),
    }
}

impl Array {
    pub(crate) fn new(dimensions: Vec<Dimension>, elements: Vec<Value>) -> Result<Self> {
        if count_elements(&dimensions)? != elements.len() {
            return Err(Error::internal("an array's elements do not fill its dimensions"));
        }
        Ok(if elements.is_empty() { Self::default() } else { Self { dimensions, elements } })
    }

    /// What has been stored must be read back, however many elements it has and however short memory is.
    pub(crate) fn from_stored(dimensions: Vec<Dimension>, elements: Vec<Value>) -> Option<Self> {
        let times = |count: usize, d: &Dimension| {
            d.lower.checked_add(d.length)?;
            count.checked_mul(d.length.try_into().ok().filter(|&length| length > 0)?)
        };
        let count = dimensions.iter().try_fold(usize::from(!dimensions.is_empty()), times)?;
        (count == elements.len() && check_dimension_count(dimensions.len()).is_ok())
            .then_some(Self { dimensions, elements })
    }

    /// One dimension, counted from `lower`. (`int2vector` and `oidvector` count from zero.)
    pub fn starting_at(lower: i32, elements: Vec<Value>) -> Self {
        let dimension = Dimension { length: elements.len() as i32, lower };
        Self { dimensions: if elements.is_empty() { Vec::new() } else { vec![dimension] }, elements }
    }

    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    pub fn elements(&self) -> &[Value] {
        &self.elements
    }

    /// The runs of elements that the first subscript picks among.
    pub(crate) fn rows(&self) -> std::slice::Chunks<'_, Value> {
        self.elements.chunks(self.dimensions.first().map_or(1, |first| self.elements.len() / first.length as usize))
    }

    /// `ARRAY[a, b]` where the items are themselves arrays, or NULL.
    pub fn stack(items: &[Value]) -> Result<Array> {
        let shape = |item| Value::as_array(item).map_or(&[][..], Array::dimensions);
        let inner = items.first().map_or(&[][..], shape);
        if items.iter().any(|item| shape(item) != inner) {
            bail!(
                ARRAY_SUBSCRIPT_ERROR,
                "multidimensional arrays must have array expressions with matching dimensions"
            );
        }
        if inner.is_empty() {
            return Ok(Self::default());
        }
        let dimensions = [&[Dimension { length: items.len() as i32, lower: 1 }], inner].concat();
        count_elements(&dimensions)?;
        Self::new(dimensions, items.iter().filter_map(Value::as_array).flat_map(Array::elements).cloned().collect())
    }

    /// The same shape with each element converted.
    pub fn map(&self, convert: impl FnMut(&Value) -> Result<Value>) -> Result<Array> {
        Ok(Self {
            dimensions: self.dimensions.clone(),
            elements: self.elements.iter().map(convert).collect::<Result<_>>()?,
        })
    }

    /// `a[i][j]`: NULL when out of bounds.
    pub fn get(&self, indexes: &[i32]) -> Value {
        self.offset(indexes).and_then(|offset| self.elements.get(offset)).cloned().unwrap_or_default()
    }

    fn offset(&self, indexes: &[i32]) -> Option<usize> {
        let step = |offset: usize, (d, &index): (&Dimension, &i32)| {
            d.contains(index).then(|| offset * d.length as usize + (index - d.lower) as usize)
        };
        self.dimensions.iter().zip(indexes).try_fold(0, step).filter(|_| indexes.len() == self.dimensions.len())
    }

    /// The offsets of the elements of a block that lies within the array.
    fn offsets(&self, block: &[Dimension]) -> Vec<usize> {
        self.dimensions.iter().zip(block).fold(vec![0], |outer, (whole, part)| {
            let start = |offset: usize| offset * whole.length as usize + (part.lower - whole.lower) as usize;
            outer.into_iter().flat_map(|offset| start(offset)..start(offset) + part.length as usize).collect()
        })
    }

    /// The bounds of a slice in every dimension, with the array's own where they are left out.
    fn complete(&self, bounds: &[(Option<i32>, Option<i32>)]) -> Vec<(i32, i32)> {
        let all = self.dimensions.iter().zip(bounds.iter().chain(std::iter::repeat(&(None, None))));
        all.map(|(d, (lower, upper))| (lower.unwrap_or(d.lower), upper.unwrap_or(d.upper()))).collect()
    }

    /// `a[i:j][k:]`.
    pub fn slice(&self, bounds: &[(Option<i32>, Option<i32>)]) -> Array {
        let clip = |(d, (lower, upper)): (&Dimension, (i32, i32))| {
            Dimension::between(lower.max(d.lower), upper.min(d.upper()))
        };
        match self.dimensions.iter().zip(self.complete(bounds)).map(clip).collect::<Result<Vec<_>>>() {
            Ok(block) if (1..=block.len()).contains(&bounds.len()) => Self {
                elements: self.offsets(&block).into_iter().map(|offset| self.elements[offset].clone()).collect(),
                dimensions: block.into_iter().map(|d| Dimension { lower: 1, ..d }).collect(),
            },
            _ => Self::default(),
        }
    }

    /// `SET a[i][j] = value`. A NULL array is assigned to as the empty one.
    pub fn set(&mut self, indexes: &[i32], value: Value) -> Result<()> {
        if !self.elements.is_empty() && indexes.len() != self.dimensions.len() {
            return Err(wrong_subscript_count());
        }
        self.assign(indexes.iter().map(|&lower| Dimension { length: 1, lower }).collect(), &[value])
    }

    /// `SET a[i:j] = source`.
    pub fn set_slice(&mut self, bounds: &[(Option<i32>, Option<i32>)], source: &Array) -> Result<()> {
        let bounds = if self.elements.is_empty() {
            bounds.iter().map(|&(lower, upper)| lower.zip(upper)).collect::<Option<_>>().ok_or_else(|| {
                error!(ARRAY_SUBSCRIPT_ERROR, "array slice subscript must provide both boundaries").detail(
                    "When assigning to a slice of an empty array value, slice boundaries must be fully specified.",
                )
            })?
        } else if bounds.len() <= self.dimensions.len() {
            self.complete(bounds)
        } else {
            return Err(wrong_subscript_count());
        };
        let block = bounds.into_iter().map(|(lower, upper)| Dimension::between(lower, upper));
        self.assign(block.collect::<Result<_>>()?, &source.elements)
    }

    /// An array of one dimension grows to hold the block, with NULLs in any gap.
    fn assign(&mut self, block: Vec<Dimension>, source: &[Value]) -> Result<()> {
        let count = count_elements(&block)?;
        let source = source.get(..count).ok_or_else(|| error!(ARRAY_SUBSCRIPT_ERROR, "source array too small"))?;
        match (&self.dimensions[..], &block[..]) {
            ([], _) => return Self::new(block, source.to_vec()).map(|array| *self = array),
            (&[old], &[part]) => {
                let new = Dimension::between(old.lower.min(part.lower), old.upper().max(part.upper()))?;
                let length = count_elements(&[new])?;
                self.elements.splice(..0, std::iter::repeat_n(Value::Null, (old.lower - new.lower) as usize));
                self.elements.resize(length, Value::Null);
                self.dimensions[0] = new;
            }
            (whole, _)
                if whole.iter().zip(&block).all(|(d, part)| d.contains(part.lower) && d.contains(part.upper())) => {}
            _ => bail!(ARRAY_SUBSCRIPT_ERROR, "array subscript out of range"),
        }
        for (offset, value) in self.offsets(&block).into_iter().zip(source) {
            self.elements[offset] = value.clone();
        }
        Ok(())
    }
}
