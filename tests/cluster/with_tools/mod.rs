//! Tests that need more than a Redis server. `scripts/test --all` runs them.

mod modules;
