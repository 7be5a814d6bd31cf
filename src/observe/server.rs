//! The dashboard's routes. No path names a file, so nothing outside the run can be served.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Path, Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Contents, RunsViewer, StudyViewer, Viewer,
    http::{Address, Listening},
    page,
    studio::{Pick, Studio},
    viewer::{Occasion, locked, to_json},
};
use crate::{Error, Result, search::Id};

/// A hidden tab's timers may stand still, but it does hear answers. So a page always has a request for the end of the
/// search open, which is held for this long. Longer, and a few tabs would use up a browser's six connections.
const HOLD: Duration = Duration::from_secs(2);
/// A viewer who has asked for nothing in this long has left.
const ABSENCE: Duration = Duration::from_secs(10);
/// The time that open pages get to fetch the end of the search.
const HANDOVER: Duration = Duration::from_secs(3);
/// How long one request may recompute. The page asks again, so work stops soon after a viewer leaves.
const PATIENCE: Duration = Duration::from_millis(400);

const JSON: &str = "application/json; charset=utf-8";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
/// A page names the run that it is showing in this header.
const RUN_HEADER: &str = "bohta-run";

type Shown<V> = State<Arc<V>>;

/// One run, and the pages that have it open.
struct Audience {
    viewer: Viewer,
    occasion: Occasion,
    /// When a page last asked how the run is doing.
    polled: Mutex<Option<Instant>>,
    /// All that a page needs to go on without the server, once the search is over.
    parting: OnceLock<String>,
}

/// It serves until it is dropped.
pub struct Server {
    socket: SocketAddr,
    audience: Option<Arc<Audience>>,
    _listening: Listening,
}

impl Server {
    pub fn start(viewer: Viewer, address: Address) -> Result<Self> {
        Self::of_run(viewer, Occasion::Watching, address)
    }

    /// For a search in this process. Call [`Self::linger`] when it is over.
    pub fn of_search(viewer: Viewer, address: Address) -> Result<Self> {
        Self::of_run(viewer, Occasion::Searching, address)
    }

    fn of_run(viewer: Viewer, occasion: Occasion, address: Address) -> Result<Self> {
        let audience = Arc::new(Audience { viewer, occasion, polled: None.into(), parting: OnceLock::new() });
        let routes = Router::new()
            .route("/api/frame/{generation}", get(frame))
            .route("/api/saved/{generation}", get(saved_front))
            .route("/api/front/{generation}", get(front))
            .route("/api/explanation/{generation}", get(explanation))
            .route("/api/member/{generation}/{place}", get(member::<InFront>))
            .route("/api/member/{generation}/{born}/{maker}/{slot}", get(member::<InPopulation>))
            .route("/api/numbers/{generation}/{place}", get(numbers::<InFront>))
            .route("/api/numbers/{generation}/{born}/{maker}/{slot}", get(numbers::<InPopulation>))
            .route_layer(middleware::from_fn_with_state(audience.clone(), of_the_same_run))
            .route("/", get(async || Html(page::starting_at("main", &Value::Null))))
            .route("/metrics", get(|shown| answer(shown, METRICS, |own: &Audience| own.viewer.metrics())))
            .route("/api/run", get(|shown| answer(shown, JSON, Audience::overview)))
            .route("/api/parting", get(parting));
        Ok(Self { audience: Some(audience.clone()), ..Self::serve(routes.with_state(audience), address)? })
    }

    pub fn of_runs(viewer: RunsViewer, address: Address) -> Result<Self> {
        let routes = Router::new()
            .route("/", get(async || Html(RunsViewer::page())))
            .route("/metrics", get(async || (StatusCode::NOT_FOUND, "Watch one run alone for its metrics.")))
            .route("/api/runs", get(|viewer| answer(viewer, JSON, RunsViewer::overview)));
        Self::serve(routes.with_state(Arc::new(viewer)), address)
    }

    pub fn of_study(viewer: StudyViewer, address: Address) -> Result<Self> {
        let routes = Router::new()
            .route("/", get(async || Html(StudyViewer::page())))
            .route("/metrics", get(|viewer| answer(viewer, METRICS, StudyViewer::metrics)))
            .route("/api/study", get(|viewer| answer(viewer, JSON, StudyViewer::overview)));
        Self::serve(routes.with_state(Arc::new(viewer)), address)
    }

