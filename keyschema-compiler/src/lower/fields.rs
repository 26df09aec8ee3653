//! `[fields]`.

use std::{borrow::Cow, collections::BTreeMap};

use keyschema_runtime::__private::MAX_PAD;

use super::{Lowering, names, without_span};
use crate::{
    diagnostic::At,
    limits,
    model::{Chars, Field, FieldId, FieldKind, Integer, StrField},
    syntax::{self, Entry, EnumValues, FieldType},
    text::{pascal_case, toml_string},
};

impl Lowering {
    pub(super) fn reject_owners_of_nothing(&mut self) {
        // A family with an error may be the one that holds the field.
        if self.errors.count() > 0 {
            return;
        }
        for (id, field) in (0..).map(FieldId).zip(&self.schema.fields) {
            if field.owns_keys && self.schema.owned_by(id).next().is_none() {
                let message = format!("`{}` has `owns_keys`, but stands in no stored key", field.name.value);
                self.errors.add(field.name.span, message);
            }
        }
    }

    pub(super) fn field(&mut self, entry: Entry<syntax::Field>) {
        let name = entry.name.value.clone();
        let id = self.checked_field(entry).map(|field| {
            self.schema.fields.push(field);
            FieldId(self.schema.fields.len() as u32 - 1)
        });
        self.fields.declared.insert(name, id);
    }

