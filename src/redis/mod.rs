//! Checked commands and transactions for the `redis` crate, and safe ways with keys that stay apart.
//!
//! On a connection from [`connect`], `Ok` means that a call ran exactly once, and an error has an
//! [`Outcome`](crate::Outcome).
//!
//! | keys | tool | atomic |
//! |---|---|---|
//! | one, with a `value` | [`load`], [`store`] | yes |
//! | of one group value | [`command!`], [`atomic!`], [`optimistic!`], a declared script | yes |
//! | from anywhere, in one slot | [`try_command!`], [`try_atomic!`] | yes |
//! | in any slots | [`load_many`], [`store_many`], [`get_many`], [`set_many`], [`set_many_ex`], [`delete_many`], [`run_many`], [`SetMerge`], [`SortedSetMerge`] | no |

mod batch;
mod batch_keys;
mod clients;
mod connect;
mod connection;
mod connections;
mod errors;
#[allow(missing_docs, reason = "public only for the code that the macros write")]
pub(crate) mod give_up;
mod link;
mod merge;
#[allow(missing_docs, reason = "public only for the code that the macros write")]
pub(crate) mod optimistic;
mod owned;
mod patience;
mod route;
mod router;
mod run_many;
#[cfg(feature = "lua")]
mod script;
mod stored;
mod transaction;
#[allow(missing_docs, reason = "public only for the code that the macros write")]
pub(crate) mod values;

pub use batch::{delete_many, get_many, set_many, set_many_ex};
pub use batch_keys::{BatchKey, RawKey, SetKey, SortedSetKey, StringKey};
pub use connect::{Connector, connect};
pub use connection::Connection;
pub use connections::{BatchConnection, Holds, PipelineConnection, WatchConnection};
pub use merge::{Aggregate, SetMerge, SortedSetMerge};
pub use optimistic::Optimistic;
pub use run_many::{Job, run_many};
#[cfg(feature = "lua")]
pub use script::Gives;
pub use stored::{load, load_many, store, store_ex, store_many, store_many_ex};
pub use transaction::Transaction;
#[cfg(feature = "redis")]
pub use {
    batch::{delete_many_async, get_many_async, set_many_async, set_many_ex_async},
    connect::connect_async,
    connection::AsyncConnection,
    connections::{AsyncBatchConnection, AsyncReadConnection, AsyncWatchConnection},
    run_many::run_many_async,
    stored::{
        load_async, load_many_async, store_async, store_ex_async, store_many_async, store_many_ex_async,
    },
};

pub use crate::outcome::AllowRepeats;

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
pub use crate::__redis_command as command;

/// Builds a [`Transaction`] from commands written as for [`command!`], and calls of declared scripts.
///
/// All its keys come from one group value, or are one key variable. `.ignore()` leaves a reply out of the
/// result. `let`, `if`, `if let`, `else` and `for` may stand among the commands.
///
/// ```no_run
/// # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
/// use keyschema::redis::atomic;
///
/// # fn main() -> redis::RedisResult<()> {
/// # let mut con = keyschema::redis::connect("redis://127.0.0.1")?;
/// # let tracking = Some("SF1001");
/// let order = keys::Order::new(7);
/// let (items,): (u64,) = atomic!(
///     SET(order.order_status(), "shipped", "EX", keys::OrderStatus::TTL).ignore(),
///     if let Some(number) = tracking { HSET(order.order_logistics(), "tracking", number).ignore() },
///     HLEN(order.order_items()),
/// )
/// .query(&mut con)?;
/// # Ok(()) }
/// ```
#[doc(inline)]
pub use crate::__redis_atomic as atomic;

/// [`command!`] for keys from anywhere. It compares their slots at run time, and gives a
/// `Result<redis::Cmd, SlotMismatch>`.
///
/// ```
/// # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
/// use keyschema::redis::try_command;
///
/// let [name, age] = [keys::UserName::key(1).erase(), keys::UserAge::key(2).erase()];
/// assert_eq!(try_command!(MGET(name, age)).unwrap_err().families(), ["UserName", "UserAge"]);
/// ```
#[doc(inline)]
pub use crate::__redis_try_command as try_command;

/// [`atomic!`] for keys from anywhere. It compares their slots at run time, and gives a
/// `Result<Transaction, SlotMismatch>`.
#[doc(inline)]
pub use crate::__redis_try_atomic as try_atomic;

/// Builds an [`Optimistic`]: reads, written as `let name = COMMAND(…);`, and then a transaction as in
/// [`atomic!`] that uses their replies. The keys that are read are watched, and if one changes before the
/// transaction runs, all starts again. `return Err(…)` or `?` gives up, with any error type that has
/// `From<RedisError>`.
///
/// ```no_run
/// # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let mut con = keyschema::redis::connect("redis://127.0.0.1")?;
/// let order = keys::Order::new(7);
/// keyschema::redis::optimistic!(
///     let status: Option<String> = GET(order.order_status());
///     if status.as_deref() == Some("paid") {
///         SET(order.order_status(), "shipped", "KEEPTTL"),
///         RPUSH(order.order_audit(), "shipped"),
///     }
/// )
/// .attempts(5)
/// .exec(&mut con)?;
/// # Ok(()) }
/// ```
#[doc(inline)]
pub use crate::__redis_optimistic as optimistic;

#[doc(hidden)]
#[macro_export]
macro_rules! __redis_command {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Redis command $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __redis_atomic {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Redis atomic $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __redis_try_command {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Redis try_command $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __redis_try_atomic {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Redis try_atomic $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __redis_optimistic {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Redis optimistic $($input)*)
    };
}
