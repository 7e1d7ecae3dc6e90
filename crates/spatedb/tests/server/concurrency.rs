//! Many connections at once, judged by invariants. Particular interleavings are tested by the SQL scripts.

use std::thread;
use std::time::Duration;

use spatedb_os::Core;
use spatedb_testclient::Client;

use crate::process::{Process, eventually};

const CLIENTS: u64 = 6;

/// Each client gets dice seeded with its number.
pub fn in_parallel<T: Send>(process: &Process, work: impl Fn(&mut Client, &mut fastrand::Rng) -> T + Sync) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let start = |seed| scope.spawn(move || work(&mut process.connect(), &mut fastrand::Rng::with_seed(seed)));
        (0..CLIENTS).map(start).collect::<Vec<_>>().into_iter().map(|client| client.join().unwrap()).collect()
    })
}

/// `None` if the transaction lost a conflict, and was rolled back.
pub fn attempt(client: &mut Client, sql: &str) -> Option<Vec<String>> {
    let outcome = client.query(sql);
    if let Err(report) = &outcome {
        assert!(matches!(report.state(), "40001" | "40P01"), "{sql}: {report:?}");
        client.run("ROLLBACK");
    }
    outcome.ok()
}

#[test]
fn transfers_keep_every_snapshot_in_balance() {
    let (_directory, process) = Process::fresh(&["-c", "deadlock_timeout=5"]);
    let mut auditor = process.connect();
    auditor.run(
        "CREATE TABLE account (id int PRIMARY KEY, balance int); CREATE INDEX ON account (balance);
         CREATE TABLE journal (n serial PRIMARY KEY); INSERT INTO account SELECT n, 100 FROM generate_series(0, 7) n",
    );
    let committed = in_parallel(&process, |client, dice| {
        let transfer = |_: &usize| {
            let (from, to, amount) = (dice.u32(..8), dice.u32(..8), dice.u32(1..50));
            let level = if dice.bool() { "READ COMMITTED" } else { "REPEATABLE READ" };
            let kept = dice.u32(..5) > 0;
            assert_eq!(client.run("SELECT count(*), sum(balance) FROM account WHERE balance > -1000000"), ["8|800"]);
            let sql = format!(
                "BEGIN ISOLATION LEVEL {level}; UPDATE account SET balance = balance - {amount} WHERE id = {from};
                 SAVEPOINT s; DELETE FROM account WHERE id = {from}; ROLLBACK TO s; INSERT INTO journal DEFAULT VALUES;
                 UPDATE account SET balance = balance + {amount} WHERE id = {to}; {}",
                if kept { "COMMIT" } else { "ROLLBACK" }
            );
            attempt(client, &sql).is_some() && kept
        };
        (0..150).filter(transfer).count()
    });
    assert_eq!(auditor.run("SELECT count(*) FROM journal"), [committed.iter().sum::<usize>().to_string()]);
    assert_eq!(auditor.run("SELECT sum(balance) FROM account"), ["800"]);
}

#[test]
fn racing_upserts_lose_nothing() {
    let (_directory, process) = Process::fresh(&[]);
    process.connect().run("CREATE TABLE tally (key int PRIMARY KEY, hits int)");
    in_parallel(&process, |client, _| {
        for key in 0..200 {
            client.run(&format!(
                "INSERT INTO tally VALUES ({key}, 1) ON CONFLICT (key) DO UPDATE SET hits = tally.hits + excluded.hits"
            ));
        }
    });
    let expected = format!("200|{CLIENTS}|{CLIENTS}");
    assert_eq!(process.connect().run("SELECT count(*), min(hits), max(hits) FROM tally"), [expected]);
}

