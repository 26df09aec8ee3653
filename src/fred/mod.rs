//! Checked commands and transactions for `fred` 10. The macros are written and checked as those for the
//! `redis` crate are; the repository's `docs/commands.md` describes them.
//!
//! ```no_run
//! # mod keys { keyschema::include_schema!("schemas/shop.toml"); }
//! # async fn read(client: fred::clients::Client) -> Result<(), fred::error::Error> {
//! let user = keys::User::new(1001);
//! let (name, age): (String, u8) = keyschema::fred::command!(MGET(user.user_name(), user.user_age())).query(&client).await?;
//! # Ok(()) }
//! ```

mod command;
mod errors;
#[cfg(feature = "lua")]
mod script;
mod transaction;
pub(crate) mod values;

pub use command::Command;
#[cfg(feature = "lua")]
pub use script::Gives;
pub use transaction::{MayRepeat, Transaction};

pub use crate::outcome::AllowRepeats;

/// Builds a [`Transaction`] whose keys are known to share a slot.
#[doc(inline)]
pub use crate::__fred_atomic as atomic;
/// Builds a [`Command`] whose keys are known to share a slot and to have the right Redis type.
#[doc(inline)]
pub use crate::__fred_command as command;
/// Does not compile, and says what to use: after a lost connection `fred` sends a transaction again without its WATCH.
#[doc(inline)]
pub use crate::__fred_optimistic as optimistic;
/// [`atomic!`] for keys from anywhere. It gives a `Result<Transaction, SlotMismatch>`.
#[doc(inline)]
pub use crate::__fred_try_atomic as try_atomic;
/// [`command!`] for keys from anywhere. It gives a `Result<Command, SlotMismatch>`.
#[doc(inline)]
pub use crate::__fred_try_command as try_command;

#[doc(hidden)]
#[macro_export]
macro_rules! __fred_command {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Fred command $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fred_atomic {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Fred atomic $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fred_try_command {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Fred try_command $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fred_try_atomic {
    ($($input:tt)*) => {
        $crate::__private::call!($crate Fred try_atomic $($input)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fred_optimistic {
    ($($input:tt)*) => {
        ::core::compile_error!(
            "`optimistic!` cannot be sound on `fred`, which after a lost connection sends the transaction again without its WATCH\nhelp: use `keyschema::redis::optimistic!` with `.exec_async(&mut con)`, on a connection from `keyschema::redis::connect_async`; or a declared script with `invoke_fred`"
        )
    };
}
