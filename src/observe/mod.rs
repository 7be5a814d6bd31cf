//! Watching a search. It changes nothing that a run depends on, and knows nothing of how to search.

mod board;
mod comparison;
mod genes;
mod http;
mod ledger;
mod page;
mod progress;
mod prometheus;
mod recording;
mod runs;
mod server;
mod studio;
mod study;
mod timeline;
mod viewer;
mod vitals;

pub use board::{Board, Timing};
pub use comparison::{ComparedRun, Group, RunComparison, Sample, Setting};
pub use genes::{Gene, GeneLog, Genes};
pub use http::Address;
pub use progress::Progress;
pub(crate) use progress::park_cursor;
pub use recording::Contents;
pub use runs::RunsViewer;
pub use server::Server;
pub use study::StudyViewer;
pub use timeline::{Span, Timeline};
pub use viewer::{Viewer, latest_step};
pub use vitals::{Heartbeat, Monitor, Vitals};
