//! Scans or deletes all keys of one owner.

use alloc::{collections::BTreeSet, format, vec::Vec};
use std::sync::Mutex;

use redis::{ErrorKind, RedisResult, Value};

#[cfg(feature = "redis")]
use super::AsyncConnection;
use super::{
    Connection,
    batch::on_key,
    errors::{in_part, not_run},
    link::{all_written, block_on},
    route::Routed,
    router::{
        Router,
        node::{Sockets, lock},
    },
};
use crate::{AnyKey, OwnedKeys, owned::Claim};

impl OwnedKeys {
    /// The keys on all masters, sorted. It has each one that was there for the whole call.
    ///
    /// # Errors
    /// If a master cannot be reached, or slots keep moving; or if a key could also be another owner's. The result is
    /// never short.
    pub fn scan(&self, con: &mut Connection) -> RedisResult<Vec<AnyKey>> {
        block_on(self.found(&con.0.router))
    }

    /// Deletes the keys on all masters, and gives how many that were. Not atomic: stop the owner's writers first.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan). Some keys may then be left, and it is safe to call again. A key that could be
    /// another owner's is never deleted.
    pub fn delete(&self, con: &mut Connection) -> RedisResult<u64> {
        block_on(self.deleted(&con.0.router))
    }

    /// [`scan`](Self::scan), on an async connection.
    ///
    /// # Errors
    /// As for `scan`.
    #[cfg(feature = "redis")]
    pub async fn scan_async(&self, con: &mut AsyncConnection) -> RedisResult<Vec<AnyKey>> {
        self.found(&con.0.router).await
    }

    /// [`delete`](Self::delete), on an async connection.
    ///
    /// # Errors
    /// As for `delete`.
    #[cfg(feature = "redis")]
    pub async fn delete_async(&self, con: &mut AsyncConnection) -> RedisResult<u64> {
        self.deleted(&con.0.router).await
    }

    async fn found(&self, router: &Router<impl Sockets>) -> RedisResult<Vec<AnyKey>> {
        let found = Mutex::new(BTreeSet::new());
        let keep = |keys: Vec<AnyKey>| {
            lock(&found).extend(keys);
            core::future::ready(Ok(()))
        };
        self.visit(router, keep).await.map_err(not_run)?;
        Ok(core::mem::take(&mut *lock(&found)).into_iter().collect())
    }

    async fn deleted(&self, router: &Router<impl Sockets>) -> RedisResult<u64> {
        let count = &Mutex::new(0);
        let delete = |keys: Vec<AnyKey>| async move {
            let commands = Vec::from_iter(keys.iter().map(|key| on_key("UNLINK", key.as_bytes())));
            let replies = router.batch(&Routed::all(&commands)).await;
            *lock(count) += replies.iter().filter(|reply| matches!(reply, Ok(Value::Int(1)))).count() as u64;
            all_written(replies).map(drop)
        };
        self.visit(router, delete).await.map_err(in_part)?;
        Ok(*lock(count))
    }

    /// Shows `each` the owner's keys, page by page, and some perhaps twice.
    async fn visit<Done: Future<Output = RedisResult<()>>>(
        &self,
        router: &Router<impl Sockets>,
        each: impl Fn(Vec<AnyKey>) -> Done,
    ) -> RedisResult<()> {
        let contested = Mutex::new(None);
        let owned = |key: Vec<u8>| match self.claim(&key) {
            Claim::Foreign => None,
            Claim::Owned(key) => Some(key),
            Claim::Contested(families) => lock(&contested).replace(families).and(None),
        };
        router
            .scan_all(self.scan_pattern(), |page: Vec<Vec<u8>>| {
                each(page.into_iter().filter_map(owned).collect())
            })
            .await?;
        let contested = *lock(&contested);
        contested.map_or(Ok(()), |[own, other]| {
            let detail = format!(
                "cannot tell whose a key is: it can be this owner's `{own}`, or a `{other}` that is not"
            );
            Err((ErrorKind::Client, "keyschema", detail).into())
        })
    }
}
