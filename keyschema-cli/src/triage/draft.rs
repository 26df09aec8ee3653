//! A starting schema for the keys of a capture, with their bytes unchanged.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use anyhow::{Result, bail};
use keyschema_compiler::{
    RedisType, Source, is_valid_name,
    text::{count, show, toml_string},
};

use super::{
    findings::{Class, Finding, Findings},
    remedy::Remedy,
};
use crate::shapes::{Kind, ShapeId, mask};

/// What the capture tells about the keys of each shape.
#[derive(Default)]
pub struct Inventory(BTreeMap<ShapeId, Evidence>);

#[derive(Default)]
struct Evidence {
    /// Those that every command so far allows.
    types: Option<Vec<RedisType>>,
    /// An id is not as `u64` would write it, or a UUID not as `uuid` would.
    is_irregular: bool,
}

impl Evidence {
    fn add(&mut self, types: Option<&[RedisType]>, is_irregular: bool) {
        if let Some(types) = types {
            self.types.get_or_insert_with(|| types.to_vec()).retain(|known| types.contains(known));
        }
        self.is_irregular |= is_irregular;
    }
}

impl Inventory {
    pub fn note(&mut self, shape: ShapeId, key: &[u8], types: &[RedisType]) {
        let mut is_irregular = false;
        mask::scan(key, |range, kind| {
            is_irregular |= match (kind, &key[range]) {
                (Kind::Id, [b'0', _, ..]) => true,
                (Kind::Id, digits) => digits.len() > 19,
                (Kind::Uuid, uuid) => uuid.iter().any(u8::is_ascii_uppercase),
                _ => false,
            };
        });
        self.0.entry(shape).or_default().add(Some(types), is_irregular);
    }

    pub fn settle(&mut self, settled: &[ShapeId]) {
        for (shape, evidence) in std::mem::take(&mut self.0) {
            self.0.entry(settled[shape.0]).or_default().add(evidence.types.as_deref(), evidence.is_irregular);
        }
    }
}

struct Family {
    name: String,
    /// Literal text, and between each two a field.
    texts: Vec<String>,
    /// Each field's name and definition.
    fields: Vec<(String, &'static str)>,
    redis_type: Option<RedisType>,
    waivers: BTreeSet<&'static str>,
}

impl Family {
    fn new(masked: &[u8], evidence: &Evidence, taken: &mut BTreeSet<String>) -> Self {
        let texts: Vec<_> = masked
            .split(|&byte| Kind::of_marker(byte).is_some())
            .map(|text| String::from_utf8_lossy(text).into_owned())
            .collect();
        let words = |text: &str| -> Vec<String> {
            text.split(|found: char| !found.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_ascii_lowercase)
                .collect()
        };
        let kinds = masked.iter().filter_map(|&byte| Kind::of_marker(byte));
        let mut own = BTreeSet::new();
        let fields = kinds.zip(&texts).map(|(kind, before)| {
            let stem = words(before).pop().map(|word| word + "_").unwrap_or_default();
            (
                unused_name(&format!("{stem}{}", kind.name()), &mut own),
                definition(kind, evidence.is_irregular),
            )
        });
        Self {
            name: unused_name(&words(&texts.join(" ")).join("_"), taken),
            fields: fields.collect(),
            texts,
            redis_type: if let Some(&[only]) = evidence.types.as_deref() { Some(only) } else { None },
            waivers: BTreeSet::new(),
        }
    }

