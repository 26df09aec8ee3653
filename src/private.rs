//! What generated code needs. None of it is public API.

pub use core::option::Option::{self, None, Some};

pub use keyschema_macros::include_schema;
#[cfg(feature = "redis-sync")]
pub use keyschema_macros::{atomic, command};
pub use keyschema_runtime::__private::{
    Part::{Field, Text},
    *,
};
pub use keyschema_runtime::{Family, Key, KeyField, Placement};

#[cfg(feature = "redis-sync")]
pub use crate::redis::{arguments::*, bounds::*, transaction::TransactionBuilder};
#[cfg(feature = "lua")]
pub use crate::script::{ScriptBuilder, ScriptCall};
pub use crate::{__argument as argument, __enum_field as enum_field};
#[cfg(feature = "redis-sync")]
pub use ::redis::{RedisWrite, ToRedisArgs, ToSingleRedisArg};

pub type Result<T> = core::result::Result<T, crate::KeyError>;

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
        }

        impl ::core::fmt::Display for $enum {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        $crate::__private::argument!($enum);
    };
}

/// Makes a `KeyField` a command argument.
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
    };
}

#[cfg(not(feature = "redis-sync"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    ($type:ident) => {};
}
