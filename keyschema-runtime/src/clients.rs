//! Lets keys go straight into the calls of other crates.

/// Appended to the message of an error whose command was not run. The clients' error types have no field for
/// that.
pub const NOT_RUN: &str = " (not run)";

/// `$impl` is given the generic parameters of each type of key, and that type.
#[cfg(any(feature = "redis", feature = "fred", feature = "serde"))]
macro_rules! for_each_key {
    ($impl:ident) => {
        $impl!([F] crate::Key<F>);
        $impl!([] crate::AnyKey);
    };
}

#[cfg(feature = "redis")]
mod for_redis {
    use redis::{RedisWrite, ToRedisArgs, ToSingleRedisArg};

    macro_rules! argument {
        ([$($family:ident)?] $key:ty) => {
            impl<$($family)?> ToRedisArgs for $key {
                fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
                    out.write_arg(self.as_bytes());
                }
            }

            impl<$($family)?> ToSingleRedisArg for $key {}
        };
    }

    for_each_key!(argument);

    impl From<crate::KeyError> for redis::RedisError {
        fn from(error: crate::KeyError) -> Self {
            (redis::ErrorKind::Client, "keyschema", alloc::format!("{error}{}", super::NOT_RUN)).into()
        }
    }
}

#[cfg(feature = "fred")]
mod for_fred {
    // `fred`'s custom commands take their keys as values.
    macro_rules! conversions {
        ([$($family:ident)?] $key:ty) => {
            conversions!([$($family)?] $key => fred::types::Key);
            conversions!([$($family)?] $key => fred::types::Value);
        };
        ([$($family:ident)?] $key:ty => $target:ty) => {
            impl<$($family)?> From<&$key> for $target {
                fn from(key: &$key) -> Self {
                    key.as_bytes().into()
                }
            }

            impl<$($family)?> From<$key> for $target {
                fn from(key: $key) -> Self {
                    Self::from(&key)
                }
            }
        };
    }

    for_each_key!(conversions);

    impl From<crate::KeyError> for fred::error::Error {
        fn from(error: crate::KeyError) -> Self {
            Self::new(fred::error::ErrorKind::InvalidArgument, alloc::format!("{error}{}", super::NOT_RUN))
        }
    }
}

#[cfg(feature = "serde")]
mod for_serde {
    use serde_core::{Serialize, Serializer};

    macro_rules! serialize {
        ([$($family:ident)?] $key:ty) => {
            /// As a string, or as bytes if it is not text.
            impl<$($family)?> Serialize for $key {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    match self.to_str() {
                        Some(text) => serializer.serialize_str(text),
                        None => serializer.serialize_bytes(self.as_bytes()),
                    }
                }
            }
        };
    }

    for_each_key!(serialize);
}