    /// Its pattern as it is or, with `tag`, with the field of that number as the only tag.
    fn pattern(&self, tag: Option<usize>) -> String {
        let mut pattern = String::new();
        for (number, text) in self.texts.iter().enumerate() {
            pattern +=
                &text.replace('<', "<<").replace(|found| tag.is_some() && matches!(found, '{' | '}'), "");
            pattern.extend(self.fields.get(number).map(|(name, _)| {
                if tag == Some(number) { format!("{{<{name}>}}") } else { format!("<{name}>") }
            }));
        }
        toml_string(&pattern)
    }
}

fn definition(kind: Kind, is_irregular: bool) -> &'static str {
    match kind {
        Kind::Id if is_irregular => r#"{ type = "str", chars = "0-9" }"#,
        Kind::Id => r#""u64""#,
        Kind::Uuid if is_irregular => r#"{ type = "str", chars = "0-9a-fA-F-", min_len = 36, max_len = 36 }"#,
        Kind::Uuid => r#""uuid""#,
        Kind::Hash => r#"{ type = "str", chars = "0-9a-fA-F" }"#,
        Kind::Token => r#"{ type = "str", chars = "0-9a-zA-Z" }"#,
        Kind::Date => {
            r#"{ type = "str", chars = "0-9-", min_len = 10, max_len = 10, clock = true, example = "2024-01-31" }"#
        }
        Kind::Ip => r#""ip""#,
        Kind::Name => r#"{ type = "str", chars = "^{}:/|" }"#,
        Kind::Bytes => r#""raw""#,
    }
}

/// A valid name like `wanted`. Names that differ only in `_` would give one Rust type.
fn unused_name(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    let short = wanted[..wanted.len().min(60)].trim_end_matches('_');
    let stem = if is_valid_name(short) {
        short.to_owned()
    } else {
        format!("key_{short}").trim_end_matches('_').to_owned()
    };
    // Starting from the number of names keeps this quick when thousands want one stem.
    let mut candidates = [stem.clone()]
        .into_iter()
        .chain((2..10).chain(taken.len()..).map(|number| format!("{stem}_{number}")));
    candidates.find(|name| taken.insert(name.replace('_', ""))).unwrap_or(stem)
}

pub fn draft(findings: &Findings<'_>, ranked: &[Finding]) -> Result<String> {
    let mut taken = BTreeSet::new();
    let mut shapes: Vec<_> = findings
        .inventory
        .iter()
        .flat_map(|inventory| &inventory.0)
        .map(|(&id, evidence)| (findings.shapes.masked(id), id, evidence))
        .collect();
    shapes.sort_by_key(|&(masked, ..)| masked);
    // A pattern cannot be empty, and one that matches every key would hide all others from `audit`.
    shapes.retain(|(masked, ..)| !masked.is_empty() && **masked != [Kind::Bytes as u8]);
    let places: BTreeMap<_, _> =
        (0..).zip(&shapes).map(|(place, &(_, id, _))| (Class::Shape(id), place)).collect();
    let mut families: Vec<_> =
        shapes.iter().map(|&(masked, _, evidence)| Family::new(masked, evidence, &mut taken)).collect();

    let remedies: Vec<_> = ranked.iter().map(|finding| Remedy::of(finding, findings)).collect();
    let tags = |remedy: &Remedy<'_>| -> BTreeMap<usize, usize> {
        remedy
            .example
            .iter()
            .zip(&remedy.shared)
            .filter_map(|(key, &field)| Some((*places.get(&key.class)?, field)))
            .collect()
    };
    let mut unified = BTreeSet::new();
    remedies.iter().for_each(|remedy| unify(&mut families, &tags(remedy), &mut unified));
    let fields = declare_fields(&mut families);

    let (mut groups, mut grouped) = (String::new(), BTreeSet::new());
    for (finding, remedy) in ranked.iter().zip(&remedies) {
        let members: BTreeSet<usize> =
            finding.classes.iter().filter_map(|class| places.get(class).copied()).collect();
        let Some(&first) = members.first().filter(|_| grouped.insert(members.clone())) else { continue };
        let name = unused_name(
            &format!(
                "{}_{}",
                families[first].name,
                finding.commands[0].to_ascii_lowercase().replace(' ', "_")
            ),
            &mut taken,
        );
        writeln!(
            groups,
            "\n# {} failed {}: {}.",
            finding.commands.join(", "),
            count(finding.count, "time"),
            show(&remedy.advice)
        )?;
        let tags = tags(remedy);
        if !tags.is_empty() {
            writeln!(
                groups,
                "# With these patterns, `colocate = false` can go. They rename stored keys: see `keyschema diff`."
            )?;
        }
        for (family, field) in tags {
            writeln!(groups, "#   {} = {}", families[family].name, families[family].pattern(Some(field)))?;
        }
        let names: Vec<_> = members.iter().map(|&member| format!("\"{}\"", families[member].name)).collect();
        writeln!(groups, "[groups.{name}]\nkeys = [{}]\ncolocate = false", names.join(", "))?;
    }
    with_waivers(&fields, &mut families, &groups)
}

