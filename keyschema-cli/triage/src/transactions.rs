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

/// Clients that hang up inside MULTI never end their transaction.
const MAX_CLIENTS: usize = 512;
/// In seconds. Less than a round trip takes, and more than most commands do.
const PAUSE: f64 = 15e-6;

#[derive(Default)]
struct Client {
    /// Counts up from client to client.
    number: u64,
    watched: Operation,
    is_in_multi: bool,
    queued: Operation,
    /// Over a Unix socket: when the last command after MULTI ran.
    last_time: Option<f64>,
    may_be_several: bool,
}

/// Each method that ends transactions tells how many of them could not be judged.
#[derive(Default)]
pub struct Transactions {
    clients: HashMap<Box<[u8]>, Client>,
    started: u64,
    /// The room of the last one that ended.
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
        let unchecked = self.make_room(samples);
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
        let unchecked = if was_open { self.end(name, samples) } else { self.make_room(samples) };
        let client = self.client(name);
        (client.is_in_multi, client.may_be_several) = (true, was_open && is_shared(name));
        unchecked
    }

    /// Adds `command` to the client's transaction, and tells whether it has one.
    pub fn join(&mut self, name: &[u8], command: &Operation) -> bool {
        let Some(client) = self.clients.get_mut(name).filter(|client| client.is_in_multi) else {
            return false;
        };
        command.commands.iter().for_each(|command| client.queued.add_command(command));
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
        // Nothing tells whose WATCH it was.
        let is_doubtful = *may_be_several || (is_shared(name) && failure == Some(Failure::Watch));
        if !is_doubtful {
            samples.record(failure, queued);
        }
        watched.clear();
        queued.clear();
        self.spare = Client { watched: client.watched, queued: client.queued, ..Client::default() };
        u64::from(is_doubtful && failure.is_some())
    }

    pub fn end_all(&mut self, samples: &mut Samples) -> u64 {
        self.end_oldest(usize::MAX, samples)
    }

    fn make_room(&mut self, samples: &mut Samples) -> u64 {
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
