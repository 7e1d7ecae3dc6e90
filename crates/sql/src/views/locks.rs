//! The views of locks: those held now, and the counts of all that have been.

use spatedb_engine::waits::Totals;
use spatedb_engine::{LockMode, LockTag, WaitClass, Wanted};
use spatedb_types::datetime;

use super::activity::lock_type;
use super::*;
use crate::statistics::Subject;

pub(super) const ALL: &[View] = &[PG_LOCKS, SPATE_STAT_LOCKS, SPATE_STAT_CONNECTION_LOCKS];

struct Lock {
    session: u32,
    what: Wanted,
    mode: LockMode,
    is_granted: bool,
    is_fast: bool,
}

/// Those of the engine's table, and those that PostgreSQL would have there: on transactions, and on a row's queue.
fn locks(connection: &Connection) -> Vec<Lock> {
    let listed = connection.engine.engine().locks().into_iter().map(|lock| Lock {
        session: lock.session,
        what: Wanted::Lock(lock.tag, lock.mode),
        mode: lock.mode,
        is_granted: lock.granted,
        is_fast: lock.fast_path,
    });
    let mut locks: Vec<_> = listed.collect();
    for backend in connection.cluster.0.backends.all() {
        let session = backend.id();
        let own = |what, is_fast| Lock { session, what, mode: LockMode::Exclusive, is_granted: true, is_fast };
        locks.extend(backend.activity.lock().transaction_start.map(|_| own(Wanted::Session(session), true)));
        locks.extend(backend.session.txn_id().map(|id| own(Wanted::Transaction(id), false)));
        let wanted = backend.session.lock_wait().map(|wait| wait.wanted);
        let unlisted = wanted.filter(|wanted| !matches!(wanted, Wanted::Lock(..)));
        locks.extend(unlisted.map(|what| Lock { mode: what.mode(), is_granted: false, ..own(what, false) }));
    }
    locks
}

impl Lock {
    fn database(&self, connection: &Connection) -> Option<Oid> {
        match self.what {
            Wanted::Lock(LockTag::Advisory { database, .. }, _) => Some(database),
            Wanted::Transaction(_) | Wanted::Session(_) => None,
            _ => Some(connection.cluster.0.backends.find(self.session)?.activity.lock().database),
        }
    }

    fn relation(&self, connection: &Connection) -> Option<Oid> {
        match self.what {
            Wanted::Lock(LockTag::Relation(relation), _) => Some(relation),
            Wanted::Row(heap, _) => {
                let catalog = connection.catalog.store().catalog(self.database(connection)?);
                catalog.stored_in(heap).map(|relation| relation.oid)
            }
            _ => None,
        }
    }

    /// `classid`, `objid` and `objsubid`.
    fn key(&self) -> Option<(u32, u32, i32)> {
        let (key, parts) = match self.what {
            Wanted::Lock(LockTag::Object(key), _) => (key, 0),
            Wanted::Lock(LockTag::Advisory { key, two_keys, .. }, _) => (key, 1 + i32::from(two_keys)),
            _ => return None,
        };
        Some(((key >> 32) as u32, key as u32, parts))
    }

    fn wait_start(&self, connection: &Connection) -> Option<i64> {
        let backend = (!self.is_granted).then(|| connection.cluster.0.backends.find(self.session))??;
        Some(datetime::now() - backend.waits.blocked_on()?.1.as_micros() as i64)
    }
}

/// A session has one transaction at a time, so its number is enough to join rows by.
fn virtual_transaction(session: u32) -> String {
    format!("{session}/1")
}

view! {
    PG_LOCKS = 12904 "pg_locks", |c| for lock in locks(c);
    locktype text = lock_type(lock.what);
    database oid = lock.database(c);
    relation oid = lock.relation(c);
    page int4 = if let Wanted::Row(_, row) = lock.what { Some(row.page) } else { None };
    tuple int2 = if let Wanted::Row(_, row) = lock.what { Some(i32::from(row.slot) + 1) } else { None };
    virtualxid text = if let Wanted::Session(id) = lock.what { Some(virtual_transaction(id)) } else { None };
    transactionid xid = if let Wanted::Transaction(id) = lock.what { Some(id.0 as u32) } else { None };
    classid oid = lock.key().map(|key| key.0);
    objid oid = lock.key().map(|key| key.1);
    objsubid int2 = lock.key().map(|key| key.2);
    virtualtransaction text = virtual_transaction(lock.session);
    pid int4 = lock.session;
    mode text = lock.mode.name();
    granted bool = lock.is_granted;
    fastpath bool = lock.is_fast;
    waitstart timestamptz = time(lock.wait_start(c));
}

fn by_class(totals: Totals) -> impl Iterator<Item = (WaitClass, spatedb_engine::waits::WaitCounts)> {
    WaitClass::reported().map(move |class| (class, totals[class]))
}

view! {
    SPATE_STAT_LOCKS = 12905 "spate_stat_locks", |c| for ((class, all), (_, clients)) in {
        let waits = c.cluster.statistics().waits_since_reset();
        by_class(waits.all).zip(by_class(waits.clients))
    };
    name text = class.name();
    kind text = class.kind().name();
    reach text = format!("{:?}", class.reach()).to_lowercase();
    shared int8 = count(all.shared);
    exclusive int8 = count(all.exclusive);
    blocked int8 = count(all.blocked);
    wait_time float8 = milliseconds(all.waited);
    client_wait_time float8 = milliseconds(clients.waited);
    hold_time float8 = milliseconds(all.held);
    description text = class.description();
    stats_reset timestamptz = time(c.cluster.statistics().reset_time(Subject::Locks));
}

view! {
    SPATE_STAT_CONNECTION_LOCKS = 12908 "spate_stat_connection_locks", |c| for (pid, (class, counts)) in
        c.cluster.0.backends.all().into_iter()
            .flat_map(|backend| std::iter::repeat(backend.id()).zip(by_class(backend.counts.waits_since_reset())));
    pid int4 = pid;
    name text = class.name();
    kind text = class.kind().name();
    shared int8 = count(counts.shared);
    exclusive int8 = count(counts.exclusive);
    blocked int8 = count(counts.blocked);
    wait_time float8 = milliseconds(counts.waited);
    hold_time float8 = milliseconds(counts.held);
}
