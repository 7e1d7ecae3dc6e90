//! Indexes, and the keys that rows have in them.

use spatedb_engine::{Index, MAX_KEY, Session, Uniqueness};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Value;
use spatedb_types::key::{self, Order};

use crate::ColumnSet;

/// The session, and the expressions of a table's indexes. A bare [`Session`] will do for a table with none.
pub trait Context {
    fn session(&mut self) -> &mut Session;

    /// Evaluates a part of an index's key whose source is [`KeySource::Expression`]. `index` is a position in
    /// [`Table::indexes`](crate::Table::indexes), and `row` has at least the columns that the index reads.
    fn key_part(&mut self, index: usize, part: usize, row: &[Value]) -> Result<Value>;

    /// Whether a row satisfies the predicate of a partial index.
    fn is_indexed(&mut self, index: usize, row: &[Value]) -> Result<bool>;
}

impl Context for Session {
    fn session(&mut self) -> &mut Session {
        self
    }

    fn key_part(&mut self, _: usize, _: usize, _: &[Value]) -> Result<Value> {
        Err(no_expressions())
    }

    fn is_indexed(&mut self, _: usize, _: &[Value]) -> Result<bool> {
        Err(no_expressions())
    }
}

fn no_expressions() -> Error {
    Error::internal("an index has an expression that nothing can evaluate")
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum KeySource {
    Column(usize),
    Expression,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyPart {
    pub source: KeySource,
    pub order: Order,
}

/// What is enforced as rows are written. A deferrable constraint is `No` here, and is checked by reading the index.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unique {
    No,
    /// The index takes duplicates, which are looked for later. Its columns are a key all the same.
    Deferred,
    NullsDistinct,
    NullsNotDistinct,
}

/// A row's key is the [keys](spatedb_types::key) of the parts, joined.
#[derive(Clone)]
pub struct TableIndex {
    pub tree: Index,
    /// For error messages.
    pub name: String,
    pub parts: Vec<KeyPart>,
    pub unique: Unique,
    pub partial: bool,
    /// Every column that the key or the predicate depends on.
    pub reads: ColumnSet,
}

impl TableIndex {
    /// An index on all rows, by columns in ascending order.
    pub fn on_columns(tree: Index, name: &str, columns: &[usize], unique: Unique) -> Self {
        let part = |&column| KeyPart { source: KeySource::Column(column), order: Order::ASCENDING };
        let (parts, reads) = (columns.iter().map(part).collect(), columns.iter().copied().collect());
        Self { tree, name: name.to_owned(), parts, unique, partial: false, reads }
    }

    /// Whether its keys can be made without a [`Context`], and so on any thread.
    pub fn is_plain(&self) -> bool {
        !self.partial && self.parts.iter().all(|part| part.source != KeySource::Expression)
    }

    /// Replaces `key` with a row's, and says whether it must be unique. `None` if the index leaves the row out.
    /// `number` is the index's position in its table. Only a [plain](Self::is_plain) index can do without `cx`.
    #[inline]
    pub fn key(
        &self,
        number: usize,
        row: &[Value],
        mut cx: Option<&mut (dyn Context + '_)>,
        key: &mut Vec<u8>,
    ) -> Result<Option<Uniqueness>> {
        if self.partial && !cx.as_mut().ok_or_else(no_expressions)?.is_indexed(number, row)? {
            return Ok(None);
        }
        key.clear();
        let mut has_null = false;
        for (at, part) in self.parts.iter().enumerate() {
            let computed;
            let value = match part.source {
                KeySource::Column(column) => &row[column],
                KeySource::Expression => {
                    computed = cx.as_mut().ok_or_else(no_expressions)?.key_part(number, at, row)?;
                    &computed
                }
            };
            has_null |= value.is_null();
            key::encode(value, part.order, key);
        }
        if key.len() > MAX_KEY {
            return Err(self.too_long(key.len()));
        }
        Ok(Some(match self.unique {
            Unique::No | Unique::Deferred => Uniqueness::Duplicates,
            Unique::NullsDistinct if has_null => Uniqueness::Duplicates,
            _ => Uniqueness::Unique,
        }))
    }

    #[cold]
    fn too_long(&self, len: usize) -> Error {
        let message = format!("index row size {len} exceeds maximum {MAX_KEY} for index \"{}\"", self.name);
        Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message).constraint(&self.name).hint(
            "Values larger than 1/3 of a buffer page cannot be indexed.\n\
             Consider a function index of an MD5 hash of the value, or use full text indexing.",
        )
    }
}
