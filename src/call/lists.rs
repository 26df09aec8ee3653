//! Writes lists of pairs part by part, so that a `None` among them is noticed.

use alloc::{collections::BTreeMap, vec::Vec};
use std::collections::HashMap;

use super::{
    arguments::{Arguments, Words},
    bounds::{OneArgument, Values},
};

/// Arguments of a command that takes pairs. Method resolution tries `WriteParts` on this first, since
/// that needs no further `&`.
#[derive(Debug)]
pub struct List<'a, W, T>(pub(super) &'a T, pub(super) core::marker::PhantomData<W>);

pub trait WriteParts<W> {
    fn keyschema_write(&self, out: &mut Arguments<W>);
}

impl<W: Words, T: Parts<W>> WriteParts<W> for List<'_, W, T> {
    fn keyschema_write(&self, out: &mut Arguments<W>) {
        let start = out.position();
        self.0.write_parts(out);
        out.end_list(start);
    }
}

pub trait WriteWhole<W> {
    fn keyschema_write(&self, out: &mut Arguments<W>);
}

impl<W: Words, T: Values<W>> WriteWhole<W> for &List<'_, W, T> {
    fn keyschema_write(&self, out: &mut Arguments<W>) {
        out.tail(self.0);
    }
}

/// Types in which it can be seen which part wrote nothing.
pub trait Parts<W> {
    fn write_parts(&self, out: &mut Arguments<W>);
}

impl<W: Words, T: OneArgument<W>> Parts<W> for Option<T>
where
    Self: Values<W>,
{
    fn write_parts(&self, out: &mut Arguments<W>) {
        out.write(self, true);
    }
}

impl<W, T: Parts<W> + ?Sized> Parts<W> for &T {
    fn write_parts(&self, out: &mut Arguments<W>) {
        T::write_parts(self, out);
    }
}

/// The parts of a tuple, alone or in a list.
macro_rules! tuples {
    ($(($($part:ident $type:ident),*))*) => {$(
        impl<W: Words, $($type: Values<W>),*> Parts<W> for ($($type,)*) {
            fn write_parts(&self, out: &mut Arguments<W>) {
                let ($($part,)*) = self;
                $(out.tail($part);)*
            }
        }

        tuples!(@list [$($part $type),*] [] [($($type,)*)]);
        tuples!(@list [$($part $type),*] [] Vec<($($type,)*)>);
        tuples!(@list [$($part $type),*] [const N: usize] [($($type,)*); N]);
    )*};
    (@list [$($part:ident $type:ident),*] [$($more:tt)*] $list:ty) => {
        impl<W: Words, $($type,)* $($more)*> Parts<W> for $list where $($type: Values<W>,)* {
            fn write_parts(&self, out: &mut Arguments<W>) {
                for ($($part,)*) in self {
                    $(out.tail($part);)*
                }
            }
        }
    };
}

tuples!((a A, b B)(a A, b B, c C));
tuples!(@list [field K, value V] [] BTreeMap<K, V>);
tuples!(@list [field K, value V] [S] HashMap<K, V, S>);
