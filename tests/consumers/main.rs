//! These are slow, and do not depend on the kind of server, so `scripts/test --all` runs the module once.

mod outside_crates;
