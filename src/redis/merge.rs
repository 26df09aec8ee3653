//! Union, intersection and difference of sets in any slots, worked out on the client.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::cmp::Ordering;

use redis::{FromRedisValue, Pipeline, RedisResult, Value};

#[cfg(feature = "redis")]
use super::{AsyncReadConnection, clients::reads::read_all};
use super::{
    Holds, PipelineConnection, SetKey, SortedSetKey,
    batch::{on_each, pipeline_of},
    errors::unsent,
    link::{Link, Reply, block_on, converted},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// How the scores of a member in several sorted sets become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// Their sum.
    #[default]
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

/// SUNION, SINTER or SDIFF for keys in any slots.
///
/// It fetches every set whole, all nodes at once, and not atomically. A missing key is an empty set.
#[derive(Clone, Debug)]
#[must_use = "a merge runs only with `query`"]
pub struct SetMerge {
    operation: Operation,
    reads: Pipeline,
}

impl SetMerge {
    /// The members of any of the sets.
    pub fn union(keys: impl IntoIterator<Item: SetKey>) -> Self {
        Self::new(Operation::Union, keys)
    }

    /// The members of all the sets.
    pub fn intersection(keys: impl IntoIterator<Item: SetKey>) -> Self {
        Self::new(Operation::Intersection, keys)
    }

    /// The members of the first set that are in no other.
    pub fn difference(keys: impl IntoIterator<Item: SetKey>) -> Self {
        Self::new(Operation::Difference, keys)
    }

    fn new(operation: Operation, keys: impl IntoIterator<Item: SetKey>) -> Self {
        Self { operation, reads: on_each("SMEMBERS", keys, SetKey::bytes) }
    }

    /// The members, in the order of their bytes.
    ///
    /// # Errors
    /// If any node fails to answer, a key is not a set, or a member is not a `T`.
    pub fn query<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    ) -> RedisResult<Vec<T>> {
        self.finish(block_on(con.connection().link().each(&self.reads)))
    }

    /// [`query`](Self::query), on an async connection.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: AsyncReadConnection<impl Sized>>,
    ) -> RedisResult<Vec<T>> {
        self.finish(read_all(con.connection().shared(), &self.reads).await?)
    }

    fn finish<T: FromRedisValue>(&self, replies: Vec<Reply>) -> RedisResult<Vec<T>> {
        let sets = all::<Vec<Vec<u8>>>(replies)?;
        let sets = sets.into_iter().map(|members| members.into_iter().map(|member| (member, ())));
        merge(self.operation, sets, |()| (), |(), ()| ()).map(|(member, ())| member_as(member)).collect()
    }
}

/// ZUNION, ZINTER or ZDIFF for keys in any slots, with the scores that the server would give.
///
/// It fetches every set whole, all nodes at once, and not atomically. A missing key is an empty set,
/// and the members of a plain set have the score 1.
#[derive(Clone, Debug)]
#[must_use = "a merge runs only with `query`"]
pub struct SortedSetMerge {
    operation: Operation,
    reads: Pipeline,
    weights: Vec<f64>,
    aggregate: Aggregate,
}

impl SortedSetMerge {
    /// The members of any of the sets.
    pub fn union(keys: impl IntoIterator<Item: SortedSetKey>) -> Self {
        Self::new(Operation::Union, keys)
    }

    /// The members of all the sets.
    pub fn intersection(keys: impl IntoIterator<Item: SortedSetKey>) -> Self {
        Self::new(Operation::Intersection, keys)
    }

    /// The members of the first set that are in no other, with their scores in the first.
    pub fn difference(keys: impl IntoIterator<Item: SortedSetKey>) -> Self {
        Self::new(Operation::Difference, keys)
    }

    fn new(operation: Operation, keys: impl IntoIterator<Item: SortedSetKey>) -> Self {
        // Unlike ZRANGE, a ZUNION of one key reads a plain set too.
        let read = |key: &[u8]| redis::cmd("ZUNION").arg(1).arg(key).arg("WITHSCORES").take();
        let reads = pipeline_of(keys.into_iter().map(|key| read(key.bytes())));
        Self { operation, weights: vec![1.0; reads.len()], reads, aggregate: Aggregate::Sum }
    }

