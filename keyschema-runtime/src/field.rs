//! Newtypes as field values.

use alloc::{borrow::Cow, boxed::Box, rc::Rc, string::String, vec::Vec};
use core::borrow::Borrow;

use crate::{bytes::Bytes, encode, parse};

/// A type that stands for a field's value. Derive it on a newtype, and name the newtype in the
/// field's `rust` property.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the value of a key's field",
    note = "put `#[derive(keyschema::KeyField)]` on a newtype around an integer, `String`, `Vec<u8>`, `Uuid`, `IpAddr` or an enum of the schema"
)]
pub trait KeyField {
    /// The type that the schema gives the field: `u64`, `str`, `[u8]` and so on.
    type Base: ?Sized;

    /// The value to write into a key. It is checked like any other.
    fn base(&self) -> &Self::Base;

    /// Wraps a value that was read from a key.
    fn from_base(base: &Self::Base) -> Self;
}

/// The value inside a newtype, whose base must be the field's type `B`.
#[inline]
pub fn base<'a, T: KeyField<Base = B> + 'a, B: ?Sized>(value: &'a impl Borrow<T>) -> &'a B {
    value.borrow().base()
}

/// The reverse of [`base`].
pub fn from_base<T: KeyField<Base = B>, B: ?Sized>(base: &B) -> T {
    T::from_base(base)
}

/// A base type as a command argument: as in a key, but neither padded nor escaped.
pub trait Plain {
    /// The argument's bytes.
    fn plain(&self) -> Bytes;

    /// The reverse: the value that `bytes` spell, wrapped as a `T`.
    fn read<T: KeyField<Base = Self>>(bytes: &[u8]) -> Option<T>;
}

/// A value that is stored as a command's argument is written.
pub trait Stored: Sized {
    /// What Redis gets.
    fn to_stored(&self) -> Bytes;

    /// The reverse.
    fn from_stored(bytes: &[u8]) -> Option<Self>;
}

impl<T: KeyField<Base: Plain>> Stored for T {
    fn to_stored(&self) -> Bytes {
        self.base().plain()
    }

    fn from_stored(bytes: &[u8]) -> Option<Self> {
        T::Base::read(bytes)
    }
}

impl Stored for f64 {
    fn to_stored(&self) -> Bytes {
        encode::float(*self)
    }

    fn from_stored(bytes: &[u8]) -> Option<Self> {
        parse::read(bytes)
    }
}

impl Stored for bool {
    fn to_stored(&self) -> Bytes {
        encode::boolean(*self).into()
    }

    fn from_stored(bytes: &[u8]) -> Option<Self> {
        [false, true].into_iter().find(|&value| encode::boolean(value) == bytes)
    }
}

impl Plain for str {
    fn plain(&self) -> Bytes {
        self.as_bytes().into()
    }

    fn read<T: KeyField<Base = Self>>(bytes: &[u8]) -> Option<T> {
        parse::read_str(bytes).map(T::from_base)
    }
}

impl Plain for [u8] {
    fn plain(&self) -> Bytes {
        self.into()
    }

    fn read<T: KeyField<Base = Self>>(bytes: &[u8]) -> Option<T> {
        Some(T::from_base(bytes))
    }
}

macro_rules! impl_for_copy_types {
    ($encode:path: $($base:ty),*) => {$(
        impl Plain for $base {
            fn plain(&self) -> Bytes {
                $encode(*self)
            }

            fn read<T: KeyField<Base = Self>>(bytes: &[u8]) -> Option<T> {
                parse::read(bytes).as_ref().map(T::from_base)
            }
        }

        #[diagnostic::do_not_recommend]
        impl KeyField for $base {
            type Base = Self;

            #[inline]
            fn base(&self) -> &Self {
                self
            }

            fn from_base(base: &Self) -> Self {
                *base
            }
        }
    )*};
}

impl_for_copy_types!(encode::integer: u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
impl_for_copy_types!(encode::ip: core::net::IpAddr);
#[cfg(feature = "uuid")]
impl_for_copy_types!(encode::uuid: uuid::Uuid);

macro_rules! impl_for_owned_types {
    ($base:ty: $($owner:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl KeyField for $owner {
            type Base = $base;

            #[inline]
            fn base(&self) -> &$base {
                self
            }

            fn from_base(base: &$base) -> Self {
                alloc::borrow::ToOwned::to_owned(base).into()
            }
        }
    )*};
}

impl_for_owned_types!(str: String, Box<str>, Rc<str>, Cow<'static, str>);
impl_for_owned_types!([u8]: Vec<u8>, Box<[u8]>);
#[cfg(target_has_atomic = "ptr")]
impl_for_owned_types!(str: alloc::sync::Arc<str>);