/// Gives an id that keys share one name in all of them, so that the proposed tags are equal.
fn unify(families: &mut [Family], tags: &BTreeMap<usize, usize>, unified: &mut BTreeSet<(usize, usize)>) {
    let tags = || tags.iter().map(|(&family, &field)| (family, field));
    let model = tags().find(|tag| unified.contains(tag)).or(tags().next());
    let Some(model) = model.and_then(|(family, field)| families[family].fields.get(field).cloned()) else {
        return;
    };
    for (family, field) in tags().filter(|&tag| unified.insert(tag)) {
        let fields = &mut families[family].fields;
        if fields.iter().all(|(name, _)| *name != model.0)
            && fields.get(field).is_some_and(|(_, definition)| *definition == model.1)
        {
            fields[field] = model.clone();
        }
    }
}

/// The `[fields]` table. Fields of one name that differ in type get other names.
fn declare_fields(families: &mut [Family]) -> String {
    let (mut names, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for field in families.iter_mut().flat_map(|family| &mut family.fields) {
        field.0 = names.entry(field.clone()).or_insert_with(|| unused_name(&field.0, &mut taken)).clone();
    }
    names.iter().map(|((_, definition), name)| format!("{name} = {definition}\n")).collect()
}

/// The schema, with whatever waivers it takes to describe today's keys without an error.
fn with_waivers(fields: &str, families: &mut [Family], groups: &str) -> Result<String> {
    const HEADER: &str = "# A draft by `keyschema triage --draft`. It describes the captured keys as they are today.\n\
                          # Names and types are guesses. Missing are keys that the capture did not show, and those that are empty or\n\
                          # binary from their first segment on: `keyschema audit` lists them.\n\n";
    let mut rules = "";
    // A waiver can uncover another finding.
    for _ in 0..8 {
        let mut text = format!("{HEADER}[schema]\nformat = 1\n{rules}\n[fields]\n{fields}\n[keys]\n");
        let first_line = text.lines().count() + 1;
        for family in &*families {
            let mut properties: Vec<_> = family
                .redis_type
                .iter()
                .map(|redis_type| format!(", type = \"{}\"", redis_type.name()))
                .collect();
            properties.extend(
                family.waivers.iter().map(|rule| format!(", allow.{rule} = \"as captured; to be reviewed\"")),
            );
            match properties.concat() {
                properties if properties.is_empty() => {
                    writeln!(text, "{} = {}", family.name, family.pattern(None))?
                }
                properties => {
                    writeln!(text, "{} = {{ pattern = {}{properties} }}", family.name, family.pattern(None))?
                }
            }
        }
        text += groups;
        let diagnostics = keyschema_compiler::check([Source::new("draft", text.as_str())]).diagnostics;
        if diagnostics.is_empty() {
            return Ok(text);
        }
        for diagnostic in &diagnostics {
            if diagnostic.rule.fixed && !rules.is_empty() {
                bail!("no valid draft could be made: {}", diagnostic.message);
            }
            for family in diagnostic.subject_lines().filter_map(|line| line.checked_sub(first_line)) {
                families.get_mut(family).map(|family| family.waivers.insert(diagnostic.rule.name));
            }
        }
        if diagnostics.iter().any(|diagnostic| diagnostic.rule.fixed) {
            rules = "\n[rules]\n# Too many of the shapes overlap to be searched.\nkey-collision = \"off\"\n";
        }
    }
    bail!("no valid draft could be made from these keys")
}
