//! Follows each client's WATCH, MULTI and EXEC.
//!
//! Over a Unix socket, MONITOR gives all clients one name. But it shows a transaction's commands when EXEC runs them,
//! back to back. So they are taken for one client's only if no pause lies among them.

use foldhash::HashMap;

use super::{
    capture::Entry,
    operation::{Failure, Operation},
    samples::Samples,
};

/// Bounds memory, since clients that disconnect inside MULTI never end their transaction.
const MAX_CLIENTS: usize = 512;
/// In seconds. Less than a round trip takes, and more than most commands do.
const PAUSE: f64 = 15e-6;

#[derive(Default)]
struct Client {
    /// Increases with each new client, so that the oldest can be evicted.
    number: u64,
    watched: Operation,
    is_in_multi: bool,
    queued: Operation,
    /// Over a Unix socket: when the last command after MULTI ran.
    last_time: Option<f64>,
    /// The queued commands may come from several clients on one Unix socket.
    may_be_several: bool,
}

/// Methods that may end transactions return how many of those could not be checked.
#[derive(Default)]
pub struct Transactions {
    clients: HashMap<Box<[u8]>, Client>,
    started: u64,
    /// The user's client refuses them all.
    pub are_refused: bool,
    /// The buffers of the last transaction that ended, for reuse.
    spare: Client,
}

fn is_shared(client: &[u8]) -> bool {
    client.starts_with(b"unix:")
}

impl Transactions {
    pub fn note_time(&mut self, entry: &Entry<'_>) {
        if is_shared(entry.client)
            && let Some(client) = self.clients.get_mut(entry.client).filter(|client| client.is_in_multi)
        {
            let time = entry.time();
            client.may_be_several |= client.last_time.replace(time).is_some_and(|last| time - last > PAUSE);
        }
    }

    pub fn watch(&mut self, name: &[u8], command: &Operation, samples: &mut Samples) -> u64 {
        let unchecked = self.evict_if_full(samples);
        self.client(name).watched.absorb(command);
        unchecked
    }

    pub fn unwatch(&mut self, name: &[u8]) {
        if self.clients.get(name).is_some_and(|client| !client.is_in_multi) {
            self.clients.remove(name);
        }
    }

    pub fn begin(&mut self, name: &[u8], samples: &mut Samples) -> u64 {
        let was_open = self.clients.get(name).is_some_and(|client| client.is_in_multi);
        let unchecked = if was_open { self.end(name, samples) } else { self.evict_if_full(samples) };
        let client = self.client(name);
        (client.is_in_multi, client.may_be_several) = (true, was_open && is_shared(name));
        unchecked
    }

    /// Adds `command` to the client's transaction, and tells whether it has one.
    pub fn join(&mut self, name: &[u8], command: &Operation) -> bool {
        let Some(client) = self.clients.get_mut(name).filter(|client| client.is_in_multi) else {
            return false;
        };
        for command in &command.commands {
            client.queued.add_command(command);
        }
        client.queued.absorb(command);
        // Whoever sent it, a command that crosses slots by itself fails.
        !(is_shared(name) && command.crosses_slots)
    }

    pub fn end(&mut self, name: &[u8], samples: &mut Samples) -> u64 {
        let Some(mut client) = self.clients.remove(name) else { return 0 };
        let Client { watched, queued, may_be_several, .. } = &mut client;
        let fails_alone = queued.crosses_slots;
        if queued.slot().is_some() {
            queued.absorb(watched);
        }
        let failure = if fails_alone {
            Some(Failure::Transaction)
        } else {
            queued.crosses_slots.then_some(Failure::Watch)
        };
        // Over a Unix socket, the WATCH may have been another client's.
        let is_ambiguous = *may_be_several || (is_shared(name) && failure == Some(Failure::Watch));
        if !is_ambiguous {
            samples.record(if self.are_refused { Some(Failure::AnyTransaction) } else { failure }, queued);
        }
        watched.clear();
        queued.clear();
        self.spare = Client { watched: client.watched, queued: client.queued, ..Client::default() };
        u64::from(is_ambiguous && failure.is_some())
    }

    pub fn end_all(&mut self, samples: &mut Samples) -> u64 {
        self.end_oldest(usize::MAX, samples)
    }

    fn evict_if_full(&mut self, samples: &mut Samples) -> u64 {
        if self.clients.len() < MAX_CLIENTS { 0 } else { self.end_oldest(MAX_CLIENTS / 2, samples) }
    }

    fn end_oldest(&mut self, count: usize, samples: &mut Samples) -> u64 {
        let mut names: Vec<_> =
            self.clients.iter().map(|(name, client)| (client.number, name.clone())).collect();
        names.sort_unstable();
        names.iter().take(count).map(|(_, name)| self.end(name, samples)).sum()
    }

    fn client(&mut self, name: &[u8]) -> &mut Client {
        self.started += 1;
        self.clients
            .entry(name.into())
            .or_insert_with(|| Client { number: self.started, ..std::mem::take(&mut self.spare) })
    }
}
