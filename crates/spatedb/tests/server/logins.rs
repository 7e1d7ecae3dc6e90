//! Who gets in: passwords, the Unix socket, and TLS.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::Signal;
use spatedb_client::{Config, Connection};
use tempfile::TempDir;

use crate::process::{Process, refusal, serve};

const PASSWORD: &str = "pässword";

/// A server that asks for passwords, with its data, its socket and its log in one directory.
struct Site {
    directory: TempDir,
}

impl Site {
    fn new() -> Self {
        Self { directory: TempDir::new().unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let sockets = format!("unix_socket_directories={}", self.directory.path().display());
        let mut command = serve(&self.path("data"), &["--auth", "scram-sha-256", "-c", &sockets]);
        command.args(arguments).stderr(File::create(self.path("log")).unwrap());
        command
    }

    fn start(&self, arguments: &[&str]) -> Process {
        Process::spawn(self.command(arguments).env("SPATEDB_PASSWORD", PASSWORD))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }
}

/// `settings` override those that are right for the superuser over TCP. A failure gives its SQLSTATE and message.
fn connect(process: &Process, settings: &str) -> Result<Connection, String> {
    let port = process.address.port();
    let usual = format!("host=127.0.0.1 port={port} user=postgres dbname=postgres password={PASSWORD} sslmode=prefer");
    let mut config = Config::parse(&format!("{usual} {settings}")).unwrap();
    config.never_prompt();
    config.connect().map_err(|error| format!("{} {}", error.code, error.message))
}

fn refused(process: &Process, settings: &str) -> String {
    connect(process, settings).err().expect("the login is refused")
}

fn value(connection: &mut Connection, sql: &str) -> String {
    connection.query_value(sql).unwrap().unwrap_or_default()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_new_server_shows_its_password_once_and_its_own_user_needs_none() {
    let site = Site::new();
    fs::create_dir(site.path("data"))
        .and_then(|()| fs::set_permissions(site.path("data"), Permissions::from_mode(0o755)))
        .unwrap();
    let process = Process::spawn(&mut site.command(&[]));
    let password = process.greeting[2].trim().to_owned();
    let host = process.greeting.last().unwrap().split(' ').skip_while(|&word| word != "-h").nth(1).unwrap();
    let mut local = connect(&process, &format!("host={host} password=wrong")).unwrap();
    assert_eq!(value(&mut local, "SELECT inet_client_addr() IS NULL"), "t");
    assert!(refused(&process, "").starts_with("28P01"));
    assert_eq!(mode(&site.path("data")), 0o700);
    assert!(!site.log().contains(&password));

    // It takes over the socket that it left behind, and a password given later changes nothing.
    let port = process.address.port().to_string();
    process.stop(Signal::KILL);
    let process = site.start(&["-p", &port]);
    assert!(!process.greeting.concat().contains("password"));
    assert!(connect(&process, &format!("password={password}")).is_ok() && connect(&process, "").is_err());
    assert!(process.stop(Signal::TERM).success());
    assert!(!site.path(&format!(".s.PGSQL.{port}")).exists());
}

#[test]
fn a_password_is_not_shown_where_the_log_goes() {
    let site = Site::new();
    let (reader, writer) = std::io::pipe().unwrap();
    let mut child = site.command(&[]).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(reader)).map(Result::unwrap);
    let output: String = lines.take_while(|line| !line.contains("is ready")).collect();
    child.kill().and_then(|()| child.wait()).unwrap();
    let saved = site.path("data/first-password");
    assert!(output.contains(saved.to_str().unwrap()) && !output.contains(fs::read_to_string(&saved).unwrap().trim()));
    assert_eq!(mode(&saved), 0o600);
}

#[test]
fn the_first_password_can_come_from_a_file() {
    let site = Site::new();
    let file = site.path("password");
    let arguments = ["--password-file", file.to_str().unwrap()];
    fs::write(&file, "\n").unwrap();
    assert!(refusal(&site.path("data"), &arguments).contains("must hold a password"));
    fs::write(&file, "from-a-file\r\nand no more").unwrap();
    let process = site.start(&arguments);
    assert!(connect(&process, "password=from-a-file").is_ok() && connect(&process, "").is_err());
}

#[test]
fn trust_is_refused_beyond_loopback() {
    // An address that is set aside for documentation, and so on no interface.
    let site = Site::new();
    let complaint = refusal(&site.path("data"), &["--auth", "trust", "--listen", "127.0.0.1, 192.0.2.1"]);
    assert!(complaint.contains("cannot listen on \"192.0.2.1\" with trust authentication"), "{complaint}");
    assert!(!site.path("data").exists());
}

#[test]
fn tls_can_be_required_and_carries_anything() {
    let site = Site::new();
    let process = site.start(&["--tls", "required"]);
    assert!(refused(&process, "sslmode=disable").contains("this server requires TLS"));
    assert!(connect(&process, &format!("host={}", site.path("").display())).is_ok(), "the socket needs none");
    assert_eq!(mode(&site.path("data/server.key")), 0o600);

    let root = site.path("data/server.crt");
    let strict = format!("sslmode=verify-full sslrootcert={} channel_binding=require", root.display());
    assert!(refused(&process, &format!("{strict} password=wrong")).starts_with("28P01"));
    let client = &mut connect(&process, &strict).unwrap();
    assert_eq!(value(client, "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl"), "TLSv1.3");
    // Around the sizes of a record and of the buffers, where input could be left unnoticed.
    for length in (13..19).flat_map(|power| (0..40).step_by(3).map(move |less| (1 << power) - less)).chain([9_000_000])
    {
        let text = "x".repeat(length - 14);
        assert!(value(client, &format!("SELECT '{text}'")) == text, "{length}");
    }
    client.execute("CREATE TABLE t (n int)").unwrap();
    let mut copy = client.copy_in("COPY t FROM STDIN").unwrap();
    (0..100).for_each(|_| copy.send("1\n".repeat(3000).as_bytes()).unwrap());
    assert_eq!(copy.finish().unwrap(), 300_000);
}

#[test]
fn a_reload_turns_tls_on_and_keeps_a_good_certificate_over_a_bad_one() {
    let site = Site::new();
    let process = site.start(&[]);
    assert!(connect(&process, "sslmode=require").is_err());
    let admin = &mut connect(&process, "").unwrap();
    admin.execute("ALTER SYSTEM SET ssl = on").and_then(|_| admin.execute("SELECT pg_reload_conf()")).unwrap();
    assert!(connect(&process, "sslmode=require").is_ok());

    fs::set_permissions(site.path("data/server.key"), Permissions::from_mode(0o644)).unwrap();
    admin.execute("SELECT pg_reload_conf()").unwrap();
    assert!(connect(&process, "sslmode=require").is_ok() && site.log().contains("has group or world access"));
    process.stop(Signal::TERM);
    assert!(!site.command(&[]).stdout(Stdio::null()).status().unwrap().success());
}
