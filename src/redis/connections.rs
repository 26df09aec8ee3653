//! Which connections each sender takes: those on which `Ok` means that the call ran exactly once.
//!
//! In each trait, `Depth` counts the guards of pools around the connection, and is inferred.

use core::ops::DerefMut;

use redis::{Client, ConnectionLike, cluster::ClusterConnection};

use super::{
    AllowRepeats, Connection,
    clients::SyncRepeats,
    link::{Link, Transacts, Watches},
};

/// A sync connection for script calls, merges, `get_many`, `set_many` and `delete_many`: any
/// [`BatchConnection`], or `redis::cluster::ClusterConnection`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sync connection that is known to send a write only once",
    label = "expected a connection from `keyschema::redis::connect`",
    note = "on an async connection, add `_async` to the function's name, and `.await` it",
    note = "in generic code, add the bound `keyschema::redis::BatchConnection`; to such a function, pass a guard as `&mut *guard`"
)]
pub trait PipelineConnection<Depth = ()>: ConnectionLike {
    #[doc(hidden)]
    fn link(&mut self) -> impl Link;
}

/// A sync connection for every sender but `optimistic!`: [`Connection`], `redis::Connection`, `redis::Client`,
/// [`AllowRepeats`], or a pool's guard around one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sync connection that is known to send this only once",
    label = "some, such as the `redis` crate's cluster connections, send it again after a lost reply",
    note = "open the connection with `keyschema::redis::connect(url)?`; or, if this may run twice, pass `&mut AllowRepeats(&mut con)`",
    note = "on an async connection, add `_async` to the function's name, and `.await` it",
    note = "in generic code, add the bound `keyschema::redis::BatchConnection`; to such a function, pass a guard as `&mut *guard`"
)]
pub trait BatchConnection<Depth = ()>: PipelineConnection<Depth> {
    #[doc(hidden)]
    fn transacts(&mut self) -> impl Transacts;
}

/// A sync connection for `optimistic!`: [`Connection`], `redis::Connection`, or a pool's guard around one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sync connection that keeps a WATCH and its transaction on one socket",
    label = "here the transaction could run without its WATCH",
    note = "open the connection with `keyschema::redis::connect(url)?`",
    note = "on an async connection, use `query_async` or `exec_async`",
    note = "in generic code, add the bound `keyschema::redis::WatchConnection`; to such a function, pass a guard as `&mut *guard`"
)]
pub trait WatchConnection<Depth = ()>: BatchConnection<Depth> {
    #[doc(hidden)]
    fn watches(&mut self) -> impl Watches;
}

/// Implements a trait for connections that are their own link, and for guards around any that has it.
macro_rules! connections {
    ($trait:ident::$method:ident -> $link:ty: $($connection:ty),* $(; guards are $also:path)?) => {
        $(#[diagnostic::do_not_recommend]
        impl $trait for $connection {
            fn $method(&mut self) -> $link {
                self
            }
        })*

        #[diagnostic::do_not_recommend]
        impl<Depth, Guard: DerefMut<Target: $trait<Depth> $(+ $also)?>> $trait<(Depth,)> for Guard {
            fn $method(&mut self) -> $link {
                (**self).$method()
            }
        }
    };
}

connections!(PipelineConnection::link -> impl Link: Connection, redis::Connection, Client, ClusterConnection; guards are Sized);
connections!(BatchConnection::transacts -> impl Transacts: Connection, redis::Connection, Client; guards are Sized);
connections!(WatchConnection::watches -> impl Watches: Connection, redis::Connection; guards are Sized);

#[diagnostic::do_not_recommend]
impl<C: ConnectionLike> PipelineConnection for AllowRepeats<C> {
    fn link(&mut self) -> impl Link {
        SyncRepeats(&mut self.0)
    }
}

#[diagnostic::do_not_recommend]
impl<C: ConnectionLike> BatchConnection for AllowRepeats<C> {
    fn transacts(&mut self) -> impl Transacts {
        SyncRepeats(&mut self.0)
    }
}

/// Every type holds itself. This lets a function infer `Depth` without a named type parameter, so
/// that callers name only the type of the replies, as in `get_many::<u64>`.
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

