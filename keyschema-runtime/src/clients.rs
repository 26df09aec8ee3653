//! Lets keys go straight into the calls of Redis clients.

#[cfg(feature = "redis")]
mod for_redis {
    use crate::Key;
    use redis::{RedisWrite, ToRedisArgs, ToSingleRedisArg};

    impl<F> ToRedisArgs for Key<F> {
        fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
            out.write_arg(self.as_bytes());
        }
    }

    impl<F> ToSingleRedisArg for Key<F> {}
}

#[cfg(feature = "fred")]
mod for_fred {
    use crate::Key;
    use fred::types;

    impl<F> From<&Key<F>> for types::Key {
        fn from(key: &Key<F>) -> Self {
            key.as_bytes().into()
        }
    }

    impl<F> From<Key<F>> for types::Key {
        fn from(key: Key<F>) -> Self {
            Self::from(&key)
        }
    }

    // `fred`'s custom commands take their keys as values.
    impl<F> From<&Key<F>> for types::Value {
        fn from(key: &Key<F>) -> Self {
            key.as_bytes().into()
        }
    }

    impl<F> From<Key<F>> for types::Value {
        fn from(key: Key<F>) -> Self {
            Self::from(&key)
        }
    }
}
