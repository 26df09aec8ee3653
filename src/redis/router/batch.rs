//! Many commands at once. Those of one slot run in their order, and on a standalone server all do.

use alloc::{vec, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use redis::{RedisError, Value};

use super::{
    Router,
    node::Sockets,
    request::{Form, Request},
};
use crate::{
    ErrorOutcome, Outcome,
    redis::{
        errors::{is_passing, not_run, unexpected_reply},
        link::Reply,
        route::{FirstKey, Routed},
    },
};

/// A batch goes out in waves. Each must fit the response timeout, and holds up other tasks on its sockets. So the
/// first is small, the more so for scripts, and later ones are as big as the last one's speed allows.
const FIRST_WINDOW: usize = 1024;
const FIRST_WINDOW_OF_SCRIPTS: usize = 64;
pub(super) const MAX_WINDOW: usize = 16_384;
/// What part of the response timeout a wave should take.
const SHARE_OF_TIMEOUT: f64 = 0.1;
/// So many commands of a slot go in one MULTI at most, since the server does nothing else meanwhile.
const IN_ONE_MULTI: usize = 512;

/// Commands that must run in their order.
#[derive(Clone, Copy)]
struct Lane {
    /// The range of those that have no reply yet, in a list where each lane's commands stand together.
    next: usize,
    end: usize,
    slot: Option<u16>,
    form: Form,
}

impl<S: Sockets> Router<S> {
    /// A reply or an error for each of `commands`.
    pub async fn batch(&self, commands: &[Routed<'_>]) -> Vec<Reply> {
        if !self.is_cluster() {
            let all = Lane { next: 0, end: commands.len(), slot: None, form: Form::Pipeline };
            return self.run_lanes(commands, vec![all]).await;
        }
        // A command whose slot is not known for sure waits for those before it, and the rest waits for it.
        let is_apart = |command: &Routed<'_>| {
            let has_key = matches!(command.route.first_key, FirstKey::At(_)) || command.first_key().is_some();
            (!has_key && command.name() != "PUBLISH") || command.is_spread()
        };
        let mut replies = Vec::<Reply>::with_capacity(commands.len());
        for part in commands.chunk_by(|one, next| !is_apart(one) && !is_apart(next)) {
            let answers = match part {
                [only] => vec![alloc::boxed::Box::pin(self.command(only)).await],
                _ => self.by_slot(part).await,
            };
            let failure =
                answers.iter().filter_map(|reply| reply.as_ref().err()).find(|error| ends_lane(error));
            let unsent = failure.cloned().map(not_run);
            replies.extend(answers);
            if let Some(unsent) = unsent {
                replies.resize(commands.len(), Err(unsent));
                break;
            }
        }
        replies
    }

    /// A reply or an error for each of `commands`, each of which has its keys in one slot.
    pub(super) async fn by_slot(&self, commands: &[Routed<'_>]) -> Vec<Reply> {
        let slots: Vec<_> = commands.iter().map(Routed::slot).collect();
        let alone = |next, slot| Lane { next, end: next + 1, slot, form: Form::Single };
        // Reads need no order, and one by one they are not held up by a slot that migrates.
        if commands.iter().all(Routed::is_read_only) {
            return self
                .run_lanes(
                    commands,
                    slots.into_iter().zip(0..).map(|(slot, next)| alone(next, slot)).collect(),
                )
                .await;
        }
        let mut places: Vec<_> = (0..commands.len()).collect();
        places.sort_by_cached_key(|&place| slots[place]);
        let (sorted, mut lanes) =
            (Vec::from_iter(places.iter().map(|&place| commands[place])), Vec::<Lane>::new());
        for same_slot in places.chunk_by(|&one, &next| slots[one] == slots[next]) {
            let next = lanes.last().map_or(0, |lane| lane.end);
            let (end, mut lane) = (next + same_slot.len(), alone(next, slots[same_slot[0]]));
            // In MULTI, a blocking command would not wait.
            if same_slot.len() > 1 && sorted[next..end].iter().all(|command| command.blocks_for().is_none()) {
                lane.form = Form::Ordered;
            }
            lanes.push(Lane { end, ..lane });
        }
        let mut replies = vec![Ok(Value::Nil); commands.len()];
        places
            .into_iter()
            .zip(self.run_lanes(&sorted, lanes).await)
            .for_each(|(place, reply)| replies[place] = reply);
        replies
    }

    /// Sends the next request of many lanes at once, until all have ended.
    async fn run_lanes(&self, commands: &[Routed<'_>], mut lanes: Vec<Lane>) -> Vec<Reply> {
        let (mut replies, mut retry_for) = (vec![Ok(Value::Nil); commands.len()], self.retry_for());
        lanes.retain(|lane| lane.next < lane.end);
        let has_scripts = commands.iter().any(|command| command.route.runs_code());
        let mut window = if has_scripts { FIRST_WINDOW_OF_SCRIPTS } else { FIRST_WINDOW };
        while !lanes.is_empty() {
            let (mut in_flight, start) = (0, Instant::now());
            let has_room = |request: &Request<'_>| {
                in_flight += request.commands.len();
                in_flight <= window
            };
            let requests: Vec<_> =
                lanes.iter().map(|lane| lane.request(commands, window)).take_while(has_room).collect();
            let answers = self.call_all(&requests, retry_for).await;
            let growth = SHARE_OF_TIMEOUT * self.timeouts.response.div_duration_f64(start.elapsed());
            window = ((window as f64 * growth.min(16.0)) as usize).clamp(FIRST_WINDOW_OF_SCRIPTS, MAX_WINDOW);
            for ((lane, request), answer) in lanes.iter_mut().zip(&requests).zip(answers) {
                // One wait for a node that stays away is enough.
                if answer.as_ref().is_err_and(|error| request.may_wait_for(error)) {
                    retry_for = Duration::ZERO;
                }
                lane.settle(request, answer, &mut replies);
            }
            lanes.retain(|lane| lane.next < lane.end);
        }
        replies
    }
}

impl Lane {
    fn request<'a>(&self, commands: &'a [Routed<'a>], window: usize) -> Request<'a> {
        let most = match self.form {
            Form::Single => 1,
            Form::Ordered | Form::Transaction => IN_ONE_MULTI.min(window),
            Form::Pipeline => window,
        };
        Request {
            commands: &commands[self.next..self.end.min(self.next + most)],
            form: self.form,
            slot: self.slot,
        }
    }

    /// Puts what `answer` to its `request` says into `replies`, and moves on.
    fn settle(&mut self, request: &Request<'_>, answer: Reply, replies: &mut [Reply]) {
        let (own, later) = replies[self.next..self.end].split_at_mut(request.commands.len());
        match answer {
            // Only one of the commands may be at fault, or only some of their keys may have migrated.
            Err(error)
                if self.form == Form::Ordered
                    && error.outcome() == Outcome::NotRun
                    && !request.may_wait_for(&error) =>
            {
                self.form = Form::Single;
                return;
            }
            Err(error) if ends_lane(&error) || self.form != Form::Single => {
                own.iter_mut()
                    .zip(request.commands)
                    .for_each(|(reply, command)| *reply = Err(command.route.unanswered(&error)));
                later.fill(Err(not_run(error)));
                self.end = self.next;
            }
            answer if self.form == Form::Single => own[0] = answer,
            Ok(Value::Array(values)) if values.len() == own.len() => {
                for ((reply, command), value) in own.iter_mut().zip(request.commands).zip(values) {
                    *reply = command.route.answered(value);
                }
            }
            _ => own.fill(Err(unexpected_reply())),
        }
        self.next += request.commands.len();
    }
}

/// Whether later commands must stay unsent after `error`: its command could yet run after them, or their node is away.
fn ends_lane(error: &RedisError) -> bool {
    error.code().is_none() && error.kind() != redis::ErrorKind::Client || is_passing(error)
}
