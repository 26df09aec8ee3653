//! The audit for a terminal.

use std::fmt::{Display, Formatter, Result};

use indicatif::HumanBytes;
use keyschema_compiler::text::count;

use super::{BigTag, Report};
use keyschema_server::amounts::{Amount, chart, section};

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        section(f, "Families", self.families.iter().map(|family| (family.amount, family.name.to_owned())))?;
        let undeclared = self
            .undeclared
            .iter()
            .map(|each| (each.total.amount, format!("{}, as in {}", each.shape, each.total.example)));
        section(f, if self.has_schema { "Undeclared keys" } else { "Keys by shape" }, undeclared)?;
        let wrong_types = self.wrong_types.iter().map(|each| {
            (
                each.total.amount,
                format!(
                    "{}: a {}, not a {}, as in {}",
                    each.family, each.actual, each.declared, each.total.example
                ),
            )
        });
        section(f, "Wrong types", wrong_types)?;
        let missing_ttls = self.missing_ttls.iter().map(|each| {
            (
                each.total.amount,
                format!("{}: declared {}, as in {}", each.family, each.declared, each.total.example),
            )
        });
        section(f, "Missing TTLs", missing_ttls)?;

        let approximate = match self.tag_count_error {
            0 => String::new(),
            error => format!(
                " (approximate: there are too many tags to hold, so a count may lack up to {})",
                count(error, "key")
            ),
        };
        let over = self.over_per_tag.iter().map(|each| {
            (
                each.tag.amount,
                format!("{} under {{{}}}, with per_tag = {}", each.family, each.tag.tag, each.per_tag),
            )
        });
        section(f, &format!("Over per_tag{approximate}"), over)?;
        let tag = |each: &BigTag| (each.amount, format!("{{{}}} in slot {}", each.tag, each.slot));
        section(f, &format!("Biggest tags{approximate}"), self.biggest_tags.iter().map(tag))?;
        section(f, "Biggest tags by memory", self.biggest_tags_by_memory.iter().map(tag))?;
        section(
            f,
            "Biggest slots",
            self.biggest_slots.iter().map(|each| (each.amount, format!("slot {}", each.slot))),
        )?;
        if !self.busiest_slots.is_empty() {
            writeln!(f, "Busiest slots by CPU")?;
            for slot in &self.busiest_slots {
                let example = slot.example.as_ref().map_or(String::new(), |key| format!(", as in {key}"));
                writeln!(f, "{:>12.3} s  slot {}{example}", slot.cpu_micros as f64 / 1e6, slot.slot)?;
            }
            writeln!(f)?;
        }
        if self.cluster {
            chart(f, "Load per node", &self.nodes)?;
        }
        chart(
            f,
            &format!("Projected load on {}", count(self.projected_nodes.len() as u64, "node")),
            &self.projected_nodes,
        )?;

        let servers =
            count(self.nodes.len() as u64, if self.cluster { "master" } else { "standalone server" });
        write!(
            f,
            "Scanned {} ({}) on {servers}",
            count(self.scanned.keys, "key"),
            HumanBytes(self.scanned.bytes)
        )?;
        if self.sampled {
            write!(f, ", as a sample of {}; all figures are the sample's", count(self.stored_keys, "key"))?;
        }
        if self.vanished_keys > 0 {
            write!(f, "; {} more vanished meanwhile", self.vanished_keys)?;
        }
        writeln!(f, ".")?;
        if self.unmeasured_keys > 0 {
            writeln!(f, "The server did not tell the memory of {}.", count(self.unmeasured_keys, "key"))?;
        }
        if let Some(most) = self.max_skew.filter(|&most| self.skew > most) {
            writeln!(
                f,
                "The fullest node has {:.2} times the mean, more than the {most} of --max-skew.",
                self.skew
            )?;
        }
        if let Some(keys @ 1..) = self.keys_in_other_databases {
            writeln!(
                f,
                "Not scanned: {} in other databases. A Redis Cluster has only database 0.",
                count(keys, "key")
            )?;
        }
        let keys = |amounts: &mut dyn Iterator<Item = Amount>| amounts.map(|amount| amount.keys).sum::<u64>();
        if self.has_schema {
            writeln!(
                f,
                "Undeclared: {}. Wrong type: {}. Missing TTL: {}.",
                keys(&mut self.undeclared.iter().map(|each| each.total.amount)),
                keys(&mut self.wrong_types.iter().map(|each| each.total.amount)),
                keys(&mut self.missing_ttls.iter().map(|each| each.total.amount)),
            )?;
        }
        Ok(())
    }
}
