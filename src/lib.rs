//! Typed Redis keys from a TOML schema, and compile errors instead of CROSSSLOT.
//!
//! [`include_schema!`] turns a schema into constructors of [`Key`]s, and refuses to compile if keys
//! that are used together could land in different cluster slots. The repository's `docs/` folder has
//! the manual.
//!
//! | feature | gives |
//! |---|---|
//! | `redis` | keys as arguments of `redis` 1.x, and the module `redis` with `connect`, `command!`, `atomic!` and batches |
//! | `redis-sync` | the same without the async functions, and so without an async runtime |
//! | `fred` | keys as arguments of `fred` 10, and the module `fred` with `command!` and `atomic!` |
//! | `serde` | `Serialize` for keys |
//! | `json` | `value = { json = … }` in schemas, and `Json` for replies |
//! | `lua` | `[scripts]` in schemas |
//! | `uuid` | fields of the type `uuid` |
//!
//! Without a client's feature the crate is `no_std`, with `alloc`.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "redis-sync", feature = "fred"))]
extern crate std;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[cfg(any(feature = "redis-sync", feature = "fred"))]
#[allow(missing_docs, reason = "public only for the code that the macros write")]
mod call;
#[cfg(feature = "json")]
mod finite;
#[cfg(feature = "fred")]
pub mod fred;
#[cfg(any(feature = "redis-sync", feature = "fred"))]
mod outcome;
#[allow(missing_docs, reason = "public only for the code that the macros write")]
mod owned;
#[cfg(feature = "redis-sync")]
pub mod redis;
#[cfg(feature = "lua")]
#[allow(missing_docs, reason = "public only for the code that the macros write")]
mod returned;
#[cfg(feature = "lua")]
mod script;
#[allow(missing_docs, reason = "public only for the code that the macros write")]
mod value;

#[cfg(any(feature = "redis-sync", feature = "fred"))]
pub use call::{held::ValueOf, slots::SlotMismatch};
pub use keyschema_macros::KeyField;
pub use keyschema_runtime::{
    AnyFamily, AnyKey, BloomFamily, ChannelFamily, CmsFamily, CuckooFamily, Family, HashFamily, JsonFamily,
    Key, KeyError, KeyErrorReason, KeyField, ListFamily, Placement, SetFamily, SortedSetFamily,
    StaticTtlFamily, StreamFamily, StringFamily, TDigestFamily, TextFamily, TimeSeriesFamily, TopKFamily,
    VectorSetFamily, by_slot, slot,
};
#[cfg(any(feature = "redis-sync", feature = "fred"))]
pub use outcome::{ErrorOutcome, Outcome};
#[cfg(feature = "json")]
pub use value::Json;
pub use {owned::OwnedKeys, value::ValueFamily};
#[cfg(feature = "lua")]
pub use {
    returned::{AnyReply, Returns},
    script::ScriptCall,
};
// An error shows a type by its bare name only if that can be reached outside a hidden module.
#[cfg(any(feature = "redis-sync", feature = "fred"))]
#[doc(hidden)]
pub use call::types::names as __commands;

/// Checks a schema, and defines its families, groups and enums in the current module.
///
/// The path is relative to the crate's `Cargo.toml`. Editing the schema, or a script that it
/// names, rebuilds the crate. The schema's errors are compile errors and its warnings are warnings.
///
/// ```
/// mod keys {
///     keyschema::include_schema!("schemas/shop.toml");
/// }
///
/// # fn main() -> Result<(), keyschema::KeyError> {
/// let item = keys::ItemCard::new("sku123")?;
/// assert_eq!(item.item_price().to_string(), "item:{sku123}:price");
/// assert_eq!(item.item_price().slot(), item.item_stock().slot());
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! include_schema {
    ($($path:tt)*) => {
        $crate::__private::include_schema! { $crate $($path)* }
    };
}

/// Runs the manual's Rust snippets as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/rust.md")]
    struct Rust;
    #[doc = include_str!("../docs/commands.md")]
    struct Commands;
    #[doc = include_str!("../docs/values.md")]
    struct Values;
    #[doc = include_str!("../docs/choosing.md")]
    struct Choosing;
    #[doc = include_str!("../docs/scripts.md")]
    struct Scripts;
    #[doc = include_str!("../docs/fred.md")]
    struct Fred;
    #[doc = include_str!("../docs/faults.md")]
    struct Faults;
}
