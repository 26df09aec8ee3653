//! Tells, for each key of each `redis.call` in a script, whether it is in the script's slot.
//!
//! This is an abstract interpretation: the script runs on sets of possible values. Order and conditions are
//! ignored, so a variable or table holds everything that is ever put in it, and each function is analysed
//! separately for each chain of calls. Passes repeat until no set grows, so the sets cover every real run.
//!
//! A library's functions can leave values for each other in its top-level locals. So beside the declared call,
//! each of them is also run with unknown arguments, which stands for any earlier call.
//!
//! Beforehand, `versions` gives each assignment to a local its own variable. A value that is passed to code
//! that is not modelled "escapes", and from then on may hold anything.

mod builtins;
mod calls;
mod expressions;
mod guards;
mod interpreter;
mod keys;
mod library;
mod list;
mod literals;
mod loading;
mod nesting;
mod resolve;
mod strings;
mod tables;
mod tree;
mod value;
mod versions;

use std::collections::BTreeMap;

pub(crate) use library::HOW_TO_REGISTER;

use crate::{
    analysis::Description,
    diagnostic::Span,
    limits,
    model::{FamilyId, RedisType, Script},
};

/// The analysis runs on a thread with a large stack, because parsing recurses for each level of nesting.
const BASE_STACK_BYTES: usize = 64 << 20;
/// Dropping the syntax tree recurses for each operator of a chain, which can be as long as the script.
const STACK_BYTES_PER_CODE_BYTE: usize = 256;

/// Why a server would not load a script, or why it cannot be analysed.
pub(crate) struct Refusal {
    pub span: Span,
    pub message: String,
    pub help: Option<&'static str>,
}

