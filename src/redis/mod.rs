//! Checked commands and transactions for the `redis` crate, and safe ways with keys that stay apart.
//!
//! | keys | tool | atomic |
//! |---|---|---|
//! | of one group value | [`command!`], [`atomic!`], a declared script | yes |
//! | in any slots | [`get_many`], [`set_many`], [`delete_many`], [`SetMerge`], [`SortedSetMerge`] | no |

#[doc(hidden)]
pub(crate) mod arguments;
mod batch;
#[doc(hidden)]
pub(crate) mod bounds;
mod fan_out;
mod merge;
pub(crate) mod transaction;

pub use batch::{delete_many, get_many, set_many};
#[cfg(feature = "redis")]
pub use batch::{delete_many_async, get_many_async, set_many_async};
pub use fan_out::BatchConnection;
pub use merge::{Aggregate, SetMerge, SortedSetMerge};
pub use transaction::Transaction;

/// Builds a `redis::Cmd` whose keys are known to share a slot and to have the right Redis type.
///
/// Write the arguments as Rust expressions in Redis's order, with keywords as string literals and
/// without `numkeys`. A lone key may be any [`Key`](crate::Key). Several keys must each be
/// `value.family(…)` on one group value; a `for` gives a list of them.
///
/// ```
/// # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
/// use keyschema::redis::command;
///
/// # fn main() -> Result<(), keyschema::KeyError> {
/// let item = keys::ItemCard::new("sku123")?;
/// let card = command!(MGET(item.item_base(), item.item_price()));
/// let reviews = command!(MGET(for id in 1..=3 { item.item_review(id) }));
/// assert_eq!(reviews.args_iter().count(), 4);
/// # Ok(()) }
/// ```
#[doc(inline)]
pub use crate::__command as command;

/// Builds a [`Transaction`] from commands written as for [`command!`].
///
/// All its keys come from one group value, or are one key variable. `.ignore()` leaves a command's
/// reply out of the result.
///
/// ```no_run
/// # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
/// use keyschema::redis::atomic;
///
/// # fn main() -> redis::RedisResult<()> {
/// # let mut con = redis::Client::open("redis://127.0.0.1")?.get_connection()?;
/// let packet = keys::Redpacket::new(7);
/// let (left,): (i64,) = atomic!(
///     DECRBY(packet.redpacket_stock(), 1),
///     SADD(packet.redpacket_users(), 42).ignore(),
/// )
/// .query(&mut con)?;
/// # Ok(()) }
/// ```
#[doc(inline)]
pub use crate::__atomic as atomic;

#[doc(hidden)]
#[macro_export]
macro_rules! __command {
    ($($call:tt)*) => {
        $crate::__private::command!($crate $($call)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __atomic {
    ($($calls:tt)*) => {
        $crate::__private::atomic!($crate $($calls)*)
    };
}
