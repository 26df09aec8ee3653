#![doc = "x"]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "redis-sync")]
extern crate std;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[cfg(feature = "redis-sync")]
pub mod redis;
#[cfg(feature = "lua")]
mod script;

pub use keyschema_macros::KeyField;
pub use keyschema_runtime::{Family, Key, KeyError, KeyErrorReason, KeyField, Placement, by_slot, slot};
#[cfg(feature = "lua")]
pub use script::ScriptCall;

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
