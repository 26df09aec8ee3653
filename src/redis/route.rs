//! What the command table says of a command that is ready to send: its slot, and whether it writes or blocks.

use core::time::Duration;

use redis::{Cmd, RedisError, Value};

use super::{
    errors::{not_run, refusal},
    link::Reply,
};
use crate::call::{arguments::Words, time::TimeUnit};

/// A row of the command table, as far as a connection needs it.
#[derive(Debug)]
pub(super) struct Route {
    /// In upper case. A subcommand follows its container after a space.
    pub name: &'static str,
    /// The first eight bytes of the name. Every call looks its command up, and numbers compare faster.
    start: u64,
    pub first_key: FirstKey,
    pub is_read_only: bool,
    /// It works on keys, and neither blocks nor changes its socket.
    pub is_ordinary: bool,
    pub timeout: Timeout,
    pub reach: Reach,
    pub merge: Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FirstKey {
    None,
    /// The next argument is a subcommand, which has a row of its own.
    BySubcommand,
    At(usize),
    /// After the `numkeys` at this position, unless that is 0.
    Counted(usize),
    AfterStreams,
}

/// Where a blocking command says how long it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timeout {
    None,
    First,
    Last,
    AfterBlock,
}

/// The nodes of a cluster that a command is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    OneNode,
    /// It can be split by key. Each key starts `step` arguments, and the `trailing` ones go with every key.
    EachKey {
        step: usize,
        trailing: usize,
    },
    AllMasters,
    AllNodes,
}

/// How the replies of several nodes become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Merge {
    Lists,
    Sum,
    /// Lists of 0 and 1, place by place.
    And,
    AllSucceed,
    OneSucceeds,
    ByNode,
}

/// Sorted by name.
static ROUTES: &[Route] = keyschema_macros::command_routes!();

/// For a command that the table lacks.
static UNKNOWN: Route = Route {
    name: "",
    start: 0,
    first_key: FirstKey::None,
    is_read_only: false,
    is_ordinary: false,
    timeout: Timeout::None,
    reach: Reach::OneNode,
    merge: Merge::Lists,
};

impl Route {
    /// The row called `name`, in any letter case.
    pub fn named(name: &[u8]) -> &'static Self {
        let upper = name.iter().take(8).map(|byte| u64::from(byte.to_ascii_uppercase()));
        let start = upper.zip((0..8).rev()).fold(0, |start, (byte, place)| start | byte << (8 * place));
        let alike = ROUTES[ROUTES.partition_point(|route| route.start < start)..].iter();
        let is_named = |route: &&Self| name.eq_ignore_ascii_case(route.name.as_bytes());
        alike.take_while(|route| route.start == start).find(is_named).unwrap_or(&UNKNOWN)
    }

    /// Whether it is a script, a function or unknown, and so may do anything and take any time.
    pub fn runs_code(&self) -> bool {
        self.name.is_empty() || self.name.starts_with("EVAL") || self.name.starts_with("FCALL")
    }

    /// What the server answered, with an error marked if the command had no effect.
    pub fn answered(&self, value: Value) -> Reply {
        let Value::ServerError(error) = value else { return Ok(value) };
        let (error, runs_code) = (RedisError::from(error), self.runs_code());
        Err(if self.is_read_only || refusal(&error, runs_code).is_some() { not_run(error) } else { error })
    }

    /// The error for the command, if it was sent and no reply came.
    pub fn unanswered(&self, error: &RedisError) -> RedisError {
        if self.is_read_only { not_run(error.clone()) } else { error.clone() }
    }
}

/// A command with its row of the table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routed<'a> {
    pub command: &'a Cmd,
    pub route: &'static Route,
}

impl<'a> Routed<'a> {
    pub fn new(command: &'a Cmd) -> Self {
        let mut words = Words::iter(command);
        let name = words.next().unwrap_or_default();
        let route = match (Route::named(name), words.next()) {
            (Route { first_key: FirstKey::BySubcommand, .. }, Some(subcommand)) => {
                Route::named(&[name, b" ", subcommand].concat())
            }
            (route, _) => route,
        };
        Self { command, route }
    }

