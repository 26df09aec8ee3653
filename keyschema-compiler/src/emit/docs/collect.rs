//! Fills a `Reference` from the model.

use std::path::Path;

use super::{
    ArgSource, Busiest, Content, Family, Field, FieldOptions, File, Group, Load, Part, Script, ScriptArg,
    ScriptKey, Waiver,
};
use crate::{
    analysis::{
        held::{Held, Returned},
        skew::{self, NODE_COUNTS},
    },
    api::Code,
    diagnostic::ExampleKey,
    model::{self, ArgValue, Atom, FieldId, FieldKind, KeySource, Piece, RedisType, Ttl, fields_of},
    rules::Checked,
};

/// For each schema, the shortest ending of its path that no other has: `shop`, or `eu/shop` beside `us/shop`.
pub(super) fn titles(schemas: &[Checked]) -> Vec<String> {
    let ending = |schema: &Checked, length: usize| {
        let name = schema.file();
        let parts = Vec::from_iter(
            Path::new(name.strip_suffix(".toml").unwrap_or(name)).iter().map(|part| part.to_string_lossy()),
        );
        (parts[parts.len().saturating_sub(length)..].join("/"), length >= parts.len())
    };
    let title = |schema| {
        let is_unique = |length: &usize| {
            let (own, is_whole) = ending(schema, *length);
            is_whole || schemas.iter().filter(|other| ending(other, *length).0 == own).count() == 1
        };
        ending(schema, (1..=usize::MAX).find(is_unique).unwrap_or(1)).0
    };
    schemas.iter().map(title).collect()
}

pub(super) fn file<'a>(schema: &'a Checked, title: String) -> File<'a> {
    let waivers = |on, name: &'a str, waivers: &'a [model::Waiver]| {
        waivers.iter().map(move |waiver| {
            let with = waiver.with.iter().map(|name| name.value.as_str()).collect();
            Waiver { on, name, rule: waiver.rule.name(), with, reason: &waiver.reason }
        })
    };
    let of_families =
        schema.families.iter().flat_map(|family| waivers("key", family.name(), &family.waivers));
    let of_groups =
        schema.groups.iter().flat_map(|group| waivers("group", &group.name.value, &group.waivers));
    let of_scripts =
        schema.scripts.iter().flat_map(|script| waivers("script", &script.name.value, &script.waivers));
    File {
        // Without its folder, so that the docs are the same wherever they are made from.
        file: Path::new(schema.file()).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        title,
        keyspace: schema.keyspace.as_deref(),
        separator: schema.separator,
        prefix: schema.spell(&schema.prefix),
        rules: schema.levels.iter().map(|(&rule, level)| (rule.name(), level.name())).collect(),
        fields: (0..).map(FieldId).take(schema.fields.len()).map(|id| field(schema, id)).collect(),
        families: schema.families.iter().map(|each| family(schema, each)).collect(),
        groups: schema.groups.iter().map(|each| group(schema, each)).collect(),
        scripts: schema.scripts.iter().map(|each| script(schema, each)).collect(),
        waivers: of_families.chain(of_groups).chain(of_scripts).collect(),
    }
}

fn field(schema: &Checked, id: FieldId) -> Field<'_> {
    let field = &schema[id];
    Field {
        name: &field.name.value,
        type_name: field.declared.name(),
        doc: field.doc.as_deref(),
        example: field.kind.decode(schema.example_value(id).unwrap_or_default()),
        cardinality: field.cardinality(),
        clock: field.clock,
        owns_keys: field.owns_keys,
        rust: field.newtype.as_deref(),
        options: match &field.kind {
            FieldKind::Integer(integer) => FieldOptions::Integer { pad: integer.pad },
            FieldKind::Enum { values } => {
                FieldOptions::Enum { values: values.iter().map(AsRef::as_ref).collect() }
            }
            FieldKind::Str(text) => {
                let not = text.reserved.iter().map(AsRef::as_ref).collect();
                FieldOptions::Str {
                    chars: text.chars.spell(),
                    min_len: text.min_len,
                    max_len: text.max_len,
                    not,
                }
            }
            FieldKind::Uuid | FieldKind::Ip | FieldKind::Escaped { .. } | FieldKind::Raw => {
                FieldOptions::None {}
            }
        },
    }
}

