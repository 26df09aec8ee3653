//! A pipeline for a standalone server needs no routing, so it mostly goes out as it came.

use alloc::vec::Vec;
use core::time::Duration;
use std::time::Instant;

use redis::{RedisResult, Value};

use super::{
    Router,
    batch::IN_FLIGHT,
    node::{Message, Sockets, lock},
    session::as_values,
};
use crate::redis::{errors::is_passing, route::Route};

impl<S: Sockets> Router<S> {
    /// The replies to the pipeline `packed`, whose commands have `names`. `None` means that nothing has run, and
    /// that it needs the care of `Session::pipeline`.
    pub async fn pass_through<'a>(
        &self,
        packed: &S::Packed,
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Option<RedisResult<Vec<Value>>> {
        let node = Some(lock(&self.topology)).filter(|topology| !topology.is_cluster)?.owner(None).clone();
        let mut routes = Vec::<&Route>::new();
        for name in names {
            let same = routes.last().copied().filter(|last| last.name.as_bytes() == name);
            routes.push(same.or_else(|| Some(Route::named(name)).filter(|route| route.is_ordinary))?);
        }
        if !(1..=IN_FLIGHT).contains(&routes.len()) {
            return None;
        }
        let (message, writes) =
            (Message::Packed(packed, routes.len()), routes.iter().any(|route| !route.is_read_only));
        match node.send(message, writes, Duration::ZERO, Instant::now()).await {
            Ok(values) if values.iter().any(|value| matches!(value, Value::ServerError(_))) => {
                let replies: Vec<_> =
                    routes.iter().zip(values).map(|(route, value)| route.answered(value)).collect();
                (!replies.iter().all(|reply| reply.as_ref().is_err_and(is_passing)))
                    .then(|| as_values(replies))
            }
            Err(error) if is_passing(&error) => None,
            values => Some(values),
        }
    }
}
