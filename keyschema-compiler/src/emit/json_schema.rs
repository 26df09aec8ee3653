//! The JSON Schema of schema files.

use serde_json::{Map, json};

use crate::{
    diagnostic::Level,
    rules::Rule,
    syntax::{File, FromToml, Waiver},
};

/// A JSON Schema for schema files, with which editors complete and check them.
pub fn json_schema() -> serde_json::Value {
    let by_rule = |value_schema: serde_json::Value| -> Map<_, _> {
        let adjustable = Rule::all().filter(|rule| !rule.id.is_fixed());
        adjustable
            .map(|rule| (rule.id.name().into(), json!({"description": rule.finds, "allOf": [value_schema]})))
            .collect()
    };
    let mut root = File::json_schema();
    let waivers = by_rule(json!({"$ref": "#/definitions/waiver"}));
    for (pointer, properties) in [
        ("/properties/rules", by_rule(Level::json_schema())),
        ("/properties/keys/additionalProperties/anyOf/1/properties/allow", waivers.clone()),
        ("/properties/groups/additionalProperties/properties/allow", waivers.clone()),
        ("/properties/scripts/additionalProperties/properties/allow", waivers),
    ] {
        if let Some(table) = root.pointer_mut(pointer) {
            table["properties"] = properties.into();
            table["additionalProperties"] = false.into();
        }
    }
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "keyschema schema, format 1".into();
    root["definitions"] = json!({"waiver": Waiver::json_schema()});
    root
}
