//! The key reference as one HTML page that needs nothing else.

use std::fmt::{self, Display, Result, Write};

use super::{Content, Family, File, Group, Load, Reference, Script};
use crate::text::{count, show};

/// Text from a schema, escaped for an element or a quoted attribute.
struct Text<T>(T);

impl<T: AsRef<[u8]>> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> Result {
        show(&self.0).chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => f.write_char(character),
        })
    }
}

/// A doc or a reason as HTML. Its line breaks are only white space, and backticks mark code.
fn prose(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.matches('`').count() % 2 == 1 {
        return Text(line).to_string();
    }
    let piece = |(index, piece)| {
        if index % 2 == 1 { format!("<code>{}</code>", Text(piece)) } else { Text(piece).to_string() }
    };
    line.split('`').enumerate().map(piece).collect()
}

impl Reference<'_> {
    /// The reference as one HTML page.
    pub fn html(&self) -> String {
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = self.page(&mut page);
        page
    }

    fn page(&self, out: &mut String) -> Result {
        let total = |of: fn(&File<'_>) -> usize| self.schemas.iter().map(of).sum::<usize>() as u64;
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1>{title}</h1>
<p>{families}, {groups}, {scripts}. The <mark>highlighted</mark> part of a key decides its slot.</p>
</header>
<search><input id="search" type="search" placeholder="Search names, patterns, owners, docs" aria-label="Search" autocomplete="off"><output id="found"></output></search>
<main>
"#,
            title = Text(self.title()),
            style = include_str!("page.css"),
            families = count(total(|file| file.families.len()), "key family"),
            groups = count(total(|file| file.groups.len()), "group"),
            scripts = count(total(|file| file.scripts.len()), "script"),
        )?;
        for (number, file) in self.schemas.iter().enumerate() {
            let name =
                if self.schemas.len() > 1 { format!("{}: ", Text(file.title())) } else { String::new() };
            Section { out, file, number, name }.all()?;
        }
        write!(
            out,
            "</main>\n<footer>Made by <code>keyschema docs</code>.</footer>\n<script>\n{}</script>\n</body>\n</html>\n",
            include_str!("page.js")
        )
    }
}

/// Writes the sections of one file.
struct Section<'a> {
    out: &'a mut String,
    file: &'a File<'a>,
    number: usize,
    /// What its headings start with.
    name: String,
}

