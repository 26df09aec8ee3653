//! A reply to INFO.

use redis::{FromRedisValue, ParsingError, Value};

/// Lines of the form `name:value`.
#[derive(Default)]
pub struct Info(String);

impl FromRedisValue for Info {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        String::from_redis_value(value).map(Self)
    }
}

/// The text called `name` in a value such as `keys=3,expires=0`.
fn text_part<'v>(value: &'v str, name: &str) -> Option<&'v str> {
    value.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn part(value: &str, name: &str) -> Option<u64> {
    text_part(value, name)?.parse().ok()
}

impl Info {
    /// Each name with its value.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(':'))
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    /// The value of `name`, if it is a number.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.parse().ok()
    }

    /// The number called `part_name` in the value of `name`.
    pub fn part(&self, name: &str, part_name: &str) -> Option<u64> {
        part(self.get(name)?, part_name)
    }

    /// Whether the server replicates another.
    pub fn is_replica(&self) -> bool {
        self.get("role") == Some("slave")
    }

    /// The address of each replica that is online, and how far it has come.
    pub fn online_replicas(&self) -> Vec<(String, Option<u64>)> {
        let online = self.fields().filter(|(_, value)| value.contains("state=online"));
        let address = |value| ["ip", "port"].map(|name| text_part(value, name).unwrap_or_default()).join(":");
        online.map(|(_, value)| (address(value), part(value, "offset"))).collect()
    }

    /// Each database that has keys, with their number.
    pub fn databases(&self) -> impl Iterator<Item = (i64, u64)> {
        self.fields()
            .filter_map(|(name, value)| Some((name.strip_prefix("db")?.parse().ok()?, part(value, "keys")?)))
            .filter(|&(_, keys)| keys > 0)
    }

    /// How often `commands` have run, by the section `commandstats`. The names are in lower case.
    pub fn calls_of(&self, commands: &[&str]) -> u64 {
        let calls = |(name, value): (&str, &str)| {
            let command = name.strip_prefix("cmdstat_")?.split('|').next()?;
            part(value, "calls").filter(|_| commands.contains(&command))
        };
        self.fields().filter_map(calls).sum()
    }
}
