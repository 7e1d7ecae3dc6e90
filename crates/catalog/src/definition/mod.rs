//! What the catalog knows about each kind of object. The field and variant names here are the stored format.

mod acl;
mod cluster;
mod constraint;
mod function;
mod relation;
mod statistics;
mod user_type;

pub use acl::*;
pub use cluster::*;
pub use constraint::*;
pub use function::*;
pub use relation::*;
pub use statistics::*;
pub use user_type::*;
