//! Findings, as data. `render.rs` turns them into text.

use crate::{Location, Rule, syntax::words, text};

words! {
    /// How much a rule's findings count.
    pub enum Level { Error = "error", Warning = "warning", Off = "off" }
}

/// One cause of trouble in a schema or script.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// The rule that found it.
    pub rule: &'static Rule,
    /// The rule's level in that schema.
    pub level: Level,
    /// One line, in lower case, without a full stop.
    pub message: String,
    /// The first is the place of the cause.
    pub(crate) labels: Vec<Label>,
    /// Where the names of all keys that it speaks for stand, even those without a label.
    pub(crate) subjects: Vec<Location>,
    /// Concrete keys that show it.
    pub examples: Vec<ExampleKey>,
    /// Why it matters.
    pub notes: Vec<String>,
    /// What to type.
    pub help: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub location: Location,
    pub text: String,
}

/// A key that the constructors can produce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExampleKey(pub Vec<u8>);

impl ExampleKey {
    /// Its cluster slot.
    pub fn slot(&self) -> u16 {
        keyschema_runtime::slot(&self.0)
    }
}

impl std::fmt::Display for ExampleKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` is in slot {}", text::show(&self.0), self.slot())
    }
}

// All text passes through `text::show` here, so that no rule can forget to.
impl Diagnostic {
    pub(crate) fn new(rule: &'static Rule, location: Location, message: impl AsRef<str>) -> Self {
        Self {
            rule,
            level: rule.default,
            message: text::show(message.as_ref()),
            labels: vec![Label { location, text: String::new() }],
            subjects: Vec::new(),
            examples: Vec::new(),
            notes: Vec::new(),
            help: Vec::new(),
        }
    }

    /// The place of the cause.
    pub fn location(&self) -> &Location {
        &self.labels[0].location
    }

    /// The lines of the declarations on which a waiver would settle it.
    pub fn subject_lines(&self) -> impl Iterator<Item = usize> {
        [self.location()].into_iter().chain(&self.subjects).map(Location::line)
    }

    /// Says what stands at the place of the cause.
    pub(crate) fn label(&mut self, label: impl AsRef<str>) -> &mut Self {
        self.labels[0].text = text::show(label.as_ref());
        self
    }

    /// Points at a further place.
    pub(crate) fn also(&mut self, location: Location, label: impl AsRef<str>) -> &mut Self {
        self.labels.push(Label { location, text: text::show(label.as_ref()) });
        self
    }

    pub(crate) fn note(&mut self, note: impl AsRef<str>) -> &mut Self {
        self.notes.push(text::show(note.as_ref()));
        self
    }

    pub(crate) fn help(&mut self, help: impl AsRef<str>) -> &mut Self {
        self.help.push(text::show(help.as_ref()));
        self
    }

    pub(crate) fn examples(&mut self, keys: impl IntoIterator<Item = Vec<u8>>) -> &mut Self {
        self.examples.extend(keys.into_iter().map(ExampleKey));
        self
    }

    /// Suggests the nearest of `known` for the name `written`, or else lists them.
    pub(crate) fn suggest(&mut self, written: &str, known: &[&str]) -> &mut Self {
        match text::nearest(written, known.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self.help(format!("expected one of `{}`", known.join("`, `"))),
        }
    }

    /// Tells how to waive this finding, for when the layout is meant.
    pub(crate) fn offer_waiver(&mut self, on: &str) -> &mut Self {
        self.help(format!("if this is meant, add `allow.{} = \"the reason\"` to {on}", self.rule.name))
    }
}
