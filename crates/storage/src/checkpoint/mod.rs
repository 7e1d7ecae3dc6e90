//! What a checkpoint is made of, and when one is due. [`crate::checkpointer`] takes them.

mod manifest;
mod root;
mod schedule;

pub use manifest::Manifest;
pub use root::{ControlFile, Root, SEGMENT_BYTES};
pub use schedule::{Cause, CheckpointStats, Checkpoints};

/// The checkpoint that recovery would start from.
pub struct Published {
    pub control: ControlFile,
    /// With the run that the next root will have.
    pub root: Root,
    pub manifest: Manifest,
    /// False after a failed checkpoint, which has consumed the record of which map pages changed.
    pub tracks_changes: bool,
}
