//! A statement that panics costs its own connection, and nothing more.

use libtest_mimic::Failed;
use spatedb_sql::SimDisk;
use spatedb_testclient::{Client, Reply};

/// Before any server starts, so that every test meets the same functions.
pub fn declare() {
    spatedb_types::extend_registry("bugs", |builder| {
        let body = |args: &spatedb_types::Args<'_>| {
            assert_ne!(args.int(0), 3, "this panic is part of a test");
            Ok(args.int(0).into())
        };
        builder.function("panic_at_three(int4) -> int4", body).volatile();
    });
}

pub fn check() -> Result<(), Failed> {
    let (cluster, address) = crate::new_server(SimDisk::new(0))?;
    let mut other = Client::connect(address, "postgres");
    other.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(1, 4), 0");
    for statement in [
        "SELECT panic_at_three(id) FROM t FOR UPDATE",
        "UPDATE t SET n = panic_at_three(id)",
        "INSERT INTO t SELECT panic_at_three(id) + 10 FROM t",
        "ALTER TABLE t ALTER n TYPE bigint USING panic_at_three(id)",
    ] {
        let mut victim = Client::connect(address, "postgres");
        victim.run("BEGIN; UPDATE t SET n = 9 WHERE id = 4");
        assert_eq!(victim.query(statement).unwrap_err().state(), "XX000", "{statement}");
        assert_eq!(victim.receive(), Reply::Closed);
        assert_eq!(other.run("BEGIN; LOCK t; SELECT count(*), sum(n) FROM t; COMMIT"), ["4|0"], "{statement}");
    }
    Ok(cluster.shutdown()?)
}
