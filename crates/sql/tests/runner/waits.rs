//! Provokes the usual bottlenecks, and checks that each is the top wait under its own name.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use libtest_mimic::{Failed, Trial};
use spatedb_sql::SimDisk;
use spatedb_testclient::Client;

const CLIENTS: usize = 4;
const TOP_WAIT: &str = "SELECT name FROM spate_stat_locks ORDER BY client_wait_time DESC LIMIT 1";

pub fn trials() -> impl Iterator<Item = Trial> {
    type Test = fn(&mut Rig);
    let tests: [(&str, Test); 4] =
        [("hot_row", hot_row), ("blocked_ddl", blocked_ddl), ("slow_log", slow_log), ("holds", holds_and_reset)];
    tests.into_iter().map(|(name, test)| Trial::test(format!("waits::{name}"), move || run(test)))
}

struct Rig {
    disk: SimDisk,
    address: SocketAddr,
    observer: Client,
}

fn run(test: fn(&mut Rig)) -> Result<(), Failed> {
    let disk = SimDisk::new(0);
    let (cluster, address) = crate::new_server(disk.clone())?;
    let mut observer = Client::connect(address, "postgres");
    observer.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(0, 9), 0");
    observer.run("SELECT spate_stat_reset()");
    test(&mut Rig { disk, address, observer });
    Ok(cluster.shutdown()?)
}

impl Rig {
    fn connect(&self) -> Client {
        Client::connect(self.address, "postgres")
    }

    /// Each client runs its statement some times, and leaves.
    fn load(&self, statement: impl Fn(usize) -> String) {
        thread::scope(|scope| {
            for number in 0..CLIENTS {
                let (mut client, statement) = (self.connect(), statement(number));
                scope.spawn(move || (0..15).for_each(|_| drop(client.run(&statement))));
            }
        });
    }

    fn await_rows(&mut self, query: &str) {
        let found = (0..60_000).any(|_| {
            thread::sleep(Duration::from_millis(1));
            !self.observer.run(query).is_empty()
        });
        assert!(found, "{query} found nothing");
    }
}

fn hot_row(rig: &mut Rig) {
    rig.load(|_| "UPDATE t SET n = n + 1 WHERE id = 0; SELECT pg_sleep(0.005)".into());
    assert_eq!(rig.observer.run(TOP_WAIT), ["RowLock"]);
}

fn blocked_ddl(rig: &mut Rig) {
    let (mut reader, mut migrator) = (rig.connect(), rig.connect());
    reader.run("BEGIN; SELECT * FROM t");
    migrator.send_query("ALTER TABLE t ADD note text");
    // It must show before it ends, which is when somebody is looking.
    let pid = migrator.process_id;
    rig.await_rows(&format!(
        "SELECT FROM spate_stat_connection_locks WHERE pid = {pid} AND name = 'TableLock' AND wait_time > 300"
    ));
    assert_eq!(rig.observer.run(TOP_WAIT), ["TableLock"]);
    let waiters = "SELECT pid, blocked FROM spate_stat_connection_locks WHERE name = 'TableLock' AND wait_time > 0";
    assert_eq!(rig.observer.run(waiters), [format!("{pid}|1")]);
    reader.run("COMMIT");
    migrator.outcome().unwrap();
}

fn slow_log(rig: &mut Rig) {
    rig.disk.delay_synced_writes(Duration::from_millis(10));
    rig.load(|number| format!("UPDATE t SET n = n + 1 WHERE id = {number}"));
    assert_eq!(rig.observer.run(TOP_WAIT), ["LogFlush"]);

    rig.disk.delay_synced_writes(Duration::from_millis(300));
    let (mut writer, event) =
        (rig.connect(), "wait_event_type = 'IO' AND wait_event = 'LogFlush' AND state = 'active'");
    (0..200).for_each(|_| writer.send_query("UPDATE t SET n = n + 1 WHERE id = 0"));
    rig.await_rows(&format!("SELECT FROM pg_stat_activity WHERE pid = {} AND {event}", writer.process_id));
    rig.disk.delay_synced_writes(Duration::ZERO);
}

fn holds_and_reset(rig: &mut Rig) {
    let mut client = rig.connect();
    client.run(
        "BEGIN; SELECT pg_advisory_xact_lock(1), pg_advisory_xact_lock_shared(2), pg_advisory_xact_lock_shared(3)",
    );
    client.run("SELECT FROM t WHERE id < 3 FOR SHARE; UPDATE t SET n = 1 WHERE id = 5; SELECT pg_sleep(0.02); COMMIT");
    let counts = format!(
        "SELECT name, shared, exclusive, blocked, hold_time >= 20 FROM spate_stat_connection_locks
         WHERE pid = {} AND name IN ('AdvisoryLock', 'RowLock') ORDER BY name",
        client.process_id
    );
    assert_eq!(rig.observer.run(&counts), ["AdvisoryLock|2|1|0|t", "RowLock|3|1|0|t"]);
    rig.observer.run("SELECT spate_stat_reset()");
    assert_eq!(rig.observer.run(&counts), ["AdvisoryLock|0|0|0|f", "RowLock|0|0|0|f"]);
}
