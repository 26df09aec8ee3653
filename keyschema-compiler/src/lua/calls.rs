//! Checks one `redis.call`.

use super::{
    Problem,
    interpreter::{Interpreter, Site},
    value::{Case, Value, Values},
};
use crate::{
    commands::{Arguments, Command, Unclear},
    text::show,
};

struct Known<'a> {
    values: &'a Values,
    /// The bytes of each argument that has only one possibility.
    bytes: Vec<Option<Vec<u8>>>,
}

impl Arguments for Known<'_> {
    fn count(&self) -> usize {
        self.bytes.len()
    }

    fn known(&self, position: usize) -> Option<&[u8]> {
        self.bytes[position].as_deref()
    }

    fn is_open(&self) -> bool {
        !self.values.rest.is_empty()
    }
}

/// Each text that `value` may be, if all are known.
fn spellings(value: &Value) -> Option<Vec<Vec<u8>>> {
    value.as_arguments().map(Case::bytes).collect()
}

impl Interpreter<'_> {
    pub(super) fn check_redis_call(&mut self, values: &Values, site: Site<'_>) {
        // What a last argument expands to is all reported at that argument.
        let span = |position: usize| {
            site.arguments.get(position).or(site.arguments.last()).map_or(site.span, |argument| argument.span)
        };
        let bytes =
            values.fixed.iter().map(|value| spellings(value).filter(|all| all.len() == 1)?.pop()).collect();
        let known = Known { values, bytes };

        let mut commands = Vec::new();
        for command in self.commands(&values.get(0), span(0), Command::named) {
            match command.is_container {
                true => {
                    commands.extend(self.commands(&values.get(1), span(1), |name| command.subcommand(name)))
                }
                false => commands.push(command),
            }
        }
        for command in commands {
            let mut positions = Vec::new();
            match command.find_keys(&known, &mut positions) {
                Ok(()) => {}
                Err(Unclear::Keyword(position)) => self.report(span(position), Problem::UnknownOption),
                Err(Unclear::Pattern(position)) => self.report(span(position), Problem::SortPattern),
            }
            self.steps += positions.len();
            for position in positions {
                if let Some(problem) = self.slot.problem_with(&values.get(position)) {
                    // Where the length or `numkeys` is not known, this may not be a key at all.
                    let is_certain = command.is_certain_key(&known, position);
                    self.report(span(position), if is_certain { problem } else { Problem::UnknownKey });
                }
            }
        }
    }

    fn commands(
        &mut self,
        name: &Value,
        span: crate::source::Span,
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

impl Command {
    fn is_certain_key(&self, known: &Known<'_>, position: usize) -> bool {
        use crate::commands::Place;
        self.keys.iter().all(|spec| match spec.place {
            Place::At(_) => position < known.count(),
            Place::Rest { step, trailing, .. } => {
                !known.is_open() || (trailing == 0 && (step == 1 || position < known.count()))
            }
            Place::Counted { count, .. } => {
                position <= count || (position < known.count() && known.known(count).is_some())
            }
            Place::AfterKeyword => !known.is_open(),
        })
    }
}
