//! The definition of each type, with its impls.

use super::{Writer, doc_comment, list, shared::SharedFunctions};
use crate::{
    api::{Action, MemberKind, Name, Subject, Type},
    model::Ttl,
    text::code_span,
};

impl Writer<'_> {
    pub(super) fn definition(&self, api_type: &Type<'_>, shared: &mut SharedFunctions) -> String {
        let (allow, name) = (self.allow, &api_type.name.text);
        let declaration = self.declaration(&api_type.name);
        let doc = doc_comment(&(self.comments().of_type(api_type.subject) + &declaration));
        let definition = match api_type.subject {
            Subject::Enum(_) | Subject::Choice(_) => return self.enumeration(api_type, &doc),
            Subject::Family(family) => {
                let kind = self.kind(family);
                let value =
                    family.value.as_ref().map(|value| self.value_impls(name, value)).unwrap_or_default();
                let ttl = match family.ttl {
                    Some(Ttl::Fixed(_)) => {
                        "const TIME_TO_LIVE: __keyschema::Option<::core::time::Duration> = __keyschema::Some(Self::TTL);"
                    }
                    _ => "",
                };
                format!(
                    "pub enum {name} {{}} impl __keyschema::Family for {name} {{ type Kind = {kind}; {ttl} }} {value}"
                )
            }
            Subject::Owner(_) => format!("pub enum {name} {{}}"),
            Subject::Group(_) if self.target.commands => {
                self.holder(api_type) + &self.key_method_marks(api_type)
            }
            Subject::Prefix | Subject::Group(_) | Subject::Spread(_) => self.holder(api_type),
        };
        let members = String::from_iter(api_type.members.iter().filter_map(|member| match &member.kind {
            MemberKind::Function(function) => Some(self.function(&member.name, function, &declaration, shared)),
            MemberKind::Ttl(ttl) => Some(format!(
                "/// How long a key should live.\npub const {}: ::core::time::Duration = ::core::time::Duration::from_millis({});",
                member.name.text,
                ttl.as_millis()
            )),
            MemberKind::Variant(_) => None,
        }));
        format!("{doc}{definition} {allow} impl {name} {{ {members} }}\n")
    }

    /// The paragraph of a doc comment that says where the schema has `name`.
    pub(super) fn declaration(&self, name: &Name<'_>) -> String {
        let place = name.declared.map(|name| self.schema.at(name.span));
        place
            .map(|place| {
                format!("\n\nDeclared at {}.", code_span(format!("{}:{}", place.file(), place.line())))
            })
            .unwrap_or_default()
    }

    /// A type that holds encoded values. `derive` would be two more macro calls for each.
    fn holder(&self, api_type: &Type<'_>) -> String {
        let (name, held) = (&api_type.name.text, api_type.held.len());
        format!(
            "pub struct {name}([__keyschema::Bytes; {held}]);
            impl __keyschema::Clone for {name} {{ #[inline] fn clone(&self) -> Self {{ Self(__keyschema::cloned(&self.0)) }} }}
            impl __keyschema::Debug for {name} {{
                #[inline] fn fmt(&self, f: &mut __keyschema::Formatter<'_>) -> __keyschema::Formatted {{ __keyschema::debug(f, {name:?}, &self.0) }}
            }}"
        )
    }

    fn enumeration(&self, api_type: &Type<'_>, doc: &str) -> String {
        let name = &api_type.name.text;
        let variants = Vec::from_iter(api_type.members.iter().filter_map(|member| match member.kind {
            MemberKind::Variant(value) => Some((&member.name.text, value)),
            MemberKind::Ttl(_) | MemberKind::Function(_) => None,
        }));
        let declared = list(variants.iter().map(|(variant, value)| doc_comment(&code_span(value)) + variant));
        let all = list(variants.iter().map(|(variant, _)| format!("{name}::{variant}")));
        let texts = list(variants.iter().map(|(variant, value)| format!("{name}::{variant} => {value:?}")));
        let count = variants.len();
        let as_field = match api_type.subject {
            Subject::Enum(_) => format!("__keyschema::enum_field!({name});"),
            _ => String::new(),
        };
        format!(
            "{doc}
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq,
                ::core::cmp::PartialOrd, ::core::cmp::Ord, ::core::hash::Hash)]
            pub enum {name} {{ {declared} }}

            impl {name} {{
                /// Every value, in the schema's order.
                pub const ALL: [Self; {count}] = [{all}];

                /// The value as the schema writes it.
                #[must_use]
                pub const fn as_str(self) -> &'static str {{ match self {{ {texts} }} }}
            }}

            {as_field}\n"
        )
    }

    /// `command!` and `atomic!` take `g.method(…)` only if it is marked here, so no helper that the
    /// user adds to the group type can pass.
    fn key_method_marks(&self, group: &Type<'_>) -> String {
        let name = &group.name.text;
        let gives_keys = |kind: &MemberKind<'_>| matches!(kind, MemberKind::Function(function) if matches!(function.action, Action::Key { .. } | Action::Script { .. }));
        let methods = group.members.iter().filter(|member| gives_keys(&member.kind));
        let marks = methods.map(|member| format!("KeyMethod<{}>", method_id(&member.name.text)));
        let traits = ["Group".to_owned(), "HasKeyMethods".to_owned()].into_iter().chain(marks);
        traits.map(|mark| format!("impl __keyschema::{mark} for {name} {{}}")).collect()
    }
}

/// Stands for a key method's name in a trait bound, where a string cannot: its 64-bit FNV-1a hash.
pub fn method_id(name: &str) -> u64 {
    const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    name.bytes().fold(FNV_OFFSET_BASIS, step)
}
