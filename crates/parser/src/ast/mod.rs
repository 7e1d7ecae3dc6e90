//! The syntax tree.
//!
//! Every field named `at` is a byte offset into the text given to the parser, ready for `Error::at`. Names are
//! already folded to lower case (unless quoted) and truncated. Syntax that PostgreSQL defines as a call of a
//! built-in function (`EXTRACT`, `TRIM`, `AT TIME ZONE`...) appears as that call.

mod access;
mod alter;
mod expr;
mod name;
mod query;
mod schema;
mod statement;
mod table;
mod utility;
mod write;

pub use access::*;
pub use alter::*;
pub use expr::*;
pub use name::*;
pub use query::*;
pub use schema::*;
pub use statement::*;
pub use table::*;
pub use utility::*;
pub use write::*;
