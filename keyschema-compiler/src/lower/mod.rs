//! From syntax to model: resolves names, reads the scripts, and reports `invalid-schema`.
//!
//! A declaration with an error is left out of the model, and so is whatever depends on it, without
//! a second error.

mod content;
mod families;
mod fields;
mod files;
mod groups;
mod names;
mod patterns;
mod script_inputs;
mod scripts;
mod waivers;

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    diagnostic::{At, Diagnostic, Source},
    limits,
    model::{FamilyId, FieldId, GroupId, Schema},
    syntax::{self, Errors, Named},
    text,
};

pub use names::is_valid_name;

/// A suggestion compares against every name, which is too slow for a flood of errors.
const MAX_ERRORS_WITH_SUGGESTIONS: usize = 50;

const DEFAULT_MAX_KEYS_PER_TAG: u64 = 64;

/// Whether the Lua files that a schema names are opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scripts {
    Read,
    Skip,
}

pub(crate) fn lower(source: Source, scripts: Scripts) -> (Schema, Vec<Diagnostic>) {
    let source = Arc::new(source);
    let mut lowering = Lowering {
        errors: Errors { source: Arc::clone(&source), found: Vec::new() },
        schema: Schema {
            source,
            separator: ':',
            prefix: Vec::new(),
            keyspace: None,
            max_keys_per_tag: DEFAULT_MAX_KEYS_PER_TAG,
            fields: Vec::new(),
            families: Vec::new(),
            groups: Vec::new(),
            scripts: Vec::new(),
            levels: BTreeMap::new(),
            complete: true,
        },
        fields: Scope::new("field"),
        families: Scope::new("key"),
        groups: Scope::new("group"),
    };
    if let Some(file) = syntax::parse(&mut lowering.errors) {
        lowering.file(file);
    }
    lowering.schema.complete = lowering.errors.count() == 0;
    if scripts == Scripts::Read {
        lowering.read_scripts();
    }
    let Lowering { schema, mut errors, .. } = lowering;
    if errors.is_full() {
        errors.found.truncate(limits::ERRORS);
        errors.add(0..0, format!("stopped after {} errors; there may be more", limits::ERRORS));
    }
    (schema, errors.found)
}

struct Lowering {
    schema: Schema,
    errors: Errors,
    fields: Scope<FieldId>,
    families: Scope<FamilyId>,
    groups: Scope<GroupId>,
}

/// The declared names of one kind. `None` marks a declaration that was left out.
struct Scope<Id> {
    noun: &'static str,
    declared: BTreeMap<String, Option<Id>>,
    /// The whole table is missing or unreadable, and that has been reported.
    is_unreadable: bool,
}

impl<Id: Copy> Scope<Id> {
    fn new(noun: &'static str) -> Self {
        Self { noun, declared: BTreeMap::new(), is_unreadable: false }
    }

    fn resolve(&self, name: &At<String>, errors: &mut Errors) -> Option<Id> {
        if let Some(&id) = self.declared.get(&name.value) {
            return id;
        }
        if !self.is_unreadable && !errors.is_full() {
            let wants_suggestion = errors.count() < MAX_ERRORS_WITH_SUGGESTIONS;
            let names = self.declared.keys().map(String::as_str);
            let error = errors.add(name.span, format!("there is no {} `{}`", self.noun, name.value));
            match wants_suggestion.then(|| text::nearest(&name.value, names)).flatten() {
                Some(near) => error.did_you_mean(&name.value, near),
                None if self.noun == "field" => {
                    error.help(format!("declare it under `[fields]`, as in `{} = \"str\"`", name.value))
                }
                None => error.help(format!("declare it under `[{}s]`", self.noun)),
            };
        }
        None
    }
}

impl Lowering {
    fn file(&mut self, file: syntax::File) {
        // A misspelt `[feilds]` is one mistake, not one for each use of a field.
        let root_is_damaged = self.errors.count() > 0;
        self.fields.is_unreadable = root_is_damaged && file.fields.is_none();
        self.families.is_unreadable = root_is_damaged && file.keys.is_none();
        self.groups.is_unreadable = root_is_damaged && file.groups.is_none();

        let settings = file.schema.map(|settings| settings.value).unwrap_or_default();
        if let Some(format) = settings.format.as_ref().filter(|format| format.value != 1) {
            // The other errors may be valid syntax in that format.
            self.errors.found.clear();
            self.errors
                .add(format.span, format!("schema format {} is not known to this keyschema", format.value))
                .help("write `format = 1`, or upgrade keyschema");
            return;
        }
        self.settings(&settings);
        self.levels(Named::entries(file.rules));
        for entry in Named::entries(file.fields) {
            self.field(entry);
        }
        let prefix = settings.prefix.as_ref().map_or(Some(Vec::new()), |prefix| self.pattern(prefix, 0));
        self.schema.prefix = prefix.clone().unwrap_or_default();
        self.families(Named::entries(file.keys), prefix.is_some());
        for entry in Named::entries(file.groups) {
            self.group(entry);
        }
        for entry in Named::entries(file.scripts) {
            self.script(entry);
        }
        self.check_waiver_targets();
        self.reject_duplicate_was();
        self.reject_owners_of_nothing();
    }

    fn settings(&mut self, settings: &syntax::Settings) {
        if let Some(separator) = &settings.separator {
            match separator.value.parse::<char>() {
                Ok(character) if !matches!(character, '{' | '}') => self.schema.separator = character,
                _ => {
                    self.errors
                        .add(separator.span, "`separator` must be one character, and not a brace")
                        .note("it only decides what `str` fields refuse; patterns may hold any text, such as `::`");
                }
            }
        }
        self.schema.keyspace = settings.keyspace.as_ref().map(|keyspace| keyspace.value.clone());
        if let Some(max) = self.positive(settings.max_keys_per_tag.as_ref(), "max_keys_per_tag") {
            self.schema.max_keys_per_tag = max;
        }
    }

    fn positive(&mut self, number: Option<&At<u64>>, property: &str) -> Option<u64> {
        let number = number?;
        if number.value == 0 {
            self.errors.add(number.span, format!("`{property}` must be at least 1"));
        }
        Some(number.value.max(1))
    }

    /// Reports that `owner` lacks `property`, unless an error in it may already say so.
    fn require<T>(
        &mut self,
        value: Option<T>,
        owner: &At<String>,
        has_errors: bool,
        property: &str,
    ) -> Option<T> {
        if value.is_none() && !has_errors {
            self.errors.add(owner.span, format!("`{}` needs `{property}`", owner.value));
        }
        value
    }
}

fn without_span<T>(property: Option<At<T>>) -> Option<T> {
    property.map(|property| property.value)
}
