//! Tells which keys belong to one value of a field.

use alloc::{string::String, vec::Vec};

use keyschema_runtime::__private::{Bytes, Greed, Part, any_key, field_values, split_into};

use crate::AnyKey;

/// All declared keys that hold one value of a field with `owns_keys`, such as a tenant's.
///
/// With the feature `redis`, `scan` and `delete` go over all masters. With another client, SCAN each master for
/// [`scan_pattern`](Self::scan_pattern), and pass what it finds through [`parse`](Self::parse).
#[derive(Clone, Debug)]
#[must_use = "nothing happens until it is scanned or deleted"]
pub struct OwnedKeys {
    pattern: String,
    /// The encoded values of the prefix's fields and of the owner.
    values: Vec<Bytes>,
    forms: &'static [Form],
}

/// A pattern of a family. A hot one has two.
#[derive(Debug)]
pub struct Form {
    pub family: &'static str,
    pub parts: &'static [Part<'static>],
    /// The numbers of the fields that have the given values, if it has the owner's.
    pub places: Option<&'static [usize]>,
}

pub fn owned_keys(pattern: String, values: &[Bytes], forms: &'static [Form]) -> OwnedKeys {
    OwnedKeys { pattern, values: values.to_vec(), forms }
}

pub(crate) enum Claim {
    Foreign,
    Owned(AnyKey),
    /// It can be read as the owner's key of the first family, and as another's of the second. Only a schema that
    /// waives `key-collision` or `ambiguous-key` allows that.
    Contested(#[cfg_attr(not(feature = "redis-sync"), expect(dead_code))] [&'static str; 2]),
}

impl OwnedKeys {
    /// A pattern for `SCAN … MATCH` that matches all these keys, and others too.
    #[must_use]
    pub fn scan_pattern(&self) -> &str {
        &self.pattern
    }

    /// `key` with its family, if it is one of these and cannot be anyone else's.
    #[must_use]
    pub fn parse(&self, key: &[u8]) -> Option<AnyKey> {
        match self.claim(key) {
            Claim::Owned(key) => Some(key),
            Claim::Foreign | Claim::Contested(_) => None,
        }
    }

    pub(crate) fn claim(&self, key: &[u8]) -> Claim {
        let Some(own) = self.forms.iter().find(|form| self.may_be_own(key, form)) else {
            return Claim::Foreign;
        };
        match self.forms.iter().find(|form| self.may_be_foreign(key, form)) {
            Some(other) => Claim::Contested([own.family, other.family]),
            None => Claim::Owned(any_key(key, own.family)),
        }
    }

    fn may_be_own(&self, key: &[u8], form: &Form) -> bool {
        let (Some(places), Some(mut values)) = (form.places, field_values(key, form.parts, Greed::Longest))
        else {
            return false;
        };
        values.fill(None);
        places.iter().zip(&self.values).for_each(|(&place, value)| values[place] = Some(value));
        split_into(key, form.parts, Greed::Longest, &mut values)
    }

    fn may_be_foreign(&self, key: &[u8], form: &Form) -> bool {
        let is_own = |values: Vec<Option<&[u8]>>| {
            form.places.is_some_and(|places| {
                places.iter().zip(&self.values).all(|(&place, own)| values[place] == Some(own))
            })
        };
        !([Greed::Longest, Greed::Shortest]
            .into_iter()
            .filter_map(|greed| field_values(key, form.parts, greed)))
        .all(is_own)
    }
}
