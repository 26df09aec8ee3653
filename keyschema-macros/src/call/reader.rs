//! Sorts the arguments of one command in a macro call into keys and values, driven by `Command::walk`.

use keyschema_compiler::{
    RedisType,
    analysis::commands::{Command, Hazard, KeyPosition, Keyword, Options, Reader},
    text::count,
};
use syn::{Error, Expr, Result};

use super::{
    layout::Step,
    syntax::{self, Call},
};

/// The keywords that may follow the keys of a command with `numkeys`.
const AFTER_COUNTED_KEYS: [&str; 10] =
    ["WEIGHTS", "AGGREGATE", "WITHSCORES", "LIMIT", "LEFT", "RIGHT", "MIN", "MAX", "COMPRESSION", "OVERRIDE"];

/// The shape of a repeated key with its values, as in MSET or XREAD.
struct Tuple {
    /// What messages call it.
    spelling: &'static str,
    values: usize,
    /// Stream ids are sent after all keys, so each pair must be written as a tuple.
    is_stream: bool,
}

const PAIRS: Tuple = Tuple { spelling: "`(key, value)` pair", values: 1, is_stream: false };
const STREAMS: Tuple = Tuple { spelling: "`(key, id)` pair", values: 1, is_stream: true };
const DOCUMENTS: Tuple = Tuple { spelling: "`(key, path, value)` triple", values: 2, is_stream: false };
const SAMPLES: Tuple = Tuple { spelling: "`(key, timestamp, value)` triple", values: 2, is_stream: false };

pub struct Written<'c, 'a> {
    call: &'c Call<'a>,
    command: &'static Command,
    rest: &'c [&'a Expr],
    steps: Vec<Step<'a>>,
    /// STORE and its key. They are sent last, where no key can be taken for a keyword.
    destination: Vec<Step<'a>>,
    /// The position of the next argument, where the command's name is 0. Each `for` counts as one iteration.
    position: usize,
}

