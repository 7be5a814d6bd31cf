//! Thin actors around the search: they carry messages, keep time, and restart what panics.

mod breeders;
mod coordinator;
mod evaluators;
mod recorder;
mod threads;

use std::sync::Arc;

pub use coordinator::{Ending, Goal};
pub use recorder::{Nowhere, Sink};

use super::{
    Options,
    run::{Run, State},
};
use crate::{Error, Result};

/// Takes a search from `state` to its `goal`. When it returns, every actor and the sink are gone.
pub fn drive(run: &Arc<Run>, state: State, goal: Goal, sink: Box<dyn Sink>, options: &Options) -> Result<Ending> {
    let (home, threads) = threads::Threads::new(options.threads)?;
    let recorder = recorder::Recorder::start(sink)?;
    let (reply, ending) = tokio::sync::oneshot::channel();
    let brief =
        coordinator::Brief { run: run.clone(), goal, options: Arc::new(options.clone()), threads: threads.clone() };
    let ending = home.block_on(async {
        ractor::ActorRuntime::spawn_instant(None, brief, (state, recorder, reply)).ok()?;
        ending.await.ok()
    });
    drop(home);
    threads.stop();
    ending.unwrap_or_else(|| Err(stopped("coordinator")))
}

/// An actor that nothing can restart has panicked.
fn stopped(actor: &str) -> Error {
    Error::failure(format!("the {actor} stopped unexpectedly"), "This is a fault in bohta. The run can be resumed.")
}
