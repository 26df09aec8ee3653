//! The key reference in Markdown.

use std::fmt::{Result, Write};

use super::{File, Group, Reference, Script};
use crate::text::{code_span, count, markdown};

impl Reference<'_> {
    /// The reference as one Markdown page.
    pub fn markdown(&self) -> String {
        let mut page = Page { text: String::new(), depth: if self.schemas.len() == 1 { 1 } else { 2 } };
        // Writing to a string cannot fail.
        let _ = page.reference(self);
        page.text
    }
}

struct Page {
    text: String,
    /// The level of a file's heading.
    depth: usize,
}

impl Page {
    fn heading(&mut self, below_file: usize, title: &str) -> Result {
        writeln!(self.text, "\n{} {title}", "#".repeat(self.depth + below_file))
    }

    fn paragraph(&mut self, text: &str) -> Result {
        writeln!(self.text, "\n{text}")
    }

    fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result {
        writeln!(self.text, "\n| {} |\n|{}", header.join(" | "), "---|".repeat(N))?;
        rows.into_iter().try_for_each(|row| writeln!(self.text, "| {} |", row.join(" | ")))
    }

    fn reference(&mut self, reference: &Reference<'_>) -> Result {
        writeln!(self.text, "# {}", markdown(&reference.title()))?;
        for file in &reference.schemas {
            if reference.schemas.len() > 1 {
                self.heading(0, &markdown(&file.title))?;
            }
            self.file(file)?;
        }
        Ok(())
    }

    fn file(&mut self, file: &File<'_>) -> Result {
        let keyspace =
            file.keyspace.map(|name| format!(" Keyspace: {}.", code_span(name))).unwrap_or_default();
        self.paragraph(&format!(
            "Made by `keyschema docs` from {}; edit that file, not this one.{keyspace} In a pattern, `<name>` is a field, and braces hold the part that decides the slot.",
            code_span(&file.file)
        ))?;
        if !file.groups.is_empty() {
            self.heading(1, "Groups")?;
        }
        for group in &file.groups {
            self.group(file, group)?;
            for script in file.scripts_of(group) {
                self.script(script)?;
            }
        }
        let scripts = file.scripts_with_one_key();
        if !scripts.is_empty() {
            self.heading(1, "Scripts with one key")?;
            for script in scripts {
                self.script(script)?;
            }
        }

        self.heading(1, "Keys")?;
        self.table(
            ["Family", "Pattern", "Type", "TTL", "Owner", "Example", "Slot", "Notes"],
            file.families.iter().map(|family| {
                let per_tag = family.per_tag.map(|most| format!("At most {most} under one tag value."));
                let notes: Vec<_> = family.doc.map(prose).into_iter().chain(per_tag).collect();
                [
                    cell(family.name),
                    cell(&family.pattern),
                    family.type_name.unwrap_or_default().to_owned()
                        + &family
                            .value
                            .as_ref()
                            .map(|value| format!(", holding {}", cell(value.to_string())))
                            .unwrap_or_default(),
                    family.ttl.clone().unwrap_or_default(),
                    prose(family.owner.unwrap_or_default()),
                    cell(&family.example.0),
                    family.example.slot().to_string(),
                    notes.join(" "),
                ]
            }),
        )?;
        if !file.fields.is_empty() {
            self.heading(1, "Fields")?;
            self.table(
                ["Field", "Type", "Values", "Example", "Notes"],
                file.fields.iter().map(|field| {
                    let constraints: Vec<_> = field
                        .constraints()
                        .iter()
                        .map(|(label, text)| format!("{label} {}", cell(text)))
                        .collect();
                    [
                        cell(field.name),
                        field.type_name.to_owned(),
                        constraints.join("; "),
                        cell(&field.example),
                        prose(field.doc.unwrap_or_default()),
                    ]
                }),
            )?;
        }
        self.waivers(file)
    }

    fn group(&mut self, file: &File<'_>, group: &Group<'_>) -> Result {
        self.heading(2, &code_span(group.name))?;
        if let Some(doc) = group.doc {
            self.paragraph(&markdown(doc))?;
        }
        let mut facts = match &group.hashed {
            Some(hashed) => {
                format!("Tag {}: keys with the same tag share a slot.", code_span(format!("{{{hashed}}}")))
            }
            None => "Spread on purpose: these keys share no slot, so no single command can take several."
                .to_owned(),
        };
        if group.hot {
            facts.push_str(" A hot tenant's keys drop the braces, and spread.");
        }
        if let Some(load) = &group.load {
            let busiest: Vec<_> = load
                .busiest_node
                .iter()
                .map(|node| format!("{:.2} on {}", node.times_mean, node.nodes))
                .collect();
            write!(
                facts,
                " With {}, the busiest node's share over the mean should be about {} nodes.",
                count(load.values, "tag value"),
                busiest.join(", ")
            )?;
        }
        self.paragraph(&facts)?;
        let members = file.families_of(group).into_iter();
        self.table(["Family", "Pattern"], members.map(|family| [cell(family.name), cell(&family.pattern)]))
    }

    fn script(&mut self, script: &Script<'_>) -> Result {
        let doc = script.doc.map(|doc| format!(": {}", markdown(doc))).unwrap_or_default();
        self.paragraph(&format!(
            "{} {} ({}){doc}",
            script.noun(),
            code_span(script.name),
            code_span(script.file)
        ))?;
        self.table(
            ["Place", "Name", "What"],
            script.inputs().into_iter().map(|(index, name, what)| [cell(index), cell(name), prose(&what)]),
        )
    }

    fn waivers(&mut self, file: &File<'_>) -> Result {
        if !file.waivers.is_empty() {
            self.heading(1, "Waivers")?;
            self.table(
                ["On", "Rule", "Reason"],
                file.waivers.iter().map(|waiver| {
                    let with = if waiver.with.is_empty() {
                        String::new()
                    } else {
                        format!(" with {}", cell(waiver.with.join(", ")))
                    };
                    [
                        format!("{} {}", waiver.on, cell(waiver.name)),
                        cell(waiver.rule) + &with,
                        prose(waiver.reason),
                    ]
                }),
            )?;
        }
        if !file.rules.is_empty() {
            self.heading(1, "Rule levels")?;
            self.table(
                ["Rule", "Level"],
                file.rules.iter().map(|(rule, level)| [cell(rule), (*level).to_owned()]),
            )?;
        }
        Ok(())
    }
}

/// Code in a table, where a `|` ends the cell even inside a code span.
fn cell(code: impl AsRef<[u8]>) -> String {
    code_span(code).replace('|', "\\|")
}

/// Prose in a table. `markdown` has escaped each `|` but those in code spans.
fn prose(text: &str) -> String {
    markdown(text).replace("\\|", "|").replace('|', "\\|")
}