impl<'a> Reader for Written<'_, 'a> {
    type Error = Error;

    fn values_up_to(&mut self, position: usize) -> Result<()> {
        while self.position < position {
            let value = self.next()?;
            self.steps.push(Step::Single(value));
        }
        Ok(())
    }

    fn values(&mut self, count: usize) -> Result<()> {
        self.values_up_to(self.position + count)
    }

    fn key(&mut self, types: &'static [RedisType]) -> Result<()> {
        let key = key(self.next()?, types)?;
        self.steps.push(key);
        Ok(())
    }

    fn keys(&mut self, step: usize, trailing: usize, types: &'static [RedisType]) -> Result<()> {
        let (keys, after) = self.rest.split_at(self.rest.len().saturating_sub(trailing));
        let steps = if step == 1 {
            self.key_list(keys, types)?
        } else {
            self.tuple_list(
                keys,
                types,
                if step == 2 {
                    &PAIRS
                } else if types == [RedisType::Json] {
                    &DOCUMENTS
                } else {
                    &SAMPLES
                },
            )?
        };
        self.steps.extend(steps);
        self.rest = after;
        self.values(trailing)
    }

    fn counted_keys(&mut self, _: usize, types: &'static [RedisType]) -> Result<()> {
        // In these commands two timestamps follow the keys, and only then a keyword.
        let has_range = matches!(self.command.name, "TS.NRANGE" | "TS.NREVRANGE");
        let ends_keys = |expr: &&Expr| match has_range {
            true => syntax::string_literal(expr).is_some_and(|word| word.starts_with(char::is_alphabetic)),
            false => syntax::is_literal(expr),
        };
        let end = self.rest.iter().position(ends_keys).unwrap_or(self.rest.len());
        let (keys, after) = self.rest.split_at(if has_range { end.saturating_sub(2) } else { end });
        if let Some(&literal) = after.first().filter(|_| !has_range) {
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

    fn streams(&mut self, types: &'static [RedisType]) -> Result<()> {
        let pairs = std::mem::take(&mut self.rest);
        let pairs = self.tuple_list(pairs, types, &STREAMS)?;
        self.steps.push(Step::Streams(pairs));
        Ok(())
    }

    fn keyword(&mut self, options: &Options) -> Result<Option<(&'static str, Keyword)>> {
        let name = self.command.name;
        if self.rest.is_empty() {
            let message = format!("{name} needs \"STREAMS\", and `(key, id)` pairs after it");
            return options
                .keyword(b"STREAMS")
                .map_or(Ok(None), |_| Err(Error::new(self.call.span, message)));
        }
        let written = self.next()?;
        let Some((word, keyword)) =
            syntax::string_literal(written).and_then(|word| options.keyword(word.as_bytes()))
        else {
            let known: Vec<_> = options.keywords.iter().map(|(known, _)| *known).collect();
            let message = format!(
                "expected a keyword of {name} as a string literal, since a value here could turn the next argument into a key\nhelp: write one of \"{}\"",
                known.join("\", \"")
            );
            return Err(Error::new_spanned(written, message));
        };
        let needed = if let Keyword::Values(values) = keyword { values } else { 1 };
        if self.rest.len() < needed {
            return Err(Error::new_spanned(
                written,
                format!("wrong number of arguments: {word} needs {needed} after it"),
            ));
        }
        self.steps.push(Step::Single(written));
        Ok(Some((word, keyword)))
    }

    fn destination(&mut self, types: &'static [RedisType]) -> Result<()> {
        self.key(types)?;
        self.destination = self.steps.split_off(self.steps.len() - 2);
        Ok(())
    }

    fn next_bytes(&self) -> Option<Vec<u8>> {
        syntax::string_literal(self.rest.first()?).map(String::into_bytes)
    }

    fn next_may_steer(&self) -> bool {
        false
    }

    fn hazard(&mut self, hazard: Hazard) -> Result<()> {
        // `keyword` has made sure that an argument follows the one that it took.
        let taken = self.call.arguments.len() - self.rest.len();
        let (keyword, next) = (self.call.arguments[taken - 1], self.rest[0]);
        Err(match hazard {
            Hazard::Pattern(word) => Error::new_spanned(
                next,
                format!(
                    "a {word} pattern can read keys in any slot, and Redis 7 refuses every one on a cluster\nhelp: SORT without it, then read the keys with `keyschema::redis::get_many`; only a literal BY without `*`, as in `\"BY\", \"nosort\"`, is allowed"
                ),
            ),
            Hazard::SecondDestination | Hazard::DestinationAsKeyword => Error::new_spanned(
                keyword,
                format!(
                    "{} can store only once: a server may check the slot of one key and write the other\nhelp: keep one, and COPY its result",
                    self.command.name
                ),
            ),
        })
    }
}

impl<'c, 'a> Written<'c, 'a> {
    /// The steps of `call` in the order of sending, and the error if it has too few arguments and none is a list.
    pub fn read(call: &'c Call<'a>, command: &'static Command) -> Result<(Vec<Step<'a>>, Option<Error>)> {
        let mut reader = Self {
            call,
            command,
            rest: &call.arguments,
            steps: Vec::new(),
            destination: Vec::new(),
            position: 1,
        };
        match command.name {
            // The async cluster client routes a transaction by its channels too.
            "PUBLISH" => reader.key(&[RedisType::Channel])?,
            _ => command.walk(&mut reader)?,
        }
        reader.steps.append(&mut reader.destination);
        let too_few_arguments = reader.tail()?;
        Ok((reader.steps, too_few_arguments))
    }

    /// The next argument, which must be one expression.
    fn next(&mut self) -> Result<&'a Expr> {
        let (&next, rest) = self.rest.split_first().ok_or_else(|| self.wrong_count())?;
        if let Some((for_loop, _)) = syntax::for_loop(next)? {
            return Err(Error::new_spanned(
                for_loop.for_token,
                format!("{} takes exactly one argument here, so it cannot be a `for`", self.command.name),
            ));
        }
        (self.rest, self.position) = (rest, self.position + 1);
        Ok(next)
    }

    fn key_list(&mut self, written: &[&'a Expr], types: &'static [RedisType]) -> Result<Vec<Step<'a>>> {
        self.position += written.len();
        written
            .iter()
            .map(|expr| looped(expr, &|body| Ok(vec![key(body, types)?])))
            .collect::<Result<Vec<_>>>()
            .map(flatten)
    }

    /// Keys that each have values: in a tuple, or one after the other.
    fn tuple_list(
        &mut self,
        written: &[&'a Expr],
        types: &'static [RedisType],
        form: &Tuple,
    ) -> Result<Vec<Step<'a>>> {
        let name = self.command.name;
        let steps_of = |first: &'a Expr, values: &[&'a Expr]| {
            let values = values.iter().copied().map(if form.is_stream { Step::Id } else { Step::Single });
            Ok([key(first, types)?].into_iter().chain(values).collect())
        };
        let tuple = |expr: &'a Expr| match syntax::tuple(expr).filter(|parts| parts.len() == 1 + form.values)
        {
            Some(parts) => steps_of(parts[0], &parts[1..]),
            None => Err(Error::new_spanned(expr, format!("{name} takes a {} here", form.spelling))),
        };
        let (mut steps, mut written) = (Vec::new(), written);
        while let Some((&expr, later)) = written.split_first() {
            self.position += 1 + form.values;
            if form.is_stream || syntax::tuple(expr).is_some() || syntax::for_loop(expr)?.is_some() {
                steps.extend(looped(expr, &tuple)?);
                written = later;
                continue;
            }
            let missing = || {
                let needed = if form.values == 1 { "a value" } else { "two values" };
                Error::new_spanned(
                    expr,
                    format!("wrong number of arguments: {name} needs {needed} after this key"),
                )
            };
            let values;
            (values, written) = later
                .split_at_checked(form.values)
                .filter(|(values, _)| {
                    values.iter().all(|value| !matches!(syntax::bare(value), Expr::ForLoop(_)))
                })
                .ok_or_else(missing)?;
            steps.extend(steps_of(expr, values)?);
        }
        Ok(steps)
    }

    /// Takes what follows the last key, and checks the number of arguments.
    fn tail(&mut self) -> Result<Option<Error>> {
        let (written, needed) = (self.position + self.rest.len(), self.command.arity.unsigned_abs());
        let is_fixed = self.command.arity > 0;
        if is_fixed && written > needed {
            return Err(Error::new_spanned(
                self.rest[self.rest.len().saturating_sub(written - needed)],
                self.wrong_count(),
            ));
        }
        for &expr in self.rest {
            // In a command that takes no pairs, a tuple stands for its parts. In one that does, it is passed on
            // whole.
            let parts = syntax::tuple(expr).filter(|_| self.command.needs.tuples.is_none());
            for part in parts.unwrap_or_else(|| vec![expr]) {
                self.steps.extend(looped(part, &|body| Ok(vec![Step::Tail(body)]))?);
            }
        }
        if written < needed {
            self.steps.push(Step::ExpectList);
        }
        let is_list = |expr: &&Expr| matches!(syntax::bare(expr), Expr::ForLoop(_) | Expr::Tuple(_));
        if written >= needed || self.rest.iter().any(is_list) {
            Ok(None)
        } else if self.rest.iter().all(|expr| syntax::is_literal(expr)) {
            Err(self.wrong_count())
        } else {
            Ok(Some(self.wrong_count()))
        }
    }

    fn wrong_count(&self) -> Error {
        let Command { name, arity, keys, .. } = self.command;
        let is_counted = keys.iter().any(|spec| matches!(spec.position, KeyPosition::Counted { .. }));
        let needed = count((arity.unsigned_abs() - 1 - usize::from(is_counted)) as u64, "argument");
        let least = if *arity < 0 { "at least " } else { "" };
        Error::new(
            self.call.span,
            format!(
                "wrong number of arguments: {name} takes {least}{needed}, not {}",
                self.call.arguments.len()
            ),
        )
    }
}

fn key<'a>(expr: &'a Expr, types: &'static [RedisType]) -> Result<Step<'a>> {
    if syntax::is_literal(expr) {
        let message = "this is not a key of the schema\nhelp: declare it under `[keys]`, and build it with its constructor or a group value's method";
        return Err(Error::new_spanned(expr, message));
    }
    Ok(Step::Key(expr, types))
}

/// The steps for `expr`, or for its body if it is a `for`.
fn looped<'a>(expr: &'a Expr, steps: &dyn Fn(&'a Expr) -> Result<Vec<Step<'a>>>) -> Result<Vec<Step<'a>>> {
    match syntax::for_loop(expr)? {
        Some((for_loop, body)) => Ok(vec![Step::For(for_loop, looped(body, steps)?)]),
        None => steps(expr),
    }
}

fn flatten(lists: Vec<Vec<Step<'_>>>) -> Vec<Step<'_>> {
    lists.into_iter().flatten().collect()
}
