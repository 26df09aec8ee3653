//! A `Duration` where a command takes a length of time.

use alloc::{
    format,
    string::{String, ToString},
};
use core::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Fraction,
}

/// An argument in the place of a time. Method resolution prefers the inherent methods, which are for
/// durations, to `NoDuration`, which leaves a value as it is.
#[derive(Debug)]
pub struct Time<'a, T>(pub &'a T);

impl Time<'_, Duration> {
    /// Rounded up, since 0 means something else: delete the key now, or wait for ever.
    pub fn keyschema_in(self, unit: TimeUnit) -> String {
        let millis = self.0.as_nanos().div_ceil(1_000_000);
        match unit {
            TimeUnit::Seconds => millis.div_ceil(1000).to_string(),
            TimeUnit::Milliseconds => millis.to_string(),
            TimeUnit::Fraction => format!("{}.{:03}", millis / 1000, millis % 1000),
        }
    }
}

impl Time<'_, &Duration> {
    pub fn keyschema_in(self, unit: TimeUnit) -> String {
        Time::<Duration>(self.0).keyschema_in(unit)
    }
}

pub trait NoDuration<'a, T> {
    fn keyschema_in(self, unit: TimeUnit) -> &'a T;
}

impl<'a, T> NoDuration<'a, T> for Time<'a, T> {
    fn keyschema_in(self, _: TimeUnit) -> &'a T {
        self.0
    }
}
