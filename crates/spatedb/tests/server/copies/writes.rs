//! Every way of writing pages reaches both a standby and an archive.

use rustix::process::Signal;
use spatedb_client::Config;
use spatedb_testclient::Client;

use super::*;

/// Large enough for the bulk writer, wherever a statement can use it.
const WRITES: &[&str] = &[
    "CREATE TABLE made AS SELECT id, md5(note) AS note FROM loaded",
    "CREATE INDEX ON made (note)",
    "INSERT INTO made SELECT id + 20000, note FROM loaded",
    "CREATE UNIQUE INDEX CONCURRENTLY ON made (id)",
    "ALTER TABLE made ALTER id TYPE bigint",
    "REINDEX TABLE loaded",
    "CREATE UNLOGGED TABLE promoted AS TABLE loaded",
    "ALTER TABLE promoted ADD PRIMARY KEY (id), SET LOGGED",
    "CREATE TABLE refilled (id serial PRIMARY KEY, note text); INSERT INTO refilled (note) SELECT note FROM loaded",
    "BEGIN; TRUNCATE refilled; INSERT INTO refilled (note) SELECT note FROM loaded WHERE id > 9; COMMIT",
    "BEGIN; INSERT INTO refilled (note) SELECT note FROM loaded; ROLLBACK",
    "CREATE TABLE large AS SELECT id % 3 AS id, string_agg(md5(note), '') AS note FROM loaded GROUP BY 1",
    "UPDATE loaded SET note = note || note WHERE id % 7 = 0; DELETE FROM loaded WHERE id % 5 = 0",
    "VACUUM FULL loaded",
];

fn digests(server: &Process) -> Vec<String> {
    let mut client = Client::connect(server.address, "shop");
    let digest = |table| format!("SELECT count(*), md5(string_agg(id || note, '' ORDER BY id)) FROM {table}");
    ["loaded", "made", "promoted", "refilled", "large"].iter().flat_map(|table| client.run(&digest(table))).collect()
}

#[test]
fn no_kind_of_load_is_missing_from_a_standby_or_an_archive() {
    let site = Site::new();
    std::fs::create_dir(site.path("archive")).unwrap();
    let primary = site.start("primary", &["-c", &setting("archive_location", &site.path("archive"))]);
    let address = url(&primary, "postgres");
    let standby = site.start("standby", &["--standby-of", &address]);
    site.run(&["backup", "backup", "-d", &address]).unwrap();

    primary.connect().run("CREATE DATABASE shop");
    let mut connection = Config::parse(&format!("{address}/shop")).unwrap().connect().unwrap();
    connection.execute("CREATE TABLE loaded (id int PRIMARY KEY, note text)").unwrap();
    let mut copy = connection.copy_in("COPY loaded FROM STDIN").unwrap();
    copy.send((0..20_000).map(|id| format!("{id}\t{id:0100}\n")).collect::<String>().as_bytes()).unwrap();
    copy.finish().unwrap();
    for write in WRITES {
        connection.execute(write).unwrap_or_else(|error| panic!("{write}: {error}"));
    }
    let expected = digests(&primary);
    assert!(primary.stop(Signal::TERM).success());

    site.run(&["promote", "-D", "standby"]).unwrap();
    site.run(&["restore", "backup", "-D", "restored", "--archive", "archive"]).unwrap();
    for (name, server) in [("standby", standby), ("restored", site.start("restored", &[]))] {
        assert_eq!(digests(&server), expected, "{name}");
        assert_eq!(Client::connect(server.address, "shop").run("SELECT nextval('refilled_id_seq')"), ["59991"]);
        assert!(server.stop(Signal::TERM).success());
        assert!(site.run(&["check", "-D", name]).unwrap().contains("faults: 0"));
    }
}
