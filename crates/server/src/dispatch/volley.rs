//! Sends to many sockets in one system call, where io_uring is allowed.
//!
//! The first reply of a burst wakes its client, and the kernel tends to run that client at once, in our place. Within one call
//! it does not, so the client finds the whole burst waiting.
#![allow(unsafe_code, reason = "a ring lends our buffers to the kernel")]

use std::os::fd::AsRawFd;
use std::thread;

use io_uring::types::Fd;
use io_uring::{IoUring, opcode};
use rustix::net::SendFlags;

use crate::socket::Socket;

pub const MAX_SENDS: usize = 64;
const FLAGS: SendFlags = SendFlags::NOSIGNAL.union(SendFlags::DONTWAIT);

pub struct Volley {
    /// Empty between calls.
    ring: Option<IoUring>,
    sent: Vec<usize>,
}

impl Default for Volley {
    fn default() -> Self {
        Self { ring: IoUring::new(MAX_SENDS as u32).ok(), sent: Vec::new() }
    }
}

impl Volley {
    /// Returns how many bytes each socket took, and waits for none. The rest is for an ordinary send, which also finds out
    /// what went wrong. So are the messages past [`MAX_SENDS`].
    pub fn send<'a>(&mut self, messages: impl ExactSizeIterator<Item = Option<(&'a Socket, &'a [u8])>>) -> &[usize] {
        self.sent.clear();
        self.sent.resize(messages.len(), 0);
        // It goes back only once it is empty, which a panic or a refusal to take all the entries would prevent.
        let Some(mut ring) = self.ring.take() else { return &self.sent };
        let mut queue = ring.submission();
        for (message, position) in messages.zip(0..) {
            let Some((socket, bytes)) = message else { continue };
            let send = opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), bytes.len().min(1 << 30) as u32);
            // SAFETY: the socket and the bytes outlive this call, which ends only when each entry has completed or has gone
            // with the ring.
            _ = unsafe { queue.push(&send.flags(FLAGS.bits().cast_signed()).build().user_data(position)) };
        }
        let queued = queue.len();
        drop(queue);

        let submitted = ring.submit().unwrap_or(0);
        // A send that may not wait has completed by now, but the buffers' safety should not rest on that.
        while ring.completion().len() < submitted {
            thread::yield_now();
        }
        for completion in ring.completion() {
            self.sent[completion.user_data() as usize] = usize::try_from(completion.result()).unwrap_or(0);
        }
        self.ring = (submitted == queued).then_some(ring);
        &self.sent
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    use super::*;

    fn pair() -> (Socket, UnixStream) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        (Socket::new(ours.into()).unwrap(), theirs)
    }

    #[test]
    fn each_client_gets_just_what_is_counted_as_sent() {
        for mut volley in [Volley::default(), Volley { ring: None, sent: Vec::new() }] {
            let ((ready, ready_peer), (slow, slow_peer), (full, _full_peer), (gone, _)) =
                (pair(), pair(), pair(), pair());
            let long: Vec<u8> = (0..1 << 24).map(|n| (n % 251) as u8).collect();
            while full.send(&long).unwrap() > 0 {}
            let mut messages = [None; MAX_SENDS];
            messages[..3].copy_from_slice(&[&gone, &full, &slow].map(|socket| Some((socket, &long[..]))));
            messages[MAX_SENDS - 1] = Some((&ready, &long[..5]));

            let sent = volley.send(messages.into_iter()).to_vec();
            assert_eq!((sent[0], sent[1], sent[MAX_SENDS - 1]), (0, 0, if volley.ring.is_some() { 5 } else { 0 }));
            assert!(sent[2] < long.len());
            drop((ready, slow));
            for (mut peer, count) in [(ready_peer, sent[MAX_SENDS - 1]), (slow_peer, sent[2])] {
                let mut received = Vec::new();
                peer.read_to_end(&mut received).unwrap();
                assert!(received == long[..count]);
            }
        }
    }
}
