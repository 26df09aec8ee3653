//! Checks one `redis.call`.

use std::collections::BTreeMap;

use super::{
    Problem,
    guards::Reach,
    interpreter::{Interpreter, Site},
    keys::ScriptSlot,
    list::List,
    value::{Case, Role, Value},
};
use crate::{
    analysis::commands::{Arguments, Command, Unclear},
    diagnostic::Span,
    model::RedisType,
    text::show,
};

/// Up to this many possible lengths of a call are judged one by one, which is more exact.
const MAX_LENGTHS: usize = 4;

/// The arguments of a call, or as many of them as it may have.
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

/// Each text that `value` may be, if all are known.
fn spellings(value: &Value) -> Option<Vec<Vec<u8>>> {
    value.as_arguments().map(Case::bytes).collect()
}

impl Interpreter<'_> {
    pub(super) fn check_redis_call(&mut self, values: &List, site: Site<'_>) {
        // What a last argument expands to is all reported at that argument.
        let span = |position: usize| {
            site.arguments.get(position).or(site.arguments.last()).map_or(site.span, |argument| argument.span)
        };
        let mut commands = Vec::new();
        for command in self.commands(&values.get(0), span(0), Command::named) {
            match command.is_container {
                true => {
                    commands.extend(self.commands(&values.get(1), span(1), |name| command.subcommand(name)))
                }
                false => commands.push(command),
            }
        }
        let is_one_command = commands.len() == 1;
        for command in commands {
            self.steps += values.items().len();
            if command.is_node_local() {
                self.report(span(0), Problem::NodeLocal(command.name));
            }
            for (position, problem) in self.problems_with_keys(command, values) {
                // Which of several commands meets which key is not followed.
                if is_one_command || !matches!(problem, Problem::WrongType { .. }) {
                    self.report(span(position), problem);
                }
            }
        }
    }

    fn problems_with_keys(&self, command: &'static Command, values: &List) -> Vec<(usize, Problem)> {
        let (items, lengths) = (values.items(), values.lengths());
        let bytes: Vec<_> =
            items.iter().map(|value| spellings(value).filter(|all| all.len() == 1)?.pop()).collect();
        let is_open = lengths.end() - lengths.start() >= MAX_LENGTHS;
        let lengths: Vec<_> = if is_open { vec![items.len()] } else { lengths.collect() };

        // For each position, at how many of the lengths it is a key for certain.
        let (mut keys, mut problems) = (BTreeMap::<_, (usize, &[RedisType])>::new(), Vec::new());
        for &length in &lengths {
            let (call, mut found) =
                (Call { slot: &self.slot, values: &items[..length], bytes: &bytes, is_open }, Vec::new());
            problems.extend(command.find_keys(&call, &mut found).err().map(|unclear| match unclear {
                Unclear::Keyword(position) => (position, Problem::UnknownOption),
                Unclear::Pattern(position) => (position, Problem::SortPattern),
                Unclear::Destination(position) => (position, Problem::DestinationAsKeyword),
            }));
            for key in found {
                keys.entry(key.position).or_insert((0, key.types)).0 += usize::from(key.is_certain);
            }
        }
        for (position, (certain, types)) in keys {
            let (key, is_certain) = (values.get(position), certain >= lengths.len());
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

    /// What is wrong with a key that is in the slot, where `command` takes one of `types`.
    fn misuse(
        &self,
        command: &'static Command,
        key: &Value,
        types: &'static [RedisType],
    ) -> impl Iterator<Item = Problem> {
        let roles: Vec<_> = key.as_arguments().map(|case| self.slot.role_of(case)).collect();
        let is_undeclared = roles.iter().any(|role| !matches!(role, Role::Declared(..)));
        let unsuited = |role: &Role| match *role {
            Role::Declared(_, Some(family)) | Role::Member(family) => {
                self.slot.type_of(family).filter(|own| !types.contains(own)).map(|_| family)
            }
            _ => None,
        };
        // A key may be one of several only as far as is followed, unless its caller picks and no `if` asks.
        let is_picked = self.reach == Reach::Always
            && roles.iter().all(|role| matches!((role, &roles[0]), (Role::Declared(place, _), Role::Declared(first, _)) if place == first));
        let family = roles
            .iter()
            .find_map(unsuited)
            .filter(|_| is_picked || roles.iter().all(|role| unsuited(role).is_some()));
        let wrong_type = family.map(|family| Problem::WrongType { command: command.name, family, types });
        wrong_type.into_iter().chain(is_undeclared.then_some(Problem::UndeclaredKey))
    }

    fn commands(
        &mut self,
        name: &Value,
        span: Span,
        look_up: impl Fn(&[u8]) -> Option<&'static Command>,
    ) -> Vec<&'static Command> {
        let Some(names) = spellings(name) else {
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
