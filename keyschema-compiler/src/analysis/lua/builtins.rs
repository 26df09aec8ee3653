//! The globals that a script may use, and what their functions do.
//!
//! An unlisted global is reported, because `_G`, `loadstring`, `setmetatable` and the like can change what
//! any other line means. The model of a function must cover every value, and every *number* of values, that
//! Lua 5.1 can return. `tests/differential` checks the models against a server.

use super::{
    Problem,
    interpreter::{Interpreter, Site},
    list::{List, MAX_ITEMS},
    tables::Table,
    tree::{Expr, Kind, Suffix},
    value::{Case, Value},
};
use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Builtin {
    RedisCall,
    Register,
    ToString,
    ToNumber,
    Type,
    Format,
    Concat,
    /// Only reads its arguments, and returns one number.
    ReturnsNumber,
    /// Only reads its arguments, and returns one unknown value.
    ReturnsData,
    /// Only reads its arguments, and returns no value, not even `nil`.
    ReturnsNothing,
    Assert,
    Pcall,
    Select,
    Unpack,
    Pairs,
    Next,
    Ipairs,
    /// The iterator function that `ipairs` returns.
    IpairsNext,
    Insert,
    Remove,
    Sort,
}

pub(super) fn global(name: &str) -> Option<Case> {
    const LIBRARIES: [&str; 11] = [
        "redis",
        "server",
        "string",
        "table",
        "math",
        "cjson",
        "cmsgpack",
        "struct",
        "bit",
        "os",
        "coroutine",
    ];
    Some(Case::Builtin(match name {
        "tostring" => Builtin::ToString,
        "tonumber" => Builtin::ToNumber,
        "type" => Builtin::Type,
        "rawequal" => Builtin::ReturnsData,
        "assert" => Builtin::Assert,
        "pcall" => Builtin::Pcall,
        "select" => Builtin::Select,
        "unpack" => Builtin::Unpack,
        "pairs" => Builtin::Pairs,
        "ipairs" => Builtin::Ipairs,
        "next" => Builtin::Next,
        // These touch nothing but their arguments, which escape.
        "error" | "xpcall" | "rawget" | "rawset" | "collectgarbage" | "gcinfo" | "_VERSION" => {
            return Some(Case::Unknown);
        }
        _ => return LIBRARIES.into_iter().find(|&library| library == name).map(Case::Library),
    }))
}

pub(super) fn member(library: &str, name: &[u8]) -> Value {
    Value::from(Case::Builtin(match (library, name) {
        ("redis" | "server", b"call" | b"pcall") => Builtin::RedisCall,
        ("redis" | "server", b"register_function") => Builtin::Register,
        ("string", b"format") => Builtin::Format,
        ("table", b"concat") => Builtin::Concat,
        ("table", b"insert") => Builtin::Insert,
        ("table", b"remove") => Builtin::Remove,
        ("table", b"sort") => Builtin::Sort,
        ("math", b"floor" | b"ceil" | b"min" | b"max" | b"abs" | b"fmod" | b"pow" | b"sqrt" | b"random")
        | ("table", b"getn" | b"maxn")
        | ("string", b"len") => Builtin::ReturnsNumber,
        ("redis" | "server", b"log") => Builtin::ReturnsNothing,
        ("redis" | "server", b"sha1hex" | b"error_reply" | b"status_reply")
        | ("string", b"sub" | b"rep" | b"lower" | b"upper" | b"char" | b"reverse")
        | ("cjson", b"encode" | b"decode")
        | ("cmsgpack" | "struct", b"pack") => Builtin::ReturnsData,
        // Lua 5.1 lacks it, but portable scripts try it first.
        ("table", b"unpack") => return Value::from(Case::Builtin(Builtin::Unpack)).or(Case::Nil),
        _ => return Case::Unknown.into(),
    }))
}

const IN_REDIS: &str =
    "call pcall log sha1hex error_reply status_reply setresp set_repl acl_check_cmd register_function";

/// The name and span of the function that this expression calls, if it is one that servers
/// lack. Merely looking one up, as in `table.unpack or unpack`, is fine.
pub(super) fn missing_function_called(
    first: &Expr,
    suffixes: &[(Suffix, Span)],
    is_library: bool,
) -> Option<(String, Span)> {
    let (Kind::Global(library), [(Suffix::Index(key), span), (Suffix::Call(_), _), ..]) =
        (&first.kind, suffixes)
    else {
        return None;
    };
    let Kind::Text(Some(name)) = &key.kind else { return None };
    let is_missing = match (library.as_str(), &name[..]) {
        ("table", b"unpack" | b"pack" | b"move")
        | ("math", b"tointeger" | b"type")
        | ("string", b"pack" | b"unpack") => true,
        ("redis", b"replicate_commands" | b"debug" | b"breakpoint") => is_library,
        ("redis", name) => !IN_REDIS.split(' ').any(|known| known.as_bytes() == name),
        ("os", name) => name != b"clock",
        _ => false,
    };
    is_missing.then(|| (format!("{library}.{}", String::from_utf8_lossy(name)), *span))
}

pub(super) fn reaches_redis(case: &Case) -> bool {
    matches!(case, Case::Library("redis" | "server") | Case::Builtin(Builtin::RedisCall | Builtin::Register))
}

