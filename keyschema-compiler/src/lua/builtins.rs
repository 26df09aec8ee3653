//! The globals that a script may use, and what their functions do.
//!
//! What is not listed is not understood: `_G`, `loadstring`, `setmetatable` and their like can
//! change what any other line means.

use super::{
    interpreter::{Interpreter, Site},
    value::{Case, Value, Values},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Builtin {
    RedisCall,
    ToString,
    ToNumber,
    /// Only reads its arguments, and gives one number.
    GivesNumber,
    /// Only reads its arguments, and gives one value of data.
    GivesData,
    Assert,
    ProtectedCall,
    Select,
    Unpack,
    Pairs,
    Next,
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
        "type" | "rawequal" => Builtin::GivesData,
        "assert" => Builtin::Assert,
        "pcall" => Builtin::ProtectedCall,
        "select" => Builtin::Select,
        "unpack" => Builtin::Unpack,
        "pairs" | "ipairs" => Builtin::Pairs,
        "next" => Builtin::Next,
        // These touch nothing but their arguments, which escape.
        "error" | "xpcall" | "rawget" | "rawset" | "collectgarbage" | "gcinfo" | "print" | "_VERSION" => {
            return Some(Case::Unknown);
        }
        _ => return LIBRARIES.into_iter().find(|&library| library == name).map(Case::Library),
    }))
}

pub(super) fn member(library: &str, name: &[u8]) -> Value {
    Value::from(Case::Builtin(match (library, name) {
        ("redis" | "server", b"call" | b"pcall") => Builtin::RedisCall,
        ("table", b"insert") => Builtin::Insert,
        ("table", b"remove") => Builtin::Remove,
        ("table", b"sort") => Builtin::Sort,
        ("math", b"floor" | b"ceil" | b"min" | b"max" | b"abs" | b"fmod" | b"pow" | b"sqrt" | b"random")
        | ("table", b"getn" | b"maxn")
        | ("string", b"len") => Builtin::GivesNumber,
        ("redis" | "server", b"log" | b"sha1hex" | b"error_reply" | b"status_reply")
        | ("string", b"format" | b"sub" | b"rep" | b"lower" | b"upper" | b"char" | b"reverse")
        | ("table", b"concat")
        | ("cjson", b"encode" | b"decode")
        | ("cmsgpack" | "struct", b"pack") => Builtin::GivesData,
        // Lua 5.1 lacks it, but portable scripts try it first.
        ("table", b"unpack") => return Value::from(Case::Builtin(Builtin::Unpack)).or(Case::Falsy),
        _ => return Case::Unknown.into(),
    }))
}

pub(super) fn reaches_redis(case: &Case) -> bool {
    matches!(case, Case::Library("redis" | "server") | Case::Builtin(Builtin::RedisCall))
}

impl Interpreter<'_> {
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &Values, site: Site<'_>) -> Values {
        let (first, nothing) = (arguments.get(0), Value::default());
        match builtin {
            Builtin::RedisCall => {
                self.check_redis_call(arguments, site);
                Case::Unknown.into()
            }
            Builtin::ToString => {
                let text = |case: &Case| match case {
                    Case::Tagged | Case::OnlyKey => case.clone(),
                    _ => case.pieces().map_or_else(Case::any_text, Case::Text),
                };
                first.cases().map(text).collect::<Value>().into()
            }
            Builtin::ToNumber => Value::from(Case::Number).or(Case::Falsy).into(),
            Builtin::GivesNumber => Case::Number.into(),
            Builtin::GivesData => Case::Unknown.into(),
            Builtin::Assert => arguments.clone(),
            Builtin::ProtectedCall => {
                let mut results = self.call(
                    &first,
                    &arguments.skip(1),
                    Site { arguments: site.arguments.get(1..).unwrap_or_default(), ..site },
                );
                // On failure, the error stands in the place of the results.
                results.fixed = (0..results.fixed.len().max(1))
                    .map(|index| results.get(index).or(if index == 0 { Case::Unknown } else { Case::Falsy }))
                    .collect();
                results.rest.add(Case::Falsy);
                results.after(Value::from(Case::True).or(Case::Falsy))
            }
            Builtin::Select => match (first.integer(), first.only().and_then(Case::bytes)) {
                (Some(index @ 1..), _) => arguments.skip(index as usize),
                (_, Some(text)) if text == b"#" => Case::Number.into(),
                _ if first
                    .cases()
                    .all(|case| matches!(case, Case::Number | Case::Integer(_) | Case::Falsy)) =>
                {
                    Values::any_number_of(arguments.skip(1).all())
                }
                _ => Values::any_number_of(arguments.skip(1).all().or(Case::Number)),
            },
            Builtin::Unpack => self.unpack(arguments, site),
            Builtin::Pairs => Values::from(first).after(Case::Builtin(Builtin::Next).into()),
            Builtin::Next => {
                Values::from(self.contents(&first, site).or(Case::Falsy)).after(Case::Unknown.into())
            }
            Builtin::Insert
                if arguments.fixed.len() == 2 && arguments.rest.cases().all(|case| *case == Case::Falsy) =>
            {
                let item = arguments.get(1);
                self.change(&first, &item, site.span, |table| table.append(&item));
                Values::default()
            }
            Builtin::Insert => {
                let item = if arguments.fixed.len() == 3 && arguments.rest.is_empty() {
                    arguments.get(2)
                } else {
                    arguments.skip(1).all()
                };
                self.change(&first, &item, site.span, |table| table.append(&item) | table.shuffle());
                Values::default()
            }
            Builtin::Remove => {
                self.change(&first, &nothing, site.span, super::tables::Table::shuffle);
                self.contents(&first, site).or(Case::Falsy).into()
            }
            Builtin::Sort => {
                self.change(&first, &nothing, site.span, super::tables::Table::shuffle);
                let item = self.contents(&first, site);
                self.call(
                    &arguments.get(1),
                    &Values::from(item.clone()).after(item),
                    Site { arguments: &[], ..site },
                );
                Values::default()
            }
        }
    }

    /// All that `tables` may hold.
    pub(super) fn contents(&mut self, tables: &Value, site: Site<'_>) -> Value {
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

    fn unpack(&mut self, arguments: &Values, site: Site<'_>) -> Values {
        let bound = |index| Some(arguments.get(index)).filter(|bound| bound.only() != Some(&Case::Falsy));
        let first = bound(1).map_or(Some(1), |first| first.integer());
        let last = bound(2).map(|last| last.integer());
        let mut results = None;
        for case in arguments.get(0).cases() {
            let items = match (case, first, last) {
                (&Case::Table(id), Some(first @ 1..), None) => {
                    self.whole_table(id).items().skip(first as usize - 1)
                }
                (&Case::Table(id), Some(first), Some(Some(last))) if last - first < 256 => {
                    let fixed =
                        (first..=last).map(|index| self.tables[id.0].read(&Case::Integer(index))).collect();
                    Values { fixed, rest: Value::default() }
                }
                (Case::Falsy, ..) => continue,
                _ => Values::any_number_of(self.contents(&case.clone().into(), site).or(Case::Falsy)),
            };
            Values::join(&mut results, &items);
        }
        results.unwrap_or_default()
    }
}
