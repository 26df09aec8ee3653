//! Findings in JSON, as `docs/json.md` describes them.

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{Diagnostic, ExampleKey, Fix};
use crate::text::show;

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("rule", self.rule.name())?;
        map.serialize_entry("level", self.level.name())?;
        map.serialize_entry("message", &self.message)?;
        map.serialize_entry("file", self.location().file())?;
        map.serialize_entry("line", &self.location().line())?;
        map.serialize_entry("column", &self.location().column())?;
        map.serialize_entry("examples", &self.examples)?;
        map.serialize_entry("notes", &self.notes)?;
        map.serialize_entry("help", &self.help)?;
        map.serialize_entry("fixes", &self.fixes)?;
        map.end()
    }
}

impl Serialize for ExampleKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match str::from_utf8(&self.0) {
            Ok(key) => map.serialize_entry("key", key)?,
            Err(_) => {
                map.serialize_entry("key", &show(&self.0))?;
                let hex: String = self.0.iter().map(|byte| format!("{byte:02x}")).collect();
                map.serialize_entry("key_hex", &hex)?;
            }
        }
        map.serialize_entry("slot", &self.slot())?;
        map.end()
    }
}

impl Serialize for Fix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("file", self.location.file())?;
        map.serialize_entry("start", &self.location.span.start)?;
        map.serialize_entry("end", &self.location.span.end)?;
        map.serialize_entry("replacement", &self.replacement)?;
        map.serialize_entry("risk", self.risk.name())?;
        map.end()
    }
}
