use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use spatedb_client::{Config, Connection};
use spatedb_testclient::Client;

use super::*;
use crate::monitoring::metric_of;
use crate::process::eventually;
use crate::process::refusal;

const SYNCHRONOUS: [&str; 2] = ["-c", "synchronous_standby_names=*"];
const LOAD_ROWS: u64 = 3000;

fn standby_of(site: &Site, primary: &Process, name: &str, arguments: &[&str]) -> Process {
    site.start(name, &[&["--standby-of", &url(primary, "postgres")], arguments].concat())
}

fn await_answer(client: &mut Client, query: &str, answer: &str) {
    eventually(|| (client.run(query) == [answer]).then_some(()));
}

fn await_level(client: &mut Client) {
    await_answer(client, "SELECT flush_lsn = pg_current_wal_lsn() FROM pg_stat_replication", "t");
}

fn number(connection: &mut Connection, query: &str) -> spatedb_client::Result<u64> {
    Ok(connection.query_value(query)?.unwrap().parse().unwrap())
}

/// Moves money, and returns how many transfers this writer has now made.
fn transfer(connection: &mut Connection, writer: usize, rng: &mut fastrand::Rng) -> spatedb_client::Result<u64> {
    let (from, to, amount) = (rng.u32(..10), rng.u32(10..20), rng.i32(-99..100));
    let sql = format!(
        "UPDATE accounts SET balance = balance - ({amount}) WHERE id = {from};
         UPDATE accounts SET balance = balance + ({amount}) WHERE id = {to};
         UPDATE writers SET transfers = transfers + 1 WHERE id = {writer} RETURNING transfers"
    );
    number(connection, &sql)
}

fn load(connection: &mut Connection, batch: u64) -> spatedb_client::Result<u64> {
    let rows: String = (batch * LOAD_ROWS..).take(LOAD_ROWS as usize).map(|id| format!("{id}\t{id:0100}\n")).collect();
    let mut copy = connection.copy_in("COPY loads FROM STDIN")?;
    copy.send(rows.as_bytes())?;
    copy.finish().map(|_| batch + 1)
}

#[test]
fn promoting_a_synchronous_standby_after_a_kill_loses_nothing() {
    let (site, mut rng) = (Site::new(), fastrand::Rng::with_seed(0));
    let mut primary = site.start("0", &SYNCHRONOUS);
    // What clients have been told: each of three writers' transfers, their sum as a reader saw it, and the loads.
    let told = [0; 5].map(AtomicU64::new);
    for round in 1..=20 {
        let name = round.to_string();
        let standby = standby_of(&site, &primary, &name, &SYNCHRONOUS);
        if round == 1 {
            primary.connect().run(
                "CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT generate_series(0, 19), 0;
                 CREATE TABLE writers (id int PRIMARY KEY, transfers int); INSERT INTO writers SELECT generate_series(0, 2), 0;
                 CREATE TABLE loads (id int PRIMARY KEY, filler text)",
            );
        }
        let read = || told.each_ref().map(|count| count.load(SeqCst));
        let before = read();
        thread::scope(|scope| {
            for (client, count) in told.iter().enumerate() {
                let (mut connection, mut rng) =
                    (Config::parse(&url(&primary, "postgres")).unwrap().connect().unwrap(), rng.fork());
                scope.spawn(move || {
                    let error = loop {
                        let answer = match client {
                            0..3 => transfer(&mut connection, client, &mut rng),
                            3 => number(&mut connection, "SELECT sum(transfers) FROM writers"),
                            _ => load(&mut connection, count.load(SeqCst)),
                        };
                        match answer {
                            Ok(answer) => count.store(answer, SeqCst),
                            Err(error) => break error,
                        }
                    };
                    assert!(error.is_disconnection(), "{error}");
                });
            }
            eventually(|| read().iter().zip(before).all(|(now, before)| *now > before).then_some(()));
            // In half the rounds the standby falls behind, and the commits that it lacks must stay unheard of.
            if round % 2 == 0 {
                standby.signal(Signal::STOP);
            }
            thread::sleep(Duration::from_millis(rng.u64(..60)));
            primary.signal(Signal::KILL);
        });
        // In half of those it dies too, with whatever it had yet to read, and is promoted while it is down.
        primary = if round % 4 == 0 {
            standby.stop(Signal::KILL);
            assert!(site.run(&["promote", "-D", &name]).unwrap().contains("No server is running"));
            site.start(&name, &SYNCHRONOUS)
        } else {
            standby.signal(Signal::CONT);
            assert!(site.run(&["promote", "-D", &name]).unwrap().contains("is taking clients"));
            standby
        };
        std::fs::remove_dir_all(site.path(&(round - 1).to_string())).unwrap();

        let mut client = primary.connect();
        let mut numbers = |query| client.run(query).iter().map(|row| row.parse().unwrap()).collect::<Vec<u64>>();
        let mut found = numbers("SELECT transfers FROM writers ORDER BY id");
        let rows = numbers("SELECT count(*) FROM loads")[0];
        found.extend([found.iter().sum(), rows / LOAD_ROWS]);
        assert!(found.iter().zip(read()).all(|(found, told)| *found >= told), "round {round}: {found:?}, {told:?}");
        assert_eq!((rows % LOAD_ROWS, numbers("SELECT sum(balance) FROM accounts")[0]), (0, 0), "round {round}");
        told.iter().zip(found).for_each(|(told, found)| told.store(found, SeqCst));
    }
    assert!(primary.stop(Signal::TERM).success());
    assert!(site.run(&["check", "-D", "20"]).unwrap().contains("faults: 0"));
}

