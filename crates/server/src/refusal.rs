//! What a standby does with its port: it tells clients at once to look elsewhere, so that one with a list of hosts does.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::SocketFlags;
use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Severity;

use crate::lobby::Lobby;
use crate::policy::Policy;
use crate::socket::Socket;
use crate::startup;
use crate::wire::Wire;

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub fn refuse_until<T>(
    listeners: &[OwnedFd],
    lobby: &Arc<Lobby>,
    policy: &Arc<Policy>,
    mut ending: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let set_nonblocking = |on| {
        let outcome = listeners.iter().try_for_each(|listener| rustix::io::ioctl_fionbio(listener, on));
        outcome.map_err(|cause| Error::io("set the mode of a socket", &cause.into()))
    };
    set_nonblocking(true)?;
    let mut waiting: Vec<_> = listeners.iter().map(|listener| PollFd::new(listener, PollFlags::IN)).collect();
    loop {
        if let Some(ending) = ending()? {
            return set_nonblocking(false).map(|()| ending);
        }
        // A signal may cut it short, and `ending` is there to hear of that.
        _ = poll(&mut waiting, Some(&TICK));
        for cause in listeners.iter().filter_map(|listener| accept(listener, lobby, policy).err()) {
            if cause.kind() != ErrorKind::WouldBlock {
                tracing::warn!("could not accept a connection: {cause}");
                _ = poll(&mut [], Some(&TICK));
            }
        }
    }
}

fn accept(listener: &OwnedFd, lobby: &Arc<Lobby>, policy: &Arc<Policy>) -> io::Result<()> {
    let stream = rustix::net::accept_with(listener, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK)?;
    let (socket, policy) = (Arc::new(Socket::new(stream)?), Arc::clone(policy));
    let ticket = lobby.enter(Arc::clone(&socket));
    let answer = move || {
        refuse(&mut Wire::new(socket), &policy);
        drop(ticket);
    };
    thread::Builder::new().name("clients".into()).spawn(answer).map(drop)
}

fn refuse(wire: &mut Wire, policy: &Policy) {
    let error = startup::read(wire, policy, Instant::now() + policy.login_timeout).err().unwrap_or_else(|| {
        Error::new(SqlState::CANNOT_CONNECT_NOW, "the database system is not accepting connections")
            .detail("It is a standby, which takes clients only once it has been promoted.")
    });
    wire.output.report(Severity::Fatal, &error, None);
    _ = wire.flush();
}