impl Section<'_> {
    fn all(&mut self) -> Result {
        let (file, scripts) = (self.file, self.file.scripts_by_group());
        let no_scripts = Vec::new();
        self.section("Groups", &file.groups, |this, group| {
            this.group(group, scripts.get(&Some(group.name)).unwrap_or(&no_scripts))
        })?;
        let loners: Vec<_> = file.families.iter().filter(|family| family.groups.is_empty()).collect();
        self.section("Keys in no group", loners.first().map(|_| &loners), |this, loners| {
            this.out.push_str("<article class=\"card\">");
            this.keys(loners.iter().copied())?;
            writeln!(this.out, "</article>")
        })?;
        self.section("Scripts with one key", scripts.get(&None).into_iter().flatten(), |this, script| {
            this.out.push_str("<article class=\"card\">");
            this.script(script)?;
            writeln!(this.out, "</article>")
        })?;
        self.section("Fields", file.fields.first(), |this, _| this.fields())?;
        self.section(
            "Waivers and rule levels",
            (!file.waivers.is_empty() || !file.rules.is_empty()).then_some(()),
            |this, ()| this.waivers(),
        )
    }

    fn section<T>(
        &mut self,
        title: &str,
        cards: impl IntoIterator<Item = T>,
        card: impl Fn(&mut Self, T) -> Result,
    ) -> Result {
        let mut cards = cards.into_iter().peekable();
        if cards.peek().is_none() {
            return Ok(());
        }
        writeln!(self.out, "<section><h2>{}{title}</h2>", self.name)?;
        cards.try_for_each(|each| card(self, each))?;
        writeln!(self.out, "</section>")
    }

    fn group(&mut self, group: &Group<'_>, scripts: &[&Script<'_>]) -> Result {
        let (class, id) = (
            if group.colocate { "together" } else { "apart" },
            format!("group-{}-{}", self.number, group.name),
        );
        write!(
            self.out,
            r##"<article class="card {class}" id="{id}"><div class="head"><h3><a href="#{id}">{}</a></h3>"##,
            group.name
        )?;
        match &group.hashed {
            Some(hashed) => write!(
                self.out,
                r#"<span class="badge slot">one slot per <code>{}</code></span>"#,
                Text(hashed)
            )?,
            None => self.out.push_str(r#"<span class="badge">spread on purpose</span>"#),
        }
        if group.hot {
            self.out.push_str(r#"<span class="badge warn">hot tenants drop the braces</span>"#);
        }
        group.doc.map_or(Ok(()), |doc| write!(self.out, "<p>{}</p>", prose(doc)))?;
        self.out.push_str("</div>");
        let families = &self.file.families;
        self.keys(group.members.iter().map(|&index| &families[index]))?;
        scripts.iter().try_for_each(|script| self.script(script))?;
        group.load.as_ref().map_or(Ok(()), |load| self.load(load))?;
        writeln!(self.out, "</article>")
    }

    fn keys<'f>(&mut self, families: impl Iterator<Item = &'f Family<'f>>) -> Result {
        self.out.push_str("<ul class=\"keys\">\n");
        for family in families {
            write!(self.out, r#"<li class="item key"><div><b>{}</b> <code class="pattern">"#, family.name)?;
            for run in family.parts.chunk_by(|one, next| one.hashed == next.hashed) {
                self.out.push_str(if run[0].hashed { "<mark>" } else { "" });
                for part in run {
                    match &part.content {
                        Content::Text(text) => write!(self.out, "{}", Text(text.replace('<', "<<")))?,
                        Content::Field(name) => write!(self.out, "<var>&lt;{name}&gt;</var>")?,
                    }
                }
                self.out.push_str(if run[0].hashed { "</mark>" } else { "" });
            }
            self.out.push_str("</code></div> <div class=\"badges\">");
            let per_tag = family.per_tag.map(|most| format!("≤ {most} per tag"));
            let ttl = family.ttl.as_ref().map(|ttl| format!("TTL {ttl}"));
            for badge in [family.r#type.map(str::to_owned), ttl, per_tag].into_iter().flatten() {
                write!(self.out, r#"<span class="badge">{badge}</span> "#)?;
            }
            family.owner.map_or(Ok(()), |owner| {
                write!(
                    self.out,
                    r#"<button class="badge owner" title="Show this owner's keys">{}</button> "#,
                    prose(owner)
                )
            })?;
            let doc = prose(family.doc.unwrap_or_default());
            writeln!(
                self.out,
                r#"</div><p>{doc} <span class="example"><code>{}</code> is in slot {}</span></p></li>"#,
                Text(&family.example.0),
                family.example.slot()
            )?;
        }
        write!(self.out, "</ul>")
    }

    fn script(&mut self, script: &Script<'_>) -> Result {
        let doc = prose(script.doc.unwrap_or_default());
        write!(
            self.out,
            r#"<div class="item script"><b>{}</b> <span class="badge">script</span> <code>{}</code> <p>{doc}</p><ul>"#,
            script.name,
            Text(script.file)
        )?;
        for (index, name, what) in script.inputs() {
            write!(self.out, "<li><code>{index}</code> {name} <small>{what}</small></li> ")?;
        }
        writeln!(self.out, "</ul></div>")
    }

    fn load(&mut self, load: &Load) -> Result {
        let keys = load.keys.map(|keys| format!(" and up to {}", count(keys, "key"))).unwrap_or_default();
        write!(
            self.out,
            r#"<div class="load"><p>Expected load of the busiest node, with {}{keys}</p>"#,
            count(load.values, "tag value")
        )?;
        for busiest in &load.busiest_node {
            let keys = busiest.keys.map(|keys| format!(", {}", count(keys, "key"))).unwrap_or_default();
            write!(
                self.out,
                r#"<label><span>{} nodes</span><meter min="0" max="3" low="1.25" high="2" optimum="1" value="{1}"></meter><span>{1:.2}× the mean{keys}</span></label>"#,
                busiest.nodes, busiest.times_mean
            )?;
        }
        write!(self.out, "</div>")
    }

    fn fields(&mut self) -> Result {
        self.out.push_str("<article class=\"card\"><ul class=\"rows\">\n");
        for field in &self.file.fields {
            write!(
                self.out,
                r#"<li class="item"><b>{}</b> <span class="badge">{}</span> "#,
                field.name, field.r#type
            )?;
            for (label, text) in field.constraints() {
                write!(self.out, r#"<span class="badge">{label} <code>{}</code></span> "#, Text(text))?;
            }
            let doc = prose(field.doc.unwrap_or_default());
            writeln!(
                self.out,
                r#"<p>{doc} <span class="example">as in <code>{}</code></span></p></li>"#,
                Text(&field.example)
            )?;
        }
        writeln!(self.out, "</ul></article>")
    }

    fn waivers(&mut self) -> Result {
        self.out.push_str("<article class=\"card\"><ul class=\"rows\">\n");
        for waiver in &self.file.waivers {
            let with = if waiver.with.is_empty() {
                String::new()
            } else {
                format!(" with {}", Text(waiver.with.join(", ")))
            };
            let (on, name, rule, reason) = (waiver.on, waiver.name, waiver.rule, prose(waiver.reason));
            writeln!(
                self.out,
                r#"<li class="item">{on} <b>{name}</b> <span class="badge warn">waives {rule}{with}</span> <p>{reason}</p></li>"#
            )?;
        }
        for (rule, level) in &self.file.rules {
            writeln!(
                self.out,
                r#"<li class="item">rule <b>{rule}</b> <span class="badge">{level}</span></li>"#
            )?;
        }
        writeln!(self.out, "</ul></article>")
    }
}
