//! `spatedb check`.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::Process;

/// What the command prints, as an error if it fails.
pub fn check(data_dir: &Path) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_spatedb")).arg("check").arg("-D").arg(data_dir).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

#[test]
fn a_directory_that_is_missing_empty_or_in_use_is_refused() {
    let directory = TempDir::new().unwrap();
    assert!(check(&directory.path().join("missing")).unwrap_err().contains("could not open directory"));
    assert!(check(directory.path()).unwrap_err().contains("is empty"));
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
    let _server = Process::start(directory.path(), &[]);
    assert!(check(directory.path()).unwrap_err().contains("in use"));
}

#[test]
fn a_flipped_bit_is_traced_to_its_table_or_index() {
    let (directory, server) = Process::fresh(&[]);
    server.connect().run(
        "CREATE TABLE t (n int PRIMARY KEY, word text);
         INSERT INTO t SELECT n, 'haystack ' || n FROM generate_series(1, 2000) n;
         CREATE INDEX shouted ON t (upper(word)) WHERE n > 5",
    );
    server.stop(Signal::KILL);
    assert!(check(directory.path()).unwrap().ends_with("tables: 1, rows: 2000, indexes: 2, faults: 0\n"));

    let path = directory.path().join("pages");
    for (needle, place) in [(b"HAYSTACK 1234", "index \"public.shouted\""), (b"haystack 1234", "table \"public.t\"")] {
        let mut bytes = fs::read(&path).unwrap();
        let copies: Vec<usize> =
            (0..bytes.len()).filter(|&at| bytes[at] == needle[0] && bytes[at..].starts_with(needle)).collect();
        copies.into_iter().for_each(|at| bytes[at] ^= 1);
        fs::write(&path, bytes).unwrap();
        let complaint = check(directory.path()).unwrap_err();
        assert!(complaint.contains("checksum") && complaint.contains(place), "{complaint}");
    }
}
