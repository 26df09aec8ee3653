//! What a family's `value` gives: how its type is written to Redis and read back.

use alloc::{format, string::String};
use core::{any::type_name, marker::PhantomData};

use keyschema_runtime::__private::{Bytes, Greed, Part, Stored, family_name, field_values};

use crate::{Family, Key};

/// A value or why it does not fit, to follow "is".
pub type Converted<T> = Result<T, String>;

/// A family whose `value` is a `T`. Schemas implement this; generic code names it as a bound.
// `T` is no associated type, which could not be private.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to hold `{T}`",
    label = "the family's `value` must say what it holds",
    note = "give the family a `value` in the schema, as in `value = \"u64\"`",
    note = "for a type parameter, add the bound `keyschema::ValueFamily<T>`"
)]
pub trait ValueFamily<T>: Family {
    #[doc(hidden)]
    fn to_stored(value: &T) -> Converted<Bytes>;

    #[doc(hidden)]
    fn from_stored(stored: &[u8]) -> Converted<T>;
}

/// Implemented by a family for each family whose keys it names, if those are several.
pub trait Names<Named> {}

pub fn write_plain<T: Stored>(value: &T) -> Converted<Bytes> {
    Ok(value.to_stored())
}

/// The error leaves out the bytes, which may be private.
pub fn read_plain<T: Stored>(stored: &[u8]) -> Converted<T> {
    T::from_stored(stored).ok_or_else(|| format!("not of the type `{}`", short_name::<T>()))
}

fn short_name<T>() -> &'static str {
    if type_name::<T>().contains('<') { type_name::<T>() } else { family_name::<T>() }
}

/// `name` as a key of `F`, if it has one of that family's `forms`.
pub fn read_key<F>(name: &[u8], forms: &[&[Part<'_>]]) -> Converted<Key<F>> {
    let fits = forms.iter().any(|form| field_values(name, form, Greed::Longest).is_some());
    let key = fits.then(|| Key { __bytes: name.into(), __family: PhantomData });
    key.ok_or_else(|| "not the name of a key that its `value` allows".into())
}

#[cfg(feature = "json")]
pub use json::{Json, read_json, write_json};

#[cfg(feature = "json")]
mod json {
    use serde_core::{Serialize, de::DeserializeOwned};

    use super::{Bytes, Converted, format, short_name};

    /// Reads a reply that is JSON: `command!(LRANGE(key, 0, -1)).query::<Vec<Json<Event>>>(&mut con)`.
    ///
    /// To write, pass the value itself: the family's `value` says that it is stored as JSON.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Json<T>(pub T);

    pub fn write_json<T: Serialize>(value: &T) -> Converted<Bytes> {
        let text = value.serialize(crate::finite::Finite).and_then(|()| serde_json::to_vec(value));
        let text = text.map_err(|error| format!("not fit for JSON: {error}"))?;
        Ok(text[..].into())
    }

    pub fn read_json<T: DeserializeOwned>(stored: &[u8]) -> Converted<T> {
        serde_json::from_slice(stored)
            .map_err(|error| format!("not JSON of `{}`: {error}", short_name::<T>()))
    }
}
