//! `syntax`, `lower` and `api` report nearly all errors of this rule.

use super::{Description, Diagnostic, Rule, RuleId, schema};
use crate::model::FieldId;

pub(super) static RULE: Rule = Rule {
    id: RuleId::InvalidSchema,
    finds: "bad TOML, pattern, name, reference or type; a limit passed",
    why: "A misspelt property that is silently ignored changes keys in production. So whatever keyschema does \
          not know is an error, and so is a name that would not compile as Rust.",
    bad: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<userid>"
"#,
    ),
    good: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<user_id>"
"#,
    ),
};

/// It takes a search to tell that a field's options leave no value, so `lower` cannot.
pub(crate) fn fields_without_values(schema: &Description) -> impl Iterator<Item = Diagnostic> {
    let empty = (0..).map(FieldId).zip(&schema.fields).filter(|&(id, _)| schema.example_value(id).is_none());
    empty.map(|(_, field)| {
        let message = format!("no value fits the `chars`, lengths and `not` of `{}`", field.name.value);
        Diagnostic::new(RULE.id, schema.at(field.name.span), message)
    })
}