/// Each write enters in a journal what it means to add to its key, so one that is lost, repeated or changed shows.
#[test]
fn every_kind_of_write_racing_for_three_keys_agrees_with_its_journal() {
    const WRITES: [&str; 7] = [
        "INSERT INTO t VALUES (KEY, STEP) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n RETURNING STEP",
        "INSERT INTO t VALUES (KEY, STEP) ON CONFLICT (id) DO UPDATE SET n = (SELECT t.n + excluded.n) WHERE t.n > 0
         RETURNING STEP",
        "INSERT INTO t VALUES (KEY, STEP) ON CONFLICT DO NOTHING RETURNING STEP",
        "UPDATE t SET n = n + STEP WHERE id = KEY RETURNING STEP",
        "UPDATE t SET n = (SELECT t.n + STEP) WHERE id = KEY RETURNING new.n - old.n",
        "MERGE INTO t USING (VALUES (KEY, STEP)) v (k, d) ON id = k WHEN MATCHED THEN UPDATE SET n = n + d RETURNING d",
        "DELETE FROM t WHERE id = KEY RETURNING -n",
    ];
    let (_directory, process) = Process::fresh(&["-c", "synchronous_commit=off"]);
    let mut auditor = process.connect();
    auditor.run("CREATE TABLE t (id int PRIMARY KEY, n bigint); CREATE TABLE journal (id int, step bigint)");
    in_parallel(&process, |client, dice| {
        for _ in 0..1000 {
            let (write, key, step) = (dice.choice(WRITES).unwrap(), dice.u32(..3), dice.u32(1..10));
            let sql = format!("WITH w (step) AS ({write}) INSERT INTO journal SELECT KEY, step FROM w");
            client.run(&sql.replace("KEY", &key.to_string()).replace("STEP", &step.to_string()));
        }
    });
    let drift = "SELECT sum(step) - coalesce(min(n), 0) FROM journal LEFT JOIN t USING (id) GROUP BY id";
    assert_eq!(auditor.run(drift), ["0"; 3]);
}

/// A gate stops the upsert after it has read the existing row, and before it has written it.
#[test]
fn an_upsert_that_loses_a_race_tries_again_with_the_row_that_it_proposed() {
    const UPSERT: &str = "INSERT INTO t VALUES (1, 1, 'proposed') ON CONFLICT (id)
        DO UPDATE SET n = t.n + excluded.n + (SELECT zero FROM gate FOR UPDATE) RETURNING *";
    let (_directory, process) = Process::fresh(&[]);
    let [mut upserter, mut keeper, mut rival] = [(); 3].map(|()| process.connect());
    rival.run("CREATE TABLE t (id int PRIMARY KEY, n int, origin text); CREATE TABLE gate AS SELECT 0 AS zero");
    for (change, expected) in [
        ("UPDATE t SET n = 200", "1|201|existing"),
        ("DELETE FROM t", "1|1|proposed"),
        ("UPDATE t SET id = 2", "1|1|proposed"),
    ] {
        rival.run("DELETE FROM t; INSERT INTO t VALUES (1, 100, 'existing')");
        keeper.run("BEGIN; UPDATE gate SET zero = 0");
        upserter.send_query(UPSERT);
        upserter.flush();
        eventually(|| rival.run("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'").pop());
        rival.run(change);
        keeper.run("COMMIT");
        assert_eq!(upserter.outcome().unwrap(), [expected], "{change}");
    }
}

#[test]
fn kept_plans_maintain_indexes_that_come_and_go() {
    let (_directory, process) = Process::fresh(&[]);
    process.connect().run("CREATE TABLE t (n int); CREATE INDEX by_n ON t (n)");
    in_parallel(&process, |client, dice| {
        for step in 0..200 {
            let n = dice.i32(..);
            client.run(&format!("INSERT INTO t VALUES ({n})"));
            if step % 40 == 0 {
                client.run("LOCK t; DROP INDEX by_n; CREATE INDEX by_n ON t (n)");
            }
            assert_eq!(client.run(&format!("SELECT count(*) FROM t WHERE n = {n}")), ["1"]);
        }
    });
}

#[test]
fn an_exported_snapshot_shows_the_past_and_outlives_its_exporter_only_where_adopted() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut exporter, mut importer) = (process.connect(), process.connect());
    exporter.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1)");
    let name = exporter.run("BEGIN; INSERT INTO t VALUES (2); SELECT pg_export_snapshot()").remove(0);
    let import = format!("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{name}'");
    importer.run("UPDATE t SET n = 3");
    importer.run(&import);
    exporter.run("COMMIT");
    exporter.run("VACUUM t");
    assert_eq!(importer.run("SELECT n FROM t; COMMIT"), ["1"]);
    assert_eq!(importer.query(&import).unwrap_err().state(), "42704");
}

