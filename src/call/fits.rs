//! Which Rust types fit where a family with a `value` takes a value, a number or a row of those.
//!
//! Pointers are listed one by one: through `Deref`, a newtype would pass for what it wraps.

use alloc::{
    borrow::{Cow, ToOwned},
    boxed::Box,
    collections::{BTreeMap, BTreeSet, VecDeque},
    rc::Rc,
    string::String,
    sync::Arc,
    vec::Vec,
};
use core::{marker::PhantomData, num::NonZero, time::Duration};
use std::collections::{HashMap, HashSet};

use super::{
    arguments::Words,
    bounds::{Nothing, OneArgument, Shadow, Values},
};
use crate::{
    AnyKey, Key, ValueFamily,
    value::{Converted, Names},
};

/// Is given each value as it is stored.
pub trait Sink {
    fn put(&mut self, word: Converted<&[u8]>);
}

/// This type fits `Role`. `Way` is inferred, and keeps apart the `impl`s that could overlap.
pub trait Fits<Role, Way, Out> {
    fn write(&self, out: &mut Out);
}

/// Values of the family `F`, which holds `T`s: `One` or `Many`.
#[derive(Debug)]
pub struct Value<F, T, Count>(PhantomData<(F, T, Count)>);

/// Rows of the roles in the tuple `Roles`, as the score and member of ZADD.
#[derive(Debug)]
pub struct Rows<Roles>(PhantomData<Roles>);

macro_rules! markers {
    ($($name:ident)*) => {$(
        #[derive(Debug)]
        pub enum $name {}
    )*};
}

markers!(One Many Score Field Itself Unowned Inside);

/// A role that a pointer fits if its target does. The clients have their own rules for the others.
pub trait Declared {}

impl<F, T, Count> Declared for Value<F, T, Count> {}
impl<Roles> Declared for Rows<Roles> {}

/// A role that a list fits if its items do.
pub trait Repeats: Declared {}

impl<F, T> Repeats for Value<F, T, Many> {}
impl<Roles> Repeats for Rows<Roles> {}

impl<F: ValueFamily<T>, T, Count, Out: Sink> Fits<Value<F, T, Count>, Itself, Out> for T {
    fn write(&self, out: &mut Out) {
        out.put(F::to_stored(self).as_deref().map_err(Clone::clone));
    }
}

/// Never applies. It keeps rustc from taking `T` from the argument while the family is not yet inferred.
impl<F: Nothing, T, Count, Out, A> Fits<Value<F, T, Count>, Shadow, Out> for A {
    fn write(&self, _: &mut Out) {}
}

/// Each row has generic parameters, a type, the `T` that it stands for, and how it becomes one.
macro_rules! unowned {
    ($([$($generics:tt)*] $type:ty => $owned:ty, $convert:expr;)*) => {$(
        impl<F: ValueFamily<$owned>, Count, Out: Sink, $($generics)*> Fits<Value<F, $owned, Count>, Unowned, Out> for $type {
            fn write(&self, out: &mut Out) {
                Fits::<Value<F, $owned, Count>, Itself, Out>::write(&$convert(self), out);
            }
        }
    )*};
}

unowned! {
    [] str => String, String::from;
    [] str => Vec<u8>, Vec::from;
    [] String => Vec<u8>, |text: &Self| Vec::from(text.as_str());
    [] [u8] => Vec<u8>, Vec::from;
    [const N: usize] [u8; N] => Vec<u8>, Vec::from;
}

impl<F: Names<G>, G, Count, Out: Sink> Fits<Value<F, AnyKey, Count>, Unowned, Out> for Key<G> {
    fn write(&self, out: &mut Out) {
        out.put(Ok(self.as_bytes()));
    }
}

macro_rules! containers {
    ($($role:ident [$($generics:tt)*] $type:ty => |$outer:ident| $items:expr;)*) => {$(
        impl<Role: $role, Way, Out, $($generics)*> Fits<Role, (Inside, Way), Out> for $type
        where
            A: Fits<Role, Way, Out>,
        {
            fn write(&self, out: &mut Out) {
                let $outer = self;
                $items.into_iter().for_each(|item| A::write(item, out));
            }
        }
    )*};
}

containers! {
    Declared [A: ?Sized] &A => |pointer| [&**pointer];
    Declared [A: ?Sized] &mut A => |pointer| [&**pointer];
    Declared [A: ?Sized] Box<A> => |pointer| [&**pointer];
    Declared [A: ?Sized] Rc<A> => |pointer| [&**pointer];
    Declared [A: ?Sized] Arc<A> => |pointer| [&**pointer];
    Declared [A: ?Sized + ToOwned] Cow<'_, A> => |pointer| [&**pointer];
    Repeats [A] Option<A> => |list| list.iter();
    Repeats [A] [A] => |list| list.iter();
    Repeats [A, const N: usize] [A; N] => |list| list.iter();
    Repeats [A] Vec<A> => |list| list.iter();
    Repeats [A] VecDeque<A> => |list| list.iter();
    Repeats [A] BTreeSet<A> => |list| list.iter();
    Repeats [A, S] HashSet<A, S> => |list| list.iter();
}

