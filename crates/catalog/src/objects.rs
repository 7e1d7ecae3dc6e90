//! A persistent set of definitions, indexed by OID, by name and by what they depend on.

use imbl::{OrdMap, OrdSet};

use crate::{Name, Object, Oid};

/// Cloning is free, and a change copies only the paths to it.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    by_oid: OrdMap<Oid, Object>,
    /// Keyed by the name's digest, so that a lookup need not own the name.
    by_name: OrdSet<(u64, Oid)>,
    /// Pairs of an object and one that depends on it.
    by_referenced: OrdSet<(Oid, Oid)>,
}

impl Objects {
    pub fn get(&self, oid: Oid) -> Option<&Object> {
        self.by_oid.get(&oid)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.by_oid.values()
    }

    pub fn named<'a>(&'a self, name: Name<'_>) -> impl Iterator<Item = &'a Object> {
        let digest = name.digest();
        let candidates = self.by_name.range((digest, 0)..=(digest, Oid::MAX));
        candidates.filter_map(|&(_, oid)| self.get(oid)).filter(move |object| object.name() == Some(name))
    }

    /// In the order of their OIDs.
    pub fn dependents(&self, oid: Oid) -> impl Iterator<Item = &Object> {
        self.by_referenced.range((oid, 0)..=(oid, Oid::MAX)).filter_map(|&(_, dependent)| self.get(dependent))
    }

    /// Adds, replaces or removes the object with this OID.
    pub fn set(&mut self, oid: Oid, object: Option<Object>) {
        if let Some(old) = self.by_oid.remove(&oid) {
            if let Some(name) = old.name() {
                self.by_name.remove(&(name.digest(), oid));
            }
            for dependency in old.dependencies() {
                self.by_referenced.remove(&(dependency.referenced.oid, oid));
            }
        }
        let Some(object) = object else { return };
        if let Some(name) = object.name() {
            self.by_name.insert((name.digest(), oid));
        }
        for dependency in object.dependencies() {
            self.by_referenced.insert((dependency.referenced.oid, oid));
        }
        self.by_oid.insert(oid, object);
    }

    pub fn insert(&mut self, object: impl Into<Object>) {
        let object = object.into();
        self.set(object.oid(), Some(object));
    }
}
