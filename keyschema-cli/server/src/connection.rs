//! One connection to one node.
//!
//! The `redis` crate's connection cannot check a certificate against a name other than the host's, and drops a
//! reply after a timeout. So only that crate's encoder and parser are used.

use std::{
    fmt,
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use redis::{Cmd, FromRedisValue, Parser, Value};
use rustls::{ClientConfig, ClientConnection, StreamOwned, pki_types::ServerName};
use socket2::{Domain, SockAddr, Socket, Type};

/// Where a node listens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// A host and a port.
    Tcp(String, u16),
    /// The path of a Unix socket.
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// Why a request has failed.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The node did not answer within this time.
    TimedOut(Duration),
    /// The node closed the connection.
    Closed,
    /// The server answered with an error: its first word, and the rest.
    Refused(String, String),
    /// Any other failure, with its message.
    Other(String),
}

impl Fault {
    /// The first word of the server's error, such as `NOAUTH`.
    pub fn code(&self) -> Option<&str> {
        if let Self::Refused(code, _) = self { Some(code) } else { None }
    }

    /// Whether a write has met a replica.
    pub fn is_read_only(&self) -> bool {
        self.code() == Some("READONLY")
    }

    /// Whether a key has gone or changed its type between two commands that read it.
    pub fn is_changed_key(&self) -> bool {
        matches!(self, Self::Refused(code, rest)
            if matches!(code.as_str(), "NOGROUP" | "WRONGTYPE") || rest.starts_with("no such key"))
    }

    /// Whether the same work may succeed later: when a node is back, a slot has moved, or a key has stopped changing.
    pub(crate) fn is_transient(&self) -> bool {
        const CODES: [&str; 9] = [
            "ASK",
            "BUSY",
            "CLUSTERDOWN",
            "LOADING",
            "MASTERDOWN",
            "MOVED",
            "NOREPLICAS",
            "READONLY",
            "TRYAGAIN",
        ];
        self.code().is_none_or(|code| CODES.contains(&code)) || self.is_changed_key()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut(limit) => write!(
                f,
                "it did not answer within {} s; if it is only slow, raise --timeout",
                limit.as_secs()
            ),
            Self::Closed => f.write_str("it closed the connection"),
            Self::Refused(code, _) if code == "MOVED" => {
                f.write_str("a slot has moved to another node; run it again when the cluster is at rest")
            }
            Self::Refused(code, rest) => write!(f, "it answers {code} {rest}"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Fault {}

/// `reply` as a `T`, unless it is an error.
pub fn decode<T: FromRedisValue>(reply: Value) -> Result<T, Fault> {
    match reply {
        Value::ServerError(error) => {
            // The refusal of an unknown command quotes its arguments, which may be values.
            let cause = error.details().and_then(|details| details.split(", with args").next());
            Err(Fault::Refused(error.code().to_owned(), cause.unwrap_or_default().to_owned()))
        }
        // The error's own text would quote the reply, which may be a value.
        reply => T::from_redis_value(reply)
            .map_err(|_| Fault::Other("its reply has an unexpected form".to_owned())),
    }
}

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

/// On a socket with a timeout, any signal ends a read, and the parser would take that for a lost connection.
struct Uninterrupted<R>(R);

impl<R: Read> Read for Uninterrupted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }
}

/// A blocking connection over TCP, TLS or a Unix socket.
pub struct Connection {
    stream: Box<dyn Stream>,
    socket: Socket,
    parser: Parser,
    timeout: Duration,
}

/// Ends a connection from another thread.
pub struct Closer(Socket);

impl Closer {
    /// Shuts the socket down, which ends a blocked `receive`.
    pub fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Connection {
    pub(super) fn open(
        address: &Address,
        tls: Option<(Arc<ClientConfig>, &str)>,
        timeout: Duration,
    ) -> Result<Self, Fault> {
        let open = || -> io::Result<Self> {
            let socket = connect_socket(address, timeout)?;
            socket.set_read_timeout(Some(timeout))?;
            socket.set_write_timeout(Some(timeout))?;
            let stream: Box<dyn Stream> = match tls {
                Some((config, name)) => {
                    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
                    let mut stream = StreamOwned::new(
                        ClientConnection::new(config, name).map_err(io::Error::other)?,
                        socket.try_clone()?,
                    );
                    stream.conn.complete_io(&mut stream.sock)?;
                    Box::new(stream)
                }
                None => Box::new(socket.try_clone()?),
            };
            Ok(Self { stream, socket, parser: Parser::new(), timeout })
        };
        open().map_err(|error| fault(&error, timeout))
    }

    /// Sends packed commands. Each reply must then be taken with `receive`.
    pub fn send(&mut self, request: &[u8]) -> Result<(), Fault> {
        self.stream
            .write_all(request)
            .and_then(|()| self.stream.flush())
            .map_err(|error| fault(&error, self.timeout))
    }

    /// The next reply, which may be an error of the server's.
    pub fn receive(&mut self) -> Result<Value, Fault> {
        self.parser.parse_value(Uninterrupted(&mut self.stream)).map_err(|error| match error {
            _ if error.is_timeout() => Fault::TimedOut(self.timeout),
            _ if error.is_connection_dropped() => Fault::Closed,
            _ if error.is_io_error() => Fault::Other(error.to_string()),
            _ => Fault::Other(
                "it does not speak Redis's protocol; for TLS, the URL starts with rediss://".to_owned(),
            ),
        })
    }

    /// Sends one command and decodes its reply.
    pub fn query<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T, Fault> {
        self.send(&command.get_packed_command())?;
        decode(self.receive()?)
    }

    /// Removes the read timeout, for commands such as MONITOR. TCP keepalive still detects a dead peer.
    pub fn wait_without_limit(&self) -> io::Result<()> {
        self.socket.set_read_timeout(None)
    }

    /// A handle with which another thread can close this connection.
    pub fn closer(&self) -> io::Result<Closer> {
        self.socket.try_clone().map(Closer)
    }
}

fn connect_socket(address: &Address, timeout: Duration) -> io::Result<Socket> {
    let over_tcp = |address: SocketAddr| {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.connect_timeout(&address.into(), timeout)?;
        socket.set_tcp_nodelay(true)?;
        socket.set_tcp_keepalive(&socket2::TcpKeepalive::new().with_time(timeout))?;
        Ok(socket)
    };
    match address {
        Address::Tcp(host, port) => {
            let no_address = Err(io::Error::other("its name has no address"));
            (host.as_str(), *port)
                .to_socket_addrs()?
                .fold(no_address, |earlier, next| earlier.or_else(|_| over_tcp(next)))
        }
        Address::Unix(path) => {
            let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
            socket.connect(&SockAddr::unix(path)?).map(|()| socket)
        }
    }
}

fn fault(error: &io::Error, timeout: Duration) -> Fault {
    use io::ErrorKind::*;
    match error.kind() {
        TimedOut | WouldBlock => Fault::TimedOut(timeout),
        BrokenPipe | ConnectionReset | ConnectionAborted | UnexpectedEof => Fault::Closed,
        _ => Fault::Other(error.to_string()),
    }
}
