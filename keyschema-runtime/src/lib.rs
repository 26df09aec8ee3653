//! The run-time half of `keyschema`: the slot function, [`Key`] and field encoding.
//!
//! Services depend on `keyschema`, which re-exports what they need from here. The schema compiler
//! uses this crate too, so that it cannot disagree with a running service about a key.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod any_key;
mod bytes;
mod clients;
mod encode;
mod error;
mod expiry;
mod family;
mod field;
mod glob;
mod key;
mod parse;
mod slot;
mod str_rules;

pub use any_key::{AnyFamily, AnyKey};
pub use error::{KeyError, KeyErrorReason};
pub use family::{
    BloomFamily, ChannelFamily, CmsFamily, CuckooFamily, Family, HashFamily, JsonFamily, ListFamily,
    Placement, SetFamily, SortedSetFamily, StaticTtlFamily, StreamFamily, StringFamily, TDigestFamily,
    TextFamily, TimeSeriesFamily, TopKFamily, VectorSetFamily,
};
pub use field::KeyField;
pub use key::Key;
pub use slot::{by_slot, slot};

/// What generated code and the compiler need. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::any_key::{any_key, family_name};
    pub use crate::bytes::Bytes;
    pub use crate::clients::NOT_RUN;
    pub use crate::encode::*;
    pub use crate::expiry::AnyLevel;
    pub use crate::family::{ScoredFamily, kind};
    pub use crate::field::{Plain, Stored, base, from_base};
    pub use crate::glob::{glob, owned};
    pub use crate::key::{checked_key, key};
    pub use crate::parse::{Format, Greed, Part, field_values, read, read_str, split, split_into, unescape};
    pub use crate::slot::{SLOTS, hash_parts, tag};
    pub use crate::str_rules::StrRules;
    pub use alloc::{borrow::Cow, string::String, vec::Vec};
    pub use core::marker::PhantomData;
    #[cfg(feature = "uuid")]
    pub use uuid::Uuid;
}
