//! Classifies each statement of a macro, and finds in the command table which arguments are keys.

use keyschema_compiler::{
    RedisType,
    analysis::commands::{Command, Needs, TimeUnit},
};
use syn::{Error, Expr, ExprForLoop, Ident, Local, Pat, Result};

use super::{
    Builds,
    items::Item,
    reader::Written,
    roles::{self, Checked},
    syntax::{self, Call},
};

/// An item, with its commands laid out.
pub enum Node<'a> {
    Command {
        layout: Layout<'a>,
        ignored: bool,
    },
    Script {
        call: &'a Expr,
        ignored: bool,
    },
    /// A read at the start of `optimistic!`, and the pattern that takes its reply.
    Read(&'a Pat, Layout<'a>),
    Let(&'a Local),
    /// `return …` or `…?`, with which `optimistic!` gives up.
    GiveUp(&'a Expr),
    If {
        condition: &'a Expr,
        then: Vec<Node<'a>>,
        otherwise: Vec<Node<'a>>,
    },
    For {
        pattern: &'a Pat,
        over: &'a Expr,
        body: Vec<Node<'a>>,
    },
}

/// A command's arguments, in the order in which they are sent.
pub struct Layout<'a> {
    pub command: &'static Command,
    pub steps: Vec<Step<'a>>,
    /// The arguments that are lengths of time.
    pub times: Vec<(&'a Expr, TimeUnit)>,
    /// The arguments that are checked against the `value` of the key before them.
    pub checked: Vec<Checked<'a>>,
    /// The error for a call with too few arguments. It applies unless a trailing argument is a list.
    pub too_few_arguments: Option<Error>,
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
    /// Emits a call that lets a list fill several positions, since too few arguments are written.
    ExpectList,
}

/// The nodes of a whole operation. An item with an error is left out.
pub fn nodes<'a>(items: &'a [Item], builds: Builds, errors: &mut Vec<Error>) -> Vec<Node<'a>> {
    let reads = if builds == Builds::Optimistic { items.iter().map_while(command_in_let).count() } else { 0 };
    if builds == Builds::Optimistic && reads == 0 {
        errors.push(items[0].error(
            "`optimistic!` starts with the reads whose keys it watches, as in `let stock: u64 = GET(key);`",
        ));
    }
    let mut nodes = Vec::new();
    for (local, call) in items[..reads].iter().filter_map(command_in_let) {
        match read(&call, &nodes) {
            Ok(layout) => nodes.push(Node::Read(&local.pat, layout)),
            Err(error) => errors.push(error),
        }
    }
    nodes.extend(block(&items[reads..], builds, errors));
    nodes
}

fn block<'a>(items: &'a [Item], builds: Builds, errors: &mut Vec<Error>) -> Vec<Node<'a>> {
    let node = |item: &'a Item| {
        let node = match item {
            Item::Call(written) => call(written, builds),
            Item::Let(local) => match command_in_let(item) {
                None => Ok(Node::Let(local)),
                Some((_, call)) if builds == Builds::Optimistic => Err(Error::new(
                    call.span,
                    "the reads must all come first, since they are sent before the transaction is built",
                )),
                Some((_, call)) => Err(Error::new(
                    call.span,
                    "a transaction gives no reply until all of it has run\nhelp: to write depending on a value that you read, use `optimistic!` or a declared script",
                )),
            },
            Item::If { condition, then, otherwise } => Ok(Node::If {
                condition,
                then: block(then, builds, errors),
                otherwise: block(otherwise, builds, errors),
            }),
            Item::For { pattern, over, body } => {
                Ok(Node::For { pattern, over, body: block(body, builds, errors) })
            }
        };
        node.map_err(|error| errors.push(error)).ok()
    };
    items.iter().filter_map(node).collect()
}

/// Matches `let pattern = COMMAND(…);`. Only a name in upper case counts as a command.
pub fn command_in_let(item: &Item) -> Option<(&Local, Call<'_>)> {
    let Item::Let(local) = item else { return None };
    let value = &local.init.as_ref().filter(|init| init.diverge.is_none())?.expr;
    let call = Call::read(value).filter(|call| {
        syntax::spelling(value).starts_with(&call.name) && Command::named(call.name.as_bytes()).is_some()
    })?;
    Some((local, call))
}

