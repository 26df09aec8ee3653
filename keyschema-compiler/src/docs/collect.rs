//! Fills a `Reference` from the model.

use std::path::Path;

use super::{
    ArgSource, Busiest, Content, Family, Field, FieldOptions, File, Group, Load, Part, Script, ScriptArg,
    ScriptKey, Waiver,
};
use crate::{
    ExampleKey, RedisType, Schema, Ttl,
    load::{self, NODE_COUNTS},
    model::{self, ArgValue, Atom, FieldKind, Piece, fields_of},
};

pub(super) fn file<'a>(schema: &'a Schema) -> File<'a> {
    let waivers = |on, name: &'a str, waivers: &'a [model::Waiver]| {
        waivers.iter().map(move |waiver| {
            let with = waiver.with.iter().map(|name| name.value.as_str()).collect();
            Waiver { on, name, rule: waiver.rule.name, with, reason: &waiver.reason }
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
        keyspace: schema.keyspace.as_deref(),
        separator: schema.separator,
        prefix: schema.spell(&schema.prefix),
        rules: schema.levels.iter().map(|(&rule, level)| (rule, level.name())).collect(),
        fields: schema.fields.iter().map(field).collect(),
        families: schema.families.iter().map(|each| family(schema, each)).collect(),
        groups: schema.groups.iter().map(|each| group(schema, each)).collect(),
        scripts: schema.scripts.iter().map(|each| script(schema, each)).collect(),
        waivers: of_families.chain(of_groups).chain(of_scripts).collect(),
    }
}

fn field(field: &model::Field) -> Field<'_> {
    Field {
        name: &field.name.value,
        r#type: field.declared.name(),
        doc: field.doc.as_deref(),
        example: field.kind.decode(&field.example),
        cardinality: field.cardinality(),
        clock: field.clock,
        rust: field.rust.as_deref(),
        options: match &field.kind {
            FieldKind::Integer(integer) => FieldOptions::Integer { pad: integer.pad },
            FieldKind::Enum { values, .. } => {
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
            _ => FieldOptions::None {},
        },
    }
}

fn family<'a>(schema: &'a Schema, family: &'a crate::Family) -> Family<'a> {
    let (pattern, hashed) = (&family.pattern, &family.hashing.range);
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
        tag: family.hashing.tagged.then(|| schema.spell(family.hashed())),
        spread_pattern: schema.forms(family).get(1).map(|spread| schema.spell(spread)),
        r#type: family.redis_type.map(RedisType::name),
        ttl: family.ttl.as_ref().map(Ttl::to_string),
        ttl_ms: if let Some(Ttl::Fixed(ttl)) = family.ttl { Some(ttl.as_millis()) } else { None },
        owner: family.owner.as_deref(),
        doc: family.doc.as_deref(),
        per_tag: family.per_tag,
        groups: family.groups.iter().map(|&id| schema[id].name.value.as_str()).collect(),
        example: ExampleKey(schema.example(pattern)),
    }
}

fn group<'a>(schema: &'a Schema, group: &'a model::Group) -> Group<'a> {
    let values = schema.cardinality(&fields_of(schema.hashed_by(group))).filter(|_| group.colocate);
    let load = values.map(|values| {
        let mut stored = schema.members(group).filter(|family| !family.is_channel());
        let per_value =
            stored.try_fold(0_u64, |sum, family| Some(sum.saturating_add(schema.keys_per_tag(family)?)));
        let keys = per_value.map(|per_value| per_value.saturating_mul(values));
        let busiest = NODE_COUNTS.into_iter().zip(load::busiest(values)).map(|(nodes, ratio)| Busiest {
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
        keys: schema.members(group).map(crate::Family::name).collect(),
        members: group.members.iter().map(|id| id.0 as usize).collect(),
        load,
    }
}

fn script<'a>(schema: &'a Schema, script: &'a model::Script) -> Script<'a> {
    let source = |value: ArgValue| match value {
        ArgValue::Field(id) => ArgSource::Field(&schema[id].name.value),
        ArgValue::Plain(plain) => ArgSource::Type(plain.name()),
        ArgValue::PrefixOf(id) => ArgSource::PrefixOf(schema[id].name()),
    };
    Script {
        name: &script.name.value,
        file: &script.file.value,
        group: script.group.map(|id| schema[id].name.value.as_str()),
        doc: script.doc.as_deref(),
        keys: script
            .keys
            .iter()
            .map(|key| ScriptKey {
                key: schema[key.family].name(),
                r#as: key.alias.as_deref(),
                many: key.many,
            })
            .collect(),
        args: script
            .args
            .iter()
            .map(|arg| ScriptArg { name: &arg.name, source: source(arg.value), many: arg.many })
            .collect(),
    }
}
