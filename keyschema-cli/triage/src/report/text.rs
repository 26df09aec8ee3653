//! The triage for a terminal: first the result and the plan, then each finding.

use std::fmt::{Display, Formatter, Result};

use indicatif::HumanCount;
use keyschema_compiler::text::{count, show};

use super::{Key, Report, Row};
use crate::{clients::Effect, layout::Owner, operation::Failure, source::Place};

/// Limits the text only: the JSON report has all rows.
const MAX_ROWS: usize = 30;
const MAX_NAMES: usize = 12;
const MAX_PLACES: usize = 6;
/// A tag or a key with this share of the traffic is shown even without `--nodes`.
const HOT_TAG_SHARE: f64 = 0.25;

fn join_truncated(names: &[impl AsRef<str>], separator: &str) -> String {
    let listed = Vec::from_iter(names.iter().take(MAX_NAMES).map(AsRef::as_ref)).join(separator);
    if names.len() > MAX_NAMES {
        format!("{listed}{separator}and {} more", names.len() - MAX_NAMES)
    } else {
        listed
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let commands = join_truncated(&self.commands, ", ");
        let script = self.script.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let is_others = self.owner >= Owner::Library;
        let namespace = self.remedy.namespace.as_ref().map(|prefix| match &prefix[..] {
            "" => "Keys without a common prefix".to_owned(),
            _ => format!("Keys under `{prefix}`"),
        });
        let title = match (self.remedy.library.clone().or(namespace), self.kind) {
            (Some(owner), _) => owner,
            (_, Failure::Command) => commands,
            (_, Failure::Transaction | Failure::AnyTransaction) => format!("MULTI with {commands}"),
            (_, Failure::Watch) => format!("WATCH in another slot than its MULTI with {commands}"),
            (_, Failure::ScriptKeys) => format!("{commands}{script}, by its declared keys"),
            (_, Failure::UndeclaredKey) => format!("{commands}{script}, by a key that it does not declare"),
            (_, Failure::OtherDatabase) => format!("{commands}, for another database"),
            (_, Failure::Notifications) => format!("{commands} to keyspace notifications"),
            (_, Failure::NoCluster) => format!("{commands}{script}, with the flag no-cluster"),
            (_, Failure::NotInSchema) => "Keys that the schema does not declare".to_owned(),
            (_, Failure::WrongType) => format!("{commands} on a key of another type"),
        };
        write!(f, "{title}: {}{}", if self.estimated { "about " } else { "" }, count(self.count, "time"))?;
        match self.kind.fails_on_a_cluster() {
            true => writeln!(f, ", {:.1}% of the failures", 100.0 * self.share)?,
            false => writeln!(f)?,
        }
        if !self.shapes.is_empty() && self.remedy.library.is_none() {
            writeln!(f, "    keys     {}", join_truncated(&self.shapes, "  "))?;
        }
        for (index, Key { key, slot }) in
            self.example.iter().take(if is_others { 2 } else { usize::MAX }).enumerate()
        {
            let key = if key.is_empty() { "\"\"" } else { key };
            writeln!(f, "    {:<9}{key} (slot {slot})", if index == 0 { "example" } else { "" })?;
        }
        for (label, places) in [("call", &self.calls), ("spelt", &self.spellings)] {
            for (index, Place { file, line, text }) in places.iter().take(MAX_PLACES).enumerate() {
                writeln!(f, "    {:<9}{file}:{line}  {text}", if index == 0 { label } else { "" })?;
            }
            if places.len() > MAX_PLACES {
                writeln!(
                    f,
                    "             and {} more, which --format json lists",
                    places.len() - MAX_PLACES
                )?;
            }
        }
        match self.effect {
            Some(Effect::Throws) => writeln!(f, "    client   it throws")?,
            Some(Effect::Splits) => writeln!(f, "    client   it splits the call, which is then not atomic")?,
            Some(Effect::SilentlyWrong) => writeln!(f, "    client   it is silently wrong")?,
            None => {}
        }
        writeln!(f, "    remedy   {}", self.remedy.advice)?;
        self.remedy
            .patterns
            .iter()
            .take(MAX_NAMES)
            .try_for_each(|pattern| writeln!(f, "             {pattern}"))?;
        self.remedy.price.iter().try_for_each(|price| writeln!(f, "    price    {price}"))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.totals(f)?;
        self.refusals(f)?;
        self.effects(f)?;
        self.caveats(f)?;
        if self.failing_operations > 0 {
            self.plan(f)?;
        }
        self.load(f)?;
        if !self.detail.findings {
            return Ok(());
        }
        let (mut rows, mut owner) = (Vec::from_iter(self.findings.iter().take(MAX_ROWS)), None);
        rows.sort_by_key(|row| (row.owner, row.effect));
        for (rank, row) in (1..).zip(rows) {
            if owner.replace(row.owner) != Some(row.owner) {
                let heading = match row.owner {
                    Owner::You => "Your keys",
                    Owner::Assumed => {
                        "Keys that are assumed to be yours. If a library builds them, do not rename them; --source DIR tells"
                    }
                    Owner::Library => "Keys of libraries",
                    Owner::Unknown => "Keys of an unknown owner",
                };
                writeln!(f, "\n{heading}")?;
            }
            write!(f, "\n{rank}. {row}")?;
        }
        if !self.log_lines.is_empty() {
            writeln!(f, "\nFailures in the logs")?;
            for row in self.log_lines.iter().take(MAX_ROWS) {
                writeln!(f, "{:>9} {:>5.1}%  {}", row.count, 100.0 * row.share, row.shape)?;
            }
        }
        match self.findings.len().saturating_sub(MAX_ROWS) + self.log_lines.len().saturating_sub(MAX_ROWS) {
            0 => Ok(()),
            more => writeln!(f, "\nAnd {more} more, which --format json lists."),
        }
    }
}

