//! The log, the buffer pool, the page store and checkpoints.