    fn serve(routes: Router, address: Address) -> Result<Self> {
        let failed = |error| Error::failure(format!("cannot start the dashboard: {error}"), "Try again.");
        let listener = address.bind()?;
        let mut socket = listener.local_addr().map_err(failed)?;
        if socket.ip().is_unspecified() {
            socket.set_ip(if socket.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let routes = routes.fallback(async || (StatusCode::NOT_FOUND, "There is only / and /metrics."));
        Ok(Self { socket, audience: None, _listening: Listening::start(listener, address, routes).map_err(failed)? })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.socket)
    }

    pub fn port(&self) -> u16 {
        self.socket.port()
    }

    /// Whether a page has been opened at any time.
    pub fn was_seen(&self) -> bool {
        self.audience.as_ref().is_some_and(|audience| locked(&audience.polled).is_some())
    }

    /// If a page is open, hands it the run as a report, so that it stays whole when the server has gone.
    pub fn linger(&self) {
        let is_there = |audience: &&Arc<Audience>| locked(&audience.polled).is_some_and(|at| at.elapsed() < ABSENCE);
        if let Some(audience) = self.audience.as_ref().filter(is_there)
            && let Ok(recording) = audience.viewer.record(Occasion::Parting, Contents::default(), |_, _| {})
        {
            _ = audience.parting.set(recording.to_value().to_string());
            std::thread::sleep(HANDOVER);
        }
    }
}

impl Audience {
    fn note_page(&self) {
        *locked(&self.polled) = Some(Instant::now());
    }

    fn overview(&self) -> Result<String> {
        self.note_page();
        self.viewer.overview_for(if self.parting.get().is_some() { Occasion::Parting } else { self.occasion })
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

/// No page gets a part of another run than the one that it shows. The folder may change while an answer is made.
async fn of_the_same_run(State(audience): Shown<Audience>, request: Request, next: Next) -> Response {
    let shown = request.headers().get(RUN_HEADER).cloned();
    let response = next.run(request).await;
    match shown {
        Some(shown) if !audience.viewer.identity().is_ok_and(|identity| shown == identity) => {
            (StatusCode::CONFLICT, "The folder no longer holds this run.").into_response()
        }
        _ => response,
    }
}

/// Null while the search goes on.
async fn parting(State(audience): Shown<Audience>) -> Response {
    audience.note_page();
    let began = Instant::now();
    while audience.parting.get().is_none() && began.elapsed() < HOLD {
        tokio::time::sleep(HOLD / 20).await;
    }
    ([(header::CONTENT_TYPE, JSON)], audience.parting.get().map_or("null".into(), String::clone)).into_response()
}

async fn in_studio<T: Serialize>(
    shown: Shown<Audience>,
    work: impl FnOnce(&mut Studio) -> Result<T> + Send + 'static,
) -> Response {
    answer(shown, JSON, |audience| audience.viewer.in_studio(work).map(|made| to_json(&made))).await
}

async fn frame(shown: Shown<Audience>, Path(generation): Path<u64>) -> Response {
    answer(shown, JSON, move |audience| audience.viewer.frame(generation)).await
}

async fn saved_front(shown: Shown<Audience>, Path(generation): Path<u64>) -> Response {
    in_studio(shown, move |studio| studio.saved_front(generation)).await
}

async fn front(shown: Shown<Audience>, Path(generation): Path<u64>) -> Response {
    in_studio(shown, move |studio| studio.front(generation, PATIENCE)).await
}

async fn explanation(shown: Shown<Audience>, Path(generation): Path<u64>) -> Response {
    in_studio(shown, move |studio| studio.explanation(generation)).await
}

/// A path's way to name one member of one generation.
trait Place: Send + 'static {
    fn generation(&self) -> u64;
    fn pick(&self) -> Pick;
}

#[derive(Deserialize)]
struct InFront {
    generation: u64,
    place: usize,
}

impl Place for InFront {
    fn generation(&self) -> u64 {
        self.generation
    }

    fn pick(&self) -> Pick {
        Pick::Front(self.place)
    }
}

#[derive(Deserialize)]
struct InPopulation {
    generation: u64,
    born: u64,
    maker: u16,
    slot: u32,
}

impl Place for InPopulation {
    fn generation(&self) -> u64 {
        self.generation
    }

    fn pick(&self) -> Pick {
        Pick::Population(Id { generation: self.born, maker: self.maker, slot: self.slot })
    }
}

async fn member<P: Place>(shown: Shown<Audience>, Path(place): Path<P>) -> Response {
    in_studio(shown, move |studio| studio.member(place.generation(), place.pick())).await
}

async fn numbers<P: Place>(shown: Shown<Audience>, Path(place): Path<P>) -> Response {
    in_studio(shown, move |studio| studio.numbers(place.generation(), place.pick())).await
}
