//! Sends to many sockets, or receives from them, in one system call, where io_uring is allowed.
//!
//! The first reply of a burst wakes its client, and the kernel tends to run that client at once, in our place. Within one call
//! it does not, so the client finds the whole burst waiting. And statements that run with no calls between them find more of
//! their code in the processor's caches.
//!
//! A volley waits for no socket, and reports no failure. Whatever it leaves is for an ordinary call, which also finds out
//! that a connection has ended.
#![allow(unsafe_code, reason = "a ring lends our buffers to the kernel")]

use std::io;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::thread;

use io_uring::squeue::Entry;
use io_uring::types::Fd;
use io_uring::{IoUring, opcode};
use rustix::net::{RecvFlags, SendFlags};

use crate::socket::Socket;

/// Sockets past so many are left out.
pub const MAX_SOCKETS: usize = 64;
const MAX_BYTES: usize = 1 << 30;

pub struct Volley {
    /// Empty between calls.
    ring: Option<IoUring>,
    counts: Vec<usize>,
}

impl Default for Volley {
    fn default() -> Self {
        Self { ring: IoUring::new(MAX_SOCKETS as u32).inspect_err(report_refusal).ok(), counts: Vec::new() }
    }
}

impl Volley {
    /// Returns how many bytes each socket took.
    pub fn send<'a>(&mut self, messages: impl ExactSizeIterator<Item = Option<(&'a Socket, &'a [u8])>>) -> &[usize] {
        let send = |(socket, bytes): (&Socket, &[u8])| {
            let send = opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), bytes.len().min(MAX_BYTES) as u32);
            send.flags((SendFlags::NOSIGNAL | SendFlags::DONTWAIT).bits().cast_signed()).build()
        };
        // SAFETY: the sockets and the bytes are borrowed for all of this call.
        unsafe { self.run(messages.map(|message| message.map(send))) }
    }

    /// Returns how many bytes each socket gave.
    pub fn receive<'a>(
        &mut self,
        rooms: impl ExactSizeIterator<Item = Option<(&'a Socket, &'a mut [u8])>>,
    ) -> &[usize] {
        let receive = |(socket, room): (&Socket, &mut [u8])| {
            let receive =
                opcode::Recv::new(Fd(socket.as_raw_fd()), room.as_mut_ptr(), room.len().min(MAX_BYTES) as u32);
            receive.flags(RecvFlags::DONTWAIT.bits().cast_signed()).build()
        };
        // SAFETY: the sockets are borrowed for all of this call, and the rooms exclusively.
        unsafe { self.run(rooms.map(|room| room.map(receive))) }
    }

    /// # Safety
    ///
    /// What the entries point to must be valid until this returns.
    unsafe fn run(&mut self, entries: impl ExactSizeIterator<Item = Option<Entry>>) -> &[usize] {
        self.counts.clear();
        self.counts.resize(entries.len(), 0);
        // It goes back only once it is empty, which a panic or a refusal to take all the entries would prevent.
        let Some(mut ring) = self.ring.take() else { return &self.counts };
        let mut queue = ring.submission();
        for entry in entries.zip(0..).filter_map(|(entry, position)| Some(entry?.user_data(position))) {
            // SAFETY: this call ends only when each entry has completed, or has gone with the ring unseen by the kernel.
            _ = unsafe { queue.push(&entry) };
        }
        let queued = queue.len();
        drop(queue);

        let submitted = if queued > 0 { ring.submit().inspect_err(report_refusal).unwrap_or(0) } else { 0 };
        // The kernel honours `DONTWAIT`, so all have completed by now, but the buffers' safety should not rest on that.
        while ring.completion().len() < submitted {
            thread::yield_now();
        }
        for completion in ring.completion() {
            self.counts[completion.user_data() as usize] = usize::try_from(completion.result()).unwrap_or(0);
        }
        self.ring = (submitted == queued).then_some(ring);
        &self.counts
    }
}

fn report_refusal(cause: &io::Error) {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| tracing::info!("io_uring was refused, so sockets take a system call each: {cause}"));
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;

    use super::*;

    fn pair() -> (Socket, UnixStream) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        (Socket::new(ours.into()).unwrap(), theirs)
    }

    #[test]
    fn each_client_gets_just_what_is_counted_as_sent() {
        for mut volley in [Volley::default(), Volley { ring: None, counts: Vec::new() }] {
            let ((ready, ready_peer), (slow, slow_peer), (full, _full_peer), (gone, _)) =
                (pair(), pair(), pair(), pair());
            let long: Vec<u8> = (0..1 << 24).map(|n| (n % 251) as u8).collect();
            while full.send(&long).unwrap() > 0 {}
            let mut messages = [None; MAX_SOCKETS];
            messages[..3].copy_from_slice(&[&gone, &full, &slow].map(|socket| Some((socket, &long[..]))));
            messages[MAX_SOCKETS - 1] = Some((&ready, &long[..5]));

            let sent = volley.send(messages.into_iter()).to_vec();
            assert_eq!((sent[0], sent[1], sent[MAX_SOCKETS - 1]), (0, 0, if volley.ring.is_some() { 5 } else { 0 }));
            assert!(sent[2] < long.len());
            drop((ready, slow));
            for (mut peer, count) in [(ready_peer, sent[MAX_SOCKETS - 1]), (slow_peer, sent[2])] {
                let mut received = Vec::new();
                peer.read_to_end(&mut received).unwrap();
                assert!(received == long[..count]);
            }
        }
    }

    #[test]
    fn what_is_not_counted_as_received_stays_in_its_socket() {
        for mut volley in [Volley::default(), Volley { ring: None, counts: Vec::new() }] {
            let ((gone, _), (silent, _silent_peer), (talkative, mut peer)) = (pair(), pair(), pair());
            peer.write_all(b"abcdef").unwrap();
            let mut rooms = [[0; 4]; 3];
            let offers = [&gone, &silent, &talkative].into_iter().zip(&mut rooms);
            let counts = volley.receive(offers.map(|(socket, room)| Some((socket, &mut room[..])))).to_vec();
            assert_eq!(counts, [0, 0, if volley.ring.is_some() { 4 } else { 0 }]);

            let mut rest = [0; 8];
            let count = talkative.receive(&mut rest).unwrap();
            assert_eq!([&rooms[2][..counts[2]], &rest[..count]].concat(), b"abcdef");
        }
    }
}
