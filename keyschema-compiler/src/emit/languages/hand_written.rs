//! Recognises a string of the user's code as a declared key, and names the generated call to use in its place.

use std::{cell::OnceCell, ops::Range, sync::Arc};

use super::{Language, view::Body};
use crate::{
    api::type_name,
    diagnostic::{Diagnostic, RuleId, Source},
    model::{Atom, Family, fields_of},
    rules::Checked,
};

/// A byte of a string, or `None` for a value that the code puts there.
pub type Symbol = Option<u8>;

/// The families of one schema that can be told from other strings.
pub struct HandWritten<'a> {
    schema: &'a Checked,
    /// Each family's index, and its pattern without braces: whole, and without the schema's prefix.
    patterns: Vec<(usize, Vec<Atom>)>,
    /// For each of [`LANGUAGES`], the call for each family.
    calls: [OnceCell<Vec<Option<String>>>; 4],
}

const LANGUAGES: [(Language<'_>, &[&str]); 4] = [
    (Language::Java { package: None, class: "Keys" }, &["java", "kt", "scala", "groovy"]),
    (Language::Go { package: "keys" }, &["go"]),
    (Language::TypeScript, &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"]),
    (Language::Python, &["py"]),
];
/// Longer strings are not compared, which bounds the backtracking.
const MAX_SYMBOLS: usize = 200;
const MAX_FIELDS: usize = 6;

/// How a string spells a family.
pub struct Match {
    family: usize,
    /// The length of the literal text of the pattern, for choosing among families.
    pub text_len: usize,
    /// The string gives a field as a word, as `job:started` does, and so may be no key at all.
    pub has_word_for_field: bool,
    lacks_tag: bool,
}

fn is_brace(byte: u8) -> bool {
    b"{}".contains(&byte)
}

impl<'a> HandWritten<'a> {
    /// Leaves out the families for which the rule is off or waived.
    pub fn new(schema: &'a Checked) -> Self {
        let mut patterns = Vec::new();
        for (index, family) in schema
            .families
            .iter()
            .enumerate()
            .filter(|(_, family)| schema.applies(RuleId::HandWrittenKey, family))
        {
            let unprefixed =
                family.pattern.strip_prefix(&schema.prefix[..]).filter(|_| !schema.prefix.is_empty());
            for pattern in [&family.pattern[..]].into_iter().chain(unprefixed) {
                let has_word = pattern.iter().any(
                    |atom| matches!(atom, Atom::Byte(byte) if byte.is_ascii_alphabetic() || !byte.is_ascii()),
                );
                let bare = pattern
                    .iter()
                    .copied()
                    .filter(|atom| !matches!(atom, Atom::Byte(byte) if is_brace(*byte)));
                patterns.extend(
                    (has_word && fields_of(pattern).len() <= MAX_FIELDS).then(|| (index, bare.collect())),
                );
            }
        }
        Self { schema, patterns, calls: Default::default() }
    }

    /// The literal text of each pattern, with a space for each field.
    pub fn texts(&self) -> impl Iterator<Item = Vec<u8>> {
        let byte = |atom: &Atom| if let Atom::Byte(byte) = atom { *byte } else { b' ' };
        self.patterns.iter().map(move |(_, pattern)| pattern.iter().map(byte).collect())
    }

    /// The family with the most literal text that `string` spells.
    pub fn find(&self, string: &[Symbol]) -> Option<Match> {
        let bare = Vec::from_iter(string.iter().copied().filter(|symbol| !symbol.is_some_and(is_brace)));
        let spelt = |(family, pattern): &(usize, Vec<Atom>)| {
            // A value at the start may be the schema's prefix, with or without its colon.
            let after_prefix = bare.strip_prefix(&[None]).filter(|_| !self.schema.prefix.is_empty());
            let after_prefix = after_prefix.map(|rest| rest.strip_prefix(&[Some(b':')]).unwrap_or(rest));
            let has_word_for_field =
                self.align(pattern, &bare).or_else(|| self.align(pattern, after_prefix?))?;
            let text_len = pattern.iter().filter(|atom| atom.field().is_none()).count();
            let lacks_tag = self.schema.families[*family].is_tagged() && !string.contains(&Some(b'{'));
            Some(Match { family: *family, text_len, has_word_for_field, lacks_tag })
        };
        self.patterns
            .iter()
            .rev()
            .filter(|_| bare.len() <= MAX_SYMBOLS)
            .filter_map(spelt)
            .max_by_key(|found| found.text_len)
    }

    /// `None` unless `string` has the text of `pattern`, and one segment's worth for each field. Otherwise, whether a
    /// field is given as a word.
    fn align(&self, pattern: &[Atom], string: &[Symbol]) -> Option<bool> {
        let same = pattern
            .iter()
            .zip(string)
            .take_while(|&(&atom, &symbol)| symbol.map(Atom::Byte) == Some(atom))
            .count();
        let (string, Some((&Atom::Field(id), later))) = (&string[same..], pattern[same..].split_first())
        else {
            return (same == pattern.len() && same == string.len()).then_some(false);
        };
        let format = self.schema[id].kind.format();
        let segment = string.iter().take_while(|&&symbol| symbol != Some(b':')).count();
        (1..=segment).find_map(|len| {
            let text = Vec::from_iter(string[..len].iter().flatten().copied());
            let is_word = text.iter().any(u8::is_ascii_alphabetic) || text.len() == len;
            let fits = text.is_empty() || (text.len() == len && format.accepts(&text));
            Some(
                fits.then(|| self.align(later, &string[len..]))??
                    || (is_word && !text.iter().any(u8::is_ascii_digit)),
            )
        })
    }

    /// The diagnostic for `found`, which is at `span` of `code`.
    pub fn diagnostic(&self, found: &Match, code: &Arc<Source>, span: Range<usize>) -> Diagnostic {
        let (schema, rule) = (self.schema, RuleId::HandWrittenKey);
        let family = &schema.families[found.family];
        let (name, pattern) = (family.name(), schema.spell(&family.pattern));
        let mut diagnostic =
            Diagnostic::new(rule, code.at(span), format!("a key of `{name}` is written by hand"));
        (diagnostic.level, diagnostic.families) = (schema.level(rule), vec![name.to_owned()]);
        if found.lacks_tag {
            diagnostic
                .label("it has no hash tag")
                .note(format!("this is the old, untagged form of `{pattern}`, and so another key"));
        } else {
            diagnostic.label(format!("it spells `{pattern}`"));
        }
        let extension = code.name().rsplit('.').next().unwrap_or_default();
        diagnostic.help(match self.call(extension, found.family, family) {
            Some(call) => format!("use `{call}`"),
            None => format!("build it with the code that is generated from {}", schema.file()),
        });
        diagnostic.help("if it is meant, put `keyschema: allow` in a comment on this line or above it");
        diagnostic
    }

    fn call(&self, extension: &str, index: usize, family: &Family) -> Option<String> {
        let Some(language) = LANGUAGES.iter().position(|(_, extensions)| extensions.contains(&extension))
        else {
            let has_prefix = !fields_of(&self.schema.prefix).is_empty();
            let fields =
                self.schema.own_fields(&family.pattern).into_iter().map(|id| &self.schema[id].name.value[..]);
            let arguments =
                Vec::from_iter(has_prefix.then_some("&prefix").into_iter().chain(fields)).join(", ");
            return (extension == "rs" && !self.schema.is_hot(family))
                .then(|| format!("{}::key({arguments})", type_name(family.name())));
        };
        let calls = self.calls[language].get_or_init(|| {
            let language = LANGUAGES[language].0;
            let call = |family: &super::view::Family| {
                let key = &family
                    .functions
                    .iter()
                    .find(|function| matches!(function.body, Body::Key(_)))?
                    .signature;
                let owner = match language {
                    Language::Java { class, .. } => format!("{class}.{}", family.name),
                    Language::Go { package } => package.to_owned(),
                    Language::TypeScript | Language::Python => family.name.clone(),
                };
                Some(format!("{owner}.{}({})", key.name, key.arguments()))
            };
            language.view(self.schema, Default::default()).families.iter().map(call).collect()
        });
        calls.get(index)?.clone()
    }
}
