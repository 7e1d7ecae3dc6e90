//! A server on a disk of its own, and a way for others to reach it.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use spatedb_engine::{Engine, SimDisk, WalLevel};
use spatedb_error::{Error, Result};
use spatedb_replication::*;

use crate::history::{History, Model, UNLOGGED, read_all};
use crate::rig::{self, Contents};

pub const BACKUP: &str = "/backup";

/// Seeds enough for a share of the crash points asked for, at `per_seed` each.
pub fn seeds(per_seed: u64) -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("SPATEDB_SEED", 0);
    first..first + (setting("SPATEDB_CRASH_POINTS", 90) / 3).div_ceil(per_seed)
}

pub fn replica() -> Config {
    Config { wal_level: WalLevel::Replica, ..rig::tiny() }
}

pub fn is_simulated(error: &Error) -> bool {
    error.to_string().contains("simulated")
}

/// Only a test that is stuck waits this long.
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let (mut waited, pause) = (Duration::ZERO, Duration::from_millis(1));
    while !condition() {
        assert!(waited < Duration::from_secs(120), "never happened: {what}");
        let began = Instant::now();
        std::thread::sleep(pause);
        waited += began.elapsed().min(100 * pause);
    }
}

pub struct Server {
    pub engine: Engine,
    pub primary: Arc<Primary>,
}

impl Server {
    pub fn start(disk: &SimDisk, config: &Config) -> Result<Self> {
        let engine = rig::open(disk, config)?;
        Ok(Self { primary: Primary::new(engine.clone()), engine })
    }

    pub fn work(&self, history: &mut History, transactions: usize) -> Result<()> {
        let mut session = self.engine.session();
        (0..transactions).try_for_each(|_| history.transaction(&mut session))
    }

    pub fn address(&self) -> Address {
        Address(Arc::new(Mutex::new(Some(self.primary.clone()))))
    }

    pub fn back_up(&self, to: &SimDisk) -> Result<ImageInfo> {
        take_backup(self.address().connect()?, Arc::new(to.clone()), Path::new(BACKUP), &mut |_, _, _| {})
    }
}

/// Where a server may be listening. Connections to one that has left fail.
#[derive(Clone, Default)]
pub struct Address(Arc<Mutex<Option<Arc<Primary>>>>);

impl Address {
    pub fn set(&self, server: Option<&Server>) {
        *self.0.lock().unwrap() = server.map(|server| server.primary.clone());
    }

    fn server(&self) -> Result<Arc<Primary>> {
        self.0.lock().unwrap().clone().ok_or_else(|| Error::internal("simulated network failure"))
    }

    pub fn connect(&self) -> Result<Box<dyn Link>> {
        let primary = self.server()?;
        let sender = Sender::new(primary.clone(), Peer::default(), Duration::from_millis(5));
        Ok(Box::new(Connection { address: self.clone(), primary, sender }))
    }

    pub fn standby(&self, disk: &SimDisk, config: &Config, name: &str) -> Result<Standby> {
        let address = self.clone();
        Standby::start(Arc::new(disk.clone()), config.clone(), name.parse()?, Box::new(move || address.connect()))
    }
}

struct Connection {
    address: Address,
    primary: Arc<Primary>,
    sender: Sender,
}

impl Link for Connection {
    fn request(
        &mut self,
        request: &str,
        _: Option<Duration>,
        receive: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Self { address, primary, sender } = self;
        let check = || Arc::ptr_eq(&address.server()?, primary).then_some(()).ok_or(Error::internal("simulated reset"));
        check()?;
        sender.answer(request, &mut |message| check().and_then(|()| receive(message)))
    }
}

pub fn restore(
    disk: &SimDisk,
    archive: Option<&dyn Archive>,
    target: Target,
    branch: Option<RunId>,
) -> Result<Restored> {
    let restore = Restore { backup: Path::new(BACKUP), archive, target, branch };
    restore.run(Arc::new(disk.clone()), replica(), &mut |_, _, _| {})
}

/// What a server finds on a disk after a power cut, having verified it.
pub fn contents(disk: &SimDisk) -> Result<Model> {
    let engine = rig::open(&disk.restart(), &replica())?;
    engine.verify(&mut |fault| panic!("{fault}"))?;
    read_all(&mut engine.session())
}

/// What a copy has of a state.
pub fn logged(model: &Model) -> Model {
    let mut model = model.clone();
    model.entry(UNLOGGED).and_modify(Contents::clear);
    model
}
