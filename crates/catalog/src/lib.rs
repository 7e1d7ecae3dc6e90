//! The stored catalog and its immutable versions.