fn read<'a>(call: &Call<'a>, earlier: &[Node<'a>]) -> Result<Layout<'a>> {
    let layout = Layout::of(call, Builds::Optimistic)?;
    if !layout.command.is_read_only {
        return Err(Error::new(
            call.span,
            format!(
                "{} can write, so it cannot be one of the reads\nhelp: put it after them, without `let`",
                call.name
            ),
        ));
    }
    let replies: Vec<_> = earlier
        .iter()
        .filter_map(|node| if let Node::Read(pattern, _) = node { Some(*pattern) } else { None })
        .collect();
    match call
        .arguments
        .iter()
        .flat_map(|argument| syntax::names_used(argument))
        .find(|name| replies.iter().any(|reply| syntax::may_bind(reply, name)))
    {
        Some(name) => Err(Error::new(
            name.span(),
            "the reads are sent together, so one cannot use another's reply\nhelp: for reads that depend on each other, use a declared script",
        )),
        None => Ok(layout),
    }
}

fn call(written: &Expr, builds: Builds) -> Result<Node<'_>> {
    let (written, ignore) = syntax::without_ignore(written);
    if let Some(ignore) = ignore.filter(|_| builds == Builds::Command) {
        return Err(Error::new(
            ignore.span(),
            "`.ignore()` is for the commands of `atomic!`; run this one with `exec`",
        ));
    }
    if let Some(call) = Call::read(written) {
        return Ok(Node::Command { layout: Layout::of(&call, builds)?, ignored: ignore.is_some() });
    }
    let is_command = |expr: &Expr| {
        Call::read(syntax::without_ignore(expr).0)
            .is_some_and(|call| Command::named(call.name.as_bytes()).is_some())
    };
    let message = match written {
        Expr::Return(syn::ExprReturn { expr: Some(value), .. }) if builds == Builds::Optimistic => {
            if Call::read(value).is_none_or(|call| call.name != "OK") {
                return Ok(Node::GiveUp(written));
            }
            "in `optimistic!`, `return` only gives up, with `Err(…)`\nhelp: to succeed without writing, put the commands in an `if`"
        }
        Expr::Return(_) if builds == Builds::Optimistic => {
            "in `optimistic!`, `return` only gives up, with `Err(…)`\nhelp: to succeed without writing, put the commands in an `if`"
        }
        Expr::Return(_) => {
            "a transaction cannot have a `return`\nhelp: check before the macro; to give up depending on a value that you read, use `optimistic!`"
        }
        Expr::Try(tried)
            if builds == Builds::Optimistic
                && ignore.is_none()
                && matches!(syntax::bare(&tried.expr), Expr::Call(_))
                && !is_command(&tried.expr) =>
        {
            return Ok(Node::GiveUp(written));
        }
        Expr::MethodCall(chained) if is_command(&chained.receiver) => {
            let message = format!(
                "only `.ignore()` may follow a command here\nhelp: write all arguments in its parentheses, and call `.query(…)` on what the macro gives, as in `command!(GET(key)).{}(…)`",
                if chained.method == "arg" { "query".into() } else { chained.method.to_string() }
            );
            return Err(Error::new(chained.method.span(), message));
        }
        Expr::Try(syn::ExprTry { expr, .. }) | Expr::Await(syn::ExprAwait { base: expr, .. })
            if is_command(expr) =>
        {
            "the macro only builds the command, so there is nothing to wait for or to fail yet\nhelp: run what it gives with `.query(…)`"
        }
        Expr::Lit(_) => {
            "a command's name is no string, and its arguments follow in parentheses, as in `HGET(key, \"field\")`"
        }
        Expr::Macro(call)
            if builds == Builds::Optimistic
                && call.mac.path.segments.last().is_some_and(|last| {
                    !matches!(last.ident.to_string().trim_start_matches("try_"), "command" | "atomic")
                }) =>
        {
            "`optimistic!` cannot see what another macro does, such as a `return`\nhelp: write it out, as in `if left == 0 { return Err(…) }`"
        }
        Expr::Macro(_) => {
            "a macro's result cannot be checked here\nhelp: write the command itself, without `command!`, as in `INCR(key)`"
        }
        Expr::Path(_)
            if syntax::name_in(written).is_some_and(|name| {
                Command::named(name.to_string().as_bytes()).is_some()
                    && !name.to_string().contains(char::is_lowercase)
            }) =>
        {
            "a command's arguments follow in parentheses, as in `HGET(key, \"field\")`"
        }
        _ if syntax::is_assignment(written) && builds == Builds::Optimistic => {
            "`optimistic!` cannot have an assignment, since it may run several times and only its last attempt counts\nhelp: use `let` for a value inside; to get one out, add a command that gives it, such as `GET(key)`, and run it with `query`"
        }
        _ if syntax::is_assignment(written) => {
            "a transaction cannot have an assignment\nhelp: use `let`, or work the value out before the macro"
        }
        Expr::Path(_)
        | Expr::Field(_)
        | Expr::Reference(_)
        | Expr::MethodCall(_)
        | Expr::Call(_)
        | Expr::Try(_) => match builds {
            Builds::Command => {
                "expected a command with its arguments, as in `HGET(key, \"field\")`\nhelp: a script call needs no macro: run it with `.invoke(…)`"
            }
            _ if cfg!(feature = "lua") => {
                return Ok(Node::Script { call: written, ignored: ignore.is_some() });
            }
            _ => {
                "expected a command with its arguments, as in `HGET(key, \"field\")`\nhelp: a transaction cannot check a command that was built elsewhere, and script calls need the feature `lua`"
            }
        },
        _ => {
            "expected a command, as in `HGET(key, \"field\")`\nhelp: `atomic!` also takes script calls, `let`, `if` and `for`"
        }
    };
    Err(Error::new_spanned(written, message))
}