impl Report {
    fn totals(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "Read {}", count(self.lines.lines, "line"))?;
        let logged: u64 = self.log_lines.iter().chain(&self.known_log_lines).map(|row| row.count).sum();
        if self.counts.commands > 0 {
            let unchecked = self.counts.unchecked_commands + self.counts.unchecked_transactions;
            let (commands, failing) =
                (count(self.counts.commands, "command"), count(self.failing_operations, "operation"));
            let verdict = if self.refused.is_some() {
                "among them cannot be relied on in a cluster"
            } else {
                "would fail on a cluster"
            };
            write!(
                f,
                " with {commands}: {failing} {verdict}{}",
                if unchecked > 0 { ", of those that could be checked" } else { "" }
            )?;
        }
        if logged > 0 {
            write!(f, "; the logs report {}", count(logged, "cross-slot failure"))?;
        }
        writeln!(f, ".")?;
        match self.known_findings.len() + self.known_log_lines.len() {
            0 => Ok(()),
            known => {
                writeln!(f, "The baseline has {} of them, not listed here.", count(known as u64, "kind"))
            }
        }
    }

    fn refusals(&self, f: &mut Formatter<'_>) -> Result {
        let Some(refused) = &self.refused else { return Ok(()) };
        if !self.has_findings {
            writeln!(f, "The cluster refused nothing.")?;
        }
        let commands = Vec::from_iter(
            refused.commands.iter().map(|(name, times)| format!("{name} ({})", HumanCount(*times))),
        )
        .join(", ");
        for (number, remark) in [
            (refused.cross_slot, format!("with CROSSSLOT, among these: {commands}")),
            (refused.stray_keys, "in scripts, which used a key outside their slot".to_owned()),
            (
                refused.lost,
                "with MOVED that were not sent again, as by a client that is not in cluster mode".to_owned(),
            ),
            (refused.other_databases, "for another database than 0".to_owned()),
        ] {
            if number > 0 {
                writeln!(f, "The cluster refused {} {remark}.", count(number, "command"))?;
            }
        }
        if refused.cross_slot + refused.stray_keys > 0 {
            writeln!(
                f,
                "A cluster does not show their keys. To see them, run `keyschema triage --url` on a standalone server."
            )?;
        }
        if refused.redirected > refused.lost {
            writeln!(
                f,
                "{} got MOVED. Whether each was sent again cannot be told; --strict counts that as a finding.",
                count(refused.redirected, "command")
            )?;
        }
        Ok(())
    }

    fn effects(&self, f: &mut Formatter<'_>) -> Result {
        let Some(client) = self.client else { return Ok(()) };
        let [wrong, throws, splits] = [Effect::SilentlyWrong, Effect::Throws, Effect::Splits].map(|effect| {
            self.findings.iter().filter(|row| row.effect == Some(effect)).map(|row| row.count).sum::<u64>()
        });
        if wrong + throws + splits > 0 {
            writeln!(
                f,
                "{client} throws on {throws} of your own, splits {splits}, and is silently wrong on {wrong}."
            )?;
        }
        if !self.wrong_node_local_commands.is_empty() {
            writeln!(
                f,
                "{client} is silently wrong on {}, since it asks one node.",
                self.wrong_node_local_commands.join(" and ")
            )?;
        }
        Ok(())
    }

    fn caveats(&self, f: &mut Formatter<'_>) -> Result {
        let counts = &self.counts;
        let each = |(name, times): (&str, &u64)| format!("{name} ({})", HumanCount(*times));
        let unknown = Vec::from_iter(counts.unknown_commands.iter().map(|(name, times)| each((name, times))))
            .join(", ");
        let local =
            Vec::from_iter(counts.node_local_commands.iter().map(|(name, times)| each((name, times))))
                .join(", ");
        let unknown_count = counts.unknown_commands.values().sum();
        for (number, noun, remark) in [
            (self.ungrouped_operations, "failing operation", "could not be listed, since there were too many kinds".to_owned()),
            (if self.refused.iter().all(|refused| refused.failed_sorts > 0) { counts.sort_patterns } else { 0 }, "SORT command", "had a BY or GET pattern, which a cluster refuses unless it has the key's tag (Redis 7: always)".to_owned()),
            (counts.commands_in_other_databases, "command", "ran outside database 0, the only one of a Redis Cluster".to_owned()),
            (counts.node_local_commands.values().sum(), "command", format!("would see only one node of a cluster; send each to every master: {local}")),
            (unknown_count, "command", format!("could not be checked, since keyschema does not know where such a command has its keys: {unknown}")),
            (counts.unchecked_commands - unknown_count, "command", "could not be checked, because its line is cut or too long, or has an option or a name that keyschema does not know".to_owned()),
            (counts.unchecked_transactions, "transaction", "could not be checked: over a Unix socket, MONITOR does not tell clients apart. Capture with the clients on TCP".to_owned()),
            (self.lines.unreadable_lines, "line", format!("could not be read, or told of no command and no cross-slot error; the first at {}", show(self.lines.unreadable_at.join(", ")))),
        ] {
            if number > 0 {
                writeln!(f, "{} {remark}.", count(number, noun))?;
            }
        }
        Ok(())
    }

    fn plan(&self, f: &mut Formatter<'_>) -> Result {
        let plan = &self.plan;
        writeln!(
            f,
            "\nThe plan, replayed on {}",
            if plan.estimated { "a sample of the capture" } else { "the capture" }
        )?;
        let renamed: usize = plan.tags.iter().map(|tag| tag.renames.len()).sum();
        let fixed = [
            (
                plan.fixed_operations - plan.fixed_by_settings,
                format!("fixed by tags, which rename {}", count(renamed as u64, "family")),
            ),
            (
                plan.fixed_by_settings,
                format!(
                    "fixed by a library's setting{}",
                    if self.findings.iter().any(|row| row.owner == Owner::Unknown && row.fixed > 0) {
                        ", if it has that"
                    } else {
                        ""
                    }
                ),
            ),
        ];
        let remaining = (plan.remaining_operations, "left for a change of code".to_owned());
        for (number, outcome) in fixed.into_iter().filter(|(number, _)| *number > 0).chain([remaining]) {
            writeln!(f, "{:>11}  {outcome}", HumanCount(number).to_string())?;
        }
        for tag in plan.tags.iter().take(MAX_ROWS) {
            writeln!(f)?;
            let width =
                tag.renames.iter().map(|rename| rename.before.chars().count()).max().unwrap_or(0).min(60);
            tag.renames
                .iter()
                .try_for_each(|rename| writeln!(f, "    {:<width$}  ->  {}", rename.before, rename.after))?;
            tag.price.iter().try_for_each(|price| writeln!(f, "    {price}"))?;
        }
        for tag in plan.prefix_tags.iter().take(MAX_NAMES) {
            let (prefix, more) = (&tag.prefix, count(tag.more_fixed_operations, "operation"));
            writeln!(
                f,
                "\n    One tag on the whole prefix, {{{prefix}}}, in place of other tags there, fixes {more} more. If a library builds"
            )?;
            writeln!(f, "    these keys, that is the setting to look for. {}", tag.price)?;
        }
        Ok(())
    }

    fn load(&self, f: &mut Formatter<'_>) -> Result {
        let load = &self.load;
        let is_shown = |share: f64| self.detail.each_node || (self.detail.load && share >= HOT_TAG_SHARE);
        let tags: Vec<_> = load.busiest_tags.iter().filter(|tag| is_shown(tag.share)).collect();
        let keys: Vec<_> =
            load.busiest_keys.iter().filter(|key| self.detail.load && key.share >= HOT_TAG_SHARE).collect();
        if load.skew_today == 0.0
            || (self.failing_operations == 0 && tags.is_empty() && keys.is_empty() && !self.detail.each_node)
        {
            return Ok(());
        }
        write!(
            f,
            "\nOn {}, the busiest gets {:.2} times the mean traffic",
            count(load.nodes.len() as u64, "master"),
            load.skew_today
        )?;
        match self.plan.fixed_operations {
            0 if self.plan.tags.is_empty() => writeln!(f, ".")?,
            _ => writeln!(f, " today, and {:.2} under the plan.", load.skew_planned)?,
        }
        for node in load.nodes.iter().filter(|_| self.detail.each_node) {
            writeln!(
                f,
                "    {:>5.1}% today  {:>5.1}% planned  {}",
                100.0 * node.share_today,
                100.0 * node.share_planned,
                node.name
            )?;
        }
        for key in keys {
            writeln!(
                f,
                "    The key {} takes {:.0}% of the traffic, in slot {}.",
                key.key,
                100.0 * key.share,
                key.slot
            )?;
        }
        tags.iter().try_for_each(|tag| {
            writeln!(
                f,
                "    The tag {{{}}} takes {:.0}% of the traffic, in slot {}.",
                tag.tag,
                100.0 * tag.share,
                tag.slot
            )
        })
    }
}
