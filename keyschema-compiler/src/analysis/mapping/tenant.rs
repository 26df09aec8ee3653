//! A tenant (one value of a hot group) whose keys are to lose their hash tag's braces or get them back.

use crate::{
    analysis::{Description, matcher::Reading},
    model::FieldId,
    text::show,
};

/// One value of a hot group, and whether its keys are to be spread over all slots or share one.
pub struct Tenant {
    families: Vec<usize>,
    values: Vec<(FieldId, Vec<u8>)>,
    pub(super) is_spread: bool,
}

impl Tenant {
    /// `text` is `GROUP=VALUE,…`, with a value for each field that the group's values fix.
    ///
    /// # Errors
    /// A message for the user if `text` names no hot group, or its values are missing or invalid.
    pub fn new(schema: &Description, text: &str, is_spread: bool) -> Result<Self, String> {
        let (name, values) = text.split_once('=').unwrap_or((text, ""));
        let hot = schema.groups.iter().filter(|group| group.hot);
        let Some(group) = hot.clone().find(|group| group.name.value == name) else {
            let names = Vec::from_iter(hot.map(|group| group.name.value.as_str())).join(", ");
            return Err(format!(
                "`{name}` is no group with hot = \"spread\"; {} has [{names}]",
                schema.file()
            ));
        };
        let fields = schema.bound_by(group);
        let values: Vec<_> = values.splitn(fields.len(), ',').collect();
        if !text.contains('=') || values.len() != fields.len() {
            let names = Vec::from_iter(fields.iter().map(|&id| schema[id].name.value.to_uppercase()));
            return Err(format!("a tenant of `{name}` is written as {name}={}", names.join(",")));
        }
        let encoded = fields.into_iter().zip(values).map(|(id, value)| {
            let refusal = || format!("`{}` is no value of `{}`", show(value), schema[id].name.value);
            Ok((id, schema[id].kind.encode(value).ok_or_else(refusal)?))
        });
        let families = group.members.iter().map(|id| id.0 as usize).collect();
        Ok(Self { families, values: encoded.collect::<Result<_, String>>()?, is_spread })
    }

    pub(super) fn signature(&self) -> String {
        format!("{:?} {}", Vec::from_iter(self.values.iter().map(|(_, value)| value)), self.is_spread)
    }

    pub(super) fn owns(&self, reading: &Reading<'_>) -> bool {
        let agrees = |(field, value): &(FieldId, &[u8])| {
            self.values.iter().all(|(tenant_field, wanted)| tenant_field != field || wanted == value)
        };
        self.families.contains(&reading.family) && reading.values.iter().all(agrees)
    }
}
