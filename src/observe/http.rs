//! As much HTTP as a page that only reads needs: GET and HEAD, one request for each connection.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, TcpListener, TcpStream},
    sync::Arc,
    time::Duration,
};

use crate::{Error, Result};

/// Each connection has a thread, so that a stalled one holds up nobody else.
const MOST_CONNECTIONS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(10);
/// Browsers send every cookie of localhost along, whichever program set it.
const MOST_REQUEST_BYTES: usize = 64 << 10;

/// Where to listen, and under which names.
#[derive(Clone, Debug)]
pub struct Address {
    pub host: IpAddr,
    /// 0 is any free one.
    pub port: u16,
    /// Host names to answer to, beside `localhost` and numeric addresses.
    pub names: Vec<String>,
}

impl Address {
    pub fn loopback(port: u16) -> Self {
        Self { host: Ipv4Addr::LOCALHOST.into(), port, names: Vec::new() }
    }

    pub(super) fn bind(&self) -> Result<TcpListener> {
        TcpListener::bind((self.host, self.port)).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => {
                Error::input(format!("port {} is in use", self.port), "Pass another --port, or 0 for any free one.")
            }
            _ => Error::input(
                format!("cannot listen on {}, port {}: {error}", self.host, self.port),
                "Pass a --port above 1023, and as --host an address of this machine.",
            ),
        })
    }

    /// A web site can point its own name at this machine, and would then be allowed to read the answers.
    /// The port is not compared, since a tunnel changes it.
    fn answers_to(&self, header: &str) -> bool {
        let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let name = header.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(header, |(name, _)| name);
        let number = name.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        number.is_ok_and(|number| number.is_loopback() || !self.host.is_loopback())
            || self.names.iter().map(String::as_str).chain(["localhost"]).any(|own| own.eq_ignore_ascii_case(name))
    }
}

pub struct Response {
    pub status: &'static str,
    pub kind: &'static str,
    pub body: String,
}

impl Response {
    pub fn ok(kind: &'static str, body: String) -> Self {
        Self { status: "200 OK", kind, body }
    }

    pub fn refusal(status: &'static str, why: impl ToString) -> Self {
        Self { status, kind: "text/plain", body: why.to_string() }
    }
}

/// Answers each request with what `answer` gives for its path, until `is_closed` after a connection.
pub fn serve(
    (listener, address): (TcpListener, Address),
    answer: impl Fn(&str) -> Response + Send + Sync + 'static,
    is_closed: impl Fn() -> bool,
) {
    let shared = Arc::new((address, answer));
    for stream in listener.incoming().take_while(|_| !is_closed()) {
        match stream {
            Ok(stream) if Arc::strong_count(&shared) <= MOST_CONNECTIONS => {
                let shared = shared.clone();
                _ = std::thread::Builder::new().spawn(move || converse(stream, &shared.0, &shared.1));
            }
            // Out of connections or of file handles. Spinning would take a core from the search.
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

fn converse(mut stream: TcpStream, address: &Address, answer: &impl Fn(&str) -> Response) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut bytes = vec![0; MOST_REQUEST_BYTES];
    let mut length = 0;
    let (response, has_body) = loop {
        match stream.read(&mut bytes[length..])? {
            0 => return Ok(()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(httparse::Status::Partial) if length < bytes.len() => {}
            Ok(httparse::Status::Complete(_)) => {
                break (respond(&request, address, answer), request.method != Some("HEAD"));
            }
            _ => break (Response::refusal("400 Bad Request", "This is not an HTTP request."), true),
        }
    };
    let Response { status, kind, body } = response;
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all((head + if has_body { &body } else { "" }).as_bytes())
}

fn respond(request: &httparse::Request<'_, '_>, address: &Address, answer: &impl Fn(&str) -> Response) -> Response {
    let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
    if !host.is_some_and(|host| address.answers_to(&String::from_utf8_lossy(host.value))) {
        return Response::refusal("403 Forbidden", "bohta does not answer to this name. Pass it as --allow-host.");
    }
    match (request.method, request.path.and_then(|target| target.split('?').next())) {
        (Some("GET" | "HEAD"), Some(path)) => answer(path),
        _ => Response::refusal("405 Method Not Allowed", "This server only reads."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_names_are_answered() {
        let own = Address::loopback(80);
        let open = Address { host: Ipv4Addr::UNSPECIFIED.into(), names: vec!["lab".into()], ..own.clone() };
        let verdicts = |host: &str| (own.answers_to(host), open.answers_to(host));
        for host in ["localhost", "LocalHost:9000", "127.0.0.1:80", "[::1]:80", "[::1]"] {
            assert_eq!(verdicts(host), (true, true), "{host}");
        }
        for host in ["lab:80", "192.0.2.7:80"] {
            assert_eq!(verdicts(host), (false, true), "{host}");
        }
        for host in ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost:80@x"] {
            assert_eq!(verdicts(host), (false, false), "{host}");
        }
    }
}
