//! Decides what each written argument is, by the command table.

use keyschema_compiler::{
    RedisType,
    commands::{Command, Place},
    text::{count, nearest},
};
use syn::{Error, Expr, ExprForLoop, Result};

use super::{
    Macro,
    syntax::{self, Call},
};

/// A command's arguments, in the order in which they are sent.
pub struct Layout<'a> {
    pub command: &'static Command,
    pub steps: Vec<Step<'a>>,
    pub ignored: bool,
    /// Too few arguments are written, unless one of the tail is a list: then this is the error.
    pub shortage: Option<(String, proc_macro2::Span)>,
}

pub enum Step<'a> {
    Key(&'a Expr, &'static [RedisType]),
    /// Exactly one argument, since a key may follow.
    Single(&'a Expr),
    /// Any number of arguments, where no key can follow.
    Tail(&'a Expr),
    For(&'a ExprForLoop, Vec<Step<'a>>),
    /// Keys, after their number.
    Counted(Vec<Step<'a>>),
    /// Keys, and then the `Id`s that stand among them.
    Streams(Vec<Step<'a>>),
    Id(&'a Expr),
}

/// What may end the keys of a command that counts them.
const AFTER_COUNTED_KEYS: [&str; 8] =
    ["WEIGHTS", "AGGREGATE", "WITHSCORES", "LIMIT", "LEFT", "RIGHT", "MIN", "MAX"];

impl<'a> Layout<'a> {
    pub fn of(call: &Call<'a>, which: Macro) -> Result<Self> {
        let command = look_up(call)?;
        if let Some(reason) = refusal(command, which) {
            return Err(Error::new(call.name.span(), reason));
        }
        if let Some(ignore) = call.ignore.filter(|_| which == Macro::Command) {
            return Err(Error::new(
                ignore.span(),
                "`.ignore()` is for the commands of `atomic!`; run this one with `exec`",
            ));
        }
        let mut reader = Reader { call, command, rest: &call.arguments, steps: Vec::new(), position: 1 };
        reader.keys()?;
        let shortage = reader.tail()?;
        Ok(Self { command, steps: reader.steps, ignored: call.ignore.is_some(), shortage })
    }
}

fn look_up(call: &Call<'_>) -> Result<&'static Command> {
    let name = call.name.to_string().to_uppercase();
    let Some(command) = Command::named(name.as_bytes()) else {
        let known = Command::all().filter(|command| {
            !command.name.contains(' ') && (command.is_container || !command.keys.is_empty())
        });
        let hint = nearest(&name, known.map(|command| command.name))
            .map(|near| format!("; did you mean {near}?"))
            .unwrap_or_default();
        let message = format!(
            "unknown command {name}{hint}\nhelp: a command that keyschema does not know can be sent with `redis::cmd`, unchecked"
        );
        return Err(Error::new(call.name.span(), message));
    };
    let with_keys = Command::all()
        .filter(|sub| !sub.keys.is_empty())
        .filter_map(|sub| sub.name.strip_prefix(&name)?.strip_prefix(' '));
    let mut subcommands: Vec<_> = if command.is_container { with_keys.collect() } else { Vec::new() };
    if subcommands.is_empty() {
        return Ok(command);
    }
    let first = call.arguments.first();
    first.and_then(|first| command.subcommand(syntax::string_literal(first)?.as_bytes())).ok_or_else(|| {
        subcommands.sort_unstable();
        let message = format!(
            "{name} takes its subcommand first, as a string literal: \"{}\"",
            subcommands.join("\", \"")
        );
        first.map_or_else(
            || Error::new(call.name.span(), &message),
            |first| Error::new_spanned(first, &message),
        )
    })
}

fn refusal(command: &Command, which: Macro) -> Option<String> {
    let name = command.name;
    Some(match name {
        "EVAL" | "EVALSHA" | "EVAL_RO" | "EVALSHA_RO" | "FCALL" | "FCALL_RO" => format!(
            "{name} runs code whose keys cannot be seen from here\nhelp: declare the script under `[scripts]` in the schema, and call its method on the group value"
        ),
        "MIGRATE" => "MIGRATE moves keys between nodes, and its KEYS form does not reach the right one\nhelp: use DUMP and RESTORE, or `redis-cli --cluster reshard`".into(),
        "MSETEX" => "MSETEX is missing from Redis 7, and Valkey 9.1 stores its keys on the wrong node\nhelp: use `atomic!` with a `SET(key, value, \"EX\", seconds)` for each key".into(),
        "WATCH" if which == Macro::Atomic => {
            "WATCH cannot be part of a transaction\nhelp: send `command!(WATCH(…))` first, on a connection that nothing else uses; or use a script".into()
        }
        "SSUBSCRIBE" | "SUNSUBSCRIBE" if which == Macro::Atomic => format!("{name} cannot be part of a transaction\nhelp: send it with `command!`"),
        "PUBLISH" => return None,
        _ if command.keys.is_empty() => format!("{name} takes no key, so there is nothing to check\nhelp: send it with `redis::cmd`"),
        _ => return None,
    })
}

pub struct Reader<'c, 'a> {
    pub call: &'c Call<'a>,
    pub command: &'static Command,
    pub rest: &'c [&'a Expr],
    pub steps: Vec<Step<'a>>,
    /// Of the next argument as Redis counts, taking each `for` as one turn.
    pub position: usize,
}

impl<'a> Reader<'_, 'a> {
    fn keys(&mut self) -> Result<()> {
        if self.command.name == "PUBLISH" {
            // The async cluster client routes a transaction by its channels too.
            return self.one_key(&[RedisType::Channel]);
        }
        for spec in &self.command.keys {
            match spec.place {
                Place::At(position) => {
                    self.singles_up_to(position)?;
                    self.one_key(&spec.types)?;
                }
                Place::Rest { first, step, trailing } => {
                    self.singles_up_to(first)?;
                    let (keys, after) = self.rest.split_at(self.rest.len().saturating_sub(trailing));
                    let steps = if step == 1 {
                        self.key_list(keys, &spec.types)?
                    } else {
                        self.pair_list(keys, &spec.types, Step::Single, true)?
                    };
                    self.steps.extend(steps);
                    self.rest = after;
                    self.singles_up_to(self.position + trailing)?;
                }
                Place::Counted { count, .. } => {
                    self.singles_up_to(count)?;
                    self.counted(&spec.types)?;
                }
                Place::AfterKeyword => return self.options(&spec.types),
            }
        }
        Ok(())
    }

    /// The next argument, which must be one expression.
    pub fn next(&mut self) -> Result<&'a Expr> {
        let (&next, rest) = self.rest.split_first().ok_or_else(|| self.wrong_count())?;
        if let Some((each, _)) = syntax::for_loop(next)? {
            return Err(Error::new_spanned(
                each.for_token,
                format!("{} takes exactly one argument here, so it cannot be a `for`", self.command.name),
            ));
        }
        (self.rest, self.position) = (rest, self.position + 1);
        Ok(next)
    }

    pub fn singles_up_to(&mut self, position: usize) -> Result<()> {
        while self.position < position {
            let value = self.next()?;
            self.steps.push(Step::Single(value));
        }
        Ok(())
    }

    fn one_key(&mut self, types: &'static [RedisType]) -> Result<()> {
        let key = key(self.next()?, types)?;
        self.steps.push(key);
        Ok(())
    }

    fn key_list(&mut self, written: &[&'a Expr], types: &'static [RedisType]) -> Result<Vec<Step<'a>>> {
        self.position += written.len();
        written
            .iter()
            .map(|expr| looped(expr, &|body| Ok(vec![key(body, types)?])))
            .collect::<Result<Vec<_>>>()
            .map(flatten)
    }

    /// Keys that each have a value: as `(key, value)` or, if `loose`, one after the other.
    pub fn pair_list(
        &mut self,
        written: &[&'a Expr],
        types: &'static [RedisType],
        value: fn(&'a Expr) -> Step<'a>,
        loose: bool,
    ) -> Result<Vec<Step<'a>>> {
        let (name, noun) = (self.command.name, if loose { "value" } else { "id" });
        let pair = |expr: &'a Expr| match syntax::pair(expr) {
            Some((first, second)) => Ok(vec![key(first, types)?, value(second)]),
            None => Err(Error::new_spanned(expr, format!("{name} takes a `(key, {noun})` pair here"))),
        };
        let (mut steps, mut written) = (Vec::new(), written.iter());
        while let Some(&expr) = written.next() {
            self.position += 2;
            if !loose || syntax::pair(expr).is_some() || syntax::for_loop(expr)?.is_some() {
                steps.extend(looped(expr, &pair)?);
                continue;
            }
            let missing = || {
                Error::new_spanned(
                    expr,
                    format!("wrong number of arguments: {name} needs a value after this key"),
                )
            };
            let second = written
                .next()
                .filter(|second| !matches!(syntax::bare(second), Expr::ForLoop(_)))
                .ok_or_else(missing)?;
            steps.extend([key(expr, types)?, value(second)]);
        }
        Ok(steps)
    }

    fn counted(&mut self, types: &'static [RedisType]) -> Result<()> {
        let end = self.rest.iter().position(|expr| syntax::is_literal(expr)).unwrap_or(self.rest.len());
        let (keys, after) = self.rest.split_at(end);
        if let Some(&literal) = after.first() {
            match syntax::string_literal(literal) {
                Some(word) if AFTER_COUNTED_KEYS.contains(&word.to_uppercase().as_str()) => {}
                Some(_) => {
                    let message = format!(
                        "expected a key of the schema, or a keyword of {} to end the keys",
                        self.command.name
                    );
                    return Err(Error::new_spanned(literal, message));
                }
                None if keys.is_empty() => {
                    return Err(Error::new_spanned(
                        literal,
                        "leave out `numkeys`: the macro counts the keys",
                    ));
                }
                None => {
                    return Err(Error::new_spanned(
                        literal,
                        "expected a key, or a keyword as a string literal",
                    ));
                }
            }
        }
        if keys.is_empty() {
            return Err(self.wrong_count());
        }
        let steps = self.key_list(keys, types)?;
        self.steps.push(Step::Counted(steps));
        (self.rest, self.position) = (after, self.position + 1);
        Ok(())
    }

    /// Takes what follows the last key, and checks the number of arguments.
    fn tail(&mut self) -> Result<Option<(String, proc_macro2::Span)>> {
        let (written, needed) = (self.position + self.rest.len(), self.command.arity.unsigned_abs());
        let is_fixed = self.command.arity > 0;
        if is_fixed && written > needed {
            return Err(Error::new_spanned(
                self.rest[self.rest.len().saturating_sub(written - needed)],
                self.wrong_count(),
            ));
        }
        for &expr in self.rest {
            self.steps.extend(looped(expr, &|body| Ok(vec![Step::Tail(body)]))?);
        }
        let is_list = |expr: &&Expr| matches!(syntax::bare(expr), Expr::ForLoop(_) | Expr::Tuple(_));
        if written >= needed || self.rest.iter().any(is_list) {
            Ok(None)
        } else if self.rest.iter().all(|expr| syntax::is_literal(expr)) {
            Err(self.wrong_count())
        } else {
            Ok(Some((self.wrong_count().to_string(), self.call.name.span())))
        }
    }

    pub fn wrong_count(&self) -> Error {
        let Command { name, arity, keys, .. } = self.command;
        let is_counted = keys.iter().any(|spec| matches!(spec.place, Place::Counted { .. }));
        let needed = count((arity.unsigned_abs() - 1 - usize::from(is_counted)) as u64, "argument");
        let least = if *arity < 0 { "at least " } else { "" };
        Error::new(
            self.call.name.span(),
            format!(
                "wrong number of arguments: {name} takes {least}{needed}, not {}",
                self.call.arguments.len()
            ),
        )
    }
}

pub fn key<'a>(expr: &'a Expr, types: &'static [RedisType]) -> Result<Step<'a>> {
    if syntax::is_literal(expr) {
        let message = "this is not a key of the schema\nhelp: declare it under `[keys]`, and build it with its constructor or a group value's method";
        return Err(Error::new_spanned(expr, message));
    }
    Ok(Step::Key(expr, types))
}

/// The steps for `expr`, or for its body if it is a `for`.
fn looped<'a>(expr: &'a Expr, steps: &dyn Fn(&'a Expr) -> Result<Vec<Step<'a>>>) -> Result<Vec<Step<'a>>> {
    match syntax::for_loop(expr)? {
        Some((each, body)) => Ok(vec![Step::For(each, looped(body, steps)?)]),
        None => steps(expr),
    }
}

fn flatten(lists: Vec<Vec<Step<'_>>>) -> Vec<Step<'_>> {
    lists.into_iter().flatten().collect()
}
