//! Follows commands, transactions and scripts through a capture, and judges each as a cluster would.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_compiler::{
    analysis::{
        commands::{Arguments, Command, FoundKey, Unclear},
        matcher::Matcher,
    },
    text::show,
};
use keyschema_runtime::slot;
use serde::Serialize;

use super::{
    capture::{Entry, number},
    inventory::Inventory,
    no_cluster::NoCluster,
    operation::{Failure, Key, Operation, Role},
    samples::Samples,
    transactions::Transactions,
};

/// What was seen besides findings.
#[derive(Clone, Default, Serialize)]
pub struct Counts {
    /// Without the calls that scripts made.
    pub commands: u64,
    /// Commands that keyschema does not know, or whose options it could not follow.
    pub unchecked_commands: u64,
    /// Of those, the ones that it does not know, by name.
    pub unknown_commands: BTreeMap<String, u64>,
    /// Transactions over a Unix socket that cross slots, but may include another client's commands.
    pub unchecked_transactions: u64,
    /// By name. On a cluster these see one node.
    pub node_local_commands: BTreeMap<&'static str, u64>,
    /// A cluster has only database 0.
    pub commands_in_other_databases: u64,
    /// SORT with a BY or GET pattern, which a cluster refuses with an error of its own.
    pub sort_patterns: u64,
}

// These bound memory on arbitrary input.
const MAX_UNKNOWN_NAMES: usize = 1000;
const MAX_DATABASES: usize = 1000;
const MAX_LISTENERS: usize = 10_000;
const MAX_NAME_BYTES: usize = 64;

/// A script whose own calls may still follow.
#[derive(Default)]
struct Script {
    is_running: bool,
    operation: Operation,
    declares_two_slots: bool,
    /// It has the flag `no-cluster`.
    is_refused: bool,
    client: Vec<u8>,
}

#[derive(Default)]
pub struct Traffic<'a> {
    pub inventory: Inventory,
    pub samples: Samples,
    pub counts: Counts,
    /// With `--strict`, the schema that every key is checked against.
    pub strict: Option<&'a Matcher<'a>>,
    pub transactions: Transactions,
    pub no_cluster: NoCluster,
    /// For each capture so far, its subscriptions to keyspace notifications.
    listeners: Vec<Vec<&'static Command>>,
    current_listeners: Vec<&'static Command>,
    script: Script,
    databases: BTreeSet<u32>,
    /// The current command. This and the next two are buffers that are reused for each command.
    command: Operation,
    found: Vec<FoundKey>,
    scratch: Vec<u8>,
}

