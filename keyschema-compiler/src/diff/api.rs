//! Whether code written against the old schema still compiles, and means the same.

use std::collections::BTreeMap;

use super::{Change, Impact};
use crate::{
    Schema, Ttl,
    model::{FieldId, FieldKind, Param, ParamType, fields_of},
    text::pascal_case,
};

/// A generated item, as far as its callers depend on it.
#[derive(Default)]
struct Item {
    /// Each parameter's name and type. `None` for a type, a variant or a constant.
    params: Option<Vec<(String, String)>>,
    /// What else shapes its result.
    output: String,
}

impl Item {
    fn signature(&self) -> String {
        let params: Vec<_> = self.params.iter().flatten().map(|(name, of)| format!("{name}: {of}")).collect();
        format!("({}){}", params.join(", "), self.output)
    }

    /// A renamed parameter is harmless; one that takes another's place is not.
    fn serves_callers_of(&self, old: &Self) -> bool {
        let (Some(olds), Some(news)) = (&old.params, &self.params) else { return true };
        let is_same = |((old_name, old_type), (name, of)): (&(String, String), &(String, String))| {
            old_type == of && (old_name == name || !olds.iter().any(|(other, _)| other == name))
        };
        self.output == old.output && olds.len() == news.len() && olds.iter().zip(news).all(is_same)
    }
}

/// `is_kept` tells the families that both schemas have. The others are reported as a whole.
pub(super) fn changes(old: &Schema, new: &Schema, is_kept: &dyn Fn(&str) -> bool) -> Vec<Change> {
    let (olds, news) = (items(old, is_kept), items(new, is_kept));
    let has_owner = |items: &BTreeMap<String, Item>, path: &str| {
        path.split_once("::").is_none_or(|(owner, _)| items.contains_key(owner))
    };
    let mut changes = Vec::new();
    for (path, before) in olds.iter().filter(|(path, _)| has_owner(&news, path)) {
        changes.extend(match news.get(path) {
            None => Some(Change::new(Impact::Code, path, "is gone")),
            Some(after) if after.serves_callers_of(before) => None,
            Some(after) => Some(Change::new(
                Impact::Code,
                path,
                format!("changes from `{}` to `{}`", before.signature(), after.signature()),
            )),
        });
    }
    let added = news.keys().filter(|path| !olds.contains_key(*path) && has_owner(&olds, path));
    changes.extend(added.map(|path| Change::new(Impact::Harmless, path, "is added")));
    changes
}

fn items(schema: &Schema, is_kept: &dyn Fn(&str) -> bool) -> BTreeMap<String, Item> {
    let in_prefix = fields_of(&schema.prefix);
    let taking = |fields: Vec<FieldId>, bound: &[FieldId]| schema.params_for(&fields, bound);
    let function = |params: Vec<Param>, takes_prefix: bool| {
        let prefix =
            (takes_prefix && !in_prefix.is_empty()).then(|| ("prefix".to_owned(), "&Prefix".to_owned()));
        let output = if params.iter().any(|param| schema.is_checked(&param.of)) { " -> Result" } else { "" };
        let params = params.into_iter().map(|param| (param.name, type_name(schema, &param.of)));
        Item { params: Some(prefix.into_iter().chain(params).collect()), output: output.to_owned() }
    };

    let mut items = BTreeMap::new();
    let mut add = |owner: &str, member: &str, item: Item| {
        let owner = pascal_case(owner);
        items.insert(format!("{owner}::{member}"), item);
        items.entry(owner).or_default();
    };
    if !in_prefix.is_empty() {
        add("prefix", "new", function(taking(in_prefix.clone(), &[]), false));
    }
    for field in &schema.fields {
        if let FieldKind::Enum { variants, .. } = &field.kind {
            variants.iter().for_each(|variant| add(&field.name.value, variant, Item::default()));
        }
    }
    for family in schema.families.iter().filter(|family| is_kept(family.name())) {
        let fields = fields_of(&family.pattern);
        if schema.is_hot(family) {
            add(family.name(), "parse", function(taking(fields, &in_prefix), true));
        } else {
            // What changes `parse` changes `key` too, and is told once.
            add(family.name(), "parse", Item::default());
            add(family.name(), "key", function(taking(fields, &in_prefix), true));
        }
        if let Some(Ttl::Fixed(_)) = family.ttl {
            add(family.name(), "TTL", Item::default());
        }
    }
    for group in schema.colocated_groups() {
        let bound = schema.bound_by(group);
        add(
            &group.name.value,
            if group.hot { "place" } else { "new" },
            function(taking(bound.clone(), &in_prefix), true),
        );
        for family in schema.members(group).filter(|family| is_kept(family.name())) {
            add(
                &group.name.value,
                family.name(),
                function(taking(fields_of(&family.pattern), &bound), false),
            );
        }
    }
    for script in &schema.scripts {
        let owner = script.group.map_or(&schema[script.keys[0].family].name, |group| &schema[group].name);
        add(&owner.value, &script.name.value, function(schema.params_of(script), script.group.is_none()));
    }
    items
}

fn type_name(schema: &Schema, of: &ParamType) -> String {
    match of {
        ParamType::Plain(plain) => plain.name().to_owned(),
        ParamType::Many(types) => {
            format!("[{}]", types.iter().map(|of| type_name(schema, of)).collect::<Vec<_>>().join(", "))
        }
        ParamType::Field(id) => match &schema[*id] {
            crate::model::Field { rust: Some(newtype), .. } => newtype.clone(),
            field if matches!(field.kind, FieldKind::Enum { .. }) => pascal_case(&field.name.value),
            field => field.declared.name().to_owned(),
        },
    }
}
