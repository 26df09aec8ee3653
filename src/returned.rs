//! Reads a script's reply as its `returns`, for any client.

use alloc::{format, string::String, vec::Vec};
use core::fmt;

use keyschema_runtime::__private::integer;

use crate::value::{Converted, read_plain};

/// In the type of a [`ScriptCall`](crate::ScriptCall): the script has no `returns`, so the caller names the type.
#[derive(Clone, Copy, Debug)]
pub struct AnyReply;

/// In the type of a [`ScriptCall`](crate::ScriptCall): the script's `returns` is a `T`.
pub struct Returns<T> {
    pub(crate) script: &'static str,
    pub(crate) read: fn(Returned) -> Converted<T>,
}

impl<T> Returns<T> {
    /// The error names the script.
    #[cfg_attr(not(any(feature = "redis-sync", feature = "fred")), expect(dead_code))]
    pub(crate) fn convert(&self, reply: Returned) -> Result<T, String> {
        (self.read)(reply).map_err(|cause| format!("`{}` ran, but what it returned is {cause}", self.script))
    }
}

impl<T> Clone for Returns<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T> fmt::Debug for Returns<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Returns").field("script", &self.script).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub enum Returned {
    /// Lua's `nil` or `false`.
    Nil,
    /// A Lua number or `true`.
    Integer(i64),
    Bytes(Vec<u8>),
    List(Vec<Returned>),
    /// A type of RESP3 that `returns` cannot name.
    Other,
}

impl Returned {
    pub fn one<T>(self, read: impl FnOnce(&[u8]) -> Converted<T>) -> Converted<T> {
        match self {
            Self::Integer(number) => read(&integer(number)),
            Self::Bytes(bytes) => read(&bytes),
            Self::Nil => Err("nil, and its `returns` is not `optional`".into()),
            Self::List(_) | Self::Other => Err("a table, where its `returns` has one value".into()),
        }
    }

    pub fn flag(self) -> Converted<bool> {
        if matches!(self, Self::Nil) { Ok(false) } else { self.one(read_plain) }
    }

    /// A value that is no integer.
    pub fn text<T>(self, read: impl FnOnce(&[u8]) -> Converted<T>) -> Converted<T> {
        match self {
            Self::Integer(_) => {
                Err("a Lua number, of which the server cuts off the fraction: return it as a string".into())
            }
            other => other.one(read),
        }
    }

    pub fn optional<T>(self, read: impl FnOnce(Self) -> Converted<T>) -> Converted<Option<T>> {
        if matches!(self, Self::Nil) { Ok(None) } else { read(self).map(Some) }
    }

    pub fn list<T>(self, read: impl FnMut(Self) -> Converted<T>) -> Converted<Vec<T>> {
        match self {
            Self::List(items) => items.into_iter().map(read).collect(),
            _ => Err("not a table".into()),
        }
    }

    pub fn parts<const N: usize>(self) -> Converted<[Self; N]> {
        self.list(Ok)?
            .try_into()
            .map_err(|parts: Vec<_>| format!("a table of length {}, not {N}", parts.len()))
    }
}
