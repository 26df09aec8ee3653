//! How a field or a group is written down, which a fix must know to set one of its properties.

use std::sync::Arc;

use super::Value;
use crate::diagnostic::{Fix, Risk, Source, Span};

#[derive(Debug)]
pub(crate) struct Declaration {
    /// The span of the string, the inline table or the table's header.
    span: Span,
    /// The properties that are not tables. `None` for the short form, as in `user_id = "u64"`.
    properties: Option<Vec<Property>>,
}

#[derive(Debug)]
struct Property {
    key: Span,
    value: Span,
}

impl Declaration {
    pub(super) fn of(value: &Value<'_>) -> Self {
        let properties = value.get_ref().as_table().map(|table| {
            let plain = table.iter().filter(|(_, value)| !value.get_ref().is_table());
            plain
                .map(|(key, value)| Property { key: key.span().into(), value: value.span().into() })
                .collect()
        });
        Self { span: value.span().into(), properties }
    }

    /// The fix that gives `property` the TOML value `value`. In the short form, the string is the `type`.
    pub fn set(&self, source: &Arc<Source>, property: &str, value: &str, risk: Risk) -> Option<Fix> {
        let fix = |span: Span, replacement| Some(Fix { location: source.at(span), replacement, risk });
        let text = |span: Span| &source.text()[span.start..span.end];
        let Some(properties) = &self.properties else {
            let table = format!("{{ type = {}, {property} = {value} }}", text(self.span));
            return fix(self.span, if property == "type" { value.to_owned() } else { table });
        };
        if let Some(known) =
            properties.iter().find(|known| text(known.key).trim_matches(['"', '\'']) == property)
        {
            return fix(known.value, value.to_owned());
        }
        let last = properties.iter().max_by_key(|known| known.value)?;
        if text(self.span).starts_with('{') {
            return fix((last.value.end..last.value.end).into(), format!(", {property} = {value}"));
        }
        // A line of its own, which starts as the last one does: with its indent, or with `groups.name.`.
        let start = text((source.line(source.line_of(last.key.start)).start..last.key.start).into());
        let rest = &source.text()[last.value.end..source.line(source.line_of(last.value.end)).end];
        let end = last.value.end + rest.trim_end_matches(['\r', '\n']).len();
        let line_break = if source.text().contains("\r\n") { "\r\n" } else { "\n" };
        let is_whole_line = !start.contains(['=', '\u{feff}']) && !rest.trim_start().starts_with([',', '}']);
        fix((end..end).into(), format!("{line_break}{start}{property} = {value}")).filter(|_| is_whole_line)
    }
}
