//! The ids that links into the HTML page end in.
//!
//! An id is a file's name, a kind and a name, as in `shop-key-item_price`, so that other files do not change it. Only
//! where two files would give the same id does it get their folders too.

use std::collections::BTreeMap;

use super::{File, Waiver};

/// The sections of a file.
const SECTIONS: [&str; 5] = ["groups", "keys", "scripts", "fields", "waivers"];

pub(super) struct Anchors {
    uses: BTreeMap<String, usize>,
}

fn spell(path: &str, kind: &str, name: &str) -> String {
    let path = path.strip_suffix(".toml").unwrap_or(path);
    let plain = |character: char| match character {
        '/' => ".".to_owned(),
        _ if character.is_ascii_alphanumeric() || "_-".contains(character) => character.into(),
        _ => format!("~{:x}", u32::from(character)),
    };
    format!("{}-{kind}-{name}", path.chars().map(plain).collect::<String>())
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
            let mut count_use =
                |kind, name: &str| *uses.entry(spell(&file.file, kind, name)).or_default() += 1;
            for section in SECTIONS {
                count_use("all", section);
            }
            for family in &file.families {
                count_use("key", family.name);
            }
            for group in &file.groups {
                count_use("group", group.name);
            }
            for script in &file.scripts {
                count_use("script", script.name);
            }
            for field in &file.fields {
                count_use("field", field.name);
            }
            for waiver in &file.waivers {
                count_use("waiver", &waiver.anchor_name());
            }
            for rule in file.rules.keys() {
                count_use("rule", rule);
            }
        }
        Self { uses }
    }

    pub fn id(&self, file: &File<'_>, kind: &str, name: &str) -> String {
        let short = spell(&file.file, kind, name);
        if self.uses.get(&short) > Some(&1) { spell(&file.title, kind, name) } else { short }
    }
}
