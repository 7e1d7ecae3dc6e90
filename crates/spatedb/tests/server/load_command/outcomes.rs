//! Bad rows, conflicts, dry runs and interruptions.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{Desk, ORDERS, many};

const MESSY: &str =
    "Stock\n\nid;note;price\n1;\"two\nlines\";1,5\n\n2;bad;x\n3;short\n1;\"again\n\";2,0\n4;cheap;-1,0\n5;good;3\n";

#[test]
fn rejects_have_the_lines_and_text_of_the_file() {
    let mut desk = Desk::new();
    desk.define("id int PRIMARY KEY, note text, price numeric CHECK (price > 0)");
    desk.load(MESSY, "").is(1, &["in, line 7, column \"price\"", "--rejects"]);
    desk.load(MESSY, "--omit-lines 7-8,11").is(1, &["in, line 9", "--on-conflict"]);
    desk.load(MESSY, "--rejects in").is(1, &["would overwrite"]);
    assert!(desk.rows().is_empty());

    desk.load(MESSY, "--rejects bad").is(3, &["6 rows read, 2 loaded, 4 rejected"]);
    assert_eq!(desk.rows(), ["(1,\"two\nlines\",1.5)", "(5,good,3)"]);
    desk.create(fs::read(desk.path("bad")).unwrap(), "--all-text").is(0, &[]);
    assert_eq!(
        desk.client.run("SELECT file, line, sqlstate, raw FROM t"),
        ["in|7|22P02|2;bad;x", "in|8|22P04|3;short", "in|9|23505|1;\"again\n\";2,0", "in|11|23514|4;cheap;-1,0"]
    );
}

#[test]
fn an_error_far_into_a_file_names_its_line() {
    let mut desk = Desk::new();
    desk.define("id int CHECK (id <> 2900), b text");
    desk.load(format!("Title\n\nid,b\n\n{}", many(|number| number.to_string())), "").is(1, &["in, line 2904"]);
}

#[test]
fn conflicts() {
    let mut desk = Desk::new();
    desk.create("id,v\n1,a\n", "--on-conflict skip").is(1, &["--key"]);
    desk.create("id,v\n1,a\n1,b\n", "--key ID --on-conflict update").is(0, &[]);
    desk.load("id,v\n1,c\n2,d\n", "--on-conflict skip").is(0, &["1 loaded, 0 rejected, 1 skipped"]);
    desk.load("v,id\ne,2\nf,3\n", "--on-conflict update").is(0, &["2 loaded"]);
    assert_eq!(desk.rows(), ["(1,b)", "(2,e)", "(3,f)"]);
}

#[test]
fn a_dry_run_and_a_failure_create_nothing() {
    let mut desk = Desk::new();
    desk.create(ORDERS, "--dry-run").is(0, &["CREATE TABLE \"t\"", "\"zip\" text", "| 01067 |", "5 rows read"]);
    desk.create("a,b\n1,2\n3\n", "").is(1, &["line 3", "--pad-rows"]);
    desk.create("", "").is(1, &["empty"]);
    desk.load(ORDERS, "").is(1, &["--create"]);
    desk.load(ORDERS, "-d postgresql://postgres@%2Fabsent").is(5, &["could not connect"]);
}

#[test]
fn an_interrupt_loads_nothing() {
    let mut desk = Desk::new();
    desk.define("a int, b text");
    let mut child = desk.command("-").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    // The pipe takes so much only once rows are flowing to the server.
    write!(input, "a,b\n{}", many(|number| number.to_string()).repeat(5)).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(desk.rows().is_empty());
}
