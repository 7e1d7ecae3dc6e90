//! A definition's link to its storage.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spatedb_engine::StorageId;
use spatedb_error::Result;

/// Dereferences to an open heap, index or counter. Only the storage id is stored.
pub struct Handle<T> {
    id: StorageId,
    /// Empty only between the decoding of a definition and its entry into a catalog.
    open: Arc<OnceLock<T>>,
}

impl<T> Handle<T> {
    pub fn new(id: StorageId, open: T) -> Self {
        Self { id, open: Arc::new(OnceLock::from(open)) }
    }

    pub fn storage_id(&self) -> StorageId {
        self.id
    }

    pub(crate) fn attach(&self, open: impl FnOnce(StorageId) -> Result<T>) -> Result<()> {
        let opened = open(self.id)?;
        self.open.get_or_init(|| opened);
        Ok(())
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.open.get().expect("storage is attached when its definition is loaded")
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { id: self.id, open: self.open.clone() }
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

impl<T> Serialize for Handle<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.id.0.serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { id: StorageId(u64::deserialize(deserializer)?), open: Arc::default() })
    }
}