    fn checked_field(
        &mut self,
        Entry { name, value, has_errors, declaration }: Entry<syntax::Field>,
    ) -> Option<Field> {
        self.check_name(&name);
        let before = self.errors.count();
        let written = value?;
        let declared = self.require(written.r#type.clone(), &name, has_errors, "type")?;
        let kind = self.kind(&name, &declared, &written, has_errors);
        self.reject_options_of_other_types(&written, declared.value, kind.as_ref());
        if let Some(path) = written.rust.as_ref().filter(|path| !names::is_type_path(&path.value)) {
            self.errors.add(path.span, "`rust` must be the path of a type, as in \"crate::UserId\"");
        }
        let declared_cardinality = self.positive(written.cardinality.as_ref(), "cardinality");
        let kind = kind?;
        let was = self.former_names(written.was);
        if has_errors || self.errors.count() > before {
            return None;
        }
        let mut field = Field {
            name,
            declared: declared.value,
            kind,
            doc: without_span(written.doc),
            declared_example: None,
            declared_cardinality,
            clock: without_span(written.clock).unwrap_or(false),
            owns_keys: without_span(written.owns_keys).unwrap_or(false),
            newtype: without_span(written.rust),
            value_names: without_span(written.values)
                .into_iter()
                .flat_map(|values| values.0)
                .map(|(name, _)| name)
                .collect(),
            was,
            declaration,
        };
        if let Some(example) = written.example {
            field.declared_example = Some(self.example(&field, example)?);
        }
        Some(field)
    }

    fn reject_options_of_other_types(
        &mut self,
        written: &syntax::Field,
        declared: FieldType,
        kind: Option<&FieldKind>,
    ) {
        let is_str = declared == FieldType::Str;
        let is_unsigned = matches!(kind, Some(FieldKind::Integer(Integer { signed: false, .. })));
        for (option, span, fits, applies_to) in [
            ("pad", written.pad.as_ref().map(|at| at.span), is_unsigned, "unsigned integers"),
            ("values", written.values.as_ref().map(|at| at.span), declared == FieldType::Enum, "`enum`"),
            ("chars", written.chars.as_ref().map(|at| at.span), is_str, "`str`"),
            ("min_len", written.min_len.as_ref().map(|at| at.span), is_str, "`str`"),
            ("max_len", written.max_len.as_ref().map(|at| at.span), is_str, "`str`"),
            ("not", written.not.as_ref().map(|at| at.span), is_str, "`str`"),
        ] {
            if let Some(span) = span.filter(|_| !fits) {
                self.errors
                    .add(span, format!("`{option}` is for {applies_to}, not for `{}`", declared.name()));
            }
        }
    }

    fn kind(
        &mut self,
        name: &At<String>,
        declared: &At<FieldType>,
        written: &syntax::Field,
        has_errors: bool,
    ) -> Option<FieldKind> {
        let signed =
            |max: i128| FieldKind::Integer(Integer { max: max.unsigned_abs(), signed: true, pad: 0 });
        Some(match declared.value {
            FieldType::U8 => self.unsigned(u8::MAX.into(), written),
            FieldType::U16 => self.unsigned(u16::MAX.into(), written),
            FieldType::U32 => self.unsigned(u32::MAX.into(), written),
            FieldType::U64 => self.unsigned(u64::MAX.into(), written),
            FieldType::U128 => self.unsigned(u128::MAX, written),
            FieldType::I8 => signed(i8::MAX.into()),
            FieldType::I16 => signed(i16::MAX.into()),
            FieldType::I32 => signed(i32::MAX.into()),
            FieldType::I64 => signed(i64::MAX.into()),
            FieldType::I128 => signed(i128::MAX),
            FieldType::Uuid => FieldKind::Uuid,
            FieldType::Ip => FieldKind::Ip,
            FieldType::Raw => FieldKind::Raw,
            FieldType::Str => FieldKind::Str(self.str_field(written)?),
            FieldType::Enum => {
                let values = self.require(written.values.as_ref(), name, has_errors, "values")?;
                self.enum_field(values)
            }
            FieldType::Escaped => {
                let separator = self.schema.separator;
                if !separator.is_ascii_punctuation() || separator == '%' {
                    self.errors
                        .add(declared.span, format!("an `escaped` field cannot escape the separator {separator:?}"))
                        .help("choose ASCII punctuation other than `%` as `separator`, or make this field a `str`");
                }
                FieldKind::Escaped { separator: separator as u8 }
            }
        })
    }

    fn unsigned(&mut self, max: u128, written: &syntax::Field) -> FieldKind {
        let pad = self.at_most(written.pad.as_ref(), "pad", MAX_PAD as u32).unwrap_or(0);
        FieldKind::Integer(Integer { max, signed: false, pad: pad as usize })
    }

    fn at_most(&mut self, number: Option<&At<u64>>, property: &str, limit: u32) -> Option<u32> {
        let number = number?;
        if number.value > limit.into() {
            self.errors.add(number.span, format!("`{property}` is above the limit of {limit}"));
            return None;
        }
        Some(number.value as u32)
    }

    /// Reports `text` if it is too long, and returns whether it fits.
    fn check_length(&mut self, text: &At<String>) -> bool {
        let fits = text.value.len() <= limits::VALUE_BYTES;
        if !fits {
            self.errors.add(
                text.span,
                format!("this text is longer than the limit of {} bytes", limits::VALUE_BYTES),
            );
        }
        fits
    }

    fn enum_field(&mut self, written: &At<EnumValues>) -> FieldKind {
        if written.value.0.is_empty() {
            self.errors.add(written.span, "an `enum` needs at least one value");
        }
        let (mut seen_values, mut values) = (BTreeMap::new(), Vec::new());
        for (name, value) in &written.value.0 {
            let variant = pascal_case(&name.value);
            let rename =
                format!("name the values: `values = {{ some_name = {} }}`", toml_string(&value.value));
            if !self.check_length(value) || self.errors.is_full() {
                continue;
            } else if value.value.is_empty() || value.value.contains(['{', '}']) {
                self.errors
                    .add(value.span, "an enum's value cannot be empty or hold a brace")
                    .note("either could change which part of a key is hashed");
            } else if let Some(first) = seen_values.insert(&value.value, value.span) {
                let first = self.schema.at(first);
                self.errors
                    .add(value.span, format!("the value `{}` is listed twice", value.value))
                    .also(first, "first here");
            } else if !name.value.is_ascii()
                || !variant.starts_with(|first: char| first.is_ascii_alphabetic())
                || variant == "Self"
            {
                self.errors
                    .add(name.span, format!("`{}` gives no name for a Rust variant", name.value))
                    .help(rename);
            }
            values.push(Cow::Owned(value.value.clone()));
        }
        FieldKind::Enum { values }
    }

    fn str_field(&mut self, written: &syntax::Field) -> Option<StrField> {
        let min_len =
            self.at_most(written.min_len.as_ref(), "min_len", limits::VALUE_BYTES as u32).unwrap_or(1);
        let max_len = self.at_most(written.max_len.as_ref(), "max_len", u32::MAX);
        if let Some(max) = written.max_len.as_ref().filter(|max| max.value < min_len.into()) {
            self.errors.add(max.span, format!("`max_len` is below `min_len`, which is {min_len}"));
        }
        let words = written.not.iter().flat_map(|words| &words.value);
        let reserved =
            words.filter(|word| self.check_length(word)).map(|word| Cow::Owned(word.value.clone())).collect();
        let chars = match &written.chars {
            Some(chars) => self.chars(chars)?,
            None => Chars::new(&[(self.schema.separator, self.schema.separator)], true),
        };
        Some(StrField { chars, min_len, max_len, reserved })
    }

    fn chars(&mut self, written: &At<String>) -> Option<Chars> {
        if !self.check_length(written) {
            return None;
        }
        let negated = written.value.starts_with('^');
        let listed: Vec<char> = written.value.chars().skip(negated.into()).collect();
        let (mut ranges, mut rest) = (Vec::new(), listed.as_slice());
        while let [first, '-', last, later @ ..] | [first @ last, later @ ..] = rest {
            ranges.push((*first, *last));
            rest = later;
        }
        let is_brace = |end: &char| matches!(end, '{' | '}');
        let (message, help) = if let Some((first, last)) = ranges.iter().find(|(first, last)| first > last) {
            (format!("the range `{first}-{last}` runs backwards"), "for a literal `-`, put it last")
        } else if !negated && ranges.iter().any(|(first, last)| first == last && is_brace(first)) {
            (
                "a `str` field never holds a brace".into(),
                "for values with braces, use the type `escaped`, or `raw` after the tag",
            )
        } else if written.value.starts_with('[')
            && written.value.ends_with([']', '+', '*'])
            && ranges.iter().any(|(first, last)| first < last)
        {
            (
                "`chars` is not a regular expression".into(),
                "leave out the brackets, as in \"a-z0-9\"; to allow a `[`, do not put it first",
            )
        } else if written.value.is_empty() {
            ("`chars` is empty".into(), "list the allowed characters, as in \"a-z0-9\"")
        } else {
            return Some(Chars::new(&ranges, negated));
        };
        self.errors.add(written.span, message).help(help);
        None
    }

    fn example(&mut self, field: &Field, written: At<syntax::Example>) -> Option<Vec<u8>> {
        let (name, At { value: syntax::Example(text), span }) = (&field.name.value, written);
        if !self.check_length(&At { value: text.clone(), span }) {
            return None;
        }
        let encoded = field.kind.encode(&text);
        if encoded.is_none() {
            let refusal =
                if let FieldKind::Str(checked) = &field.kind { checked.rules().refusal(&text) } else { None };
            let why = refusal.map_or_else(
                || format!("is not a value of this `{}`", field.declared.name()),
                |reason| reason.to_string(),
            );
            self.errors.add(span, format!("the example of `{name}` {why}"));
        }
        encoded
    }
}
