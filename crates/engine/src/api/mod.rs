//! The handles through which other crates use the engine.

mod copies;
mod engine;
mod heap;
mod index;
mod register;
mod session;

pub use copies::{commit_time, follow};
pub use engine::{Engine, UndoStats};
pub use heap::{Heap, HeapScan, Load};
pub use index::{Index, IndexScan, Origin, SortedInsert};
pub use register::Register;
pub use session::{Session, SessionHandle};
