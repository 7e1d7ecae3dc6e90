//! Bound queries and expressions: what a statement means once its names, types and overloads are resolved.
//!
//! Invariants that the binder upholds, and that a planner may rely on:
//!
//! - Whatever yields columns has a [`SourceId`], unique in the whole statement, and a column is named by source and
//!   position. A reference therefore means the same wherever it is moved to. An outer or lateral reference is simply
//!   one to a source defined elsewhere.
//! - Joins yield no columns of their own: references through a join's alias or `USING` list are to its inputs.
//! - Grouping and window calls are sources too. Above a [`Grouping`], expressions refer to its keys and aggregates and
//!   never to the `FROM` clause.
//! - Every conversion is explicit, no expression has the type `unknown` unless a function takes it, and both sides of
//!   a set operation have the operation's column types.
//! - Trees hold OIDs and never handles, so they can be stored. In a stored tree a view is a [`SourceKind::Relation`];
//!   in a statement bound for execution it has been replaced by its query.

mod expr;
pub mod logic;
mod modify;
mod select;
mod walk;

pub use expr::*;
pub use modify::*;
pub use select::*;
pub use spatedb_types::Oid;
pub use spatedb_types::collation;
pub use walk::{Visitor, VisitorMut};
