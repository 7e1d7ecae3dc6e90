//! Acting on undo records: taking changes back, removing what commits leave behind, and doing both after a crash.

mod purge;
mod recovery;
mod rollback;

pub use purge::purge;
pub use recovery::finish_recovery;
pub use rollback::{rollback, rollback_to};
