//! `keyschema explain`.

use anyhow::{Context, Result};
use clap::Args;
use keyschema_compiler::{Rule, RuleId, emit::docs, text};

use crate::{Verdict, output};

/// Tells why a rule exists, with a bad and a good schema
#[derive(Args)]
#[command(after_help = "Example:\n  keyschema explain missing-tag")]
pub struct Explain {
    /// The rule's name. Without it, all rules are listed
    rule: Option<String>,
    /// Explain every rule, as one Markdown page
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

impl Explain {
    pub fn run(self) -> Result<Verdict> {
        output::print(&match self.rule {
            None if self.all => docs::rules_page(),
            None => Rule::all()
                .map(|rule| format!("{:<20} {:<13} {}\n", rule.id.name(), rule.level_in_words(), rule.finds))
                .collect(),
            Some(name) => {
                docs::explanation(RuleId::from_name(&name).map(Rule::of).with_context(
                    || match text::nearest(&name, RuleId::ALL.iter().map(|rule| rule.name())) {
                        Some(near) => format!("there is no rule `{name}`; did you mean `{near}`?"),
                        None => format!("there is no rule `{name}`; `keyschema explain` lists them"),
                    },
                )?)
            }
        })?;
        Ok(Verdict::Fine)
    }
}