    pub fn all(commands: impl IntoIterator<Item = &'a Cmd>) -> alloc::vec::Vec<Self> {
        // A batch mostly repeats one command, which is then looked up once.
        let mut last = &UNKNOWN;
        let routed = |command: &'a Cmd| {
            let is_same = Words::iter(command).next() == Some(last.name.as_bytes())
                && last.first_key != FirstKey::BySubcommand;
            last = if is_same { last } else { Self::new(command).route };
            Self { command, route: last }
        };
        commands.into_iter().map(routed).collect()
    }

    /// Empty if the table lacks it.
    pub fn name(&self) -> &'static str {
        self.route.name
    }

    fn word(&self, position: usize) -> Option<&'a [u8]> {
        Words::iter(self.command).nth(position)
    }

    pub fn first_key(&self) -> Option<&'a [u8]> {
        match self.route.first_key {
            FirstKey::None | FirstKey::BySubcommand => None,
            FirstKey::At(position) => self.word(position),
            FirstKey::Counted(count) => self.word(count + 1).filter(|_| self.word(count) != Some(b"0")),
            FirstKey::AfterStreams => self.word(self.stream_option(b"STREAMS")?),
        }
    }

    /// The slot of its first key. An unknown command mostly starts with one, and else a redirect leads the way.
    pub fn slot(&self) -> Option<u16> {
        let guess = || self.word(1).filter(|_| matches!(self.name(), "" | "PUBLISH"));
        self.first_key().or_else(guess).map(crate::slot)
    }

    /// The position after `keyword` among the options of XREAD, which a group's name could spell.
    fn stream_option(&self, keyword: &[u8]) -> Option<usize> {
        let mut words = Words::iter(self.command).enumerate().skip(1);
        loop {
            match words.next()? {
                (position, word) if word.eq_ignore_ascii_case(keyword) => return Some(position + 1),
                (_, word) if word.eq_ignore_ascii_case(b"STREAMS") => return None,
                (_, word) if word.eq_ignore_ascii_case(b"GROUP") => words.nth(1)?,
                other => other,
            };
        }
    }

    pub fn is_read_only(&self) -> bool {
        self.route.is_read_only
    }

    /// The position of a blocking command's timeout, and how many of its units make a second.
    fn timeout(&self) -> Option<(usize, f64)> {
        match self.route.timeout {
            Timeout::None => None,
            Timeout::First => Some((1, 1.0)),
            Timeout::Last => Some((Words::iter(self.command).len() - 1, 1.0)),
            Timeout::AfterBlock => Some((self.stream_option(b"BLOCK")?, 1000.0)),
        }
    }

    /// How long the server may hold its reply back on purpose.
    pub fn blocks_for(&self) -> Option<Duration> {
        let (position, per_second) = self.timeout()?;
        let written = str::from_utf8(self.word(position)?).ok()?.parse::<f64>().ok()?;
        let time = Duration::try_from_secs_f64(written / per_second).ok()?;
        // To the server, 0 means for ever.
        Some(if time.is_zero() { Duration::MAX } else { time })
    }

    /// This blocking command with another timeout, if to repeat it is the same as to go on waiting. That is not
    /// so for an XREAD from `$`, which would miss what is added in between.
    pub fn blocking_for(&self, time: Duration) -> Option<Cmd> {
        let ((position, per_second), mut command) = (self.timeout()?, Cmd::new());
        if self.name() == "XREAD" && Words::iter(self.command).any(|word| word == b"$") {
            return None;
        }
        let unit = if per_second == 1.0 { TimeUnit::Fraction } else { TimeUnit::Milliseconds };
        let written = unit.count(time);
        for (index, word) in Words::iter(self.command).enumerate() {
            command.arg(if index == position { written.as_bytes() } else { word });
        }
        Some(command)
    }
}
