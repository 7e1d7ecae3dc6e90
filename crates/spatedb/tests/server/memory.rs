//! The budget for the memory of statements.

use crate::process::Process;

#[test]
fn a_statement_that_would_exhaust_memory_fails_alone() {
    let (_directory, server) = Process::fresh(&["-c", "max_query_memory=32MB"]);
    let mut client = server.connect();
    let rows = "(SELECT repeat('x', 100000) || n FROM generate_series(1, 1000) n)";
    let greedy = [
        "SELECT length(repeat('x', 500000000))".to_owned(),
        "SELECT cardinality(array_fill(1, ARRAY[30000000]))".to_owned(),
        format!("SELECT cardinality(ARRAY{rows})"),
        format!("SELECT 'a' NOT IN {rows}"),
        format!("SET LOCAL work_mem = '1GB'; SELECT count(*) FROM (SELECT DISTINCT * FROM {rows} r) d"),
        "WITH RECURSIVE r (n, pad) AS (SELECT 1, '' UNION SELECT n + 1, repeat('x', 100000) || n FROM r) SELECT max(n) FROM r"
            .to_owned(),
        "SELECT jsonb_array_length(('[' || repeat('[0],', 1000000) || '0]')::jsonb)".to_owned(),
        format!("SELECT 1 IN ({}0)", "0,".repeat(1_000_000)),
    ];
    for statement in &greedy {
        assert_eq!(client.query(statement).unwrap_err().field('C'), Some("53200"), "{statement:.100}");
        assert_eq!(client.run("SELECT length(repeat('x', 8000000))"), ["8000000"], "its memory is free again");
    }
}

#[test]
fn what_spills_stays_within_the_budget() {
    let (_directory, server) = Process::fresh(&["-c", "max_query_memory=32MB", "-c", "work_mem=1MB"]);
    let mut client = server.connect();
    let rows = "(SELECT n, repeat('x', 20000) || n AS pad FROM generate_series(1, 3000) n OFFSET 0)";
    for query in [
        format!("SELECT pad FROM {rows} r ORDER BY -n OFFSET 0"),
        format!("SELECT DISTINCT pad FROM {rows} r"),
        format!("SELECT array_agg(pad) AS pad FROM {rows} r GROUP BY n"),
        format!("SELECT a.pad FROM {rows} a JOIN {rows} b USING (pad)"),
        format!("SELECT lead(pad, 0) OVER () AS pad FROM {rows} r"),
    ] {
        assert_eq!(client.run(&format!("SELECT count(pad) FROM ({query}) q")), ["3000"], "{query}");
    }
}

#[test]
fn connections_share_one_budget() {
    let (_directory, server) = Process::fresh(&["-c", "max_query_memory=64MB"]);
    let (mut first, mut second) = (server.connect(), server.connect());
    let rows = "SELECT DISTINCT repeat('x', 100000) || n FROM generate_series(1, 400) n";
    let hold = format!(
        "BEGIN; SET LOCAL work_mem = '1GB'; DECLARE c NO SCROLL CURSOR FOR SELECT 1 FROM ({rows}) r; MOVE 399 c"
    );
    first.run(&hold);
    assert_eq!(second.query(&hold).unwrap_err().field('C'), Some("53200"));
    second.run("ROLLBACK");
    first.run("COMMIT");
    second.run(&hold);
}

#[test]
fn what_could_be_stored_can_be_read_back() {
    let (_directory, server) = Process::fresh(&["-c", "max_query_memory=64MB"]);
    let mut client = server.connect();
    client.run("CREATE TABLE wide AS SELECT ARRAY(SELECT generate_series(1, 700000)) AS x");
    assert_eq!(client.run("SELECT cardinality(x) FROM wide"), ["700000"]);
    let too_deep = "CREATE TABLE deep AS WITH RECURSIVE r (n, x) AS (SELECT 0, '1'::jsonb UNION ALL
        SELECT n + 1, JSON_QUERY(x, 'strict $' WITH WRAPPER ERROR ON ERROR) FROM r WHERE n < 2001) TABLE r";
    assert_eq!(client.query(too_deep).unwrap_err().state(), "54001");
}
