//! The dashboard's routes. No path names a file, so nothing outside the run can be served.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    StudyViewer, Viewer,
    http::{Address, Listening},
    page,
    studio::Pick,
    viewer::locked,
};
use crate::{Error, Result, search::Id};

/// A viewer who has asked for nothing in this long has left.
const ABSENCE: Duration = Duration::from_secs(3);
/// How long one request may recompute. The page asks again, so work stops soon after a viewer leaves.
const PATIENCE: Duration = Duration::from_millis(400);

const JSON: &str = "application/json; charset=utf-8";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";

/// When a page last asked how the run is doing.
type Polled = Arc<Mutex<Option<Instant>>>;
type Shown<V> = State<Arc<V>>;

/// It serves until it is dropped.
pub struct Server {
    socket: SocketAddr,
    polled: Polled,
    _listening: Listening,
}

impl Server {
    pub fn start(viewer: Viewer, address: Address) -> Result<Self> {
        let polled = Polled::default();
        let noted = polled.clone();
        let overview = move |viewer| {
            *locked(&noted) = Some(Instant::now());
            answer(viewer, JSON, Viewer::overview)
        };
        let routes = Router::new()
            .route("/", get(async || Html(page::html(&Value::Null))))
            .route("/metrics", get(|viewer| answer(viewer, METRICS, Viewer::metrics)))
            .route("/api/run", get(overview))
            .route("/api/frame/{generation}", get(frame))
            .route("/api/front/saved", get(|viewer| answer(viewer, JSON, Viewer::saved_front)))
            .route("/api/front/{generation}", get(front))
            .route("/api/member/{generation}/{place}", get(front_member))
            .route("/api/member/{generation}/{born}/{maker}/{slot}", get(population_member));
        Self::serve(routes.with_state(Arc::new(viewer)), address, polled)
    }

    pub fn of_study(viewer: StudyViewer, address: Address) -> Result<Self> {
        let routes = Router::new()
            .route("/", get(async || Html(StudyViewer::page())))
            .route("/metrics", get(|viewer| answer(viewer, METRICS, StudyViewer::metrics)))
            .route("/api/study", get(|viewer| answer(viewer, JSON, StudyViewer::overview)));
        Self::serve(routes.with_state(Arc::new(viewer)), address, Polled::default())
    }

    fn serve(routes: Router, address: Address, polled: Polled) -> Result<Self> {
        let failed = |error| Error::failure(format!("cannot start the dashboard: {error}"), "Try again.");
        let listener = address.bind()?;
        let mut socket = listener.local_addr().map_err(failed)?;
        if socket.ip().is_unspecified() {
            socket.set_ip(if socket.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let routes = routes.fallback(async || (StatusCode::NOT_FOUND, "There is only / and /metrics."));
        Ok(Self { socket, polled, _listening: Listening::start(listener, address, routes).map_err(failed)? })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.socket)
    }

    /// If a page is open, gives it the time to fetch the end of the run.
    pub fn linger(&self) {
        if locked(&self.polled).is_some_and(|polled| polled.elapsed() < ABSENCE) {
            std::thread::sleep(ABSENCE);
        }
    }
}

/// Viewers read files and recompute, so each request has a thread, and a slow one holds up no other.
async fn answer<V: Send + Sync + 'static>(
    State(viewer): Shown<V>,
    content_type: &'static str,
    ask: impl FnOnce(&V) -> Result<String> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(move || ask(&viewer)).await {
        Ok(Ok(body)) => ([(header::CONTENT_TYPE, content_type)], body).into_response(),
        Ok(Err(error)) if error.is_input() => (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()).into_response(),
        Ok(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()).into_response(),
    }
}

async fn frame(viewer: Shown<Viewer>, Path(generation): Path<u64>) -> Response {
    answer(viewer, JSON, move |viewer| viewer.frame(generation)).await
}

async fn front(viewer: Shown<Viewer>, Path(generation): Path<u64>) -> Response {
    answer(viewer, JSON, move |viewer| viewer.front(generation, PATIENCE)).await
}

#[derive(Deserialize)]
struct InFront {
    generation: u64,
    place: usize,
}

async fn front_member(viewer: Shown<Viewer>, Path(path): Path<InFront>) -> Response {
    answer(viewer, JSON, move |viewer| viewer.member(path.generation, Pick::Front(path.place))).await
}

#[derive(Deserialize)]
struct InPopulation {
    generation: u64,
    born: u64,
    maker: u16,
    slot: u32,
}

async fn population_member(viewer: Shown<Viewer>, Path(path): Path<InPopulation>) -> Response {
    let id = Id { generation: path.born, maker: path.maker, slot: path.slot };
    answer(viewer, JSON, move |viewer| viewer.member(path.generation, Pick::Population(id))).await
}