#[cfg(feature = "redis")]
pub use asynchronous::{AsyncBatchConnection, AsyncReadConnection, AsyncWatchConnection};

#[cfg(feature = "redis")]
mod asynchronous {
    use redis::aio::{ConnectionLike, ConnectionManager, MultiplexedConnection};

    use super::{AllowRepeats, DerefMut, Transacts, Watches};
    use crate::redis::{AsyncConnection, clients::Pooled};

    /// An async connection for merges and `get_many_async`, which only read: any of keyschema or of the `redis`
    /// crate, or a pool's guard around one.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an async connection, nor a pool's guard around one",
        label = "expected a connection from `keyschema::redis::connect_async`",
        note = "on a sync connection, use the function without `_async`; from a pool, get a connection first",
        note = "in generic code, add the bound `keyschema::redis::AsyncReadConnection`; to such a function, pass a guard as `&mut *guard`"
    )]
    pub trait AsyncReadConnection<Depth = ()> {
        /// Its clones share its sockets, so they can wait for replies side by side.
        #[doc(hidden)]
        type Shared: ConnectionLike + Clone;

        #[doc(hidden)]
        fn shared(&mut self) -> &mut Self::Shared;
    }

    /// An async connection for every sender but `optimistic!`: [`AsyncConnection`], the `redis` crate's
    /// `MultiplexedConnection` and `ConnectionManager`, [`AllowRepeats`], or a pool's guard around one.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an async connection that is known to send this only once",
        label = "some, such as the `redis` crate's cluster connections, send it again after a lost reply",
        note = "open the connection with `keyschema::redis::connect_async(url).await?`; or, if this may run twice, pass `&mut AllowRepeats(con.clone())`",
        note = "on a sync connection, use the function without `_async`",
        note = "in generic code, add the bound `keyschema::redis::AsyncBatchConnection`; to such a function, pass a guard as `&mut *guard`"
    )]
    pub trait AsyncBatchConnection<Depth = ()>: AsyncReadConnection<Depth, Shared: Send> {
        #[doc(hidden)]
        fn transacts(&mut self) -> impl Transacts + Send;
    }

    /// An async connection for `optimistic!`: [`AsyncConnection`], or deadpool's guard around a connection to
    /// a single server.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an async connection that keeps a WATCH and its transaction on a socket of their own",
        label = "here the transaction could run without its WATCH",
        note = "open the connection with `keyschema::redis::connect_async(url).await?`, and clone it for each task",
        note = "on a sync connection, use `query` or `exec`",
        note = "in generic code, add the bound `keyschema::redis::AsyncWatchConnection`"
    )]
    pub trait AsyncWatchConnection<Depth = ()> {
        #[doc(hidden)]
        fn watches(&mut self) -> impl Watches + Send;
    }

    #[diagnostic::do_not_recommend]
    impl<C: ConnectionLike + Clone> AsyncReadConnection for C {
        type Shared = C;

        fn shared(&mut self) -> &mut C {
            self
        }
    }

    #[diagnostic::do_not_recommend]
    impl<Depth, Guard: DerefMut<Target: AsyncReadConnection<Depth>>> AsyncReadConnection<(Depth,)> for Guard {
        type Shared = <Guard::Target as AsyncReadConnection<Depth>>::Shared;

        fn shared(&mut self) -> &mut Self::Shared {
            (**self).shared()
        }
    }

    connections!(AsyncBatchConnection::transacts -> impl Transacts + Send: AsyncConnection, MultiplexedConnection, ConnectionManager);
    connections!(AsyncWatchConnection::watches -> impl Watches + Send: AsyncConnection);

    #[diagnostic::do_not_recommend]
    impl<C: ConnectionLike + Clone + Send> AsyncBatchConnection for AllowRepeats<C> {
        fn transacts(&mut self) -> impl Transacts + Send {
            self
        }
    }

    /// A bare `MultiplexedConnection` is made to be shared, but one in a guard has been lent to one task.
    #[diagnostic::do_not_recommend]
    impl<Guard: ConnectionLike + DerefMut<Target = MultiplexedConnection>> AsyncWatchConnection for Guard {
        fn watches(&mut self) -> impl Watches + Send {
            Pooled((**self).clone())
        }
    }
}