impl<'a> Layout<'a> {
    fn of(call: &Call<'a>, builds: Builds) -> Result<Self> {
        let command = look_up(call)?;
        if let Some(reason) = refusal(command, builds) {
            return Err(Error::new(call.span, reason));
        }
        if let Some(word) = bare_keyword(call, command) {
            let message = format!(
                "write the keyword as a string: `\"{word}\"`\nhelp: if a constant of this name is meant, write `&{word}`"
            );
            return Err(Error::new(word.span(), message));
        }
        let (steps, too_few_arguments) = Written::read(call, command)?;
        let times = call.arguments.iter().enumerate().filter_map(|(index, &argument)| {
            let previous =
                index.checked_sub(1).and_then(|before| syntax::string_literal(call.arguments[before]));
            Some((
                argument,
                command.time_at(index + 1, previous.as_deref(), index + 1 == call.arguments.len())?,
            ))
        });
        let (times, mut checked) = (Vec::from_iter(times), roles::of(command, &steps));
        checked.extend(times.iter().filter_map(|&(time, unit)| {
            if unit == TimeUnit::Fraction { roles::as_number(time) } else { roles::as_integer(time) }
        }));
        Ok(Self { command, steps, times, checked, too_few_arguments })
    }

    /// Whether the command gives its second key the type and the TTL of the first.
    pub fn copies_key(&self) -> bool {
        matches!(self.command.name, "RENAME" | "RENAMENX" | "COPY")
    }

    /// The arguments that are no keys. A `for` counts as one.
    pub fn values(&self) -> impl Iterator<Item = &'a Expr> {
        self.steps.iter().filter_map(|step| match step {
            Step::Single(value) | Step::Tail(value) => Some(*value),
            Step::For(each, _) => Some(&*each.expr),
            _ => None,
        })
    }

    /// Whether one of `words` is written after the first `skipped` values.
    pub fn has_option(&self, skipped: usize, words: &[&str]) -> bool {
        let mut options = self.values().skip(skipped).filter_map(syntax::string_literal);
        options.any(|option| words.contains(&option.to_uppercase().as_str()))
    }
}

