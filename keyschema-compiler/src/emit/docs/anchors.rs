//! The ids that links into the HTML page end in.
//!
//! An id is a file's name, a kind and a name, as in `shop-key-item_price`, so that other files do not change it. Only
//! where two files would give the same id does it get their folders too.

use std::collections::BTreeMap;

use super::{File, Waiver};

/// The sections of a file.
const PARTS: [&str; 5] = ["groups", "keys", "scripts", "fields", "waivers"];

pub(super) struct Anchors {
    uses: BTreeMap<String, usize>,
}

fn spell(place: &str, kind: &str, name: &str) -> String {
    let place = place.strip_suffix(".toml").unwrap_or(place);
    let plain = |character: char| match character {
        '/' => ".".to_owned(),
        _ if character.is_ascii_alphanumeric() || "_-".contains(character) => character.into(),
        _ => format!("~{:x}", u32::from(character)),
    };
    format!("{}-{kind}-{name}", place.chars().map(plain).collect::<String>())
}

impl Waiver<'_> {
    pub(super) fn anchor_name(&self) -> String {
        format!("{}-{}-{}", self.on, self.name, self.rule)
    }
}

impl Anchors {
    pub fn new(files: &[File<'_>]) -> Self {
        let mut uses = BTreeMap::new();
        for file in files {
            let mut note = |kind, name: &str| *uses.entry(spell(&file.file, kind, name)).or_default() += 1;
            PARTS.iter().for_each(|part| note("all", part));
            file.families.iter().for_each(|family| note("key", family.name));
            file.groups.iter().for_each(|group| note("group", group.name));
            file.scripts.iter().for_each(|script| note("script", script.name));
            file.fields.iter().for_each(|field| note("field", field.name));
            file.waivers.iter().for_each(|waiver| note("waiver", &waiver.anchor_name()));
            file.rules.keys().for_each(|rule| note("rule", rule));
        }
        Self { uses }
    }

    pub fn id(&self, file: &File<'_>, kind: &str, name: &str) -> String {
        let short = spell(&file.file, kind, name);
        if self.uses.get(&short) > Some(&1) { spell(&file.title, kind, name) } else { short }
    }
}