fn family<'a>(schema: &'a Checked, family: &'a model::Family) -> Family<'a> {
    let (pattern, hashed) = (&family.pattern, &family.hashed_part.range);
    let parts = |atoms: &[Atom], hashed: bool| {
        Piece::split(atoms).into_iter().map(move |piece| match piece {
            Piece::Text(text) => {
                Part { content: Content::Text(String::from_utf8_lossy(&text).into_owned()), hashed }
            }
            Piece::Field(id) => Part { content: Content::Field(&schema[id].name.value), hashed },
        })
    };
    Family {
        name: family.name(),
        pattern: schema.spell(pattern),
        parts: parts(&pattern[..hashed.start], false)
            .chain(parts(family.hashed(), true))
            .chain(parts(&pattern[hashed.end..], false))
            .collect(),
        tag: family.is_tagged().then(|| schema.spell(family.hashed())),
        spread_pattern: schema.forms(family).get(1).map(|spread| schema.spell(spread)),
        type_name: family.redis_type.map(RedisType::name),
        value: family.value.as_ref().map(|value| Held::new(schema, value)),
        ttl: family.ttl.as_ref().map(Ttl::to_string),
        ttl_ms: if let Some(Ttl::Fixed(ttl)) = family.ttl { Some(ttl.as_millis()) } else { None },
        owner: family.owner.as_deref(),
        doc: family.doc.as_deref(),
        per_tag: family.per_tag,
        groups: family.groups.iter().map(|&id| schema[id].name.value.as_str()).collect(),
        example: ExampleKey(schema.example(pattern)),
    }
}

fn group<'a>(schema: &'a Checked, group: &'a model::Group) -> Group<'a> {
    let values = schema.cardinality(&fields_of(schema.hashed_by(group))).filter(|_| group.colocate);
    let load = values.map(|values| {
        let mut stored = schema.members(group).filter(|family| !family.is_channel());
        let per_value =
            stored.try_fold(0_u64, |sum, family| Some(sum.saturating_add(schema.keys_per_tag(family)?)));
        let keys = per_value.map(|per_value| per_value.saturating_mul(values));
        let busiest = NODE_COUNTS.into_iter().zip(skew::busiest(values)).map(|(nodes, ratio)| Busiest {
            nodes,
            times_mean: (ratio * 1000.0).round() / 1000.0,
            keys: keys.map(|keys| (keys as f64 * ratio / f64::from(nodes)).round() as u64),
        });
        Load { values, keys, busiest_node: busiest.collect() }
    });
    Group {
        name: &group.name.value,
        doc: group.doc.as_deref(),
        colocate: group.colocate,
        hot: group.hot,
        hashed: group.colocate.then(|| schema.spell(schema.hashed_by(group))),
        bind: group.bind.iter().map(|&id| schema[id].name.value.as_str()).collect(),
        keys: schema.members(group).map(model::Family::name).collect(),
        members: group.members.iter().map(|id| id.0 as usize).collect(),
        load,
    }
}

fn script<'a>(schema: &'a Checked, script: &'a model::Script) -> Script<'a> {
    let source = |value: &ArgValue| match *value {
        ArgValue::Field(id) => ArgSource::Field(&schema[id].name.value),
        ArgValue::Plain(plain) => ArgSource::Type(plain.name()),
        ArgValue::Duration(unit) => ArgSource::Duration(unit.name()),
        ArgValue::PrefixOf(id) => ArgSource::PrefixOf(schema[id].name()),
        ArgValue::Pattern(ref atoms) => ArgSource::Pattern(schema.spell(atoms)),
    };
    Script {
        name: &script.name.value,
        file: &script.file.value,
        function: script.function.as_ref().map(|name| name.value.as_str()),
        loaded_as: script.function.as_ref().and_then(|_| Code::of(schema, script, false).function),
        returns: script.returns.as_ref().map(|returns| Returned::new(schema, returns)),
        group: script.group.map(|id| schema[id].name.value.as_str()),
        doc: script.doc.as_deref(),
        keys: script
            .keys
            .iter()
            .map(|key| ScriptKey {
                key: if let KeySource::Family(id) = key.source { Some(schema[id].name()) } else { None },
                one_of: matches!(key.source, KeySource::OneOf(_))
                    .then(|| key.families().iter().map(|&id| schema[id].name()).collect()),
                pattern: if let KeySource::Pattern(atoms) = &key.source {
                    Some(schema.spell(atoms))
                } else {
                    None
                },
                r#as: key.alias.as_deref(),
                many: key.many,
            })
            .collect(),
        args: script
            .args
            .iter()
            .map(|arg| ScriptArg { name: &arg.name, source: source(&arg.value), many: arg.many })
            .collect(),
    }
}