/// A keyword without its quotes. Where a value belongs, the same name is taken for a constant.
fn bare_keyword<'a>(call: &Call<'a>, command: &Command) -> Option<&'a Ident> {
    let Needs { leading, keywords, flags, tuples } = &command.needs;
    let values_after = |word: &str| {
        let flags = flags.iter().map(|&flag| (flag, 0));
        keywords.iter().copied().chain(flags).find(|&(known, _)| known == word).map(|(_, values)| values)
    };
    let mut position = *leading;
    while let Some(&argument) = call.arguments.get(position - 1) {
        if let Some(word) = syntax::string_literal(argument).map(|word| word.to_uppercase()) {
            // These are followed by values that the table does not count.
            if matches!(word.as_str(), "WEIGHTS" | "MAXLEN" | "MINID" | "FIELDS" | "IDS")
                && values_after(&word).is_some()
            {
                return None;
            }
            position += 1 + values_after(&word).unwrap_or(0);
            continue;
        }
        let has_room = |name: &&Ident| {
            values_after(&name.to_string()).is_some_and(|values| position + values <= call.arguments.len())
        };
        match syntax::name_in(argument).filter(has_room) {
            None if tuples.is_none() => position += 1,
            found => return found,
        }
    }
    None
}

fn look_up(call: &Call<'_>) -> Result<&'static Command> {
    let name = &call.name;
    let Some(command) = Command::named(name.as_bytes()) else {
        let hint = Command::nearest(name).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        let message = format!(
            "unknown command {name}{hint}\nhelp: a command that keyschema does not know can be sent with `redis::cmd`, unchecked"
        );
        return Err(Error::new(call.span, message));
    };
    let with_keys = Command::all()
        .filter(|sub| !sub.keys.is_empty())
        .filter_map(|sub| sub.name.strip_prefix(name)?.strip_prefix(' '));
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
        first.map_or_else(|| Error::new(call.span, &message), |first| Error::new_spanned(first, &message))
    })
}

fn refusal(command: &Command, builds: Builds) -> Option<String> {
    let name = command.name;
    Some(match name {
        "FCALL" | "FCALL_RO" => format!(
            "{name} runs code whose keys cannot be seen from here\nhelp: declare it under `[scripts]` in the schema, with its library as `file` and its name as `function`, and call its method on the group value"
        ),
        "EVAL" | "EVALSHA" | "EVAL_RO" | "EVALSHA_RO" => format!(
            "{name} runs code whose keys cannot be seen from here\nhelp: declare the script under `[scripts]` in the schema, and call its method on the group value"
        ),
        "MIGRATE" => "MIGRATE moves keys between nodes, and its KEYS form does not reach the right one\nhelp: use DUMP and RESTORE, or `redis-cli --cluster reshard`".into(),
        "MSETEX" => "MSETEX is missing from Redis 7, and Valkey 9.1 stores its keys on the wrong node\nhelp: use `atomic!` with a `SET(key, value, \"EX\", seconds)` for each key".into(),
        "WATCH" if builds != Builds::Command => {
            "WATCH cannot be part of a transaction\nhelp: use `optimistic!`, which watches the keys that it reads; or a declared script".into()
        }
        "SSUBSCRIBE" | "SUNSUBSCRIBE" if builds != Builds::Command => format!("{name} cannot be part of a transaction\nhelp: send it with `command!`"),
        "JSON.DEBUG MEMORY" | "TS.NRANGE" | "TS.NREVRANGE" if builds != Builds::Command => format!(
            "{name} cannot be part of a transaction, since cluster clients take its first argument for its key\nhelp: send it with `command!`"
        ),
        "MULTI" | "EXEC" => format!("`atomic!` sends {name} itself\nhelp: write only the commands in between"),
        "PUBLISH" => return None,
        _ if command.keys.is_empty() => format!("{name} takes no key, so there is nothing to check\nhelp: send it with `redis::cmd`"),
        _ => return None,
    })
}
