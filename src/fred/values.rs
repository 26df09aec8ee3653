//! How values are written for `fred`. Its own conversions take them by value and cannot tell one value from
//! a list, so these write the same bytes as the `redis` crate does.

use alloc::{
    borrow::Cow,
    boxed::Box,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    string::String,
    sync::Arc,
    vec::Vec,
};
use std::collections::{HashMap, HashSet};

use fred::{
    bytes::Bytes,
    bytes_utils::Str,
    error::{Error, ErrorKind},
    types::Value,
};

use crate::{
    __private::{Converted, Stored, boolean, float, integer, read_plain},
    AnyKey, Key,
    call::{
        arguments::Words,
        bounds::{OneArgument, Values},
    },
};

#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Fred(pub(super) Vec<Bytes>);

impl Words for Fred {
    fn with_room() -> Self {
        Self(Vec::with_capacity(8))
    }

    fn push(&mut self, word: &[u8]) {
        self.0.push(Bytes::copy_from_slice(word));
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.0.iter().map(AsRef::as_ref)
    }
}

#[doc(hidden)]
pub trait FredValues {
    fn write(&self, out: &mut Fred);

    /// A list of bytes is one argument, and any other list has one for each item.
    fn write_list(items: &[Self], out: &mut Fred)
    where
        Self: Sized,
    {
        items.iter().for_each(|item| item.write(out));
    }
}

#[diagnostic::do_not_recommend]
impl<T: FredValues + ?Sized> Values<Fred> for T {
    fn write_to(&self, words: &mut Fred) {
        self.write(words);
    }
}

/// Each row has generic parameters, types, and how a `$value` of those is written to `$out`.
macro_rules! values {
    ($($generics:tt $($type:ty),* => |$value:ident, $out:ident| $write:expr;)*) => {
        $($(values!(@one $generics $type => |$value, $out| $write);)*)*
    };
    (@one [$($generics:tt)*] $type:ty => |$value:ident, $out:ident| $write:expr) => {
        impl<$($generics)*> FredValues for $type {
            fn write(&self, $out: &mut Fred) {
                let $value = self;
                $write;
            }
        }
    };
}

values! {
    [] i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize => |number, out| out.push(&integer(*number));
    [] f64 => |number, out| out.push(&float(*number));
    [] f32 => |number, out| out.push(alloc::format!("{number:?}").as_bytes());
    [] bool => |flag, out| out.push(boolean(*flag));
    [] str, String, Str, Cow<'_, str>, AnyKey, fred::types::Key => |text, out| out.push(text.as_bytes());
    [] Bytes => |bytes, out| out.0.push(bytes.clone());
    [F] Key<F> => |key, out| out.push(key.as_bytes());
    [T: FredValues + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T> => |pointer, out| T::write(pointer, out);
    [T: FredValues] Option<T> => |value, out| value.iter().for_each(|value| value.write(out));
    [T: FredValues] [T], Vec<T> => |items, out| T::write_list(items, out);
    [T: FredValues, const N: usize] [T; N] => |items, out| T::write_list(items, out);
    [T: FredValues] BTreeSet<T> => |items, out| items.iter().for_each(|item| item.write(out));
    [T: FredValues, S] HashSet<T, S> => |items, out| items.iter().for_each(|item| item.write(out));
    [K: FredValues, V: FredValues] BTreeMap<K, V> => |pairs, out| pairs.iter().for_each(|pair| pair.write(out));
    [K: FredValues, V: FredValues, S] HashMap<K, V, S> => |pairs, out| pairs.iter().for_each(|pair| pair.write(out));
    [A: FredValues, B: FredValues] (A, B) => |pair, out| { pair.0.write(out); pair.1.write(out) };
    [A: FredValues, B: FredValues, C: FredValues] (A, B, C) => |parts, out| ((&parts.0, &parts.1), &parts.2).write(out);
}

#[cfg(feature = "uuid")]
values!([] crate::__private::Uuid => |id, out| out.push(&crate::__private::uuid(*id)););

impl FredValues for u8 {
    fn write(&self, out: &mut Fred) {
        out.push(&integer(*self));
    }

    fn write_list(bytes: &[Self], out: &mut Fred) {
        out.push(bytes);
    }
}

macro_rules! single {
    ($($generics:tt $($type:ty),*;)*) => {
        $($(single!(@one $generics $type);)*)*
    };
    (@one [$($generics:tt)*] $type:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> OneArgument<Fred> for $type {}
    };
}

single! {
    [] i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, bool;
    [] str, String, Str, Cow<'_, str>, AnyKey, fred::types::Key, Bytes, [u8], Vec<u8>;
    [F] Key<F>;
    [const N: usize] [u8; N];
    [T: FredValues + OneArgument<Fred> + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T>;
}

#[cfg(feature = "uuid")]
single!([] crate::__private::Uuid;);

fn from_reply<T>(reply: Value, read: fn(&[u8]) -> Converted<T>) -> Result<T, Error> {
    let bytes = Some(reply).filter(|reply| !reply.is_null()).and_then(Value::into_bytes);
    let value = bytes.ok_or_else(|| "not one value".into()).and_then(|bytes| read(&bytes));
    value.map_err(|cause| Error::new(ErrorKind::Parse, alloc::format!("the reply is {cause}")))
}

#[doc(hidden)]
pub fn from_fred_reply<T: Stored>(reply: Value) -> Result<T, Error> {
    from_reply(reply, read_plain)
}

#[cfg(feature = "json")]
impl<T: serde_core::de::DeserializeOwned> fred::types::FromValue for crate::Json<T> {
    fn from_value(reply: Value) -> Result<Self, Error> {
        from_reply(reply, crate::value::read_json).map(Self)
    }
}
