//! Libraries of Redis Functions: what one registers, and its text under names that no other version has.
//!
//! A server knows a function by its name alone, so under the file's own names a deploy would swap the code
//! beneath the services that still run. Each name therefore gets the file's digest at its end.

use super::{
    Refusal,
    loading::{Flags, Shebang},
    tree::{Expr, Kind, Program, Statement, Suffix},
};
use crate::diagnostic::Span;

/// A call of `redis.register_function` at the top level of the file.
pub(super) struct Registration<'a> {
    pub call: Span,
    pub name: String,
    pub name_span: Span,
    pub callback: &'a Expr,
    pub flags: Flags,
}

pub(super) fn registrations(program: &Program) -> Result<Vec<Registration<'_>>, Refusal> {
    let mut found = Vec::<Registration<'_>>::new();
    for (arguments, call) in program[0].body.iter().filter_map(registering_call) {
        let next = Registration::read(arguments, call)?;
        if found.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&next.name)) {
            return Err(refusal(
                next.name_span,
                "this name is registered twice",
                "letter case does not tell names apart",
            ));
        }
        found.push(next);
    }
    Ok(found)
}

fn registering_call(statement: &Statement) -> Option<(&[Expr], Span)> {
    let Statement::Assign(targets, exprs) = statement else { return None };
    let ([], [Expr { kind: Kind::Suffixed(library, suffixes), .. }]) = (&targets[..], &exprs[..]) else {
        return None;
    };
    let (Kind::Global(library), [(Suffix::Index(member), _), (Suffix::Call(arguments), call)]) =
        (&library.kind, &suffixes[..])
    else {
        return None;
    };
    (matches!(library.as_str(), "redis" | "server") && text(member)? == "register_function")
        .then_some((arguments, *call))
}

fn text(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        Kind::Text(bytes) => str::from_utf8(bytes.as_ref()?).ok(),
        Kind::First(inner) => text(inner),
        _ => None,
    }
}

fn refusal(span: Span, message: &str, help: &'static str) -> Refusal {
    Refusal { span, message: message.to_owned(), help: Some(help) }
}

pub(super) fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(crate) const HOW_TO_REGISTER: &str = "at the top level of the file, write `redis.register_function('name', callback)`, or \
    `redis.register_function{ function_name = 'name', callback = callback, flags = { 'no-writes' } }`";

impl<'a> Registration<'a> {
    fn read(arguments: &'a [Expr], call: Span) -> Result<Self, Refusal> {
        let unreadable = |span| refusal(span, "cannot tell what is registered here", HOW_TO_REGISTER);
        let (mut name, mut callback, mut flags) = (None, None, Flags::default());
        match arguments {
            [first, second] => (name, callback) = (Some(first), Some(second)),
            [Expr { kind: Kind::Table { list, fields }, .. }] if list.is_empty() => {
                for (key, value) in fields {
                    match (text(key).unwrap_or_default().to_lowercase().as_str(), &value.kind) {
                        ("function_name", _) if name.is_none() => name = Some(value),
                        ("callback", _) if callback.is_none() => callback = Some(value),
                        ("description", _) => {}
                        ("flags", Kind::Table { list, fields }) if fields.is_empty() => {
                            for flag in list {
                                flags.add(
                                    &text(flag).ok_or_else(|| unreadable(flag.span))?.to_lowercase(),
                                    flag.span,
                                )?;
                            }
                        }
                        _ => return Err(unreadable(key.span)),
                    }
                }
            }
            _ => {}
        }
        let (name, callback) = name.zip(callback).ok_or_else(|| unreadable(call))?;
        match text(name).ok_or_else(|| unreadable(name.span))? {
            text if is_valid_name(text) => {
                Ok(Self { call, name: text.to_owned(), name_span: name.span, callback, flags })
            }
            _ => Err(refusal(name.span, "the server refuses this name", "use letters, digits and `_`")),
        }
    }
}

/// `code` with `version` after the name of the library and of each function. Its lines keep their numbers.
pub(super) fn renamed(
    code: &str,
    shebang: &Shebang,
    registrations: &[Registration<'_>],
    version: &str,
) -> String {
    let (mut text, mut done) =
        (format!("#!lua name={}{version}", shebang.library.as_deref().unwrap_or_default()), shebang.len);
    for Registration { name, name_span, .. } in registrations {
        text += &code[done..name_span.start];
        text += &format!("'{name}{version}'");
        done = name_span.end;
    }
    text + &code[done..]
}

/// Whether every server has this member of `redis` while a library loads. `log` ends Valkey 9.1 on an assertion.
pub(super) fn exists_while_loading(member: &[u8]) -> bool {
    matches!(member, b"register_function" | b"SERVER_NAME")
        || [&b"LOG_"[..], b"REDIS_VERSION", b"VALKEY_VERSION"].iter().any(|start| member.starts_with(start))
}