#[test]
fn commits_do_not_wait_for_a_crowd_that_never_commits() {
    let (_directory, process) = Process::fresh(&["-c", "max_connections=10000"]);
    let mut reader = process.connect();
    reader.run("CREATE TABLE t (n int)");
    // Enough for every event loop to expect more commits.
    let mut crowd: Vec<_> = (0..6 * Core::count()).map(|_| process.connect()).collect();
    crowd.iter_mut().for_each(|client| _ = client.run("BEGIN"));
    process.connect().run("INSERT INTO t VALUES (0)");

    // Nor while the crowd keeps the loops from falling asleep.
    thread::scope(|scope| {
        let writers = scope.spawn(|| {
            in_parallel(&process, |client, _| (0..20).for_each(|_| _ = client.run("INSERT INTO t VALUES (1)")));
        });
        while !writers.is_finished() {
            crowd.iter_mut().for_each(|client| _ = client.run("SELECT 1"));
        }
    });
    assert_eq!(reader.run("SELECT count(*) FROM t"), [(1 + 20 * CLIENTS).to_string()]);
}

/// Connections follow their clients from one event loop to another, between and within transactions.
#[test]
fn clients_that_wander_among_the_cores_get_every_reply() {
    const CONNECTIONS: usize = 12;
    const ROUNDS: usize = 60;
    let (_directory, process) = Process::fresh(&[]);
    let mut auditor = process.connect();
    auditor.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 0)");
    let cores = Core::allowed();
    in_parallel(&process, |_, dice| {
        let mut clients: Vec<_> = (0..CONNECTIONS).map(|_| process.connect()).collect();
        let mut ask_all = |sql: &dyn Fn(i32) -> String, expected: &[String]| {
            let _confinement = dice.choice(&cores).and_then(|core| core.confine());
            for client in &mut clients {
                client.send_query(&sql(client.process_id));
                client.flush();
            }
            clients.iter_mut().for_each(|client| assert_eq!(client.outcome().unwrap(), expected));
        };
        ask_all(&|id| format!("INSERT INTO t VALUES ({id}, 0)"), &[]);
        for round in 1..=ROUNDS {
            ask_all(&|_| "BEGIN".into(), &[]);
            ask_all(&|id| format!("UPDATE t SET n = n + 1 WHERE id = {id} RETURNING n"), &[round.to_string()]);
            ask_all(&|_| "COMMIT".into(), &[]);
            ask_all(&|_| "UPDATE t SET n = n + 1 WHERE id = 0".into(), &[]);
        }
    });
    assert_eq!(auditor.run("SELECT n FROM t WHERE id = 0"), [(CLIENTS as usize * CONNECTIONS * ROUNDS).to_string()]);
}

/// The check has many dead entries to pass, so the other commit tends to come between its snapshot and its verdict.
#[test]
fn a_deferred_key_that_another_gives_up_during_the_check_is_no_duplicate() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut taker, mut giver) = (process.connect(), process.connect());
    taker.run("CREATE TABLE t (key int UNIQUE DEFERRABLE INITIALLY DEFERRED, n int)");
    for key in 1..=5 {
        giver.run(&format!("INSERT INTO t VALUES ({key}, 0)"));
        giver.run(&format!("BEGIN; DELETE FROM t WHERE key = {key}"));
        taker.run(&format!("BEGIN; INSERT INTO t SELECT {key}, generate_series(1, 10000)"));
        taker.run("DELETE FROM t WHERE n BETWEEN 1 AND 9999");
        thread::scope(|scope| {
            scope.spawn(|| taker.run("COMMIT"));
            thread::sleep(Duration::from_millis(key));
            giver.run("COMMIT");
        });
    }
    assert_eq!(giver.run("SELECT count(*) FROM t WHERE n = 10000"), ["5"]);
}
