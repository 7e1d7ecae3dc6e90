//! `COPY ... ON CONFLICT` with enough rows for the new ones to be inserted in bulk.

use std::collections::BTreeMap;

use spatedb_testclient::Client;

use crate::loads::{finish, load, start};
use crate::process::Process;

const APPEND: &str = "COPY t FROM STDIN (FORMAT csv) ON CONFLICT (id) DO UPDATE SET trail = t.trail || excluded.trail";
const SKIP: &str = "COPY t FROM STDIN (FORMAT csv) ON CONFLICT DO NOTHING";

fn rows(ids: impl Iterator<Item = u32>) -> Vec<String> {
    ids.zip(1..).map(|(id, line)| format!("{id},{line:.>60}\n")).collect()
}

fn contents(client: &mut Client) -> Vec<String> {
    client.run("SELECT id || ',' || trail FROM t ORDER BY id")
}

/// What applying the rows one by one leaves.
fn model(rows: &[String], appends: bool) -> Vec<String> {
    let mut table = BTreeMap::<u32, String>::new();
    for (id, trail) in rows.iter().map(|row| row.trim_end().split_once(',').unwrap()) {
        let kept = table.entry(id.parse().unwrap()).or_default();
        if appends || kept.is_empty() {
            kept.push_str(trail);
        }
    }
    table.into_iter().map(|(id, trail)| format!("{id},{trail}")).collect()
}

#[test]
fn repeated_keys_apply_in_input_order() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, mut rng) = (process.connect(), fastrand::Rng::with_seed(1));
    let near: Vec<u32> = (0..3000).map(|position| position - rng.u32(..=position.min(20))).collect();
    let rows = rows(near.into_iter().chain(10_000..18_000).chain((17_000..19_000).rev()).chain(0..500));
    for (sql, appends) in [(APPEND, true), (SKIP, false)] {
        client
            .run("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, trail text); CREATE INDEX ON t (trail)");
        load(&mut client, sql, &rows).unwrap();
        let expected = model(&rows, appends);
        assert!(contents(&mut client) == expected, "{sql}");
        assert_eq!(client.run("SELECT count(*) FROM t WHERE trail > ''"), [expected.len().to_string()]);
    }
}

#[test]
fn a_key_that_another_takes_meanwhile_is_a_conflict_like_any_other() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut loader, mut other, rows) = (process.connect(), process.connect(), rows(0..100_000));
    other.run("CREATE TABLE t (id int PRIMARY KEY, trail text)");
    start(&mut loader, APPEND, rows.concat().as_bytes());
    // Workers hold some of the input back until more comes.
    while other.run("SELECT 1 FROM pg_stat_progress_copy WHERE tuples_processed > 5000").is_empty() {
        loader.send(b'd', spatedb_testclient::Body::default().bytes("-1,\n".repeat(1000).as_bytes()));
        loader.flush();
    }
    other.run("INSERT INTO t VALUES (4321, 'first')");
    finish(&mut loader).unwrap();
    assert_eq!(other.run("SELECT trail FROM t WHERE id = 4321"), [format!("first{:.>60}", 4322)]);
    assert_eq!(other.run("SELECT count(*) FROM t WHERE id >= 0"), ["100000"]);
}

#[test]
fn the_first_bad_line_is_reported_though_it_was_put_off() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, mut rows) = (process.connect(), rows(0..5000));
    client.run("CREATE TABLE t (id int PRIMARY KEY, trail text); CREATE INDEX ON t (trail)");
    rows[2000] = format!("2000,{}\n", "x".repeat(5000));
    for later in ["x,x\n", "2500,again\n", "4000,harmless\n"] {
        rows[4000] = later.to_owned();
        let report = load(&mut client, APPEND, &rows).unwrap_err();
        assert_eq!((report.state(), report.field('W')), ("54000", Some("COPY t, line 2001")));
        assert!(contents(&mut client).is_empty());
    }
}

#[test]
fn the_foreign_keys_of_rows_that_were_put_off_are_checked() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE known (id int PRIMARY KEY); INSERT INTO known SELECT generate_series(0, 2998)");
    client.run("CREATE TABLE t (id int PRIMARY KEY REFERENCES known, trail text)");
    assert_eq!(load(&mut client, APPEND, &rows(0..3000)).unwrap_err().state(), "23503");
    load(&mut client, APPEND, &rows(0..2999)).unwrap();
}
