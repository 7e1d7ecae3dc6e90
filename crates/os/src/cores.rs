//! Where threads run. Only speed may depend on any of this, and outside Linux no core is ever known.

use std::sync::LazyLock;

pub use platform::Confinement;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Core(usize);

impl Core {
    /// By the kernel's number for it. It need not exist.
    pub fn new(number: usize) -> Self {
        Self(number)
    }

    /// How many this process can keep busy, as of the first call. Asking the system reads several files.
    pub fn count() -> usize {
        static COUNT: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        *COUNT
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::marker::PhantomData;
    use std::os::fd::BorrowedFd;

    use rustix::net::sockopt::socket_incoming_cpu;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    use super::Core;

    /// Until it is dropped, its thread stays on one core. So would any that the thread started, and for ever.
    pub struct Confinement {
        core: Core,
        before: CpuSet,
        _stays_with_its_thread: PhantomData<*const ()>,
    }

    impl Core {
        /// Those that this thread may use.
        pub fn allowed() -> Vec<Self> {
            let allowed = sched_getaffinity(None).unwrap_or_default();
            (0..CpuSet::MAX_CPU).filter(|&number| allowed.is_set(number)).map(Self).collect()
        }

        pub fn is_current(self) -> bool {
            sched_getcpu() == self.0
        }

        /// Where a TCP socket's last packet came in. On loopback, that is where it was sent.
        pub fn of_last_packet(socket: BorrowedFd) -> Option<Self> {
            socket_incoming_cpu(socket).ok().filter(|&number| number != u32::MAX).map(|number| Self(number as usize))
        }

        /// Moves this thread there, if it is allowed.
        pub fn confine(self) -> Option<Confinement> {
            let is_allowed = |allowed: &CpuSet| self.0 < CpuSet::MAX_CPU && allowed.is_set(self.0);
            let before = sched_getaffinity(None).ok().filter(is_allowed)?;
            let mut only = CpuSet::new();
            only.set(self.0);
            sched_setaffinity(None, &only).ok()?;
            Some(Confinement { core: self, before, _stays_with_its_thread: PhantomData })
        }
    }

    impl Drop for Confinement {
        fn drop(&mut self) {
            // An administrator's choice in the meantime stands. So does the kernel's, if the cores have been taken away.
            if Core::allowed() == [self.core] {
                _ = sched_setaffinity(None, &self.before);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::os::fd::BorrowedFd;

    use super::Core;

    pub enum Confinement {}

    impl Core {
        pub fn allowed() -> Vec<Self> {
            Vec::new()
        }

        pub fn is_current(self) -> bool {
            false
        }

        pub fn of_last_packet(_: BorrowedFd) -> Option<Self> {
            None
        }

        pub fn confine(self) -> Option<Confinement> {
            None
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_confined_thread_sends_from_its_core_and_is_then_free_again() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut sender = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut receiver, _) = listener.accept().unwrap();
        let allowed = Core::allowed();
        assert!(!allowed.is_empty());
        for &core in &allowed {
            let confinement = core.confine().unwrap();
            assert!(core.is_current());
            assert_eq!(Core::allowed(), [core]);
            assert_eq!(allowed.iter().filter_map(|other| other.confine()).count(), 1);
            sender.write_all(b"x").unwrap();
            receiver.read_exact(&mut [0]).unwrap();
            assert_eq!(Core::of_last_packet(receiver.as_fd()), Some(core));
            drop(confinement);
            assert_eq!(Core::allowed(), allowed);
        }
    }
}
