//! Reads on any async connection. It does no harm if the client repeats one.

use alloc::{borrow::Cow, vec, vec::Vec};

use redis::{ErrorKind, Pipeline, RedisResult, ServerErrorKind, Value, aio::ConnectionLike};

use crate::redis::{
    errors::{as_value, not_run},
    link::Reply,
    route::Routed,
};

/// The client's timeout runs from a request's start, so a huge batch must not start all at once.
pub(super) const IN_FLIGHT: usize = 2048;

pub(super) fn in_pieces(commands: &Pipeline) -> impl Iterator<Item = Cow<'_, Pipeline>> + Send {
    (0..commands.len()).step_by(IN_FLIGHT).map(|start| {
        if commands.len() <= IN_FLIGHT {
            return Cow::Borrowed(commands);
        }
        let mut piece = Pipeline::with_capacity(IN_FLIGHT);
        for command in commands.cmd_iter().skip(start).take(IN_FLIGHT) {
            piece.add_command(command.clone());
        }
        Cow::Owned(piece)
    })
}

/// The replies to `reads`, unless a node does not answer.
pub async fn read_all(con: &mut (impl ConnectionLike + Clone), reads: &Pipeline) -> RedisResult<Vec<Reply>> {
    let mut replies = Vec::with_capacity(reads.len());
    for piece in in_pieces(reads) {
        let values = read_piece(con, &piece).await.map_err(not_run)?;
        replies.extend(values.into_iter().map(|value| value.extract_error().map_err(not_run)));
    }
    Ok(replies)
}

async fn read_piece(con: &mut (impl ConnectionLike + Clone), reads: &Pipeline) -> RedisResult<Vec<Value>> {
    let slot = |command| Routed::new(command).slot();
    let first = reads.cmd_iter().next().and_then(slot);
    // The client's cluster connection refuses a pipeline for several slots before it sends any of it. One for a
    // single slot it would send whole from node to node while that slot migrates.
    if reads.cmd_iter().any(|read| slot(read) != first) {
        match con.req_packed_commands(reads, 0, reads.len()).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::CrossSlot) => {}
            values => return values,
        }
    }
    let mut clones = vec![con.clone(); reads.len()];
    let mut started = Vec::with_capacity(reads.len());
    for (con, read) in clones.iter_mut().zip(reads.cmd_iter()) {
        started.push(con.req_packed_command(read));
    }
    futures_util::future::join_all(started).await.into_iter().map(|reply| reply.or_else(as_value)).collect()
}
