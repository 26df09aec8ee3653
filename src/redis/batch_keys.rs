//! What batches and merges take for a key.

use alloc::{boxed::Box, rc::Rc, sync::Arc};

use keyschema_runtime::__private::ScoredFamily;

use crate::{AnyKey, Key, SetFamily, StringFamily};

/// Text or bytes as a key of a batch, for one that the schema does not declare. Its type is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RawKey<Bytes>(pub Bytes);

macro_rules! key_traits {
    ($($(#[$doc:meta])* $trait:ident $(: $family:ident)?, $message:literal $(, $note:literal)?;)*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = $message,
            label = "this batch takes keys",
            note = "make keys of ids, as in `ids.iter().map(|&id| keys::Session::key(id))`; wrap a key that the schema does not declare in `RawKey(…)`"
            $(, note = $note)?
        )]
        pub trait $trait {
            #[doc(hidden)]
            fn bytes(&self) -> &[u8];
        }

        key_traits!(@impl $trait [F $(: $family)?] Key<F>, |key| key.as_bytes());
        key_traits!(@impl $trait [] AnyKey, |key| key.as_bytes());
        key_traits!(@impl $trait [Bytes: AsRef<[u8]>] RawKey<Bytes>, |key| key.0.as_ref());
        key_traits!(@pointers $trait &K, &mut K, Box<K>, Rc<K>, Arc<K>);
    )*};
    (@pointers $trait:ident $($pointer:ty),*) => {
        $(key_traits!(@impl $trait [K: $trait] $pointer, |key| K::bytes(key));)*
    };
    (@impl $trait:ident [$($generics:tt)*] $type:ty, |$key:ident| $bytes:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $trait for $type {
            fn bytes(&self) -> &[u8] {
                let $key = self;
                $bytes
            }
        }
    };
}

key_traits! {
    /// A [`Key`] of any family, an [`AnyKey`] or a [`RawKey`].
    BatchKey, "`{Self}` is not a key of the schema";
    /// A [`BatchKey`] that may hold a string.
    StringKey: StringFamily, "`{Self}` is not the key of a string",
        "for a family of another `type`, use `run_many` with that type's commands; in generic code, add the bound `F: StringFamily`";
    /// A [`BatchKey`] that may hold a set.
    SetKey: SetFamily, "`{Self}` is not the key of a set",
        "see the family's `type` in the schema; in generic code, add the bound `F: SetFamily`";
    /// A [`BatchKey`] that may hold a sorted set or a set.
    SortedSetKey: ScoredFamily, "`{Self}` is not the key of a sorted set or a set",
        "see the family's `type` in the schema; in generic code, add the bound `F: SortedSetFamily`";
}
