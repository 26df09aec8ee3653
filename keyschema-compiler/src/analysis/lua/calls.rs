//! Checks one `redis.call`.

use std::collections::BTreeMap;

use super::{
    Problem,
    guards::Reach,
    interpreter::{Interpreter, Site},
    keys::ScriptSlot,
    list::List,
    value::{Role, Value},
};
use crate::{
    analysis::commands::{Arguments, Command, Unclear},
    diagnostic::Span,
    model::RedisType,
    text::show,
};

/// A call with at most this many possible argument counts is checked once for each count, which is more exact
/// than treating it as open-ended.
const MAX_LENGTHS: usize = 4;

/// The arguments of a call, cut to one of its possible lengths.
struct Call<'a> {
    slot: &'a ScriptSlot<'a>,
    values: &'a [Value],
    /// The bytes of each argument that has only one possibility.
    bytes: &'a [Option<Vec<u8>>],
    is_open: bool,
}

impl Arguments for Call<'_> {
    fn count(&self) -> usize {
        self.values.len()
    }

    fn known(&self, position: usize) -> Option<&[u8]> {
        self.bytes[position].as_deref()
    }

    fn may_steer(&self, position: usize) -> bool {
        self.values[position].as_arguments().any(|case| self.slot.may_steer(case))
    }

    fn is_open(&self) -> bool {
        self.is_open
    }
}

impl Interpreter<'_> {
    pub(super) fn check_redis_call(&mut self, values: &List, site: Site<'_>) {
        // Values expanded from the last argument, as by `unpack`, are reported at that argument.
        let span = |position: usize| {
            site.arguments.get(position).or(site.arguments.last()).map_or(site.span, |argument| argument.span)
        };
        let mut commands = Vec::new();
        for command in self.resolve_commands(&values.get(0), span(0), Command::named) {
            match command.is_container {
                true => commands
                    .extend(self.resolve_commands(&values.get(1), span(1), |name| command.subcommand(name))),
                false => commands.push(command),
            }
        }
        let is_one_command = commands.len() == 1;
        for command in commands {
            self.steps += values.items().len();
            if command.is_node_local() {
                self.report(span(0), Problem::NodeLocal(command.name));
            }
            if command.is_noscript {
                self.report(span(0), Problem::NoScript(command.name));
            } else if self.no_writes && command.counts_as_write() {
                self.report(span(0), Problem::WriteUnderNoWrites(command.name));
            }
            for (position, problem) in self.problems_with_arguments(command, values) {
                // With several possible commands, the analysis does not know which gets which key, so a type
                // mismatch may be false.
                if is_one_command || !matches!(problem, Problem::WrongType { .. }) {
                    self.report(span(position), problem);
                }
            }
        }
    }

    fn problems_with_arguments(&self, command: &'static Command, values: &List) -> Vec<(usize, Problem)> {
        let (items, lengths) = (values.items(), values.lengths());
        let bytes: Vec<_> = items
            .iter()
            .map(|value| self.slot.known_strings(value).filter(|all| all.len() == 1)?.pop())
            .collect();
        let is_open = lengths.end() - lengths.start() >= MAX_LENGTHS;
        let lengths: Vec<_> = if is_open { vec![items.len()] } else { lengths.collect() };

        // For each key position: at how many of the lengths it is certainly a key, and its allowed types.
        let (mut keys, mut problems) = (BTreeMap::<_, (usize, &[RedisType])>::new(), Vec::new());
        for &length in &lengths {
            let (call, mut found) =
                (Call { slot: &self.slot, values: &items[..length], bytes: &bytes, is_open }, Vec::new());
            if command.may_use_other_database(&call) {
                problems.push((0, Problem::OtherDatabase(command.name)));
            }
            if let Err(unclear) = command.find_keys(&call, &mut found) {
                problems.push(match unclear {
                    Unclear::Keyword(position) => (position, Problem::UnknownOption),
                    Unclear::Pattern(position) => (position, Problem::SortPattern),
                    Unclear::Destination(position) => (position, Problem::DestinationAsKeyword),
                });
            }
            for key in found {
                keys.entry(key.position).or_insert((0, key.types)).0 += usize::from(key.is_certain);
            }
        }
        for (position, (certain_count, types)) in keys {
            let (key, is_certain) = (values.get(position), certain_count >= lengths.len());
            match self.slot.problem_with(&key) {
                Some(problem) => {
                    problems.push((position, if is_certain { problem } else { Problem::UnknownKey }))
                }
                None if is_certain => {
                    problems.extend(self.misuse(command, &key, types).map(|problem| (position, problem)))
                }
                None => {}
            }
        }
        problems
    }

    /// Problems of a key that is in the right slot: its type is not among `types`, or it is not from KEYS.
    fn misuse(
        &self,
        command: &'static Command,
        key: &Value,
        types: &'static [RedisType],
    ) -> impl Iterator<Item = Problem> {
        let roles: Vec<_> = key.as_arguments().map(|case| self.slot.role_of(case)).collect();
        let is_undeclared = roles.iter().any(|role| !matches!(role, Role::Declared(..)));
        let wrong_type_family = |role: &Role| match *role {
            Role::Declared(_, Some(family)) | Role::Member(family) => {
                self.slot.type_of(family).filter(|declared| !types.contains(declared)).map(|_| family)
            }
            _ => None,
        };
        // The possible families are an over-approximation, so normally all must have the wrong type. One is
        // enough if they are the alternatives of one KEYS entry, among which the caller chooses, and no `if`
        // guards the call.
        let is_callers_choice = self.reach == Reach::Always
            && roles.iter().all(|role| matches!((role, &roles[0]), (Role::Declared(index, _), Role::Declared(first, _)) if index == first));
        let family = roles
            .iter()
            .find_map(wrong_type_family)
            .filter(|_| is_callers_choice || roles.iter().all(|role| wrong_type_family(role).is_some()));
        let wrong_type = family.map(|family| Problem::WrongType { command: command.name, family, types });
        wrong_type.into_iter().chain(is_undeclared.then_some(Problem::UndeclaredKey))
    }

    /// The commands that `name` may be. Reports a name that is computed or unknown.
    fn resolve_commands(
        &mut self,
        name: &Value,
        span: Span,
        look_up: impl Fn(&[u8]) -> Option<&'static Command>,
    ) -> Vec<&'static Command> {
        let Some(names) = self.slot.known_strings(name) else {
            self.report(span, Problem::ComputedCommand);
            return Vec::new();
        };
        let known = |name: &Vec<u8>| {
            let command = look_up(name);
            if command.is_none() {
                self.report(span, Problem::UnknownCommand(show(name)));
            }
            command
        };
        names.iter().filter_map(known).collect()
    }
}