#[test]
fn a_standby_reconnects_reports_its_lag_and_trades_places() {
    let site = Site::new();
    let first = site.start("first", &["--http", "0"]);
    let (second, port) = (standby_of(&site, &first, "second", &["--http", "0"]), first.address.port().to_string());
    let refused = Client::connect_with(second.address, &[("user", "postgres")]).err().unwrap();
    assert_eq!(refused.state(), "57P03");
    let mut client = first.connect();
    await_level(&mut client);

    second.signal(Signal::STOP);
    client.run("CREATE TABLE t AS SELECT generate_series(1, 50000) a; CREATE UNLOGGED TABLE u AS SELECT 1");
    assert!(metric_of(&first, "spatedb_standby_lag_bytes{standby=\"standby\"}") > 100_000.0);
    assert_eq!(client.run("SELECT flush_lag > '0', sync_state FROM pg_stat_replication"), ["t|async"]);
    second.signal(Signal::CONT);
    await_level(&mut client);
    let sender = client.run("SELECT pid FROM pg_stat_replication").remove(0);
    assert_eq!(client.run(&format!("SELECT pg_terminate_backend({sender})")), ["t"]);
    await_answer(&mut client, &format!("SELECT pid <> {sender} FROM pg_stat_replication"), "t");

    first.stop(Signal::KILL);
    eventually(|| (metric_of(&second, "spatedb_following") == 0.0).then_some(()));
    assert!(metric_of(&second, "spatedb_follow_lag_seconds") > 0.0);
    let first = site.start("first", &["-p", &port]);
    await_level(&mut first.connect());
    first.connect().run("DELETE FROM t WHERE a > 3");

    assert!(first.stop(Signal::TERM).success());
    site.run(&["promote", "-D", "second"]).unwrap();
    site.refuses(&["promote", "-D", "second"], "already a primary");
    let first = standby_of(&site, &second, "first", &[]);
    let mut client = second.connect();
    client.run("INSERT INTO t VALUES (4)");
    await_level(&mut client);
    assert!(first.stop(Signal::TERM).success());
    assert!(refusal(&site.path("first"), &[]).contains("belongs to a standby"));

    // Both go on as primaries, and neither can follow the other again.
    site.run(&["promote", "-D", "first"]).unwrap();
    let first = site.start("first", &[]);
    assert_eq!(first.connect().run("SELECT sum(a), (SELECT count(*) FROM u) FROM t"), ["10|0"]);
    assert!(first.stop(Signal::TERM).success());
    assert!(refusal(&site.path("first"), &["--standby-of", &url(&second, "postgres")]).contains("have diverged"));
    await_answer(&mut client, "SELECT slot_name, active FROM pg_replication_slots", "standby|f");
    client.run("SELECT pg_drop_replication_slot('standby')");
    assert_eq!(client.run("SELECT count(*) FROM pg_replication_slots"), ["0"]);
}

