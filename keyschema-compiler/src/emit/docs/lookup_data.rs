//! What `lookup.js` needs to answer for a key as `analysis::lookup` does.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Reference, anchors::Anchors};
use crate::{
    analysis::{
        commands::{Command, KeyPosition},
        lookup::Lookup,
    },
    model::{Field, FieldKind, Piece},
    text::show,
};

/// Bytes as a Latin-1 string, one character for each, which is how `lookup.js` holds them.
fn bytes(text: impl AsRef<[u8]>) -> String {
    text.as_ref().iter().map(|&byte| char::from(byte)).collect()
}

fn field(field: &Field) -> Value {
    let format = match &field.kind {
        FieldKind::Integer(integer) => {
            json!({"kind": "integer", "max": integer.max.to_string(), "signed": integer.signed, "pad": integer.pad})
        }
        FieldKind::Uuid => json!({"kind": "uuid"}),
        FieldKind::Ip => json!({"kind": "ip"}),
        FieldKind::Enum { values } => json!({"kind": "enum", "values": values}),
        FieldKind::Str(text) => json!({
            "kind": "str", "ascii": text.chars.ascii.to_string(), "beyond": Vec::from_iter(text.chars.beyond_ascii.iter().map(|&(first, last)| [u32::from(first), u32::from(last)])),
            "least": text.min_len, "most": text.max_len, "reserved": text.reserved,
        }),
        FieldKind::Escaped { .. } => json!({"kind": "escaped"}),
        FieldKind::Raw => json!({"kind": "raw"}),
    };
    json!({"name": field.name.value, "type": field.declared.name(), "format": format})
}

/// The names of the commands that have keys, by where those are.
fn commands() -> Value {
    let place = |position| match position {
        KeyPosition::At(position) => format!("at {position}"),
        KeyPosition::Rest { first, step, trailing } => format!("rest {first} {step} {trailing}"),
        KeyPosition::Counted { count, step } => format!("counted {count} {step}"),
        KeyPosition::AfterKeyword => "keyword".to_owned(),
    };
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for command in Command::all().filter(|command| !command.keys.is_empty()) {
        let mut places = Vec::from_iter(command.keys.iter().map(|spec| place(spec.position)));
        places.dedup();
        names.entry(places.join(",")).or_default().insert(command.name);
    }
    json!(names)
}

/// JSON that can stand in a `script` element.
pub(super) fn lookup_data(reference: &Reference<'_>, anchors: &Anchors) -> String {
    let (schemas, files) = (reference.checked, &reference.schemas);
    let lookup = Lookup::new(schemas.iter().map(|schema| &**schema));
    let forms = lookup.matcher.forms.iter().map(|form| {
        let schema_index = schemas.iter().position(|schema| std::ptr::eq(&**schema, form.schema)).unwrap_or(0);
        let pieces = form.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => json!(bytes(text)),
            Piece::Field(id) => json!(id.0),
        });
        let name = lookup.family(form).name();
        json!({
            "schema": schema_index, "family": form.family, "name": name, "id": anchors.id(&files[schema_index], "key", name),
            "pieces": Vec::from_iter(pieces), "rows": lookup.facts(form).rows(),
        })
    });
    let schemas = schemas.iter().zip(files).map(|(schema, file)| {
        json!({"title": show(&file.title), "separator": schema.separator, "fields": Vec::from_iter(schema.fields.iter().map(field))})
    });
    json!({"schemas": Vec::from_iter(schemas), "forms": Vec::from_iter(forms), "commands": commands()})
        .to_string()
        .replace('<', "\\u003c")
}
