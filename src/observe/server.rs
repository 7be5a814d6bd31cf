//! The dashboard's server. No path names a file, so nothing outside the run can be served.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    StudyViewer, Viewer,
    http::{self, Address, Response},
    page,
    studio::Pick,
    viewer::locked,
};
use crate::{Error, Result, search::Id};

/// A viewer who has asked for nothing in this long has left.
const ABSENCE: Duration = Duration::from_secs(3);
/// How long one request may recompute. The page asks again, so work stops soon after a viewer leaves.
const PATIENCE: Duration = Duration::from_millis(400);

/// It serves until it is dropped.
pub struct Server {
    socket: SocketAddr,
    shared: Arc<Shared>,
}

enum Shown {
    Run(Box<Viewer>),
    Study(Box<StudyViewer>),
}

struct Shared {
    shown: Shown,
    is_closed: AtomicBool,
    /// When a page last asked how the run is doing.
    polled: Mutex<Option<Instant>>,
}

impl Server {
    pub fn start(viewer: Viewer, address: Address) -> Result<Self> {
        Self::show(Shown::Run(viewer.into()), address)
    }

    pub fn of_study(viewer: StudyViewer, address: Address) -> Result<Self> {
        Self::show(Shown::Study(viewer.into()), address)
    }

    fn show(shown: Shown, address: Address) -> Result<Self> {
        let failed = |error| Error::failure(format!("cannot start the dashboard: {error}"), "Try again.");
        let listener = address.bind()?;
        let mut socket = listener.local_addr().map_err(failed)?;
        if socket.ip().is_unspecified() {
            socket.set_ip(if socket.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let shared = Arc::new(Shared { shown, is_closed: false.into(), polled: None.into() });
        let answering = shared.clone();
        let closing = shared.clone();
        let serve = move || {
            http::serve((listener, address), move |path| answering.answer(path), || closing.is_closed.load(Relaxed));
        };
        std::thread::Builder::new().name("bohta-dashboard".into()).spawn(serve).map_err(failed)?;
        Ok(Self { socket, shared })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.socket)
    }

    /// If a page is open, gives it the time to fetch the end of the run.
    pub fn linger(&self) {
        if locked(&self.shared.polled).is_some_and(|polled| polled.elapsed() < ABSENCE) {
            std::thread::sleep(ABSENCE);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Relaxed);
        // Wakes the listener, so that it sees this and frees the port.
        _ = TcpStream::connect_timeout(&self.socket, Duration::from_millis(100));
    }
}

impl Shared {
    fn answer(&self, path: &str) -> Response {
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let kind = match parts[..] {
            [""] => "text/html",
            ["metrics"] => "text/plain; version=0.0.4",
            _ => "application/json",
        };
        let answer = match (&self.shown, &parts[..]) {
            (Shown::Run(_), [""]) => Some(Ok(page::html(&Value::Null))),
            (Shown::Run(viewer), ["metrics"]) => Some(viewer.metrics()),
            (Shown::Run(viewer), ["api", rest @ ..]) => self.data(viewer, rest),
            (Shown::Study(_), [""]) => Some(Ok(StudyViewer::page())),
            (Shown::Study(viewer), ["metrics"]) => Some(viewer.metrics()),
            (Shown::Study(viewer), ["api", "study"]) => Some(viewer.overview()),
            _ => None,
        };
        match answer {
            Some(Ok(body)) => Response::ok(kind, body),
            Some(Err(error)) if error.is_input() => Response::refusal("422 Unprocessable Content", error),
            Some(Err(error)) => Response::refusal("500 Internal Server Error", error),
            None => Response::refusal("404 Not Found", "There is only / and /metrics."),
        }
    }

    fn data(&self, viewer: &Viewer, parts: &[&str]) -> Option<Result<String>> {
        let data = match parts {
            ["run"] => {
                *locked(&self.polled) = Some(Instant::now());
                return Some(viewer.overview());
            }
            ["frame", generation] => viewer.frame(generation.parse().ok()?),
            ["front", "saved"] => viewer.saved_front(),
            ["front", generation] => viewer.front(generation.parse().ok()?, PATIENCE),
            ["member", generation, place] => viewer.member(generation.parse().ok()?, Pick::Front(place.parse().ok()?)),
            ["member", generation, born, maker, slot] => {
                let id = Id { generation: born.parse().ok()?, maker: maker.parse().ok()?, slot: slot.parse().ok()? };
                viewer.member(generation.parse().ok()?, Pick::Population(id))
            }
            _ => return None,
        };
        Some(data)
    }
}