impl Interpreter<'_> {
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &List, site: Site<'_>) -> List {
        let (first, nothing) = (arguments.get(0), Value::default());
        if matches!(
            builtin,
            Builtin::RedisCall
                | Builtin::ToString
                | Builtin::Format
                | Builtin::ReturnsNumber
                | Builtin::ReturnsData
        ) {
            for argument in arguments.items() {
                self.require_non_nil(argument);
            }
        }
        match builtin {
            Builtin::RedisCall => {
                self.check_redis_call(arguments, site);
                Case::Unknown.into()
            }
            Builtin::Register => {
                match self.library {
                    Some(library) if library.registered.iter().any(|each| each.call == site.span) => {}
                    Some(_) => self.report(site.span, Problem::IndirectRegistration),
                    None => {
                        self.report(site.span, Problem::MissingFunction("redis.register_function".into()))
                    }
                }
                List::empty()
            }
            Builtin::ToString => {
                let text = |case: &Case| match case {
                    Case::Tagged { .. } | Case::OnlyKey => case.clone(),
                    _ => case.fragments().map_or_else(Case::any_text, Case::Text),
                };
                first.cases().map(text).collect::<Value>().into()
            }
            Builtin::ToNumber if first.is_missing() => first.into(),
            Builtin::ToNumber if first.is_empty() => nothing.into(),
            Builtin::ToNumber => Value::from(Case::Number).or(Case::Nil).into(),
            Builtin::ReturnsNumber => Case::Number.into(),
            Builtin::Format => self.format(arguments, site).into(),
            Builtin::Concat => self.join_items(arguments, site).into(),
            Builtin::ReturnsData | Builtin::Type => Case::Unknown.into(),
            Builtin::ReturnsNothing => List::empty(),
            Builtin::Assert => arguments.clone(),
            Builtin::Pcall => {
                let site = Site { arguments: site.arguments.get(1..).unwrap_or_default(), ..site };
                let success = self.call(&first, &arguments.skip(1), site).after([Case::True.into()]);
                List::exactly([Case::False.into(), Case::Unknown.into()]).or(success)
            }
            Builtin::Select => match (first.integer(), first.only().and_then(Case::bytes)) {
                (Some(index @ 1..), _) => arguments.skip(index as usize),
                (_, Some(text)) if text == b"#" => Case::Number.into(),
                _ if first.truthy().cases().all(|case| matches!(case, Case::Number | Case::Integer(_))) => {
                    List::any_number_of(arguments.skip(1).all())
                }
                _ => List::any_number_of(arguments.skip(1).all().or(Case::Number)),
            },
            Builtin::Unpack => self.unpack(arguments, site),
            Builtin::Pairs => List::exactly([Case::Builtin(Builtin::Next).into(), first, Case::Nil.into()]),
            Builtin::Next => self.entry_of(&first, site).or(Case::Nil),
            Builtin::Ipairs => {
                List::exactly([Case::Builtin(Builtin::IpairsNext).into(), first, Case::Integer(0).into()])
            }
            Builtin::IpairsNext => self.entry_of(&first, site).or(List::empty()),
            // `table.insert(t, item)` or `table.insert(t, index, item)`: only the argument count tells which.
            Builtin::Insert => {
                if arguments.lengths().contains(&2) {
                    let item = arguments.get(1);
                    self.change(&first, &item, site.span, |table| table.append(&item));
                }
                if arguments.lengths().contains(&3) {
                    let item = arguments.get(2);
                    self.change(&first, &item, site.span, |table| table.append(&item) | table.shuffle());
                }
                List::empty()
            }
            // `table.remove` returns no value if there is no such item.
            Builtin::Remove => {
                self.change(&first, &nothing, site.span, Table::shuffle);
                List::from(self.contents(&first, site).or(Case::Nil)).or(List::empty())
            }
            Builtin::Sort => {
                self.change(&first, &nothing, site.span, Table::shuffle);
                let item = self.contents(&first, site);
                self.call(
                    &arguments.get(1),
                    &List::exactly([item.clone(), item]),
                    Site { arguments: &[], ..site },
                );
                List::empty()
            }
        }
    }

    /// Any key and value of `tables`, as an iterator would return them.
    pub(super) fn entry_of(&mut self, tables: &Value, site: Site<'_>) -> List {
        List::exactly([Case::Unknown.into(), self.contents(tables, site)])
    }

    /// Every value that `tables` may hold.
    fn contents(&mut self, tables: &Value, site: Site<'_>) -> Value {
        let mut contents = Value::default();
        for case in tables.cases() {
            contents.join(&match *case {
                Case::Table(id) => self.whole_table(id).everything(),
                Case::Library(_) | Case::Unknown => self.call_unknown(&case.clone().into(), site.span).all(),
                _ => continue,
            });
        }
        contents
    }

    pub(super) fn unpack(&mut self, arguments: &List, site: Site<'_>) -> List {
        let bound = |index| Some(arguments.get(index)).filter(|bound| bound.only() != Some(&Case::Nil));
        let first = bound(1).map_or(Some(1), |first| first.integer());
        let last = bound(2).map(|last| last.integer());
        let mut results = List::default();
        for case in arguments.get(0).cases() {
            let items = match (case, first, last) {
                (&Case::Table(id), Some(first @ 1..), None) => {
                    self.whole_table(id).items().skip(first as usize - 1)
                }
                (&Case::Table(id), Some(first), Some(Some(last))) if last - first < MAX_ITEMS as i64 => {
                    List::exactly((first..=last).map(|index| self.tables[id.0].read(&Case::Integer(index))))
                }
                (Case::Nil | Case::Missing { .. } | Case::False, ..) => continue,
                _ => List::any_number_of(self.contents(&case.clone().into(), site).or(Case::Nil)),
            };
            results.join(&items);
        }
        results
    }
}
