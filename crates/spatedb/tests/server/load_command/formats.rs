//! Formats, compression, pipes and several files.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::{Desk, ORDERS, many};

#[test]
fn tabs() {
    let mut desk = Desk::new();
    desk.create(include_str!("readings.tsv"), "").is(0, &["separated by tabs"]);
    assert_eq!(desk.rows()[2], "(\"North Pier\",\"2024-11-30 23:59:59+00\",4.0,12.75,f,)");
}

#[test]
fn json() {
    let mut desk = Desk::new();
    let lines = include_str!("events.jsonl");
    for content in [lines.to_owned(), format!("[\n{}]", lines.replace("}\n{", "},\n{").replace(",\"", ",\n \""))] {
        desk.create(content, "").is(0, &["3 loaded"]);
        assert_eq!(
            desk.columns(),
            "id bigint, kind text, day date, seen_at timestamp without time zone, cost numeric, ok boolean, label text, \
             tags jsonb"
        );
        let rows = desk.client.run("SELECT id, cost, quote_nullable(label), tags FROM t");
        assert_eq!(
            rows,
            ["9007199254740993|0.10|'first visit'|[\"a\", \"b\"]", "2|1250.75|'line\nbreak \"here\"'|[]", "3|-4|''|"]
        );
    }
    desk.create("[{\"a\":1},{\"a\":2}", "").is(1, &["ends early"]);

    desk.define("a int DEFAULT 7, b text[], c jsonb");
    desk.load("{\"b\":[\"x\\\"\",null],\"c\":\"1\"}\n{\"A\":null}\n{broken\n", "--rejects bad").is(3, &["1 rejected"]);
    assert_eq!(desk.client.run("TABLE t"), ["7|{\"x\\\"\",NULL}|\"1\"", "||"]);
}

/// Arrow wrote the file, in two row groups with Snappy.
#[test]
fn parquet() {
    let mut desk = Desk::new();
    let file = include_bytes!("types.parquet");
    desk.create(file, "").is(0, &["Parquet", "3 loaded"]);
    assert_eq!(
        desk.columns(),
        "id integer, big numeric(20,0), ratio double precision, price numeric(30,2), name text, data bytea, day date, \
         at timestamp with time zone, nanos text, nested jsonb"
    );
    assert_eq!(
        desk.client.run("TABLE t"),
        [
            "1|18446744073709551615|0.1|-0.05|007|\\x00ff|1969-12-31|2024-01-02 03:04:05.000006+00|\
             1970-01-01 00:00:00.000000001|{\"l\": [[1, null], []], \"m\": {\"k\": \"v\"}}",
            "2|||||||||",
            "3|0|NaN|12.30||\\x|2024-02-29|1900-01-01 00:00:00+00|1970-01-01 00:00:01|{\"l\": null, \"m\": {}}",
        ]
    );
    desk.create(&file[..file.len() - 20], "").is(1, &["could not read the Parquet file"]);
}

#[test]
fn parquet_fields_that_are_more_than_they_declare() {
    let mut desk = Desk::new();
    let file = include_bytes!("disguises.parquet");
    desk.define("bytes text, string jsonb, day date, duration bigint");
    desk.load(file, "").is(0, &["2 loaded"]);
    assert_eq!(desk.client.run("TABLE t"), ["hé|{\"a\": 1}|infinity|1000", "|2|-infinity|"]);
    desk.define("bytes bytea, string text, day date, duration interval");
    desk.load(file, "").is(1, &["numbers with no unit"]);
}

#[test]
fn compression() {
    let mut desk = Desk::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(ORDERS.as_bytes()).unwrap();
    for (name, bytes) in [("gzip", gzip.finish().unwrap()), ("zstd", zstd::encode_all(ORDERS.as_bytes(), 1).unwrap())] {
        desk.create(&bytes, "").is(0, &[name, "5 loaded"]);
        desk.load(&bytes[..bytes.len() - 3], "").is(1, &["ends early"]);
        assert_eq!(desk.rows().len(), 5);
    }
    desk.load(b"PK\x03\x04\x14\0", "").is(1, &["save the sheet as CSV"]);
}

#[test]
fn a_pipe_can_be_read_again() {
    let mut desk = Desk::new();
    let mut child = desk.command("- --create --quiet").stdin(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "a,b\n{}late,x\n", many(|number| number.to_string())).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(desk.client.run("SELECT count(*), max(a) FROM t"), ["3001|late"]);
}

#[test]
fn several_files_make_one_table() {
    let mut desk = Desk::new();
    fs::write(desk.path("more"), "B;c;A\n2,5;x;y\n").unwrap();
    desk.create("a,b\nz,1\n", "more").is(0, &["2 loaded"]);
    assert_eq!((desk.columns(), desk.rows().join("")), ("a text, b numeric, c text".into(), "(z,1,)(y,2.5,x)".into()));
    fs::write(desk.path("more"), "a,b\nx,bad\n").unwrap();
    desk.load("a,b\nz,1\n", "more").is(1, &["more, line 2, column \"b\""]);
    assert_eq!(desk.rows().len(), 2);
}

#[test]
fn names_and_values_stay_text() {
    let mut desk = Desk::new();
    desk.create("\"x\"\"); DROP TABLE t; --\",select\n\\.,\\N\n", "").is(0, &[]);
    assert_eq!(desk.columns(), "x\"); DROP TABLE t; -- text, select text");
    assert_eq!(desk.client.run("TABLE t"), ["\\.|\\N"]);
    desk.create("a\n1\n", "--type a=int);SELECT(1").is(1, &["which is no type"]);
}
