//! Finds the error type of an `optimistic!` from the `?`s inside it.
//!
//! A `?` converts, so it cannot tell rustc which type is meant, and neither can a `?` after the call. The macro
//! therefore gives each `?` a place in a nest of [`Site`]s. The first error that could hold a `RedisError` is
//! the type of all, and without one they are all `RedisError`s.

use redis::{Cmd, RedisError};

use crate::call::queue::Queue;

pub type ClientError = RedisError;

#[derive(Debug)]
pub enum Site<This, Later> {
    This(This),
    Later(Later),
}

#[derive(Debug)]
pub enum NoSite {}

/// An error that `?` can make of a `RedisError`.
#[derive(Debug)]
pub struct OwnError<E>(E);

/// An error that neither holds nor becomes a `RedisError`.
#[derive(Debug)]
pub struct OtherError<E>(E);

// Method resolution on `&&Raised` tries these in their order, since each later one needs another `&` taken off.

#[derive(Debug)]
pub struct Raised<'a, E>(pub &'a E);

pub trait AsClientError<E> {
    fn keyschema_class(&self) -> fn(E) -> RedisError;
}

impl<E: Into<RedisError>> AsClientError<E> for &&Raised<'_, E> {
    fn keyschema_class(&self) -> fn(E) -> RedisError {
        Into::into
    }
}

pub trait AsOwnError<E> {
    fn keyschema_class(&self) -> fn(E) -> OwnError<E> {
        OwnError
    }
}

impl<E: From<RedisError>> AsOwnError<E> for &Raised<'_, E> {}

pub trait AsOtherError<E> {
    fn keyschema_class(&self) -> fn(E) -> OtherError<E> {
        OtherError
    }
}

impl<E> AsOtherError<E> for Raised<'_, E> {}

pub trait Sites {
    type Error;
}

impl Sites for NoSite {
    type Error = RedisError;
}

impl<Later: Sites> Sites for Site<RedisError, Later> {
    type Error = Later::Error;
}

impl<E, Later: Sites> Sites for Site<OtherError<E>, Later> {
    type Error = Later::Error;
}

impl<E, Later> Sites for Site<OwnError<E>, Later> {
    type Error = E;
}

pub trait Becomes<E> {
    fn error(self) -> E;
}

impl<E> Becomes<E> for NoSite {
    fn error(self) -> E {
        match self {}
    }
}

impl<E: From<RedisError>> Becomes<E> for RedisError {
    fn error(self) -> E {
        self.into()
    }
}

impl<E, Raised: GivesUpAs<E>> Becomes<E> for OwnError<Raised> {
    fn error(self) -> E {
        self.0.convert()
    }
}

impl<E, Raised: GivesUpAs<E>> Becomes<E> for OtherError<Raised> {
    fn error(self) -> E {
        self.0.convert()
    }
}

impl<E, This: Becomes<E>, Later: Becomes<E>> Becomes<E> for Site<This, Later> {
    fn error(self) -> E {
        match self {
            Self::This(error) => error.error(),
            Self::Later(error) => error.error(),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `?` in `optimistic!` cannot turn `{Self}` into `{E}`",
    label = "this gives up with `{Self}`",
    note = "the call has one error type, which must also hold the client's errors: write `.map_err(MyError::from)?`, where `MyError` has `From<RedisError>`"
)]
pub trait GivesUpAs<E> {
    fn convert(self) -> E;
}

#[diagnostic::do_not_recommend]
impl<Raised, E: From<Raised>> GivesUpAs<E> for Raised {
    fn convert(self) -> E {
        self.into()
    }
}

pub fn with_one_error<S: Sites + Becomes<S::Error>>(
    decision: Result<Queue<Cmd>, S>,
) -> Result<Queue<Cmd>, S::Error> {
    decision.map_err(S::error)
}
