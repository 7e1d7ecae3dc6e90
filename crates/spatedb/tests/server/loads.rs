//! Loads that are large enough to run on several threads. Small ones are tested by the SQL scripts.

use std::ops::Range;

use rustix::process::Signal;
use spatedb_testclient::{Body, Client, Reply, Report};

use crate::process::Process;

/// Enough for several chunks of input, and several shares of a scan.
const ROWS: u32 = 9000;

/// Rows of CSV. Every tenth has two lines.
fn csv(ids: Range<u32>) -> Vec<String> {
    let row = |id: u32| match id % 10 {
        0 => format!("{id},\"two\nlines, \"\"é\"\"\"\n"),
        _ => format!("{id},{}\n", "€".repeat(100 + id as usize % 50)),
    };
    ids.map(row).collect()
}

/// The line on which the row at this position ends, in `csv(0..)`.
fn line_of(position: u32) -> u32 {
    position + 1 + (position / 10 + 1)
}

pub fn start(client: &mut Client, sql: &str, data: &[u8]) {
    client.send_query(sql);
    assert_eq!(client.receive(), Reply::CopyIn);
    data.chunks(8191).for_each(|piece| client.send(b'd', Body::default().bytes(piece)));
    client.flush();
}

pub fn finish(client: &mut Client) -> Result<(), Report> {
    client.send(b'c', Body::default());
    client.outcome().map(drop)
}

pub fn load(client: &mut Client, sql: &str, rows: &[String]) -> Result<(), Report> {
    start(client, sql, rows.concat().as_bytes());
    finish(client)
}

fn unload(client: &mut Client, sql: &str) -> Vec<u8> {
    client.send_query(sql);
    let data = |reply| match reply {
        Reply::CopyData(bytes) => bytes,
        Reply::Error(report) => panic!("{sql}: {report:?}"),
        _ => Vec::new(),
    };
    client.until_ready().into_iter().flat_map(data).collect()
}

fn assert_holds(client: &mut Client, source: &str, rows: &[String]) {
    assert!(unload(client, &format!("COPY {source} TO STDOUT (FORMAT csv)")) == rows.concat().as_bytes(), "{source}");
}

#[test]
fn rows_keep_their_order_whichever_thread_completes_them() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, rows) = (process.connect(), csv(0..ROWS));
    client.run("CREATE DOMAIN whole AS int CHECK (VALUE >= 0)");
    for (columns, wrong) in [
        ("id int PRIMARY KEY, body text, n int DEFAULT 7", "n <> 7"),
        ("id int CHECK (id >= 0), body text, n int GENERATED ALWAYS AS (id * 2) STORED", "n <> id * 2"),
        ("id int, body text, n serial PRIMARY KEY", "n <> id + 1"),
        ("id whole, body text, n serial", "n <> id + 1"),
    ] {
        client.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t ({columns})"));
        load(&mut client, "COPY t (id, body) FROM STDIN (FORMAT csv)", &rows).unwrap();
        assert_holds(&mut client, "t (id, body)", &rows);
        assert_eq!(client.run(&format!("SELECT count(*) FROM t WHERE {wrong}")), ["0"], "{columns}");
    }
}

#[test]
fn the_first_bad_line_is_reported_and_nothing_is_left() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE plain (id int PRIMARY KEY, body text NOT NULL)");
    client.run("CREATE TABLE numbered (LIKE plain INCLUDING ALL, n serial)");
    let (duplicate, malformed, null) = (("5,x\n", "23505"), ("x,x\n", "22P02"), ("-1,\n", "23502"));
    for table in ["plain", "numbered"] {
        for ((first, state), (second, _)) in [(duplicate, malformed), (malformed, duplicate), (null, malformed)] {
            let mut rows = csv(0..ROWS);
            (rows[4321], rows[8765]) = (first.to_owned(), second.to_owned());
            let report =
                load(&mut client, &format!("COPY {table} (id, body) FROM STDIN (FORMAT csv)"), &rows).unwrap_err();
            assert_eq!(report.state(), state);
            assert!(
                report.field('W').unwrap().starts_with(&format!("COPY {table}, line {}", line_of(4321))),
                "{report:?}"
            );
            assert_eq!(
                client.run(&format!("SELECT count(*) FROM {table} UNION ALL SELECT id FROM {table} WHERE id = 5")),
                ["0"]
            );
        }
    }
}

