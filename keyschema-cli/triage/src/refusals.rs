//! What a cluster's masters have refused. MONITOR does not show that, so it comes from their counters.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use keyschema_compiler::analysis::commands::Command;
use keyschema_server::{Connection, Info, Server};
use serde::Serialize;

/// The errors with which a node turns a command away before it runs, other than those that are counted here.
const OTHER_REJECTIONS: [&str; 10] =
    ["MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "NOAUTH", "NOPERM", "OOM", "LOADING", "BUSY", "READONLY"];

/// Each node's counts of errors and of commands.
pub struct Counters(Vec<[Info; 2]>);

#[derive(Default, Serialize)]
pub struct Refusals {
    /// Commands and transactions that got CROSSSLOT.
    pub cross_slot: u64,
    /// The commands that can have caused those, with how often each was turned away for any reason.
    pub commands: BTreeMap<&'static str, u64>,
    /// Calls by scripts on a key of another node or slot.
    pub stray_keys: u64,
    /// SELECT, MOVE and SWAPDB.
    pub other_databases: u64,
    /// MOVED, which a cluster client gets seldom.
    pub redirected: u64,
    /// So many of those at least have not run on another node either, or were in a transaction.
    pub lost: u64,
    /// A SORT with a pattern may be refused.
    #[serde(skip)]
    pub failed_sorts: u64,
}

impl Counters {
    pub fn read(nodes: &[Server]) -> Result<Self> {
        let of_node = |node: &Server| {
            let read =
                |connection: &mut Connection, section| connection.query(redis::cmd("INFO").arg(section));
            let connection = &mut node.connect()?;
            let sections = read(connection, "errorstats")
                .and_then(|errors| Ok([errors, read(connection, "commandstats")?]));
            sections.with_context(|| format!("cannot tell what {} has refused", node.address))
        };
        nodes.iter().map(of_node).collect::<Result<_>>().map(Self)
    }

    pub fn since(&self, earlier: &Self) -> Result<Refusals> {
        // For each command, how much more often it was turned away than it ran.
        let (mut refusals, mut shortfalls) = (Refusals::default(), BTreeMap::<_, i64>::new());
        for (now, before) in self.0.iter().zip(&earlier.0) {
            let growth = |section: usize, name: &str, part| {
                let [now, before] = [now, before].map(|node| node[section].part(name, part).unwrap_or(0));
                now.saturating_sub(before)
            };
            ensure!(
                growth(1, "cmdstat_monitor", "calls") > 0,
                "the counters of a node were reset, so what it has refused is not known"
            );
            let errors = |code: &str| growth(0, &format!("errorstat_{code}"), "count");
            let (cross_slot, mut rejected, mut scripts) = (errors("CROSSSLOT"), 0, 0);
            for (name, _) in now[1].fields() {
                let Some(command) = name
                    .strip_prefix("cmdstat_")
                    .and_then(|name| Command::named(name.replace('|', " ").as_bytes()))
                else {
                    continue;
                };
                let times = growth(1, name, "rejected_calls");
                if matches!(command.name, "SELECT" | "MOVE" | "SWAPDB") {
                    refusals.other_databases += growth(1, name, "failed_calls");
                } else if command.name.starts_with("EVAL") || command.name.starts_with("FCALL") {
                    scripts += growth(1, name, "calls");
                }
                if command.name.starts_with("SORT") {
                    refusals.failed_sorts += growth(1, name, "failed_calls");
                }
                if !command.keys.is_empty() {
                    *shortfalls.entry(command.name).or_default() +=
                        times.cast_signed() - growth(1, name, "calls").cast_signed();
                }
                if !command.keys.is_empty() || command.name == "EXEC" {
                    rejected += times;
                }
                if cross_slot > 0 && times > 0 && (command.name == "EXEC" || command.can_cross_slots()) {
                    *refusals.commands.entry(command.name).or_default() += times;
                }
            }
            refusals.cross_slot += cross_slot;
            refusals.redirected += errors("MOVED");
            refusals.lost += errors("EXECABORT").min(errors("MOVED"));
            // A script's call that is turned away has no error code of its own.
            let explained = cross_slot + OTHER_REJECTIONS.map(errors).iter().sum::<u64>();
            refusals.stray_keys += if scripts > 0 { rejected.saturating_sub(explained) } else { 0 };
        }
        let never_ran: u64 = shortfalls.into_values().filter_map(|times| u64::try_from(times).ok()).sum();
        refusals.lost = refusals
            .lost
            .max(never_ran.saturating_sub(refusals.cross_slot + refusals.stray_keys))
            .min(refusals.redirected);
        Ok(refusals)
    }
}

impl Refusals {
    pub fn total(&self) -> u64 {
        self.cross_slot + self.stray_keys + self.other_databases + self.lost
    }
}
