//! A family's `value`, and a script's `returns`.

use super::{Lowering, names, without_span};
use crate::{
    diagnostic::At,
    model::{ArgType, Content, FamilyId, RedisType, Returns},
    syntax,
};

const HOLD_VALUES: [RedisType; 5] =
    [RedisType::String, RedisType::List, RedisType::Set, RedisType::Zset, RedisType::Hash];

/// Rust's traits stop at tuples of twelve.
const MAX_PARTS: usize = 12;

impl Lowering {
    /// Comes after all families are declared, since a value may name the keys of a later one.
    pub(super) fn value(&mut self, id: FamilyId, written: At<syntax::Content>) {
        let family = &self.schema[id];
        match family.redis_type {
            Some(redis_type) if HOLD_VALUES.contains(&redis_type) => {
                self.schema.families[id.0 as usize].value = self.content(written);
            }
            Some(redis_type) => {
                self.errors
                    .add(written.span, format!("a {} cannot have `value`", redis_type.noun()))
                    .note("`value` is what a string holds, a list's, set's or zset's members, or a hash's values")
                    .help("describe its content in `doc`");
            }
            None => {
                self.errors
                    .add(written.span, format!("`{}` has `value`, so it needs `type`", family.name()))
                    .help("add `type = \"string\"`, or \"list\", \"set\", \"zset\" or \"hash\"");
            }
        }
    }

    pub(super) fn returns(
        &mut self,
        At { value: syntax::Returns(written), span }: At<syntax::Returns>,
    ) -> Option<Returns> {
        let single = syntax::Content {
            r#type: written.r#type,
            field: written.field,
            json: written.json,
            key: written.key,
        };
        let has_single = single.r#type.is_some()
            || single.field.is_some()
            || single.json.is_some()
            || single.key.is_some();
        let parts = match written.tuple {
            None => vec![At { value: single, span }],
            Some(tuple) if !has_single && (2..=MAX_PARTS).contains(&tuple.value.len()) => tuple.value,
            Some(tuple) => {
                self.errors
                    .add(
                        tuple.span,
                        format!("a tuple has 2 to {MAX_PARTS} types, and no other type beside it"),
                    )
                    .help("for a list, write `{ type = \"str\", many = true }`");
                return None;
            }
        };
        let parts = Vec::from_iter(parts.into_iter().map(|part| self.content(part)));
        let [many, optional] =
            [written.many, written.optional].map(|flag| without_span(flag).unwrap_or(false));
        let parts: Vec<_> = parts.into_iter().collect::<Option<_>>()?;
        if optional && !many && parts == [Content::Plain(ArgType::Bool)] {
            self.errors
                .add(span, "a `bool` cannot be `optional`, since the server gives Lua's `false` as nil")
                .help("return 1, 0 or nil, and write `type = \"u8\"`");
        }
        Some(Returns { parts, many, optional })
    }

    fn content(&mut self, At { value: written, span }: At<syntax::Content>) -> Option<Content> {
        match (written.r#type, written.field, written.json, written.key) {
            (Some(plain), None, None, None) => Some(Content::Plain(plain.value)),
            (None, Some(field), None, None) => self.fields.resolve(&field, &mut self.errors).map(Content::Field),
            (None, None, Some(path), None) if names::is_type_path(&path.value) => Some(Content::Json(path.value)),
            (None, None, Some(path), None) => {
                self.errors
                    .add(path.span, "`json` must be the path of a type, as in \"crate::Profile\"")
                    .help("give a generic type a name, as in `type Tags = Vec<String>;`");
                None
            }
            (None, None, None, Some(names)) if !names.value.0.is_empty() => {
                let resolved = names.value.0.iter().map(|name| self.families.resolve(name, &mut self.errors));
                let mut families: Vec<_> = Vec::from_iter(resolved).into_iter().collect::<Option<_>>()?;
                families.sort();
                families.dedup();
                Some(Content::Key(families))
            }
            _ => self.refuse(
                span,
                "a value is a type such as \"u64\", or one of `{ field = … }`, `{ json = … }` and `{ key = … }`",
            ),
        }
    }
}
