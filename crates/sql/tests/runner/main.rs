//! Runs the scripts in `tests/sql` over the wire, against SpateDB or PostgreSQL. `tests/README.md` has the format.

mod bugs;
mod faults;
mod hot_path;
mod local;
mod player;
mod script;
mod transcript;
mod waits;

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use spatedb_server::{Listener, Server};
use spatedb_sql::{Cluster, Configuration, SimDisk};
use spatedb_testclient::Client;

use player::{Player, Product};

fn main() {
    bugs::declare();
    let entries = fs::read_dir("tests/sql").expect("the scripts are there");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the directory is readable").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    paths.sort();
    let trials = paths.into_iter().map(|path| Trial::test(name_of(&path), move || check(&path)));
    let trials = trials
        .chain([Trial::test("hot_path", hot_path::check), Trial::test("bugs", bugs::check)])
        .chain(faults::trials())
        .chain(waits::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn check(path: &Path) -> Result<(), Failed> {
    let (script, name, expected_path) = (fs::read_to_string(path)?, name_of(path), path.with_extension("out"));
    let ours = script.starts_with("\\ours");
    match std::env::var("RECORD_FROM").ok().as_deref() {
        Some("self") if ours => Ok(fs::write(expected_path, play_on_new_server(&name, &script)?)?),
        Some(address) if !ours && address != "self" => {
            Ok(fs::write(expected_path, play(address.parse()?, Product::Postgres, &name, &script))?)
        }
        _ => compare(&fs::read_to_string(expected_path)?, &play_on_new_server(&name, &script)?),
    }
}

fn new_cluster(disk: SimDisk) -> spatedb_error::Result<Cluster> {
    let mut configuration = Configuration::new("/data".into(), None);
    for (name, value) in
        [("shared_buffers", "32MB"), ("authentication", "trust"), ("port", "0"), ("unix_socket_directories", "")]
    {
        configuration.set(name, value)?;
    }
    Cluster::open(Arc::new(disk), configuration)
}

fn new_server(disk: SimDisk) -> Result<(Cluster, SocketAddr), Failed> {
    let cluster = new_cluster(disk)?;
    let listener = Listener::bind(&cluster.settings())?;
    let address = (Ipv4Addr::LOCALHOST, listener.port()).into();
    listener.serve(Server::new(cluster.clone(), || {})?)?;
    Ok((cluster, address))
}

fn play_on_new_server(name: &str, script: &str) -> Result<String, Failed> {
    let (cluster, address) = new_server(SimDisk::new(0))?;
    let transcript = play(address, Product::Spate, name, script);
    cluster.shutdown()?;
    Ok(transcript)
}

fn play(address: SocketAddr, product: Product, name: &str, script: &str) -> String {
    let database = format!("test_{name}");
    let drop_database = format!("DROP DATABASE IF EXISTS \"{database}\" WITH (FORCE)");
    let mut observer = Client::connect(address, "postgres");
    observer.run(&drop_database);
    observer.run(&format!("CREATE DATABASE \"{database}\""));
    let transcript = Player::new(address, &database, product, &mut observer).play(script);
    observer.run(&drop_database);
    transcript
}

fn compare(expected: &str, got: &str) -> Result<(), Failed> {
    if expected == got {
        return Ok(());
    }
    let difference = similar::TextDiff::from_lines(expected, got);
    Err(format!("\n{}", difference.unified_diff().context_radius(3).header("expected", "got")).into())
}
