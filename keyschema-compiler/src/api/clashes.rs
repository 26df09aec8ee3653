//! Finds clashes between generated names, so that they are reported in the schema and not by rustc.

use std::collections::{BTreeMap, BTreeSet};

use super::{Action, Function, MemberKind, Name, Subject, Type, types};
use crate::{
    diagnostic::{At, Diagnostic, RuleId},
    lower::is_valid_name,
    model::Schema,
    text::toml_string,
};

/// Names that no family in a group may have: the group type's own functions, and trait methods that Rust would
/// call instead of a key method of the same name.
pub const KEPT_IN_GROUPS: [&str; 7] = ["new", "place", "slot", "scan_patterns", "clone", "into", "try_into"];
/// Reserved even in a hot family, which has no `key` function but gets one if it stops being hot.
const RESERVED_IN_FAMILIES: [&str; 1] = ["key"];

/// An `invalid-schema` error for each name that is taken.
pub(crate) fn name_clashes(schema: &Schema) -> Vec<Diagnostic> {
    let (types, mut errors) = (types(schema), Vec::new());
    let mut type_names: Vec<_> =
        types.iter().map(|api_type| (api_type.name.text.as_str(), api_type.name.declared)).collect();
    // A newtype's path that is a generated type's name would mean that type.
    let generated: BTreeSet<_> = type_names.iter().map(|&(name, _)| name).collect();
    let newtypes = schema
        .fields
        .iter()
        .filter_map(|field| Some((field.newtype.as_ref()?.trim_start_matches("self::"), Some(&field.name))));
    type_names.extend(newtypes.filter(|(path, _)| generated.contains(path)));
    errors.extend(clashes(type_names).filter_map(|clash| clash.name_error(schema, "type")));

    for api_type in &types {
        errors.extend(match api_type.subject {
            Subject::Enum(_) => {
                among_members(api_type, &[]).map(|clash| clash.variant_error(schema, api_type)).collect()
            }
            Subject::Family(_) => among_members(api_type, &RESERVED_IN_FAMILIES)
                .filter_map(|clash| clash.name_error(schema, "function"))
                .collect(),
            Subject::Group(_) => among_members(api_type, &KEPT_IN_GROUPS)
                .filter_map(|clash| clash.name_error(schema, "method"))
                .collect(),
            // A spread type has some of its group's methods, and a choice the names of family types.
            Subject::Prefix | Subject::Spread(_) | Subject::Choice(_) | Subject::Owner(_) => Vec::new(),
        });
        errors.extend(api_type.members.iter().filter_map(|member| match &member.kind {
            MemberKind::Function(function) => among_params(schema, function),
            MemberKind::Variant(_) | MemberKind::Ttl(_) => None,
        }));
    }
    errors
}

struct Clash<'a> {
    generated: &'a str,
    declared: &'a At<String>,
    /// `None` if keyschema has taken the name itself.
    first: Option<&'a At<String>>,
}

/// Each name that an earlier one has taken. keyschema's own names come first, then the schema's in their order.
fn clashes<'a>(mut names: Vec<(&'a str, Option<&'a At<String>>)>) -> impl Iterator<Item = Clash<'a>> {
    names.sort_by_key(|(_, declared)| declared.is_some());
    let mut taken = BTreeMap::new();
    names.into_iter().filter_map(move |(generated, declared)| match taken.get(generated) {
        Some(&first) => Some(Clash { generated, declared: declared?, first }),
        None => {
            taken.insert(generated, declared);
            None
        }
    })
}

fn among_members<'a>(owner: &'a Type<'a>, reserved: &[&'a str]) -> impl Iterator<Item = Clash<'a>> {
    let members = owner
        .members
        .iter()
        .map(|member| &member.name)
        .map(|Name { text, declared }| (text.as_str(), *declared));
    clashes(reserved.iter().map(|&name| (name, None)).chain(members).collect())
}

fn among_params(schema: &Schema, function: &Function<'_>) -> Option<Diagnostic> {
    let Action::Script { script, .. } = function.action else { return None };
    // The script's parameters are not known until its group's keys have a common tag.
    if script.group.is_some_and(|group| !schema.has_common_tag(&schema[group])) {
        return None;
    }
    let mut names = BTreeSet::new();
    let duplicate = function.params.iter().find(|param| !names.insert(&param.name))?;
    let message = format!("`{}` would have two parameters named `{}`", script.name.value, duplicate.name);
    let mut error = Diagnostic::new(RuleId::InvalidSchema, schema.at(script.name.span), message);
    error.help("give an argument another `name`, or a key an `as`");
    Some(error)
}

impl Clash<'_> {
    /// `None` if one of the names is invalid, which has been reported.
    fn name_error(&self, schema: &Schema, noun: &str) -> Option<Diagnostic> {
        let are_valid = [self.declared].into_iter().chain(self.first).all(|name| is_valid_name(&name.value));
        let message =
            format!("`{}` gives the Rust {noun} `{}`, which is taken", self.declared.value, self.generated);
        let mut error = are_valid
            .then(|| Diagnostic::new(RuleId::InvalidSchema, schema.at(self.declared.span), message))?;
        match self.first {
            Some(first) => error
                .also(schema.at(first.span), "taken by this")
                .help("rename one of them; names never appear in keys"),
            None => error
                .note("keyschema generates that name itself")
                .help("rename it; names never appear in keys"),
        };
        Some(error)
    }

    fn variant_error(&self, schema: &Schema, owner: &Type<'_>) -> Diagnostic {
        let message = format!("two values give the Rust variant `{}`", self.generated);
        let mut error = Diagnostic::new(RuleId::InvalidSchema, schema.at(self.declared.span), message);
        let value = owner.members.iter().find_map(|member| match member.kind {
            MemberKind::Variant(value) if member.name.declared?.span == self.declared.span => Some(value),
            _ => None,
        });
        if let Some(first) = self.first {
            error.also(schema.at(first.span), "the other");
        }
        error.help(format!(
            "name the values: `values = {{ some_name = {} }}`",
            toml_string(value.unwrap_or_default())
        ));
        error
    }
}
