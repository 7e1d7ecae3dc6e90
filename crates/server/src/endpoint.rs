//! The places where the server listens: TCP addresses and Unix sockets.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Settings;

use crate::policy::{items, trusts};

/// The standard library's 128 would make a pool that opens all at once wait for retransmissions.
const BACKLOG: i32 = i32::MAX;

/// Where clients can connect. Dropping it removes the Unix sockets' files.
#[derive(Default)]
pub struct Endpoints {
    pub port: u16,
    pub addresses: Vec<IpAddr>,
    pub socket_files: Vec<PathBuf>,
}

impl Drop for Endpoints {
    fn drop(&mut self) {
        // The next server takes over a file that is left.
        self.socket_files.iter().for_each(|path| _ = fs::remove_file(path));
    }
}

pub fn bind_all(settings: &Settings) -> Result<(Endpoints, Vec<OwnedFd>)> {
    let (mut endpoints, mut sockets) = (Endpoints::default(), Vec::new());
    let (addresses, asked_port) = (addresses(settings)?, settings.get("port").integer() as u16);
    endpoints.port = asked_port;
    for (address, optional) in addresses {
        match bind_tcp((address, endpoints.port).into()) {
            Ok((socket, port)) => {
                endpoints.port = port;
                endpoints.addresses.push(address);
                sockets.push(socket);
            }
            // Clients of "localhost" try IPv6 first, so a port that is taken there would lead them to another program.
            Err(cause) if optional && (cause.kind() != ErrorKind::AddrInUse || asked_port == 0) => {
                tracing::debug!("not listening on {address}: {cause}");
            }
            Err(cause) => return Err(refusal(format_args!("port {} of {address}", endpoints.port), &cause)),
        }
    }
    for directory in items(settings, "unix_socket_directories") {
        let path = Path::new(directory).join(format!(".s.PGSQL.{}", endpoints.port));
        let path = std::path::absolute(&path).unwrap_or(path);
        sockets.push(bind_unix(&path).map_err(|cause| refusal(format_args!("socket \"{}\"", path.display()), &cause))?);
        endpoints.socket_files.push(path);
    }
    if sockets.is_empty() || endpoints.port == 0 {
        return Err(Error::new(SqlState::CONFIG_FILE_ERROR, "there is nowhere to listen")
            .hint("Set \"listen_addresses\", or else \"unix_socket_directories\" and a port other than 0."));
    }
    Ok((endpoints, sockets))
}

fn refusal(place: std::fmt::Arguments<'_>, cause: &io::Error) -> Error {
    let error = Error::io(format_args!("listen on {place}"), cause);
    match cause.kind() {
        ErrorKind::AddrInUse => error.hint("Another server may be running there. Choose another port with -p."),
        _ => error,
    }
}

/// Each with whether the server can do without it, as on a machine that has no IPv6.
fn addresses(settings: &Settings) -> Result<Vec<(IpAddr, bool)>> {
    let mut addresses: Vec<(IpAddr, bool)> = Vec::new();
    for host in items(settings, "listen_addresses") {
        let found = match host {
            "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            "*" => vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()],
            _ => (host, 0)
                .to_socket_addrs()
                .map_err(|cause| Error::io(format_args!("find the address of \"{host}\""), &cause))?
                .map(|address| address.ip())
                .collect(),
        };
        if trusts(settings) && !found.iter().all(IpAddr::is_loopback) {
            let message = format!("cannot listen on \"{host}\" with trust authentication");
            return Err(Error::new(SqlState::CONFIG_FILE_ERROR, message)
                .detail("Anyone who could reach that address would be a superuser.")
                .hint("Leave out --auth trust, or listen on loopback only."));
        }
        for (position, address) in found.into_iter().enumerate() {
            if addresses.iter().all(|&(known, _)| known != address) {
                addresses.push((address, position > 0));
            }
        }
    }
    Ok(addresses)
}

/// Also returns the port, which the system chooses if it is zero.
fn bind_tcp(address: SocketAddr) -> io::Result<(OwnedFd, u16)> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, BACKLOG)?;
    let port = SocketAddr::try_from(rustix::net::getsockname(&socket)?)?.port();
    Ok((socket, port))
}

fn bind_unix(path: &Path) -> io::Result<OwnedFd> {
    // A server that was killed leaves its socket behind, with nobody answering.
    if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|cause| cause.kind() == ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    let socket = UnixListener::bind(path)?;
    // Other users may connect too. They are asked for a password.
    fs::set_permissions(path, Permissions::from_mode(0o777))?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}
