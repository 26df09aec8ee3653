//! Runs declared scripts and functions.

use alloc::string::ToString;

use fred::{
    error::{Error, ErrorKind},
    interfaces::ClientLike,
    types::{ClusterHash, FromValue, Value},
};

use super::{
    errors::{not_run, refuse},
    values::Fred,
};
use crate::{AnyReply, Returns, ScriptCall, outcome::lacks_code, returned::Returned, script::Call};

/// A call can give a `T`: its script's `returns`, or without one any type that `fred` can read.
#[diagnostic::on_unimplemented(
    message = "this script gives `{Self}`, not `{T}`",
    label = "its `returns` in the schema says the type",
    note = "leave the type out; or, to read the reply as another, call `.erase()` first"
)]
pub trait Gives<T> {
    #[doc(hidden)]
    fn convert(&self, reply: Value) -> Result<T, Error>;
}

impl<T: FromValue> Gives<T> for AnyReply {
    fn convert(&self, reply: Value) -> Result<T, Error> {
        reply.convert()
    }
}

impl<T> Gives<T> for Returns<T> {
    fn convert(&self, reply: Value) -> Result<T, Error> {
        Self::convert(self, returned(reply)).map_err(|cause| Error::new(ErrorKind::Parse, cause))
    }
}

fn returned(reply: Value) -> Returned {
    match reply {
        Value::Null | Value::Boolean(false) => Returned::Nil,
        Value::Boolean(true) => Returned::Integer(1),
        Value::Integer(number) => Returned::Integer(number),
        Value::Double(number) => Returned::Bytes(number.to_string().into()),
        Value::Array(items) => Returned::List(items.into_iter().map(returned).collect()),
        other => other.as_bytes().map_or(Returned::Other, |bytes| Returned::Bytes(bytes.into())),
    }
}

impl<R> ScriptCall<R> {
    /// Runs the script or function, and sends its source to its key's node if that does not have it.
    ///
    /// # Errors
    /// The client's, the script's, one for a reply that is not its `returns`, or one for a call whose only key is
    /// an empty `many`.
    pub async fn invoke_fred<T>(&self, client: &impl ClientLike) -> Result<T, Error>
    where
        R: Gives<T>,
    {
        let reply = self.call.run_on_fred(client).await?;
        self.reply.convert(reply)
    }
}

impl Call {
    async fn run_on_fred(&self, client: &impl ClientLike) -> Result<Value, Error> {
        refuse(self.flaw())?;
        match self.by_name::<Fred>().finish().query(client).await {
            Err(error)
                if error.details().split_once(' ').is_some_and(|(code, detail)| lacks_code(code, detail)) => {
            }
            reply => return reply,
        }
        if let (Some(library), Some(key)) = (self.library::<Fred>(), self.first_key()) {
            let (mut load, arguments) = library.finish().parts(false);
            load.cluster_hash = ClusterHash::Custom(crate::slot(key));
            client.custom::<Value, _>(load, arguments).await.map_err(not_run)?;
        }
        self.with_source::<Fred>().finish().query(client).await
    }
}
