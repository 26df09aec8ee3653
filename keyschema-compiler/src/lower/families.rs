//! `[keys]`.

use std::time::Duration;

use super::{Lowering, without_span};
use crate::{
    diagnostic::At,
    limits,
    model::{Family, FamilyId, HashedPart, RedisType, TTL_UNITS, Ttl},
    syntax::{self, Entry},
};

impl Lowering {
    pub(super) fn families(&mut self, entries: Vec<Entry<syntax::Key>>, prefix_is_valid: bool) {
        if let Some(extra) = entries.get(limits::FAMILIES) {
            self.errors
                .add(
                    extra.name.span,
                    format!("the schema has more than the limit of {} key families", limits::FAMILIES),
                )
                .help("split it into files that name one `keyspace`");
            self.families.is_unreadable = true;
            return;
        }
        let prefix_len = self.schema.spell(&self.schema.prefix).len();
        let mut values = Vec::new();
        for mut entry in entries {
            let name = entry.name.value.clone();
            let value = entry.value.as_mut().and_then(|key| key.value.take()).filter(|_| !entry.has_errors);
            let id = self.family(entry, prefix_len).filter(|_| prefix_is_valid).map(|family| {
                self.schema.families.push(family);
                FamilyId(self.schema.families.len() as u32 - 1)
            });
            self.families.declared.insert(name, id);
            values.extend(id.zip(value));
        }
        for (id, value) in values {
            self.value(id, value);
        }
    }

    fn family(
        &mut self,
        Entry { name, value, has_errors, .. }: Entry<syntax::Key>,
        prefix_len: usize,
    ) -> Option<Family> {
        self.check_name(&name);
        let written = value?;
        let redis_type = without_span(written.r#type);
        let ttl = written.ttl.and_then(|ttl| self.ttl(&ttl, redis_type));
        let per_tag = self.positive(written.per_tag.as_ref(), "per_tag");
        let was = self.former_names(written.was);
        let waivers = self.waivers(written.allow);
        let text = self.require(written.pattern, &name, has_errors, "pattern")?;
        if text.value.is_empty() && prefix_len == 0 {
            self.errors.add(text.span, "the pattern is empty");
            return None;
        }
        let own = self.pattern(&text, prefix_len)?;
        let pattern = [self.schema.prefix.as_slice(), &own].concat();
        Some(Family {
            name,
            was,
            hashed_part: HashedPart::of(&pattern),
            pattern,
            pattern_span: text.span,
            redis_type,
            value: None,
            ttl,
            per_tag,
            owner: without_span(written.owner),
            doc: without_span(written.doc),
            groups: Vec::new(),
            waivers: waivers?,
        })
    }

    fn ttl(&mut self, written: &At<String>, redis_type: Option<RedisType>) -> Option<Ttl> {
        let ttl = match written.value.as_str() {
            "none" => Some(Ttl::None),
            "dynamic" => Some(Ttl::Dynamic),
            text => duration(text).map(Ttl::Fixed),
        };
        if ttl.is_none() {
            self.errors
                .add(written.span, format!("`{}` is not a TTL", written.value))
                .help("write a time above zero in `ms`, `s`, `m`, `h` or `d`, as in \"10m\" or \"1h30m\"; or \"none\", or \"dynamic\"");
        } else if redis_type == Some(RedisType::Channel) && ttl != Some(Ttl::None) {
            self.errors.add(written.span, "a channel is not stored, so it has no TTL");
        }
        ttl
    }
}

fn duration(mut text: &str) -> Option<Duration> {
    let mut millis = 0_u64;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|found: char| !found.is_ascii_digit())?);
        let (unit, rest) =
            rest.split_at(rest.find(|found: char| found.is_ascii_digit()).unwrap_or(rest.len()));
        let (_, size) = TTL_UNITS.iter().find(|(name, _)| *name == unit.trim())?;
        millis = millis.checked_add(number.parse::<u64>().ok()?.checked_mul(*size)?)?;
        text = rest;
    }
    (millis > 0).then(|| Duration::from_millis(millis))
}
