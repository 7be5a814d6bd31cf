//! Serving some routes on a thread of their own, only under the machine's own names.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, TcpListener},
    sync::Arc,
    thread::JoinHandle,
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::sync::{Semaphore, oneshot};

use crate::{Error, Result};

/// A search in the same process needs file handles too.
const MOST_CONNECTIONS: usize = 128;
const LONGEST_REQUEST: Duration = Duration::from_secs(10);
/// An answer may have to be recomputed first.
const LONGEST_CONNECTION: Duration = Duration::from_secs(600);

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

/// It serves until it is dropped, which frees the port.
pub struct Listening {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Listening {
    pub fn start(listener: TcpListener, address: Address, routes: Router) -> io::Result<Self> {
        let routes = routes.layer(middleware::from_fn_with_state(Arc::new(address), guard));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(accept(listener, routes));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("bohta-dashboard".into()).spawn(move || {
            _ = runtime.block_on(stopped);
            // Nobody is waiting any more for an answer that is still being recomputed.
            runtime.shutdown_background();
        })?;
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        drop(self.stop.take());
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// `axum::serve` would let stalled connections pile up without end.
async fn accept(listener: tokio::net::TcpListener, routes: Router) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file handles. Spinning would take a core from the search.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let connection = http1::Builder::new()
            .keep_alive(false)
            .half_close(true)
            .timer(TokioTimer::new())
            .header_read_timeout(LONGEST_REQUEST)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move {
            _ = tokio::time::timeout(LONGEST_CONNECTION, connection).await;
            drop(place);
        });
    }
}

async fn guard(State(address): State<Arc<Address>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let mut response = match host.is_some_and(|host| address.answers_to(host)) {
        true => next.run(request).await,
        false => {
            (StatusCode::FORBIDDEN, "bohta does not answer to this name. Pass it as --allow-host.").into_response()
        }
    };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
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
