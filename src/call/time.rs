//! A `Duration` where a command takes a length of time.

use alloc::{
    format,
    string::{String, ToString},
};
use core::time::Duration;

use keyschema_runtime::__private::whole_units;

#[derive(Clone, Copy, Debug)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Fraction,
}

impl TimeUnit {
    pub(crate) fn count(self, time: Duration) -> String {
        let millis = whole_units(time, 1);
        match self {
            Self::Seconds => whole_units(time, 1000).to_string(),
            Self::Milliseconds => millis.to_string(),
            Self::Fraction => format!("{}.{:03}", millis / 1000, millis % 1000),
        }
    }
}

/// An argument in the place of a time. Method resolution prefers the inherent method, which is for
/// durations, to `NoDuration`, which leaves a value as it is. A second inherent one would be ambiguous for an
/// argument whose type is unknown after another error.
#[derive(Debug)]
pub struct Time<'a, T>(pub &'a T);

impl<T: TimeLike> Time<'_, T> {
    pub fn keyschema_in(self, unit: TimeUnit) -> String
    where
        T::Kind: AlwaysThere,
    {
        self.0.duration().map(|time| unit.count(time)).unwrap_or_default()
    }
}

pub trait TimeLike {
    /// `Duration`, or `Option<Duration>`.
    type Kind;

    fn duration(&self) -> Option<Duration>;
}

impl TimeLike for Duration {
    type Kind = Self;

    fn duration(&self) -> Option<Duration> {
        Some(*self)
    }
}

impl<T: TimeLike> TimeLike for &T {
    type Kind = T::Kind;

    fn duration(&self) -> Option<Duration> {
        T::duration(self)
    }
}

impl<T: TimeLike> TimeLike for Option<T> {
    type Kind = Option<Duration>;

    fn duration(&self) -> Option<Duration> {
        self.as_ref()?.duration()
    }
}

#[diagnostic::on_unimplemented(
    message = "this time is an `Option`, but the command needs one here",
    label = "a `None` would leave the command, or the keyword before it, without a time",
    note = "make the keyword optional with it, as in `SET(key, value, ttl.map(|ttl| (\"EX\", ttl.as_secs())))`",
    note = "or choose the command in `atomic!`, with `if let Some(ttl) = ttl {{ … }} else {{ … }}`"
)]
pub trait AlwaysThere {}

#[diagnostic::do_not_recommend]
impl AlwaysThere for Duration {}

pub trait NoDuration<'a, T> {
    fn keyschema_in(self, unit: TimeUnit) -> &'a T;
}

impl<'a, T> NoDuration<'a, T> for Time<'a, T> {
    fn keyschema_in(self, _: TimeUnit) -> &'a T {
        self.0
    }
}
