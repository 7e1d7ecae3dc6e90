//! `pg_catalog` and `information_schema`, and the functions that read the catalog.
//!
//! Nothing here is stored. A system relation is a definition in every catalog, so that queries bind to it like any
//! other, and a function that computes its rows from the session's version of the catalog. The session lends that
//! version, its `SearchPath` and its `Actor` through `Context::state`.

mod acl_item;
mod functions;
mod node_tree;
mod print;
mod reg;
mod routine;
mod scope;
mod tables;

pub use functions::declare_functions;
pub use print::expression_text;
pub use reg::{object_name, object_oid};
pub use scope::user_type_name;
pub use tables::{built_in, scan};
