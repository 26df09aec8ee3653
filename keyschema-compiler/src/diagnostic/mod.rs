//! Source files, locations and diagnostics, all as data. `render` turns a diagnostic into text.

mod fix;
#[cfg(feature = "reports")]
mod json;
mod render;
mod rule_id;
mod source;

pub use fix::{Fix, Risk};
pub use render::Style;
pub use rule_id::{Level, RuleId};
pub(crate) use source::{At, Origin, Span};
pub use source::{Location, Source};

use crate::text;

/// One error or warning about a schema or script.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// The rule that found it.
    pub rule: RuleId,
    /// The rule's level in that schema.
    pub level: Level,
    /// One line, in lower case, without a full stop.
    pub message: String,
    /// The first is the primary label, at the cause.
    pub(crate) labels: Vec<Label>,
    /// The families concerned. Waiving the rule on each of them would silence the diagnostic.
    pub families: Vec<String>,
    /// Concrete keys that show the problem.
    pub examples: Vec<ExampleKey>,
    /// Why the problem matters.
    pub notes: Vec<String>,
    /// How to fix the problem.
    pub help: Vec<String>,
    /// The changes that `help` proposes, where they need no decision. They are made together.
    pub fixes: Vec<Fix>,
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
    pub(crate) fn new(rule: RuleId, location: Location, message: impl AsRef<str>) -> Self {
        Self {
            rule,
            level: rule.default_level(),
            message: text::show(message.as_ref()),
            labels: vec![Label { location, text: String::new() }],
            families: Vec::new(),
            examples: Vec::new(),
            notes: Vec::new(),
            help: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// The location of the primary label.
    pub fn location(&self) -> &Location {
        &self.labels[0].location
    }

    /// Sets the text of the primary label.
    pub(crate) fn label(&mut self, label: impl AsRef<str>) -> &mut Self {
        self.labels[0].text = text::show(label.as_ref());
        self
    }

    /// Adds a secondary label.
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

    /// Adds `help` and the `fix` that carries it out. `fix` is `None` where the TOML's layout allows no safe
    /// edit.
    pub(crate) fn propose(&mut self, help: impl AsRef<str>, fix: impl Into<Option<Fix>>) -> &mut Self {
        self.fixes.extend(fix.into());
        self.help(help)
    }

    /// Proposes `meant` for the misspelt name `written`, which is at the primary label.
    pub(crate) fn did_you_mean(&mut self, written: &str, meant: &str) -> &mut Self {
        let location = self.location().clone();
        let replacement =
            (location.text().matches(written).count() == 1).then(|| location.text().replace(written, meant));
        let fix = replacement.map(|replacement| Fix { location, replacement, risk: Risk::Guess });
        self.propose(format!("did you mean `{meant}`?"), fix)
    }

    /// Suggests the nearest of `known` for the name `written`, or else lists them.
    pub(crate) fn suggest(&mut self, written: &str, known: &[&str]) -> &mut Self {
        match text::nearest(written, known.iter().copied()) {
            Some(name) => self.did_you_mean(written, name),
            None => self.help(format!("expected one of `{}`", known.join("`, `"))),
        }
    }

    /// Adds help on how to waive the rule, for a key layout that is intentional.
    pub(crate) fn offer_waiver(&mut self, on: &str) -> &mut Self {
        self.help(format!("if this is meant, add `allow.{} = \"the reason\"` to {on}", self.rule.name()))
    }
}
