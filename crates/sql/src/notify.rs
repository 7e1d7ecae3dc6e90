//! LISTEN and NOTIFY.
//!
//! A transaction that signals commits under the lock on the list of listeners, so notifications arrive in the order
//! of their commits. A commit does not wait for the disk, so the lock is brief; it is the listener that waits, before
//! it tells its client.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use spatedb_engine::Lsn;
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Oid;

use crate::backend::Backend;
use crate::client::Client;
use crate::connection::Connection;

const MAX_PAYLOAD_BYTES: usize = 7999;
/// How far a listener may fall behind before those who would notify it are refused.
const MAX_INBOX_BYTES: usize = 256 << 20;

/// What a transaction will do when it commits.
pub enum Signal {
    Listen(String),
    /// `None` means every channel.
    Unlisten(Option<String>),
    Notify(Arc<Message>),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Message {
    channel: String,
    payload: String,
}

impl Signal {
    pub fn notify(channel: &str, payload: &str) -> Result<Self> {
        let fault = match (channel.len(), payload.len()) {
            (0, _) => "channel name cannot be empty",
            (length, _) if length > spatedb_parser::MAX_NAME_BYTES => "channel name too long",
            (_, length) if length > MAX_PAYLOAD_BYTES => "payload string too long",
            _ => return Ok(Self::Notify(Arc::new(Message { channel: channel.into(), payload: payload.into() }))),
        };
        Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, fault))
    }
}

/// The notifications that a connection has yet to pass on, with their senders.
#[derive(Default)]
pub struct Inbox {
    messages: Vec<(u32, Arc<Message>)>,
    bytes: usize,
    /// What must be durable before they are.
    position: Lsn,
}

#[derive(Default)]
pub struct Channels(Mutex<Listeners>);

/// By database and channel.
#[derive(Default)]
struct Listeners(HashMap<(Oid, String), Vec<Arc<Backend>>>);

impl Listeners {
    fn of(&self, database: Oid, channel: &str) -> &[Arc<Backend>] {
        self.0.get(&(database, channel.to_owned())).map_or(&[], Vec::as_slice)
    }

    fn remove(&mut self, database: Oid, channel: String, id: u32) {
        let key = (database, channel);
        if let Some(backends) = self.0.get_mut(&key) {
            backends.retain(|backend| backend.id() != id);
            if backends.is_empty() {
                self.0.remove(&key);
            }
        }
    }
}

impl Connection {
    pub(crate) fn commit_with_signals(&mut self) -> Result<()> {
        let (cluster, signals) = (self.cluster.clone(), std::mem::take(&mut self.transaction.signals));
        let database = self.catalog.catalog().database_oid();
        let mut seen = HashSet::default();
        let messages =
            signals.iter().filter_map(|signal| if let Signal::Notify(message) = signal { Some(message) } else { None });
        let messages: Vec<_> = messages.filter(|message| seen.insert(*message)).collect();

        let mut listeners = cluster.0.channels.0.lock();
        let mut audience = messages.iter().flat_map(|message| listeners.of(database, &message.channel));
        if audience.any(|backend| backend.inbox.lock().bytes > MAX_INBOX_BYTES) {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "too many notifications in the NOTIFY queue"));
        }
        self.catalog.commit(&mut self.engine, self.effective.durability)?;
        signals.iter().for_each(|signal| self.subscribe(signal, &mut listeners));
        // Even after an asynchronous commit, a payload may repeat what we read of another's unflushed one.
        let position = self.engine.observed();
        for message in messages {
            listeners
                .of(database, &message.channel)
                .iter()
                .for_each(|backend| post(backend, self.engine.id(), message, position));
        }
        Ok(())
    }

    fn subscribe(&mut self, signal: &Signal, listeners: &mut Listeners) {
        let database = self.catalog.catalog().database_oid();
        match signal {
            Signal::Listen(channel) if !self.channels.contains(channel) => {
                self.channels.push(channel.clone());
                listeners.0.entry((database, channel.clone())).or_default().push(Arc::clone(self.backend()));
            }
            Signal::Unlisten(which) => {
                let dropped =
                    self.channels.extract_if(.., |channel| which.as_ref().is_none_or(|which| which == channel));
                dropped.for_each(|channel| listeners.remove(database, channel, self.engine.id()));
                if self.channels.is_empty() {
                    *self.backend().inbox.lock() = Inbox::default();
                }
            }
            _ => {}
        }
    }

    pub(crate) fn stop_listening(&mut self) {
        if !self.channels.is_empty() {
            let cluster = self.cluster.clone();
            self.subscribe(&Signal::Unlisten(None), &mut cluster.0.channels.0.lock());
        }
    }

    pub(crate) fn pass_notifications(&self, client: &mut dyn Client) {
        let Inbox { messages, position, .. } = std::mem::take(&mut *self.backend().inbox.lock());
        self.engine.observe(position);
        for (sender, message) in messages.iter().filter(|(_, message)| self.channels.contains(&message.channel)) {
            client.notification(*sender, &message.channel, &message.payload);
        }
    }
}

fn post(listener: &Backend, sender: u32, message: &Arc<Message>, position: Lsn) {
    let mut inbox = listener.inbox.lock();
    if inbox.messages.is_empty() {
        listener.waker.wake();
    }
    inbox.messages.push((sender, Arc::clone(message)));
    inbox.bytes += size_of::<Message>() + message.channel.len() + message.payload.len();
    inbox.position = inbox.position.max(position);
}
