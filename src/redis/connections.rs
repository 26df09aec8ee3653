//! The connections that batches run on.

use redis::{Connection, cluster::ClusterConnection};

/// A sync connection that can ask all nodes before it waits for any: `redis::Connection` and
/// `redis::cluster::ClusterConnection`. For a pooled one, pass `&mut *pooled`.
pub trait BatchConnection: super::fan_out::Pipelines {}

impl BatchConnection for Connection {}
impl BatchConnection for ClusterConnection {}

#[cfg(feature = "redis")]
pub use asynchronous::{AsyncBatchConnection, Holds};

#[cfg(feature = "redis")]
mod asynchronous {
    use core::ops::DerefMut;

    use redis::aio::ConnectionLike;

    /// An async connection of the `redis` crate, or a pool's guard around one, as deadpool and bb8 give.
    ///
    /// `Depth` counts the guards, and is inferred.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an async connection of the `redis` crate, nor a pool's guard around one",
        note = "for a sync connection, use the function without `_async`; from a pool, get a connection first"
    )]
    pub trait AsyncBatchConnection<Depth> {
        /// Its clones share its sockets, so they can wait for replies side by side.
        #[doc(hidden)]
        type Shared: ConnectionLike + Clone;

        #[doc(hidden)]
        fn shared(&mut self) -> &mut Self::Shared;
    }

    #[diagnostic::do_not_recommend]
    impl<C: ConnectionLike + Clone> AsyncBatchConnection<()> for C {
        type Shared = C;

        fn shared(&mut self) -> &mut C {
            self
        }
    }

    #[diagnostic::do_not_recommend]
    impl<Depth, Guard: DerefMut<Target: AsyncBatchConnection<Depth>>> AsyncBatchConnection<(Depth,)> for Guard {
        type Shared = <Guard::Target as AsyncBatchConnection<Depth>>::Shared;

        fn shared(&mut self) -> &mut Self::Shared {
            (**self).shared()
        }
    }

    /// Every type holds itself. This lets a function infer `Depth` without a named type parameter, so
    /// that callers name only the type of the replies, as in `get_many_async::<u64>`.
    pub trait Holds {
        /// The type itself.
        type Connection;

        #[doc(hidden)]
        fn connection(&mut self) -> &mut Self::Connection;
    }

    impl<T> Holds for T {
        type Connection = T;

        fn connection(&mut self) -> &mut T {
            self
        }
    }
}
