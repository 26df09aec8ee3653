//! The key reference as one HTML page that needs nothing else. `templates/page.html` has the markup.

use askama::Template;

use super::{Content, Family, File, Part, Reference, Waiver, anchors::Anchors, lookup_data::lookup_data};
use crate::text::{count, show};

const SCRIPT: &str = concat!(include_str!("templates/lookup.js"), "\n", include_str!("templates/page.js"));

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    reference: &'a Reference<'a>,
    anchors: Anchors,
}

impl Reference<'_> {
    /// The reference as one HTML page.
    pub fn html(&self) -> String {
        Page { reference: self, anchors: Anchors::new(&self.schemas) }.to_string() + "\n"
    }
}

impl Page<'_> {
    /// "3 key families, 1 group, 0 scripts"
    fn totals(&self) -> String {
        let total = |of: fn(&File<'_>) -> usize, noun| {
            count(self.reference.schemas.iter().map(of).sum::<usize>() as u64, noun)
        };
        [
            total(|file| file.families.len(), "key family"),
            total(|file| file.groups.len(), "group"),
            total(|file| file.scripts.len(), "script"),
        ]
        .join(", ")
    }

    fn id(&self, file: &File<'_>, kind: &str, name: &str) -> String {
        self.anchors.id(file, kind, name)
    }

    fn lookup_data(&self) -> String {
        lookup_data(self.reference, &self.anchors)
    }

    /// What the headings of `file` start with.
    fn heading_start(&self, file: &File<'_>) -> String {
        if self.reference.schemas.len() > 1 { format!("{}: ", show(&file.title)) } else { String::new() }
    }
}

impl<'a> File<'a> {
    /// The sections that it has, each as its anchor's name and its heading.
    fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let sections = [
            ("groups", "Groups", self.groups.len()),
            ("keys", "Keys in no group", self.families_in_no_group().len()),
            ("scripts", "Scripts with one key", self.scripts_with_one_key().len()),
            ("fields", "Fields", self.fields.len()),
            ("waivers", "Waivers and rule levels", self.waivers.len() + self.rules.len()),
        ];
        sections
            .into_iter()
            .filter(|(.., items)| *items > 0)
            .map(|(name, heading, _)| (name, heading))
            .collect()
    }

    fn waivers_on(&self, kind: &str, name: &str) -> Vec<&Waiver<'a>> {
        self.waivers.iter().filter(|waiver| waiver.on == kind && waiver.name == name).collect()
    }

    fn families_in_no_group(&self) -> Vec<&Family<'a>> {
        self.families.iter().filter(|family| family.groups.is_empty()).collect()
    }
}

impl<'a> Family<'a> {
    /// A family is shown in each of its groups, and links lead to the first. `group` is empty for the ungrouped
    /// keys.
    fn is_first_shown_in(&self, group: &str) -> bool {
        self.groups.first().is_none_or(|&first| first == group)
    }

    /// Its pattern in runs that are hashed or not.
    fn runs(&self) -> Vec<&[Part<'a>]> {
        self.parts.chunk_by(|part, next| part.hashed == next.hashed).collect()
    }
}

/// A doc or a reason in pieces, each with whether it is code. Backticks mark code, and line breaks are
/// only white space.
fn spans(text: &str) -> Vec<(bool, String)> {
    let line = show(text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.matches('`').count() % 2 == 1 {
        return vec![(false, line)];
    }
    line.split('`').enumerate().map(|(index, piece)| (index % 2 == 1, piece.to_owned())).collect()
}

/// Literal text as a pattern writes it, in pieces after which a line may break.
fn in_pattern(text: &str) -> Vec<String> {
    breakable(text.replace('<', "<<"))
}

fn breakable(text: impl AsRef<[u8]>) -> Vec<String> {
    show(text).split_inclusive([':', '/', '.', '|']).map(str::to_owned).collect()
}