#[test]
fn commits_wait_for_a_synchronous_standby_and_other_clients_do_not() {
    let site = Site::new();
    let primary = site.start("primary", &["--http", "0"]);
    let mut admin = primary.connect();
    admin.run("CREATE TABLE t (a int)");
    let require = |admin: &mut Client, names| {
        admin.run(&format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'"));
        admin.run("SELECT pg_reload_conf()");
    };
    let start_commit = |admin: &mut Client, waiting| {
        let mut writer = primary.connect();
        writer.send_query("INSERT INTO t VALUES (1)");
        writer.flush();
        await_answer(admin, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'", waiting);
        writer
    };
    assert_eq!(admin.query("ALTER SYSTEM SET synchronous_standby_names = 'any 2 (a)'").unwrap_err().state(), "22023");
    require(&mut admin, "east");
    let _other = standby_of(&site, &primary, "west", &["--standby-name", "west"]);
    let [mut cancelled, mut patient] = ["1", "2"].map(|waiting| start_commit(&mut admin, waiting));
    assert!(metric_of(&primary, "spatedb_unconfirmed_log_bytes") > 0.0);
    eventually(|| {
        cancelled.cancel();
        (admin.run("SELECT count(*) FROM pg_stat_activity") == ["2"]).then_some(())
    });
    assert!(cancelled.outcome().unwrap_err().message().contains("canceling the wait for synchronous replication"));

    // Readers of that commit wait too, but not past their time or their client.
    let mut hasty = primary.connect();
    hasty.run("SET statement_timeout = 500; BEGIN");
    assert!(hasty.query("TABLE t").unwrap_err().message().contains("canceling the wait"));
    let mut leaving = primary.connect();
    leaving.send_query("TABLE t");
    leaving.flush();
    await_answer(&mut admin, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'", "2");
    drop(leaving);
    await_answer(&mut admin, "SELECT count(*) FROM pg_stat_activity", "2");

    let east = standby_of(&site, &primary, "east", &["--standby-name", "east"]);
    patient.outcome().unwrap();
    east.stop(Signal::KILL);
    let mut released = start_commit(&mut admin, "1");
    require(&mut admin, "");
    released.outcome().unwrap();

    require(&mut admin, "east");
    let mut interrupted = start_commit(&mut admin, "1");
    assert!(primary.stop(Signal::TERM).success());
    assert!(interrupted.outcome().is_err());
}

#[test]
fn a_promotion_takes_up_only_the_settings_that_a_reload_would() {
    let site = Site::new();
    let primary = site.start("primary", &[]);
    let standby = Process::start(&site.path("standby"), &["--standby-of", &url(&primary, "postgres")]);
    let configure = |text| std::fs::write(site.path("standby/spatedb.conf"), text).unwrap();
    configure("work_mem = 5MB\nwal_level = replica");
    site.run(&["promote", "-D", "standby"]).unwrap();
    let mut client = standby.connect();
    let shown = "SELECT setting, pending_restart FROM pg_settings
                 WHERE name IN ('synchronous_standby_names', 'wal_level', 'work_mem') ORDER BY name";
    assert_eq!(client.run(shown), ["|f", "minimal|t", "5120|f"]);

    // It must not seem to have a synchronous standby, which it cannot.
    configure("synchronous_standby_names = '*'\nwal_level = replica");
    client.run("SELECT pg_reload_conf()");
    assert_eq!(client.run(shown), ["|f", "minimal|t", "5120|f"]);
    assert!(standby.log().contains("needs \"wal_level\" to be \"replica\""));
}
