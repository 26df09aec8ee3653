//! What a server refuses to load, although the parser reads it.

use std::collections::BTreeSet;

use super::{
    Refusal, library,
    tree::{FunctionId, Variable},
};
use crate::diagnostic::Span;

const FLAGS: [&str; 5] = ["no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"];

/// `LUAI_MAXVARS`, `LUAI_MAXUPVALUES` and `MAXSTACK`.
const MAX_LOCALS: usize = 200;
const MAX_UPVALUES: usize = 60;
const REGISTERS: usize = 250;

/// The flags of a script or a function that matter here.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    /// The span of the flag `no-cluster`, if present.
    pub no_cluster: Option<Span>,
    pub no_writes: bool,
}

impl Flags {
    pub fn add(&mut self, flag: &str, span: Span) -> Result<(), Refusal> {
        if !FLAGS.contains(&flag) {
            let help = "the flags are `no-writes`, `allow-oom`, `allow-stale`, `no-cluster` and `allow-cross-slot-keys`";
            return Err(Refusal {
                span,
                message: format!("the server refuses the flag `{flag}`"),
                help: Some(help),
            });
        }
        self.no_cluster = self.no_cluster.or((flag == "no-cluster").then_some(span));
        self.no_writes |= flag == "no-writes";
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Shebang {
    /// The length of the `#!lua` line without its line break; 0 if there is none.
    pub len: usize,
    pub flags: Flags,
    /// The name, if the file is a library of functions.
    pub library: Option<String>,
}

pub(super) fn shebang(code: &str, is_library: bool) -> Result<Shebang, Refusal> {
    let line = code.split('\n').next().unwrap_or(code);
    let span_of = |word: &str| line.find(word).map_or(0..line.len(), |at| at..at + word.len()).into();
    let refuse =
        |word: &str, message: String, help| Err(Refusal { span: span_of(word), message, help: Some(help) });
    let no_library = || {
        let help = "start it with `#!lua name=…`; or, if it is a script, remove `function` from the schema";
        refuse(line, "the schema names a `function`, but this file is no library".into(), help)
    };
    if !code.starts_with("#!") {
        return if is_library { no_library() } else { Ok(Shebang::default()) };
    }
    let mut words = line.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'']));
    // Valkey takes any letter case.
    if !words.next().is_some_and(|engine| engine.eq_ignore_ascii_case("#!lua")) || line.len() == code.len() {
        return refuse(
            line,
            "the server refuses this first line".into(),
            "write `#!lua` on a line of its own, or remove the line",
        );
    }
    let mut shebang = Shebang { len: line.len(), ..Shebang::default() };
    for word in words {
        let refused = || format!("the server refuses the option `{word}`");
        match word.split_once('=') {
            Some((option, name)) if option.eq_ignore_ascii_case("name") => {
                let name = name.trim_matches(['"', '\'']);
                if !is_library {
                    let help = "add `function = \"…\"` to the script in the schema, with the name that the library registers";
                    return refuse(word, "this file is a library of functions, not a script".into(), help);
                }
                if !library::is_valid_name(name) || shebang.library.replace(name.to_owned()).is_some() {
                    return refuse(word, refused(), "a library has one name, of letters, digits and `_`");
                }
            }
            _ if is_library => {
                return refuse(
                    word,
                    refused(),
                    "in a library, each function is registered with its own `flags`",
                );
            }
            Some(("flags", flags)) => {
                for flag in flags.split(',').filter(|_| !flags.is_empty()) {
                    shebang.flags.add(flag, span_of(if flag.is_empty() { word } else { flag }))?;
                }
            }
            _ => return refuse(word, refused(), "only `flags=…` may follow `#!lua` in a script"),
        }
    }
    if is_library && shebang.library.is_none() { no_library() } else { Ok(shebang) }
}

/// Something that Lua 5.1 does not compile.
#[derive(Clone, Copy)]
pub(super) enum Rejected {
    CallOnNextLine,
    VarargsOutside,
    BreakOutside,
    MalformedNumber,
    LargeEscape,
    ManyLocals,
    ManyUpvalues,
    ManyArguments,
}

impl Rejected {
    pub fn at(self, span: Span) -> Refusal {
        let (cause, help) = match self {
            Self::CallOnNextLine => (
                "a line that starts with `(` could be a call or a new statement",
                "move the `(` up to the function's name; for a new statement, end the one before with `;`",
            ),
            Self::VarargsOutside => (
                "`...` in a function that does not take it",
                "add `...` to its parameters, or pass the values in",
            ),
            Self::BreakOutside => ("`break` outside a loop", "use `return` to leave a function"),
            Self::MalformedNumber => ("this number runs into what follows it", "put a space after it"),
            Self::LargeEscape => (
                "an escape in this string is above `\\255`",
                "write shorter codes with three digits, as in `\\026`",
            ),
            Self::ManyLocals => (
                "a function has more than 200 locals",
                "keep some in a table, or end their scope with `do … end`",
            ),
            Self::ManyUpvalues => ("a function uses more than 60 outer locals", "keep some in a table"),
            Self::ManyArguments => (
                "a call and the locals around it need more than 249 registers",
                "put the arguments in a table, and `unpack` it",
            ),
        };
        Refusal { span, message: format!("invalid Lua 5.1: {cause}"), help: Some(help) }
    }
}

/// The counts that Lua's compiler keeps for a function while compiling it.
pub(super) struct OpenFunction {
    pub id: FunctionId,
    pub has_varargs: bool,
    pub is_in_loop: bool,
    /// The number of locals in scope, including the hidden ones of `for` loops.
    pub locals: usize,
    pub upvalues: BTreeSet<Variable>,
}

impl OpenFunction {
    pub fn new(id: FunctionId, has_varargs: bool) -> Self {
        Self { id, has_varargs, is_in_loop: false, locals: 0, upvalues: BTreeSet::new() }
    }

    pub fn add_locals(&mut self, count: usize) -> Option<Rejected> {
        self.locals += count;
        (self.locals > MAX_LOCALS).then_some(Rejected::ManyLocals)
    }

    pub fn add_upvalue(&mut self, variable: Variable) -> Option<Rejected> {
        self.upvalues.insert(variable);
        (self.upvalues.len() > MAX_UPVALUES).then_some(Rejected::ManyUpvalues)
    }

    pub fn check_call(&self, arguments: usize) -> Option<Rejected> {
        (self.locals + 1 + arguments >= REGISTERS).then_some(Rejected::ManyArguments)
    }
}
