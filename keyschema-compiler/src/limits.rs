//! Bounds on input, far above real use. `docs/schema.md` states them.

pub const SCHEMA_BYTES: usize = 8 << 20;
pub const FAMILIES: usize = 20_000;
/// The longest pattern, including the prefix.
pub const PATTERN_BYTES: usize = 1024;
pub const NAME_BYTES: usize = 128;
/// The largest `min_len`, and the longest enum value, reserved word, example or `chars`.
pub const VALUE_BYTES: usize = 1024;
/// The most `invalid-schema` errors reported for one file. With more, it is probably not a schema.
pub const ERRORS: usize = 1000;
/// Steps of the collision search for one family or pair of families.
pub const STEPS_PER_SEARCH: usize = 200_000;
/// Steps of all searches over a keyspace, on top of `STEPS_PER_FAMILY` for each family.
pub const STEPS_PER_KEYSPACE: usize = 2_000_000;
pub const STEPS_PER_FAMILY: usize = 500;
#[cfg(feature = "lua")]
pub const SCRIPT_BYTES: usize = 1 << 20;