/// A problem found at some span of a script.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Problem {
    /// A key outside the script's slot. Holds two example keys: one in the slot, then the offending one.
    OtherSlot([Vec<u8>; 2]),
    /// `KEYS` has no such index.
    NoSuchKey(i64),
    /// `ARGV` has no such index.
    NoSuchArgument(i64),
    /// `command` takes one of `types` here.
    WrongType {
        command: &'static str,
        family: FamilyId,
        types: &'static [RedisType],
    },
    /// A command that sees only one node's keys.
    NodeLocal(&'static str),
    /// A key that is in the slot, but not from `KEYS`.
    UndeclaredKey,
    /// A key that may be anything.
    UnknownKey,
    /// A key that is in the slot on some paths only.
    MixedKey,
    /// A command whose name is not known until the script runs.
    ComputedCommand,
    UnknownCommand(String),
    /// An argument that may be a keyword before a key.
    UnknownOption,
    /// A BY or GET of SORT.
    SortPattern,
    /// A STORE destination that the server may take for a keyword.
    DestinationAsKeyword,
    /// `redis` or `redis.call` is passed to code that is not modelled, so some calls may go unchecked.
    RedisEscapes,
    /// A global that could reach or change anything.
    ForeignGlobal(String),
    /// An assignment to a global or into a library.
    ChangedGlobal,
    /// The analysis reached its limit on steps or call contexts.
    TooComplex,
    /// A function that servers lack. The proof does not depend on it.
    MissingFunction(String),
    /// The global `server`, which only Valkey has.
    ValkeyGlobal,
    /// A command that no script may run.
    NoScript(&'static str),
    /// A write in a script that has the flag `no-writes`.
    WriteUnderNoWrites(&'static str),
    /// A command that uses a database other than 0.
    OtherDatabase(&'static str),
    /// The flag `no-cluster`.
    NoClusterFlag,
    /// A global, or a member of `redis`, that a library uses at its top level, where servers do not provide it.
    NotWhileLoading(String),
    /// KEYS or ARGV in a library.
    ScriptGlobal(String),
    /// A call of `register_function` whose name cannot be given its version.
    IndirectRegistration,
    /// The library does not register the declared function. Holds those that it does.
    NoSuchFunction(Vec<String>),
}

impl Problem {
    /// Whether it can spoil the proof of a library's other functions too.
    fn is_shared(&self) -> bool {
        matches!(self, Self::RedisEscapes | Self::ForeignGlobal(_))
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    /// Each problem, with the spans of the calls that lead to it, innermost first.
    pub problems: BTreeMap<(Span, Problem), Vec<Span>>,
    /// Where `KEYS` is modified or passed to code that is not modelled, if anywhere.
    pub keys_escape: Option<Span>,
    /// A `string.format` whose `%s` may truncate a key at a NUL byte, if there is one.
    pub cut_by_nul: Option<Span>,
    /// Whether the script writes the start of a key of its slot itself.
    pub spells_key: bool,
}

pub(crate) fn analyse(schema: &Description, script: &Script, code: &str) -> Result<Findings, Refusal> {
    with_program(code, script.function.is_some(), |mut program, shebang| {
        versions::split(&mut program);
        let registered =
            if script.function.is_some() { library::registrations(&program)? } else { Vec::new() };
        let called =
            script.function.as_ref().map(|name| registered.iter().find(|each| each.name == name.value));
        let flags = called.flatten().map_or(shebang.flags, |function| function.flags);
        let library = called.map(|called| interpreter::Library { registered: &registered, called });
        let mut findings =
            interpreter::run(&program, keys::ScriptSlot::new(schema, script), flags.no_writes, library);
        let is_registered_otherwise =
            findings.problems.keys().any(|(_, problem)| *problem == Problem::IndirectRegistration);
        if matches!(called, Some(None)) && !is_registered_otherwise {
            let names = registered.iter().map(|each| each.name.clone()).collect();
            findings.problems.insert((Span::default(), Problem::NoSuchFunction(names)), Vec::new());
        }
        if let Some(span) = flags.no_cluster {
            findings.problems.insert((span, Problem::NoClusterFlag), Vec::new());
        }
        Ok(findings)
    })
}

/// The library `code` with `version` at the end of its name and of its functions' names. Empty for one that
/// `analyse` refuses.
pub(crate) fn with_version(code: &str, version: &str) -> String {
    let renamed = with_program(code, true, |program, shebang| {
        Ok(library::renamed(code, shebang, &library::registrations(&program)?, version))
    });
    renamed.unwrap_or_default()
}

/// Parses `code`, and runs `work` on a stack that suits its size.
fn with_program<T: Send>(
    code: &str,
    is_library: bool,
    work: impl FnOnce(tree::Program, &loading::Shebang) -> Result<T, Refusal> + Send,
) -> Result<T, Refusal> {
    let refusal =
        |at: usize, message: String, help| Err(Refusal { span: (at..at).into(), message, help: Some(help) });
    if code.len() > limits::SCRIPT_BYTES {
        return refusal(
            0,
            format!("the script is larger than the limit of {} MiB", limits::SCRIPT_BYTES >> 20),
            "split it, or pass its data in ARGV",
        );
    }
    if code.starts_with('\u{feff}') {
        return refusal(
            0,
            "the script starts with a byte order mark, which the server rejects".into(),
            "save it as UTF-8 without BOM; scripts are sent unchanged",
        );
    }
    // A lone carriage return ends a comment for the server but not for the parser, which would miss code.
    if let Some((at, _)) = code.match_indices('\r').find(|&(at, _)| !code[at + 1..].starts_with('\n')) {
        return refusal(
            at,
            "this line ends in a lone carriage return".into(),
            "save the script with LF or CRLF line ends",
        );
    }

    // The server does not compile a `#!lua` line. Spaces in its place keep all offsets.
    let shebang = loading::shebang(code, is_library)?;
    let code = &(" ".repeat(shebang.len) + &code[shebang.len..]);

    let stack = BASE_STACK_BYTES + STACK_BYTES_PER_CODE_BYTE * code.len();
    let work = || {
        nesting::check(code)?;
        work(resolve::parse(code)?, &shebang)
    };
    let failure = |cause: &str| Refusal {
        span: Span::default(),
        message: format!("the script could not be analysed: {cause}"),
        help: None,
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(stack)
            .spawn_scoped(scope, work)
            .map_err(|error| failure(&error.to_string()))?;
        thread.join().map_err(|_| failure("the Lua parser failed"))?
    })
}
