//! How a call site reports `write-without-ttl`: it calls the method of that name on its family's level.

use core::marker::PhantomData;

/// The level of `write-without-ttl`, as are the next two.
#[allow(non_camel_case_types)]
pub enum error {}

#[allow(non_camel_case_types, missing_docs)]
pub enum warning {}

#[allow(non_camel_case_types, missing_docs)]
pub enum off {}

/// What the call falls back on where the rule is off, and in code that is generic over the family.
pub trait AnyLevel {
    /// Reports nothing.
    fn write_without_ttl(&self, _: impl Sized) {}

    /// The level for a key that gets this key's TTL, as by RENAME. Nothing is to report if this one may have a TTL.
    fn hands_on(&self, _: impl Sized) -> &() {
        &()
    }
}

impl off {
    /// This key is not known to expire, so the other's level counts.
    pub fn hands_on<'a, Level>(&self, level: &'a Level) -> &'a Level {
        level
    }
}

impl<Level> AnyLevel for Level {}

impl warning {
    /// Stable Rust has no other way to warn.
    #[deprecated(note = "this key has a `ttl` in the schema, but would stay for ever
help: use `store`, give SET \"EX\" or \"KEEPTTL\", or follow it with an EXPIRE of this key in the same `atomic!`
help: if that is meant, give the key `allow.write-without-ttl = \"reason\"` in the schema")]
    pub fn write_without_ttl(&self, _: impl Sized) {}
}

#[diagnostic::on_unimplemented(
    message = "write-without-ttl: `{Self}` has a `ttl` in the schema, but this key would stay for ever",
    label = "written anew, without a TTL",
    note = "use `store`, give SET \"EX\" or \"KEEPTTL\", or follow it with an EXPIRE of this key in the same `atomic!`",
    note = "if that is meant, give the key `allow.write-without-ttl = \"reason\"` in the schema"
)]
pub trait MayStay {}

impl error {
    /// No family meets its bound.
    pub fn write_without_ttl(&self, _: PhantomData<impl MayStay>) {}
}
