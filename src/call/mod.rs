//! What the macros expand to, for any client. `redis` and `fred` only say how a value is written and how
//! the result is sent. Of all this, only `SlotMismatch` is public API.

pub mod arguments;
pub mod bounds;
pub mod fits;
pub mod held;
pub mod lists;
pub mod queue;
pub mod slots;
pub mod syntax;
pub mod time;
pub mod types;
