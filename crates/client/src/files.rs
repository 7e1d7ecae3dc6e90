//! The files that libpq reads: passwords, services, and the list of users.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::conninfo::Settings;
use crate::{Error, Result};

pub fn in_home(path: &str) -> PathBuf {
    env::home_dir().unwrap_or_default().join(path)
}

pub fn user_name() -> Option<String> {
    let id = rustix::process::geteuid().as_raw().to_string();
    let users = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let entry = users.lines().find(|line| line.split(':').nth(2) == Some(&id));
    // Users from a directory service are not in the file.
    entry.and_then(|line| line.split(':').next()).map(str::to_owned).or_else(|| env::var("USER").ok())
}

/// The password for a host, port, database and user.
pub fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    if fs::metadata(file).ok()?.permissions().mode() & 0o077 != 0 {
        eprintln!("warning: password file \"{}\" is ignored, because others have access to it", file.display());
        return None;
    }
    find_password(&fs::read_to_string(file).ok()?, wanted)
}

fn find_password(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = password_fields(line).into_iter();
        let matches = wanted.iter().all(|wanted| fields.next().is_some_and(|field| field == "*" || field == *wanted));
        fields.next().filter(|_| matches)
    })
}

fn password_fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut rest = line.chars();
    while let Some(c) = rest.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(rest.next().unwrap_or(c)),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}

pub fn service(name: &str) -> Result<Settings> {
    let own = env::var_os("PGSERVICEFILE").map_or_else(|| in_home(".pg_service.conf"), PathBuf::from);
    let shared = env::var_os("PGSYSCONFDIR").map(|directory| Path::new(&directory).join("pg_service.conf"));
    let found = [own].into_iter().chain(shared).find_map(|file| find_service(&fs::read_to_string(file).ok()?, name));
    found.ok_or_else(|| Error::cannot_connect(format!("definition of service \"{name}\" not found")))
}

fn find_service(text: &str, name: &str) -> Option<Settings> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.find(|line| *line == format!("[{name}]"))?;
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    Some(pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_password_counts() {
        let text = "#h:*:*:*:no\nh:1:*:ann:a\\:b\\\\\n\\:\\:1:*:*:*:six\nh:*:*:*:other\nshort:*";
        assert_eq!(find_password(text, ["h", "1", "d", "ann"]).unwrap(), "a:b\\");
        assert_eq!(find_password(text, ["::1", "1", "d", "ann"]).unwrap(), "six");
        assert_eq!(find_password(text, ["h", "2", "d", "ann"]).unwrap(), "other");
        assert_eq!(find_password(text, ["short", "2", "d", "ann"]), None);
    }

    #[test]
    fn a_service_ends_at_the_next() {
        let text = "[a]\n# port=1\nhost=x\n[b]\nhost=y";
        assert_eq!(find_service(text, "a").unwrap(), [("host".to_owned(), "x".to_owned())]);
        assert_eq!(find_service(text, "c"), None);
    }
}
