//! What generated code needs. None of it is public API.

pub use core::{
    clone::Clone,
    fmt::{Debug, Formatter, Result as Formatted},
    option::Option::{self, None, Some},
};

#[cfg(any(feature = "redis-sync", feature = "fred"))]
pub use keyschema_macros::call;
pub use keyschema_macros::include_schema;
pub use keyschema_runtime::__private::{
    Part::{Field, Text},
    *,
};

#[cfg(any(feature = "redis-sync", feature = "fred"))]
pub use crate::call::{arguments::*, bounds::*, held::*, lists::*, queue::*, slots::*, time::*, types::*};
#[cfg(feature = "fred")]
pub use crate::fred::values::{Fred, FredValues, from_fred_reply};
#[cfg(feature = "redis-sync")]
pub use crate::redis::{give_up::*, optimistic::Reads, values::from_redis_reply};
pub use crate::{__argument as argument, __enum_field as enum_field, __fred_argument as fred_argument};
pub use crate::{
    AnyKey, Family, Key, OwnedKeys, Placement,
    owned::{Form, owned_keys},
    value::*,
};
#[cfg(feature = "lua")]
pub use crate::{
    Returns,
    script::{ScriptBuilder, ScriptCall},
};
#[cfg(feature = "fred")]
pub use ::fred::{
    error::Error as FredError,
    types::{FromValue, Value as FredValue},
};
#[cfg(feature = "redis-sync")]
pub use ::redis::{
    FromRedisValue, ParsingError, RedisWrite, ToRedisArgs, ToSingleRedisArg, Value as RedisValue,
};

#[cfg(feature = "redis-sync")]
pub type Redis = ::redis::Cmd;
pub type Result<T> = core::result::Result<T, crate::KeyError>;

/// A name for this module that generated text can use, whatever the crate is called.
pub mod short_name {
    pub use crate::__private as __keyschema;
}

/// What a call site imports, in one `use`, since rustc counts each as an item: the short name, and the traits whose
/// methods it calls. These come without their names, which could hide the caller's own.
#[cfg(any(feature = "redis-sync", feature = "fred"))]
pub mod call_site {
    pub use core::default::Default as _;

    pub use super::short_name::*;
    pub use super::{
        AnyLevel as _, AnyType as _, AnyValue as _, NoDuration as _, ProbeAny as _, ProbeSingle as _,
        WriteParts as _, WriteWhole as _,
    };
    #[cfg(feature = "redis-sync")]
    pub use super::{AsClientError as _, AsOtherError as _, AsOwnError as _};
}

/// `clone` for a type that holds encoded values.
#[inline]
pub fn cloned<const N: usize>(values: &[Bytes; N]) -> [Bytes; N] {
    values.clone()
}

/// `Debug` for such a type.
pub fn debug(f: &mut Formatter<'_>, name: &str, values: &[Bytes]) -> Formatted {
    f.debug_tuple(name).field(&values).finish()
}

/// The traits of a generated enum.
#[doc(hidden)]
#[macro_export]
macro_rules! __enum_field {
    ($enum:ident) => {
        impl $crate::KeyField for $enum {
            type Base = Self;

            fn base(&self) -> &Self {
                self
            }

            fn from_base(base: &Self) -> Self {
                *base
            }
        }

        impl $crate::__private::Plain for $enum {
            fn plain(&self) -> $crate::__private::Bytes {
                ::core::convert::From::from(self.as_str().as_bytes())
            }

            fn read<T: $crate::KeyField<Base = Self>>(
                bytes: &[::core::primitive::u8],
            ) -> $crate::__private::Option<T> {
                let found = ::core::iter::Iterator::find(&mut Self::ALL.iter(), |value| {
                    value.as_str().as_bytes() == bytes
                });
                found.map(T::from_base)
            }
        }

        impl ::core::fmt::Display for $enum {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        $crate::__private::argument!($enum);
        $crate::__private::fred_argument!($enum);
    };
}

/// Makes a `KeyField` a command's argument and reply.
#[cfg(feature = "redis-sync")]
#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    ($type:ident) => {
        impl $crate::__private::ToRedisArgs for $type {
            fn write_redis_args<Out: ?::core::marker::Sized + $crate::__private::RedisWrite>(
                &self,
                out: &mut Out,
            ) {
                out.write_arg(&$crate::__private::Plain::plain($crate::KeyField::base(self)));
            }
        }

        impl $crate::__private::ToSingleRedisArg for $type {}

        impl $crate::__private::FromRedisValue for $type {
            fn from_redis_value(
                reply: $crate::__private::RedisValue,
            ) -> ::core::result::Result<Self, $crate::__private::ParsingError> {
                $crate::__private::from_redis_reply(reply)
            }
        }
    };
}

#[cfg(not(feature = "redis-sync"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    ($type:ident) => {};
}

/// Makes a `KeyField` an argument of the macros for `fred`, and a reply.
#[cfg(feature = "fred")]
#[doc(hidden)]
#[macro_export]
macro_rules! __fred_argument {
    ($type:ident) => {
        impl $crate::__private::FredValues for $type {
            fn write(&self, out: &mut $crate::__private::Fred) {
                $crate::__private::Words::push(
                    out,
                    &$crate::__private::Plain::plain($crate::KeyField::base(self)),
                );
            }
        }

        impl $crate::__private::OneArgument<$crate::__private::Fred> for $type {}

        impl $crate::__private::FromValue for $type {
            fn from_value(
                reply: $crate::__private::FredValue,
            ) -> ::core::result::Result<Self, $crate::__private::FredError> {
                $crate::__private::from_fred_reply(reply)
            }
        }
    };
}

#[cfg(not(feature = "fred"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __fred_argument {
    ($type:ident) => {};
}
