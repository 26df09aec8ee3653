//! Servers that speak TLS and ask for a client's certificate.

use test_servers::{Server, free_port};

use crate::Folder;

/// The paths of a self-signed certificate and its key, which serve server, client and authority alike.
pub struct Identity {
    pub cert: String,
    pub key: String,
    _folder: Folder,
}

impl Identity {
    pub fn new() -> Self {
        let (folder, made) =
            (Folder::new(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
        let cert = folder.write("cert.pem", made.cert.pem());
        Self { cert, key: folder.write("key.pem", made.signing_key.serialize_pem()), _folder: folder }
    }

    /// A standalone server and its `rediss` URL. Its own port stays plain.
    pub fn server(&self) -> (Server, String) {
        let (port, Self { cert, key, .. }) = (free_port().to_string(), self);
        let options =
            ["--tls-port", &port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert];
        (Server::standalone(&options), format!("rediss://127.0.0.1:{port}"))
    }
}