    /// Multiplies the scores of each set by its weight. There must be one for each key.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: weights.into_iter().collect(), ..self }
    }

    /// Chooses how scores combine, if not as their sum.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self { aggregate, ..self }
    }

    /// The members with their scores, from the lowest score up, and by their bytes within a score.
    ///
    /// # Errors
    /// If the weights do not fit the keys, any node fails to answer, a key is not a set or sorted
    /// set, or a member is not a `T`.
    pub fn query<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    ) -> RedisResult<Vec<(T, f64)>> {
        self.finish(block_on(con.connection().link().each(self.reads()?)))
    }

    /// [`query`](Self::query), on an async connection.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: AsyncReadConnection<impl Sized>>,
    ) -> RedisResult<Vec<(T, f64)>> {
        self.finish(read_all(con.connection().shared(), self.reads()?).await?)
    }

    fn reads(&self) -> RedisResult<&Pipeline> {
        if self.weights.len() != self.reads.len() || self.weights.iter().any(|weight| weight.is_nan()) {
            return Err(unsent("a merge needs one weight for each key, and none that is NaN"));
        }
        Ok(&self.reads)
    }

    fn finish<T: FromRedisValue>(&self, replies: Vec<Reply>) -> RedisResult<Vec<(T, f64)>> {
        let mut sets: Vec<_> = all::<Vec<(Vec<u8>, f64)>>(replies)?.into_iter().zip(&self.weights).collect();
        if self.operation != Operation::Difference {
            // The server adds up from the smallest set, and the order decides how a sum rounds.
            sets.sort_by_key(|(members, _)| members.len());
        }
        let weighted = sets.into_iter().map(|(members, weight)| {
            members.into_iter().map(move |(member, score)| (member, score * weight))
        });
        // Infinity times zero, or minus infinity, is zero to the server. Its intersection applies
        // that to later sets only after combining.
        let number = |score: f64| if score.is_nan() { 0.0 } else { score };
        let combine = |so_far: f64, score: f64| {
            let score = if self.operation == Operation::Union { number(score) } else { score };
            match self.aggregate {
                Aggregate::Sum => number(so_far + score),
                Aggregate::Min => so_far.min(score),
                Aggregate::Max => so_far.max(score),
            }
        };
        let mut merged: Vec<_> = merge(self.operation, weighted, number, combine).collect();
        merged.sort_by(|a, b| a.1.partial_cmp(&b.1).unwrap_or(Ordering::Equal));
        merged.into_iter().map(|(member, score)| Ok((member_as(member)?, score))).collect()
    }
}

/// The members that `operation` keeps, in the order of their bytes.
fn merge<Score: Copy>(
    operation: Operation,
    sets: impl ExactSizeIterator<Item: Iterator<Item = (Vec<u8>, Score)>>,
    first: impl Fn(Score) -> Score,
    combine: impl Fn(Score, Score) -> Score,
) -> impl Iterator<Item = (Vec<u8>, Score)> {
    let set_count = sets.len();
    let mut members = BTreeMap::<Vec<u8>, (Score, usize)>::new();
    for (index, set) in sets.enumerate() {
        for (member, score) in set {
            if let Some((so_far, seen)) = members.get_mut(&member) {
                (*so_far, *seen) = (combine(*so_far, score), *seen + 1);
            } else if index == 0 || operation == Operation::Union {
                members.insert(member, (first(score), 1));
            }
        }
    }
    let is_kept = move |seen: usize| match operation {
        Operation::Union => true,
        Operation::Intersection => seen == set_count,
        Operation::Difference => seen == 1,
    };
    members
        .into_iter()
        .filter(move |(_, (_, seen))| is_kept(*seen))
        .map(|(member, (score, _))| (member, score))
}

fn all<T: FromRedisValue>(replies: Vec<Reply>) -> RedisResult<Vec<T>> {
    replies.into_iter().map(converted).collect()
}

fn member_as<T: FromRedisValue>(member: Vec<u8>) -> RedisResult<T> {
    Ok(T::from_redis_value(Value::BulkString(member))?)
}
