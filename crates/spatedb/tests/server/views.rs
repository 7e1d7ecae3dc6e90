//! A view that is made from another's printed definition gives the same rows.

use crate::process::Process;

const SCHEMA: &str = "
    CREATE TABLE t (id int, a int); INSERT INTO t VALUES (1, NULL), (2, 20);
    CREATE TABLE u (id int, b text); INSERT INTO u VALUES (1, 'x'), (3, NULL);
    CREATE TABLE n (n int); INSERT INTO n VALUES (1), (9);
    CREATE TABLE grows (p int, q text); INSERT INTO grows VALUES (7, 'seven');
    CREATE FUNCTION grown() RETURNS SETOF grows LANGUAGE sql AS 'TABLE grows'";

/// `change` is made between creating the views and printing them.
fn check_restored(queries: &[&str], change: &str) {
    let (_data, server) = Process::fresh(&["-c", "synchronous_commit=off"]);
    let mut client = server.connect();
    client.run(SCHEMA);
    for (number, query) in queries.iter().enumerate() {
        client.run(&format!("CREATE VIEW v{number} AS {query}"));
    }
    client.run(change);
    for number in 0..queries.len() {
        for pretty in [false, true] {
            let printed = client.run(&format!("SELECT pg_get_viewdef('v{number}', {pretty})")).concat();
            client.run(&format!("CREATE VIEW restored AS {printed}"));
            let [before, after] = [format!("v{number}"), "restored".to_owned()]
                .map(|view| client.run(&format!("SELECT row_to_json(v)::text FROM {view} v ORDER BY 1")));
            assert_eq!(before, after, "{printed}");
            let again = client.run(&format!("SELECT pg_get_viewdef('restored', {pretty})")).concat();
            assert!(again.matches("SELECT").count() <= printed.matches("SELECT").count(), "{printed}\n{again}");
            client.run("DROP VIEW restored");
        }
    }
}

#[test]
fn functions_whose_rows_have_grown() {
    let queries = [
        "SELECT * FROM grown() WITH ORDINALITY",
        "SELECT * FROM ROWS FROM (grown(), generate_series(4, 5), grown()) WITH ORDINALITY g(a, b, z)",
        "SELECT row_to_json(g) FROM grown() WITH ORDINALITY g",
        "SELECT z, row_to_json(g) FROM grown() g(z)",
        "SELECT * FROM (t CROSS JOIN grown()) JOIN u USING (id)",
    ];
    check_restored(&queries, "ALTER TABLE grows ADD z int DEFAULT 99, ADD id int DEFAULT 3");
}

#[test]
fn rows_of_joins() {
    let queries = [
        "SELECT (j).id, (j).b FROM n LEFT JOIN (t JOIN u USING (id)) j ON n = j.id",
        "SELECT (j).* FROM n LEFT JOIN (t FULL JOIN u USING (id)) j ON n = j.id",
        "SELECT (j).f1 FROM n LEFT JOIN (t JOIN u USING (id)) j(f1, f2, f3) ON n = j.f1",
        "SELECT (r).b FROM (SELECT j r FROM n LEFT JOIN (t JOIN u USING (id)) j ON n = j.id) s",
        "SELECT row_to_json(j) FROM (t CROSS JOIN u) j",
        "SELECT row_to_json(j) FROM t JOIN u USING (id) AS j",
        "SELECT row_to_json(j) FROM n r LEFT JOIN (t FULL JOIN u USING (id)) j(x, \"Y\") ON n = x",
        "SELECT jsonb_agg(j ORDER BY j) FROM (t JOIN u USING (id)) j",
        "SELECT to_json(j), (j).b, count(*) FROM (t FULL JOIN u USING (id)) j GROUP BY j",
        "SELECT to_json(j) FROM (t JOIN u USING (id)) j GROUP BY id, a, b",
        "SELECT to_json(j) FROM (t FULL JOIN u USING (id)) j GROUP BY id, a, b",
        "SELECT j::text FROM (t FULL JOIN u USING (id)) j GROUP BY ROLLUP (id, a, b)",
        "SELECT CASE WHEN s IS DISTINCT FROM NULL THEN ROW(rank() OVER ()) END::text FROM (SELECT 1) s",
        "SELECT (j).b FROM n LEFT JOIN (t JOIN u USING (id)) j ON n = id GROUP BY ROLLUP (j)",
        "SELECT j = j x, ROW(id, a, b) = j y, j IS NULL z FROM (t JOIN u USING (id)) j",
    ];
    check_restored(&queries, "ALTER TABLE t RENAME a TO renamed");
}

#[test]
fn rows_that_are_compared_as_values() {
    let queries = [
        "SELECT ROW(ROW(id, a)) = ROW(ROW(id, a)) x, ROW(ROW(id, a), 1) <> ROW(ROW(id, a), 1) y FROM t",
        "SELECT ROW(id, a)::record <= ROW(id, a) x, ROW(id, a)::record = (SELECT ROW(id, a)) y FROM t",
        "SELECT ROW(ROW(id, a)) IN (SELECT ROW(id, a) FROM t) x, ROW(ROW(id, a)) = (SELECT ROW(id, a)) y FROM t",
    ];
    check_restored(&queries, "");
}

#[test]
fn columns_that_share_a_name() {
    let queries = [
        "SELECT row_to_json(s) FROM (SELECT * FROM t, u) s",
        "SELECT row_to_json(s), s.b FROM n LEFT JOIN (SELECT * FROM t, u) s ON n = 1",
        "SELECT row_to_json(s), ROW(s.*)::text FROM n LEFT JOIN (SELECT * FROM t, u) s ON n = 1",
        "WITH s AS (SELECT * FROM t, u) SELECT row_to_json(s), ROW(s.*)::text FROM s",
        "SELECT row_to_json(s) FROM unnest('{1}'::int[], '{2}'::int[]) s",
        "SELECT row_to_json(s) FROM t s(x, x)",
        "SELECT ROW((r).*)::text FROM (SELECT j r FROM n LEFT JOIN (t CROSS JOIN u) j ON n = 1) q",
        "SELECT ROW((r).*)::text FROM (SELECT s r FROM (SELECT * FROM t, u) s) q",
        "SELECT (r).a_1 FROM (SELECT s r FROM (SELECT 1 a, 2 a, 3 a_1) s) q",
    ];
    check_restored(&queries, "");
}
