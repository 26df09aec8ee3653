//! The options of the commands that connect to servers.

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;
use keyschema_runtime::__private::SLOTS;
use keyschema_server::{Access, Server, Url};

#[derive(Args)]
#[command(next_help_heading = "Connections")]
pub struct Connecting {
    /// For TLS: trust this PEM file, not the system's roots
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// For TLS: the client's certificate
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// For TLS: the key of that certificate
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// How long to wait for a node
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    timeout: NonZeroU32,
}

impl Connecting {
    /// The servers of `--url` and, if it is given, of `--to`.
    pub fn servers(&self, url: &str, to: Option<&str>) -> Result<(Server, Option<Server>)> {
        let access = Access {
            cacert: self.cacert.clone(),
            identity: self.cert.clone().zip(self.key.clone()),
            timeout: Duration::from_secs(self.timeout.get().into()),
        };
        let source = Url { text: url, option: "--url", password: std::env::var("KEYSCHEMA_PASSWORD").ok() };
        let target = to.map(|text| Url {
            text,
            option: "--to",
            password: std::env::var("KEYSCHEMA_TO_PASSWORD").ok(),
        });
        let mut servers = access.servers([source].into_iter().chain(target))?;
        Ok((servers.remove(0), servers.pop()))
    }
}

/// The parser of `--nodes`.
pub fn node_count() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=i64::from(SLOTS))
}

/// `message` without the password that `argument` holds, if that is a URL.
pub fn hide_password(message: &str, argument: &str) -> String {
    let after_scheme = argument.split_once("://").map_or(argument, |(_, rest)| rest);
    let mut message = message.to_owned();
    if let Some((credentials, _)) = after_scheme
        .rsplit_once('@')
        .filter(|(credentials, _)| credentials.contains(':') || after_scheme != argument)
    {
        for spelling in [credentials.to_owned(), keyschema_compiler::text::show(credentials)] {
            message = message.replace(&format!("{spelling}@"), "***@");
        }
    }
    match after_scheme.split_once("pass=") {
        Some((_, rest)) => message.replace(&format!("pass={rest}"), "pass=***"),
        None => message,
    }
}
