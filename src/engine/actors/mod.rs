//! Thin actors around the search: they carry messages, keep time, and restart what panics.

mod assistance;
mod breeders;
mod coordinator;
mod deadline;
mod evaluators;
mod fits;
mod gpu;
mod recorder;
mod sharing;
mod threads;

use std::sync::Arc;

pub use coordinator::{Ending, Goal};
pub use recorder::{Nowhere, Sink};

use super::{
    Options,
    meters::Meters,
    run::{Run, State},
};
use crate::{Error, Result};

/// What all the actors of one search share.
struct Site {
    options: Options,
    threads: threads::Threads,
    meters: Meters,
    deadline: deadline::Deadline,
}

/// Takes a search from `state` to its `goal`. When it returns, every actor and the sink are gone.
pub fn drive(run: &Arc<Run>, state: State, goal: Goal, sink: Box<dyn Sink>, options: &Options) -> Result<Ending> {
    let (home, threads) = threads::Threads::new(options.threads)?;
    let recorder = recorder::Recorder::start(sink)?;
    let (reply, ending) = tokio::sync::oneshot::channel();
    // Recomputing the past is not the run's progress.
    let meters = || Meters::new(&run.manifest.roster, threads.count());
    let meters = match goal {
        Goal::Limits { .. } => meters(),
        Goal::Generation { .. } => metrics::with_local_recorder(&metrics::NoopRecorder, meters),
    };
    let site = Arc::new(Site {
        options: options.clone(),
        threads,
        meters,
        deadline: deadline::Deadline::new(options.cancel.clone()),
    });
    let actor = coordinator::CoordinatorActor { run: run.clone(), goal, site: site.clone() };
    let search = async {
        ractor::ActorRuntime::spawn_instant(None, actor, (state, recorder, reply)).ok()?;
        ending.await.ok()
    };
    // The caller's thread may be driving a runtime of its own, and no thread can drive two.
    let ending = std::thread::scope(|scope| scope.spawn(move || home.block_on(search)).join()).ok().flatten();
    site.threads.stop();
    ending.unwrap_or_else(|| Err(stopped("coordinator")))
}

/// An actor that nothing can restart has panicked.
fn stopped(actor: &str) -> Error {
    Error::failure(format!("the {actor} stopped unexpectedly"), "This is a fault in bohta. The run can be resumed.")
}
