//! Registers.

use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_storage::{Lsn, MAX_ITEM, Need, Op, Persistence, Space, StorageId};

use super::heap::no_such;
use super::{Engine, Session};
use crate::kernel::{FIRST_PAGE, Kernel};
use crate::objects::{Kind, Object};

/// A few durable bytes that no rollback restores: a sequence's state.
#[derive(Clone)]
pub struct Register {
    kernel: Arc<Kernel>,
    space: Arc<Space>,
}

impl Engine {
    /// Takes a server-wide latch: keep the handle.
    pub fn register(&self, id: StorageId) -> Result<Register> {
        match self.kernel.object(id) {
            Some(Object::Register(space)) => Ok(Register { kernel: self.kernel.clone(), space }),
            _ => Err(no_such("register", id)),
        }
    }
}

impl Session {
    /// A rollback removes it again.
    pub fn create_register(&mut self) -> Result<Register> {
        let id = self.create(&[Kind::Register], Persistence::Logged)?;
        self.engine().register(id)
    }
}

impl Register {
    pub fn id(&self) -> StorageId {
        self.space.id()
    }

    /// Empty until first set.
    pub fn get(&self) -> Result<Vec<u8>> {
        let page = self.kernel.storage.read(&self.space, FIRST_PAGE)?.ok_or_else(|| no_such("register", self.id()))?;
        Ok(page.page().item(0).to_vec())
    }

    /// Returns the position at which the change is durable.
    pub fn set(&self, bytes: &[u8]) -> Result<Lsn> {
        if bytes.len() > MAX_ITEM {
            return Err(Error::internal("a register's value must fit in a page"));
        }
        self.kernel.make_room(Need::Essential)?;
        let mut page =
            self.kernel.storage.write(&self.space, FIRST_PAGE)?.ok_or_else(|| no_such("register", self.id()))?;
        Ok(self.kernel.storage.edit(&mut page, &[Op::Put { slot: 0, item: bytes }]))
    }
}
