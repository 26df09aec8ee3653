//! Follows commands, transactions and scripts through a capture, and judges each as a cluster would.

use foldhash::HashMap;
use keyschema_compiler::commands::{Command, Unclear};
use keyschema_runtime::slot;
use serde::Serialize;

use super::{
    capture::Entry,
    findings::{Failure, Findings},
    operation::Operation,
};

/// What was seen besides findings.
#[derive(Default, Serialize)]
pub struct Counts {
    /// Without the calls that scripts made.
    pub commands: u64,
    /// Commands that keyschema does not know, or whose options it could not follow.
    pub unchecked_commands: u64,
    /// A cluster has only database 0.
    pub commands_in_other_databases: u64,
    /// SORT with a BY or GET pattern, which a cluster refuses with an error of its own.
    pub sort_patterns: u64,
}

/// A script whose own calls may still follow.
#[derive(Default)]
struct RunningScript {
    operation: Operation,
    /// What it would fail by already.
    failure: Option<Failure>,
    /// Its declared keys cross slots inside a transaction, which is reported for them.
    is_reported: bool,
    has_no_keys: bool,
    name: Vec<u8>,
}

/// Clients that hang up inside MULTI never end their transaction.
const MOST_OPEN_TRANSACTIONS: usize = 2048;

pub struct Traffic<'a> {
    pub findings: Findings<'a>,
    pub counts: Counts,
    /// By client, each with the number of the command that opened it.
    transactions: HashMap<Box<[u8]>, (u64, Operation)>,
    script: RunningScript,
    is_in_script: bool,
    command: Operation,
    spare: Operation,
    positions: Vec<usize>,
    scratch: Vec<u8>,
}

impl<'a> Traffic<'a> {
    pub fn new(findings: Findings<'a>) -> Self {
        Self {
            findings,
            counts: Counts::default(),
            transactions: HashMap::default(),
            script: RunningScript::default(),
            is_in_script: false,
            command: Operation::default(),
            spare: Operation::default(),
            positions: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn add(&mut self, entry: &Entry<'_>) {
        let is_scripts_own = entry.client == b"lua";
        if !is_scripts_own {
            self.end_script();
            self.counts.commands += 1;
            self.counts.commands_in_other_databases += u64::from(!entry.is_in_first_database);
        }
        let Some(command) = self.locate_keys(entry) else { return };
        match command.name {
            "MULTI" => self.begin_transaction(entry.client),
            "EXEC" | "DISCARD" | "RESET" => self.end_transaction(entry.client),
            _ if is_scripts_own && self.is_in_script => self.script_call(entry),
            "EVAL" | "EVALSHA" | "EVAL_RO" | "EVALSHA_RO" | "FCALL" | "FCALL_RO" => {
                self.begin_script(command, entry)
            }
            _ if self.join_transaction(command, entry) || self.positions.len() < 2 => {}
            _ => {
                self.command.clear();
                add_keys(&mut self.command, command, entry, &self.positions, &mut self.scratch);
                if self.command.crossing.is_some() {
                    self.findings.record(Failure::Command, &self.command, &[]);
                }
            }
        }
    }

    /// Concludes what the end of a capture has cut off.
    pub fn end_capture(&mut self) {
        self.end_script();
        self.end_transactions_before(u64::MAX);
    }

    /// Finds the command, and puts the places of its keys in `positions`.
    fn locate_keys(&mut self, entry: &Entry<'_>) -> Option<&'static Command> {
        let command = Command::named(entry.word(0)).map(|command| match command.is_container {
            true => command.subcommand(entry.word(1)).unwrap_or(command),
            false => command,
        });
        self.counts.unchecked_commands += u64::from(command.is_none());
        let command = command?;
        self.positions.clear();
        match command.find_keys(entry, &mut self.positions) {
            Ok(()) => {}
            Err(Unclear::Pattern(_)) => self.counts.sort_patterns += 1,
            Err(Unclear::Keyword(_)) => self.counts.unchecked_commands += 1,
        }
        if self.findings.takes_inventory() {
            for &position in &self.positions {
                self.findings.note_key(entry.bytes(position, &mut self.scratch), command.types_at(position));
            }
        }
        Some(command)
    }

    fn begin_transaction(&mut self, client: &[u8]) {
        self.end_transaction(client);
        if self.transactions.len() >= MOST_OPEN_TRANSACTIONS {
            let mut ages: Vec<_> = self.transactions.values().map(|(opened, _)| *opened).collect();
            self.end_transactions_before(*ages.select_nth_unstable(MOST_OPEN_TRANSACTIONS / 2).1 + 1);
        }
        self.transactions.insert(client.into(), (self.counts.commands, std::mem::take(&mut self.spare)));
    }

    fn join_transaction(&mut self, command: &'static Command, entry: &Entry<'_>) -> bool {
        let Some((_, operation)) = self.transactions.get_mut(entry.client) else { return false };
        add_keys(operation, command, entry, &self.positions, &mut self.scratch);
        true
    }

    /// The server shows queued commands only as it runs them, so none of these was discarded.
    fn end_transaction(&mut self, client: &[u8]) {
        if let Some((_, mut operation)) = self.transactions.remove(client) {
            if operation.crossing.is_some() {
                self.findings.record(Failure::Transaction, &operation, &[]);
            }
            operation.clear();
            self.spare = operation;
        }
    }

    fn end_transactions_before(&mut self, command_number: u64) {
        let old = self.transactions.iter().filter(|(_, (opened, _))| *opened < command_number);
        let mut clients: Vec<_> = old.map(|(client, (opened, _))| (*opened, client.clone())).collect();
        clients.sort_unstable();
        clients.iter().for_each(|(_, client)| self.end_transaction(client));
    }

    fn begin_script(&mut self, command: &'static Command, entry: &Entry<'_>) {
        let is_in_transaction = self.join_transaction(command, entry);
        let script = &mut self.script;
        script.operation.clear();
        script.operation.add_command(command);
        add_keys(&mut script.operation, command, entry, &self.positions, &mut self.scratch);
        script.failure = script.operation.crossing.map(|_| Failure::ScriptKeys);
        script.is_reported = is_in_transaction && script.failure.is_some();
        script.has_no_keys = self.positions.is_empty();
        script.name.clear();
        // EVAL has the source there, which may hold values.
        if !matches!(command.name, "EVAL" | "EVAL_RO") {
            script.name.extend(entry.word(1).iter().take(64));
        }
        self.is_in_script = true;
    }

    fn script_call(&mut self, entry: &Entry<'_>) {
        let script = &mut self.script;
        for &position in &self.positions {
            let key = entry.bytes(position, &mut self.scratch);
            let slot = slot(key);
            // Without a declared key, a script runs on any node.
            if script.has_no_keys || script.operation.slot() != Some(slot) {
                script.failure.get_or_insert(Failure::UndeclaredKey);
                script.operation.add_key(key, slot);
            }
        }
    }

    fn end_script(&mut self) {
        if std::mem::take(&mut self.is_in_script)
            && let Some(failure) = self.script.failure.filter(|_| !self.script.is_reported)
        {
            self.findings.record(failure, &self.script.operation, &self.script.name);
        }
    }
}

fn add_keys(
    operation: &mut Operation,
    command: &'static Command,
    entry: &Entry<'_>,
    positions: &[usize],
    scratch: &mut Vec<u8>,
) {
    if !positions.is_empty() {
        operation.add_command(command);
    }
    for &position in positions {
        let key = entry.bytes(position, scratch);
        operation.add_key(key, slot(key));
    }
}