impl Traffic<'_> {
    pub fn add(&mut self, entry: &Entry<'_>) {
        let is_from_script = entry.client == b"lua";
        if !is_from_script {
            self.end_script();
            self.counts.commands += 1;
            self.counts.commands_in_other_databases += u64::from(entry.database != 0);
        }
        self.transactions.note_time(entry);
        let Some(command) = self.identify(entry) else { return };
        self.check_database(command, entry);
        let is_script =
            matches!(command.name, "EVAL" | "EVALSHA" | "EVAL_RO" | "EVALSHA_RO" | "FCALL" | "FCALL_RO");
        self.read_keys(command, entry, if is_script { Role::OnlyDeclared } else { Role::Used });
        if self.no_cluster.is_called_by(command.name, entry) {
            self.begin_script(command, entry);
            return self.script.is_refused = true;
        }
        let (samples, unchecked) = (&mut self.samples, &mut self.counts.unchecked_transactions);
        match command.name {
            "MULTI" => *unchecked += self.transactions.begin(entry.client, samples),
            // The server shows queued commands only as it runs them, so none of them was discarded.
            "EXEC" | "DISCARD" | "RESET" | "QUIT" => {
                *unchecked += self.transactions.end(entry.client, samples)
            }
            "SUBSCRIBE" | "PSUBSCRIBE" => {
                let is_of_keys = |at| {
                    [&b"__keyspace"[..], b"__keyevent", b"__key*"]
                        .iter()
                        .any(|start| entry.word(at).starts_with(start))
                };
                if (1..entry.count()).any(is_of_keys) && self.current_listeners.len() < MAX_LISTENERS {
                    self.current_listeners.push(command);
                }
            }
            "UNWATCH" => self.transactions.unwatch(entry.client),
            "WATCH" if !self.command.crosses_slots => {
                *unchecked += self.transactions.watch(entry.client, &self.command, samples)
            }
            _ if is_from_script && self.script.is_running => {
                for key in self.command.keys() {
                    self.script.operation.add_key(Key { role: Role::Undeclared, ..key });
                }
                if self.script.declares_two_slots {
                    self.script.operation.mark_arguments(|key| {
                        !key.contains(&b':') && (2..entry.count()).any(|at| entry.word(at) == key)
                    });
                }
            }
            _ if is_script => self.begin_script(command, entry),
            _ if self.transactions.join(entry.client, &self.command) => {}
            _ => samples.record(self.command.crosses_slots.then_some(Failure::Command), &self.command),
        }
    }

    /// Ends the script and the transactions that are still open at the end of a capture.
    pub fn end_capture(&mut self) {
        self.end_script();
        self.counts.unchecked_transactions += self.transactions.end_all(&mut self.samples);
        self.listeners.push(std::mem::take(&mut self.current_listeners));
    }

    /// Subscriptions to keyspace notifications fail, unless the captures are of `masters` that all have one.
    pub fn judge_listeners(&mut self, masters: Option<usize>) {
        if masters != Some(self.listeners.iter().filter(|listeners| !listeners.is_empty()).count()) {
            for command in self.listeners.drain(..).flatten() {
                let mut operation = Operation::default();
                operation.commands.push(command);
                self.samples.record(Some(Failure::Notifications), &operation);
            }
        }
    }

    fn identify(&mut self, entry: &Entry<'_>) -> Option<&'static Command> {
        let (command, words) = match Command::named(entry.word(0)) {
            Some(container) if container.is_container && entry.count() > 1 => {
                (container.subcommand(entry.word(1)), 2)
            }
            command => (command, 1),
        };
        if command.is_none() {
            let word = |position| {
                show(
                    entry
                        .word(position)
                        .iter()
                        .take(MAX_NAME_BYTES)
                        .map(u8::to_ascii_uppercase)
                        .collect::<Vec<_>>(),
                )
            };
            let (name, unknown) =
                ((0..words).map(word).collect::<Vec<_>>().join(" "), &mut self.counts.unknown_commands);
            if unknown.len() < MAX_UNKNOWN_NAMES || unknown.contains_key(&name) {
                *unknown.entry(name).or_default() += 1;
            }
            self.counts.unchecked_commands += 1;
        }
        if let Some(local) = command.filter(|command| command.keys.is_empty() && command.is_node_local()) {
            *self.counts.node_local_commands.entry(local.name).or_default() += 1;
        }
        command
    }

    /// Puts the keys of `entry` in `self.command`.
    fn read_keys(&mut self, command: &'static Command, entry: &Entry<'_>, role: Role) {
        self.found.clear();
        match command.find_keys(entry, &mut self.found) {
            Ok(()) => {}
            Err(Unclear::Pattern(_)) => self.counts.sort_patterns += 1,
            Err(Unclear::Keyword(_) | Unclear::Destination(_)) => self.counts.unchecked_commands += 1,
        }
        self.command.clear();
        if !self.found.is_empty() {
            self.command.commands.push(command);
        }
        for found in &self.found {
            let bytes = entry.bytes(found.position, &mut self.scratch);
            // Keep out of the inventory what only counts for the slot: options that the server takes for keys, and values in KEYS.
            let is_key = found.is_certain && !(role == Role::OnlyDeclared && looks_like_a_value(bytes));
            let shape = if is_key {
                self.inventory.note_use(bytes, found.types)
            } else {
                self.inventory.shape_of(bytes)
            };
            let key = Key { bytes, slot: slot(bytes), shape, role };
            self.command.add_key(key);
            if let Some(failure) =
                self.strict.filter(|_| is_key).and_then(|schema| against_schema(schema, bytes, found))
            {
                let mut alone = Operation::default();
                if failure == Failure::WrongType {
                    alone.commands.push(command);
                }
                alone.add_key(key);
                self.samples.record(Some(failure), &alone);
            }
        }
    }

    fn check_database(&mut self, command: &'static Command, entry: &Entry<'_>) {
        let is_refused = command.may_use_other_database(entry);
        // A connection may have selected its database before the capture began.
        let database =
            if command.name == "SELECT" { number(entry.word(1)).unwrap_or(0) } else { entry.database };
        let is_new = database != 0 && self.databases.len() < MAX_DATABASES && self.databases.insert(database);
        if is_refused || is_new {
            let mut operation = Operation::default();
            operation.commands.extend(if is_refused { Some(command) } else { Command::named(b"SELECT") });
            self.samples.record(Some(Failure::OtherDatabase), &operation);
        }
    }

    fn begin_script(&mut self, command: &'static Command, entry: &Entry<'_>) {
        self.transactions.join(entry.client, &self.command);
        let script = &mut self.script;
        std::mem::swap(&mut script.operation, &mut self.command);
        script.operation.add_command(command);
        // EVAL's first argument is the script's source, which may hold private values.
        if !matches!(command.name, "EVAL" | "EVAL_RO") {
            script.operation.script.extend(entry.word(1).iter().take(MAX_NAME_BYTES));
        }
        (script.is_running, script.declares_two_slots) = (true, script.operation.crosses_slots);
        entry.client.clone_into(&mut script.client);
    }

    fn end_script(&mut self) {
        let Script { is_running, operation, declares_two_slots, is_refused, client } = &mut self.script;
        if !std::mem::take(is_running) {
            return;
        }
        if std::mem::take(is_refused) {
            self.samples.record(Some(Failure::NoCluster), operation);
        } else if !*declares_two_slots {
            let fails = operation.crosses_slots || operation.declares_no_key();
            self.samples.record(fails.then_some(Failure::UndeclaredKey), operation);
        } else if !self.transactions.join(client, operation) {
            self.samples.record(Some(Failure::ScriptKeys), operation);
        }
    }
}

/// Whether an entry of KEYS is more likely an argument: a number, JSON or a sentence.
pub fn looks_like_a_value(key: &[u8]) -> bool {
    let is_number = key.last().is_some_and(u8::is_ascii_digit) && number::<f64>(key).is_some();
    is_number
        || key.starts_with(b"{\"")
        || key.starts_with(b"[")
        || (key.contains(&b' ') && !key.contains(&b':'))
}

fn against_schema(schema: &Matcher<'_>, key: &[u8], found: &FoundKey) -> Option<Failure> {
    let Some(family) = schema.family_of(key) else { return Some(Failure::NotInSchema) };
    let declared = schema.families()[family].redis_type?;
    (!found.types.contains(&declared)).then_some(Failure::WrongType)
}
