//! What is made from a checked schema. None of it can fail.

mod comments;
#[cfg(feature = "reports")]
pub mod docs;
#[cfg(feature = "reports")]
mod json_schema;
#[cfg(feature = "reports")]
pub mod languages;
pub mod rust;

#[cfg(feature = "reports")]
pub use json_schema::json_schema;
