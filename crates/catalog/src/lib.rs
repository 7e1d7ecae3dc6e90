//! The stored catalog and its immutable versions.
//!
//! - A *definition* ([`Relation`], [`Constraint`], [`UserType`], ...) is plain data under an OID. It never changes: DDL
//!   puts a new one in its place.
//! - A [`Catalog`] is one version of all that a database can see. Versions share their structure, so making the next
//!   costs the logarithm of the number of objects, and reading one takes no lock.
//! - The [`Store`] holds the newest committed version, and keeps each definition as a row of the engine's root heap.
//! - A [`CatalogSession`] is one connection's view: the newest version it has met, under its own uncommitted changes.
//!
//! A statement locks its tables and then calls [`CatalogSession::refresh`]. DDL publishes before it releases its locks,
//! so the version returned is current for those tables, and a plan made from the same [`CatalogVersion`] is still good.
//!
//! Columns are counted from zero, dropped ones included, as in [`spatedb_query::ColumnRef`].

mod access;
mod catalog;
mod claim;
mod definition;
mod dependency;
mod handle;
mod initial;
mod object;
mod objects;
pub mod oid;
mod record;
mod removal;
mod search_path;
mod sequence;
mod sequence_values;
mod session;
mod store;
mod volatility;

pub use access::{Actor, denied};
pub use catalog::{Catalog, CatalogVersion};
pub use definition::*;
pub use dependency::{Address, Dependency, DependencyKind, Part};
pub use handle::Handle;
pub use object::{Definition, Name, Object};
pub use oid::Oid;
pub use removal::{Removal, Victim};
pub use search_path::SearchPath;
pub use sequence::{Counter, SequenceOptions, SequencePosition};
pub use sequence_values::SequenceValues;
pub use session::{CatalogSavepoint, CatalogSession};
pub use store::Store;
