//! Every way to learn of a commit that is not yet on disk must wait until it is.

use std::time::Duration;

use libtest_mimic::Trial;
use spatedb_error::Result;
use spatedb_sql::SimDisk;

use crate::local::Session;

const SCHEMA: &str = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0);
                      CREATE TABLE copied (n int); CREATE UNLOGGED TABLE unlogged (n int); CREATE TABLE doomed ()";
const UPDATE: &str = "UPDATE t SET n = 1";
const INSERT: &str = "INSERT INTO t VALUES (2, 0)";
const DELETE: &str = "DELETE FROM t";

/// A name, the commit, what a go-between then does asynchronously, and what gives the commit away to the witness.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("row", UPDATE, "", "SELECT n FROM t"),
    ("absence", DELETE, "", "SELECT FROM t"),
    ("absence_from_index", DELETE, "", "SELECT FROM t WHERE id = 1"),
    ("no_rows_changed", UPDATE, "", "UPDATE t SET n = 2 WHERE n = 0"),
    ("duplicate_key", INSERT, "", INSERT),
    ("skipped_conflict", INSERT, "", "INSERT INTO t VALUES (2, 0) ON CONFLICT DO NOTHING"),
    ("freed_key", DELETE, "", "INSERT INTO t VALUES (1, 0)"),
    ("dropped_table", "DROP TABLE doomed", "", "TABLE doomed"),
    ("truncation", "TRUNCATE t", "", "TABLE t"),
    ("asynchronous_copy", UPDATE, "INSERT INTO copied SELECT n FROM t", "TABLE copied"),
    ("unlogged_copy", UPDATE, "INSERT INTO unlogged SELECT n FROM t", "TABLE unlogged"),
    ("notification", "UPDATE t SET n = 1; NOTIFY news", "", "SELECT"),
    ("asynchronous_notification", UPDATE, "SELECT pg_notify('news', n::text) FROM t", "SELECT"),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    CASES.iter().map(|&(name, commit, relay, question)| {
        Trial::test(format!("faults::unflushed::{name}"), move || Ok(check(commit, relay, question)?))
    })
}

fn check(commit: &str, relay: &str, question: &str) -> Result<()> {
    let disk = SimDisk::new(0);
    let cluster = super::open(&disk, 0)?;
    let (mut writer, mut go_between, mut witness) =
        (Session::open(&cluster)?, Session::open(&cluster)?, Session::open(&cluster)?);
    writer.run(SCHEMA)?;
    go_between.run("SET synchronous_commit = off")?;
    witness.run("SET synchronous_commit = off; LISTEN news")?;

    // Or the background writer could make up for a witness that does not wait.
    disk.delay_synced_writes(Duration::from_millis(50));
    writer.execute(commit, String::new())?;
    go_between.execute(relay, String::new())?;
    let answer = witness.execute(question, String::new());
    witness.handle().await_durable(&|| false)?;
    assert!(writer.handle().is_durable(), "{question} gave {answer:?} too early");
    Ok(())
}
