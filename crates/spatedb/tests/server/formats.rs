//! Every release must open the data directories of the releases before it.
//!
//! `tests/formats/N` holds a directory of format `N` that crashed in the middle of a load, and what it answered just
//! before. Neither ever changes. `docs/formats.md` says how to add one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use spatedb_testclient::{Body, Client, Reply};
use tempfile::TempDir;

use crate::check::check;
use crate::process::{Process, eventually};

const ARCHIVE: &str = "data.tar.gz";
const ANSWERS: &str = "answers.txt";

fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")
}

fn tar(action: &str, archive: &Path, data_dir: &Path) {
    assert!(Command::new("tar").arg(action).arg(archive).arg("-C").arg(data_dir).arg(".").status().unwrap().success());
}

/// Each question on a line, then its rows, then an empty line.
fn transcript<'a>(client: &mut Client, questions: impl Iterator<Item = &'a str>) -> String {
    client.run("SET TimeZone = 'UTC'");
    questions.map(|question| format!("{question}\n{}\n\n", client.run(question).join("\n"))).collect()
}

/// Does the work of `work.sql`, and kills the server. Writes the directory and its answers to `folder`.
fn save(folder: &Path) {
    let (data_dir, server) = Process::fresh(&[]);
    let (mut clients, mut current) = (BTreeMap::new(), "main");
    for query in include_str!("../formats/work.sql").split("\n\n") {
        let (switches, lines): (Vec<_>, Vec<_>) = query.lines().partition(|line| line.starts_with("\\on "));
        current = switches.last().map_or(current, |line| &line["\\on ".len()..]);
        clients.entry(current).or_insert_with(|| server.connect()).run(&lines.join("\n"));
    }
    let (mut witness, mut loader) = (server.connect(), server.connect());
    let questions = include_str!("../formats/questions.sql").lines().skip(1);
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(ANSWERS), transcript(&mut witness, questions)).unwrap();
    let unused_types = "SELECT typname FROM pg_type WHERE typtype = 'b' AND typcategory <> 'A'
                        AND oid NOT IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'every_type'::regclass)";
    assert_eq!(witness.run(unused_types), ["pg_node_tree"], "every type that a user can store belongs in work.sql");

    loader.send_query("COPY loaded FROM STDIN");
    assert_eq!(loader.receive(), Reply::CopyIn);
    let mut rows = (10_000..).map(|id| format!("{id}\t{}\n", "w".repeat(1000)));
    eventually(|| {
        rows.by_ref().take(100).for_each(|row| loader.send(b'd', Body::default().bytes(row.as_bytes())));
        loader.flush();
        witness.run("SELECT 1 FROM pg_stat_progress_copy WHERE tuples_processed > 8000").pop()
    });
    // A commit takes the load's records to the disk with it.
    witness.run("COMMENT ON TABLE churn IS 'The last commit'");
    server.stop(Signal::KILL);
    tar("-czf", &folder.join(ARCHIVE), data_dir.path());
}

fn assert_opens(folder: &Path) {
    let (data_dir, answers) = (TempDir::new().unwrap(), fs::read_to_string(folder.join(ANSWERS)).unwrap());
    tar("-xzf", &folder.join(ARCHIVE), data_dir.path());
    let server = Process::start(data_dir.path(), &[]);
    assert!(server.log().contains("rolling back 2 unfinished transactions"), "{}", server.log());
    let mut client = server.connect();
    let questions = answers.split_terminator("\n\n").filter_map(|answer| answer.lines().next());
    assert_eq!(transcript(&mut client, questions), answers);

    let aftermath = "SELECT (TABLE spared), (SELECT count(*) FROM unlogged), obj_description('churn'::regclass),
                            nextval('ticket') > 100, (SELECT count(*) FROM pg_class WHERE relpersistence = 't')";
    assert_eq!(client.run(aftermath), ["2|0|The last commit|t|0"]);
    assert_eq!(client.run("SELECT rename_maker(1, 'Emil')"), ["Emil"]);
    assert_eq!(client.run("INSERT INTO shop.part (maker) VALUES (1) RETURNING id > 9, doubled"), ["t|3.00"]);
    assert_eq!(client.query("UPDATE cheap SET price = 5").unwrap_err().state(), "44000");
    server.stop(Signal::TERM);
    // This compares each index with the keys that today's code makes of its table's rows.
    check(data_dir.path()).unwrap();
}

#[test]
fn format_1_opens() {
    assert_opens(&formats().join("1"));
}

#[test]
fn a_directory_of_today_opens() {
    let scratch = TempDir::new().unwrap();
    let folder = std::env::var_os("SPATEDB_SAVE_FORMAT").map_or(scratch.path().into(), |name| formats().join(name));
    save(&folder);
    assert_opens(&folder);
}