macro_rules! rows {
    ($(($($part:ident $type:ident $role:ident $way:ident),*))*) => {$(
        impl<Out, $($type: Fits<$role, $way, Out>, $role, $way),*> Fits<Rows<($($role,)*)>, ($($way,)*), Out> for ($($type,)*) {
            fn write(&self, out: &mut Out) {
                let ($($part,)*) = self;
                $($part.write(out);)*
            }
        }
    )*};
}

rows!((a A RoleA WayA, b B RoleB WayB)(a A RoleA WayA, b B RoleB WayB, c C RoleC WayC));

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty),*) => {$(
        impl<K: Fits<Field, Itself, Out>, V: Fits<Role, Way, Out>, Role, Way, Out, $($generics)*>
            Fits<Rows<(Field, Role)>, (Way,), Out> for $map
        {
            fn write(&self, out: &mut Out) {
                for (field, value) in self {
                    field.write(out);
                    value.write(out);
                }
            }
        }
    )*};
}

maps!([] BTreeMap<K, V>, [S] HashMap<K, V, S>);

/// A client's arguments, among which are values that were written as their family stores them.
#[derive(Debug, Default)]
pub struct Written<W> {
    pub(super) words: W,
    pub(super) has_failed: bool,
}

impl<W: Words> Sink for Written<W> {
    fn put(&mut self, word: Converted<&[u8]>) {
        self.has_failed |= word.is_err();
        self.words.push(word.unwrap_or_default());
    }
}

impl Sink for Converted<Vec<u8>> {
    fn put(&mut self, word: Converted<&[u8]>) {
        *self = word.map(<[u8]>::to_vec);
    }
}

impl<W, A: OneArgument<W>> Fits<Field, Itself, Written<W>> for A {
    fn write(&self, out: &mut Written<W>) {
        self.write_to(&mut out.words);
    }
}

impl<W, A: OneArgument<W> + Number> Fits<Score, Itself, Written<W>> for A {
    fn write(&self, out: &mut Written<W>) {
        self.write_to(&mut out.words);
    }
}

/// Text stands among the rows of ZADD and GEOADD as a flag, such as NX.
macro_rules! flags {
    ($($roles:ty),*) => {$(
        impl<W: Words, Role> Fits<Rows<$roles>, Unowned, Written<W>> for str {
            fn write(&self, out: &mut Written<W>) {
                out.words.push(self.as_bytes());
            }
        }
    )*};
}

flags!((Score, Role), (Score, Score, Role));

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number, and the command takes a score or an amount here",
    label = "expected a number",
    note = "check the order of the arguments, as in `ZADD(key, score, member)`",
    note = "if a newtype's number is meant, take it out"
)]
pub trait Number {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer, and the command takes a time or a whole amount here",
    label = "expected an integer, or for a time a `Duration`",
    note = "check the order of the arguments, as in `SETEX(key, seconds, value)`",
    note = "if a newtype's number is meant, take it out"
)]
pub trait Integer {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bound on scores",
    label = "expected a number, or text such as \"(5\" or \"+inf\"",
    note = "if a newtype's number is meant, take it out"
)]
pub trait Bound {}

macro_rules! mark {
    ($trait:ident: $([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $trait for $type {}
    )*};
    (integers $($type:ty)*) => {
        mark!(Integer: $([] $type, [] NonZero<$type>),*);
        mark!(Number: $([] $type, [] NonZero<$type>),*);
        mark!(Bound: $([] $type, [] NonZero<$type>),*);
    };
}

mark!(integers u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
mark!(Integer: [] Duration, [N: Integer + ?Sized] &N, [N: Integer + ?Sized] &mut N, [N: Integer] Option<N>);
mark!(Number: [] f32, [] f64, [] Duration, [N: Number + ?Sized] &N, [N: Number + ?Sized] &mut N, [N: Number] Option<N>);
mark!(Number: [A: Number, B: Number] (A, B));
mark!(Bound: [] f32, [] f64, [] str, [] String, [] Cow<'_, str>, [B: Bound + ?Sized] &B, [A: Bound, B: Bound] (A, B));

#[diagnostic::do_not_recommend]
impl<W: Words> Values<W> for Written<W> {
    fn write_to(&self, words: &mut W) {
        self.words.iter().for_each(|word| words.push(word));
    }

    fn has_failed(&self) -> bool {
        self.has_failed
    }
}