#[test]
fn loaded_and_rejected_rows_add_up_to_those_read() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    let is_bad = |position: &u32| position % 5 == 3;
    let spoil = |(row, position): (String, u32)| if is_bad(&position) { format!("-{row}") } else { row };
    let rows: Vec<_> = csv(0..ROWS).into_iter().zip(0..).map(spoil).collect();
    let good: Vec<_> = rows.iter().filter(|row| !row.starts_with('-')).cloned().collect();
    let bad_lines: Vec<_> = (0..ROWS).filter(is_bad).map(|position| line_of(position).to_string()).collect();
    for extra in ["n int", "n serial", "UNIQUE (id)"] {
        client.run(&format!("DROP TABLE IF EXISTS t, r; CREATE TABLE t (id int CHECK (id >= 0), body text, {extra})"));
        client.run("CREATE TABLE r (line bigint, raw text, sqlstate text, message text)");
        load(&mut client, "COPY t (id, body) FROM STDIN (FORMAT csv, ON_ERROR ignore, REJECT_TABLE r)", &rows).unwrap();
        assert_holds(&mut client, "(SELECT id, body FROM t ORDER BY id)", &good);
        assert_eq!(client.run("SELECT line FROM r WHERE sqlstate = '23514' ORDER BY line"), bad_lines);
    }
}

#[test]
fn a_stalled_load_shows_its_progress_blocks_nobody_and_dies_with_the_server() {
    let (directory, process) = Process::fresh(&[]);
    let (mut stalled, mut client, rows) = (process.connect(), process.connect(), csv(0..ROWS));
    client.run("CREATE TABLE t (id int PRIMARY KEY, body text)");
    start(&mut stalled, "COPY t FROM STDIN (FORMAT csv)", csv(ROWS..3 * ROWS).concat().as_bytes());
    let progress = "SELECT command, type FROM pg_stat_progress_copy WHERE relid = 't'::regclass";
    while client.run(progress) != ["COPY FROM|PIPE"] {}
    load(&mut client, "COPY t FROM STDIN (FORMAT csv)", &rows).unwrap();
    client.run("CHECKPOINT");
    process.stop(Signal::KILL);

    let process = Process::start(directory.path(), &[]);
    assert_holds(&mut process.connect(), "t", &rows);
}

#[test]
fn a_table_survives_a_trip_through_a_file_in_each_format() {
    let (directory, process) = Process::fresh(&[]);
    let (mut client, rows) = (process.connect(), csv(0..ROWS));
    client.run("CREATE TABLE t (id int, body text)");
    load(&mut client, "COPY t FROM STDIN (FORMAT csv)", &rows).unwrap();
    let file = directory.path().join("unloaded");
    for options in ["FORMAT text, ENCODING 'WIN1252'", "FORMAT csv, HEADER, ESCAPE '\\'", "FORMAT binary"] {
        client.run(&format!("COPY t TO '{}' ({options}); TRUNCATE t", file.display()));
        client.run(&format!("COPY t FROM 'unloaded' ({options})"));
        assert_holds(&mut client, "t", &rows);
    }
}

#[test]
fn an_insert_from_a_large_table_equals_its_query() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE source (id int, body text)");
    load(&mut client, "COPY source FROM STDIN (FORMAT csv)", &csv(0..ROWS)).unwrap();
    client.run("ALTER TABLE source ADD added int DEFAULT 3; UPDATE source SET body = NULL, added = 4 WHERE id = 77");
    // Enough out of line, in one share, that a worker leaves the rest of it to the session.
    client.run("UPDATE source SET body = repeat(id::text, 500000) WHERE id BETWEEN 100 AND 105");
    client.run("CREATE TABLE t (added int NOT NULL, id bigint PRIMARY KEY, body text, at timestamptz DEFAULT now())");

    let query = "SELECT added, id + 1, body FROM source WHERE id % 7 <> 1";
    client.run(&format!("INSERT INTO t {query}"));
    let expected = unload(&mut client, &format!("COPY ({query}) TO STDOUT"));
    client.run("CREATE TABLE copied AS SELECT * FROM t");
    for (statement, state) in [
        ("INSERT INTO t SELECT nullif(id, 8000), -id, body FROM source", "23502"),
        ("INSERT INTO t SELECT 1 / (id - 8000), id, body FROM source", "23505"),
    ] {
        assert_eq!(client.query(statement).unwrap_err().state(), state);
    }
    client.run("DROP TABLE source");
    for table in ["t", "copied"] {
        assert!(unload(&mut client, &format!("COPY {table} (added, id, body) TO STDOUT")) == expected, "{table}");
    }
}

#[test]
fn a_function_that_a_load_calls_cannot_change_its_rows() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, rows) = (process.connect(), csv(0..8 * ROWS));
    for change in ["DELETE FROM t", "UPDATE t SET id = -id - 1"] {
        client.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, body text);
             CREATE OR REPLACE FUNCTION meddle() RETURNS bool LANGUAGE sql AS '{change}; SELECT true';
             ALTER TABLE t ADD CHECK (CASE id WHEN {} THEN meddle() END)",
            rows.len() - 1
        ));
        assert_eq!(load(&mut client, "COPY t FROM STDIN (FORMAT csv)", &rows).unwrap_err().state(), "0A000");
        client.run("BEGIN");
        load(&mut client, "COPY t FROM STDIN (FORMAT csv)", &rows[..2000]).unwrap();
        assert_eq!(client.run("SELECT meddle(); COMMIT"), ["t"]);
    }
}
