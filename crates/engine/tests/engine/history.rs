//! Random transactions on a few tables, beside a model of what they should leave.
//!
//! Several histories can run at once, each in a *lane*. They share the first table, in which their keys alternate, so
//! they meet on every page and never on a row. The other tables are each lane's own.

use std::collections::BTreeMap;

use fastrand::Rng;
use spatedb_engine::*;
use spatedb_error::Result;

use crate::rig::{Contents, Table, commit};

pub type Model = BTreeMap<u8, Contents>;

const KEYS: u32 = 600;
const TABLES: u8 = 3;
const SHARED: u8 = 0;
/// The table with this name is unlogged.
pub const UNLOGGED: u8 = 2;

#[derive(Clone)]
pub struct History {
    rng: Rng,
    lane: u32,
    /// A power of two.
    lanes: u32,
    /// The states that a crash may leave, oldest first: the last acknowledged, and each committed since.
    pub possible: Vec<Model>,
}

pub fn read_all(session: &mut Session) -> Result<Model> {
    History::new(0).read(session)
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), lane: 0, lanes: 1, possible: vec![Model::new()] }
    }

    /// For a database that has the shared table.
    pub fn in_lane(seed: u64, lane: u32, lanes: u32) -> Self {
        let possible = vec![Model::from([(SHARED, Contents::new())])];
        Self { rng: Rng::with_seed(seed << 8 | u64::from(lane)), lane, lanes, possible }
    }

    fn stored_name(&self, name: u8) -> u8 {
        if name == SHARED { name } else { name + TABLES * self.lane as u8 }
    }

    fn read(&self, session: &mut Session) -> Result<Model> {
        let mut model = Model::new();
        for name in 0..TABLES {
            if let Some(table) = Table::find(session, self.stored_name(name))? {
                let mut contents = table.contents(&session.snapshot())?;
                contents.retain(|key, _| key % self.lanes == self.lane);
                model.insert(name, contents);
                table.index.verify()?;
            }
        }
        Ok(model)
    }

    pub fn committed(&self) -> &Model {
        self.possible.last().unwrap()
    }

    /// Checks what recovery has left, and carries on from there.
    pub fn resume(&mut self, engine: &Engine) -> Result<()> {
        let found = self.read(&mut engine.session())?;
        let mut faults = Vec::new();
        engine.verify(&mut |fault| faults.push(fault))?;
        faults.into_iter().try_for_each(Err)?;
        for model in &mut self.possible {
            model.entry(UNLOGGED).and_modify(Contents::clear);
        }
        assert!(self.possible.contains(&found), "recovery left a state that was never committed, or an old one");
        self.possible = vec![found];
        Ok(())
    }

    fn value(&mut self, longest: usize) -> Vec<u8> {
        let length = match self.rng.u8(..20) {
            0 => self.rng.usize(..longest),
            1..5 => self.rng.usize(..1500),
            _ => self.rng.usize(..60),
        };
        let mut value = vec![self.rng.u8(..3); length];
        value.iter_mut().step_by(97).for_each(|byte| *byte = self.rng.u8(..));
        value
    }

    fn any_key(&mut self) -> u32 {
        self.rng.u32(..KEYS / self.lanes) * self.lanes + self.lane
    }

    fn likely_key(&mut self, contents: &Contents) -> u32 {
        let key = self.any_key();
        contents.range(key..).next().map_or(key, |(key, _)| *key)
    }

    pub fn transaction(&mut self, session: &mut Session) -> Result<()> {
        let mut model = self.committed().clone();
        let mut savepoints = Vec::new();
        for _ in 0..self.rng.usize(1..12) {
            match self.rng.u8(..12) {
                0 => savepoints.push((session.savepoint(), model.clone())),
                1 if !savepoints.is_empty() => {
                    savepoints.truncate(self.rng.usize(1..=savepoints.len()));
                    let (savepoint, earlier) = savepoints.last().unwrap();
                    session.rollback_to(savepoint)?;
                    model = earlier.clone();
                }
                2 if self.rng.u8(..4) == 0 => session.engine().checkpoint()?,
                3 if self.rng.u8(..2) == 0 => session.engine().purge()?,
                _ => self.statement(session, &mut model)?,
            }
        }
        if self.rng.u8(..5) == 0 {
            return session.rollback();
        }
        self.possible.push(model);
        if self.rng.u8(..4) == 0 {
            return session.commit(Durability::Asynchronous);
        }
        // Only a transaction that has written something logged promises anything about the ones before it.
        let logged = |model: &Model| {
            model.iter().filter(|(name, _)| **name != UNLOGGED).map(|(n, c)| (*n, c.clone())).collect::<Model>()
        };
        let promises = logged(&self.possible[self.possible.len() - 2]) != logged(self.committed());
        commit(session)?;
        if promises {
            self.possible.drain(..self.possible.len() - 1);
        }
        Ok(())
    }

    fn statement(&mut self, session: &mut Session, model: &mut Model) -> Result<()> {
        let name = self.rng.u8(..TABLES).min(self.rng.u8(..=TABLES));
        let stored = self.stored_name(name);
        let Some(contents) = model.get_mut(&name) else {
            Table::create(session, stored, if name == UNLOGGED { Persistence::Unlogged } else { Persistence::Logged })?;
            model.insert(name, Contents::new());
            return Ok(());
        };
        let table = Table::find(session, stored)?.unwrap();
        let (key, value) = (self.likely_key(contents), self.value(30_000));
        match self.rng.u8(..50) {
            0 if name != SHARED || self.lanes == 1 => {
                Table::drop_named(session, stored)?;
                model.remove(&name);
            }
            1..6 => {
                let (first, collides) = (self.any_key(), self.rng.u8(..5) == 0);
                let keys = (first..).step_by(self.lanes as usize).take(self.rng.u32(1..200) as usize);
                let keys = keys.filter(|key| collides || !contents.contains_key(key));
                let rows: Contents = keys.map(|key| (key, self.value(7000))).collect();
                let is_free = rows.keys().all(|key| !contents.contains_key(key));
                assert_eq!(table.load(session, &rows)?, is_free);
                contents.extend(rows.into_iter().filter(|_| is_free));
            }
            6..10 => {
                for key in contents.range(key..).take(self.rng.usize(..120)).map(|(key, _)| *key).collect::<Vec<_>>() {
                    assert!(table.delete(session, key)?);
                    contents.remove(&key);
                }
            }
            10..24 => {
                let key = self.any_key();
                assert_eq!(table.insert(session, key, &value)?, !contents.contains_key(&key));
                contents.entry(key).or_insert(value);
            }
            24..32 => {
                let moves = [key ^ self.lanes, key, self.any_key()];
                moves.into_iter().try_fold(key, |from, to| {
                    let possible = contents.contains_key(&from) && (from == to || !contents.contains_key(&to));
                    assert_eq!(table.change(session, from, |old| Some((to, old.to_vec())))?, possible);
                    let moved = possible.then(|| contents.remove(&from)).flatten();
                    contents.extend(moved.map(|value| (to, value)));
                    Result::<_>::Ok(if possible { to } else { from })
                })?;
            }
            _ => {
                assert_eq!(table.update(session, key, &value)?, contents.contains_key(&key));
                contents.entry(key).and_modify(|old| *old = value);
            }
        }
        Ok(())
    }
}
