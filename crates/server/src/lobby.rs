//! Bounds the clients that have connected but not yet logged in.
//!
//! Turning newcomers away when the lobby is full would let anyone shut the server by opening sockets and saying nothing.
//! So newcomers wait in the kernel's queue, and whoever has lingered longest makes room for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::socket::Socket;

pub struct Lobby {
    capacity: usize,
    /// How long a client is safe from being put out.
    grace: Duration,
    clients: Mutex<Clients>,
    left: Condvar,
}

#[derive(Default)]
struct Clients {
    by_ticket: BTreeMap<u64, (Instant, Arc<Socket>)>,
    issued: u64,
}

/// A client's place, until it is dropped.
pub struct Ticket {
    lobby: Arc<Lobby>,
    number: u64,
}

impl Lobby {
    pub fn new(capacity: usize, grace: Duration) -> Self {
        Self { capacity, grace, clients: Mutex::default(), left: Condvar::new() }
    }

    /// Waits for room.
    pub fn enter(self: &Arc<Self>, client: Arc<Socket>) -> Ticket {
        let mut clients = self.clients.lock();
        while clients.by_ticket.len() >= self.capacity
            && let Some(oldest) = clients.by_ticket.first_entry()
        {
            let safe_until = oldest.get().0 + self.grace;
            if safe_until <= Instant::now() {
                oldest.remove().1.hang_up();
            } else {
                self.left.wait_until(&mut clients, safe_until);
            }
        }
        clients.issued += 1;
        let number = clients.issued;
        clients.by_ticket.insert(number, (Instant::now(), client));
        Ticket { lobby: Arc::clone(self), number }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lobby.clients.lock().by_ticket.remove(&self.number);
        self.lobby.left.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn whoever_has_lingered_longest_makes_room() {
        let lobby = Arc::new(Lobby::new(2, Duration::from_millis(1)));
        let clients = [(); 4].map(|()| Arc::new(Socket::new(UnixStream::pair().unwrap().0.into()).unwrap()));
        drop(lobby.enter(clients[0].clone()));
        let _tickets: Vec<_> = clients[1..].iter().map(|client| lobby.enter(client.clone())).collect();
        assert_eq!(clients.map(|client| client.is_ending()), [false, true, false, false]);
    }
}
