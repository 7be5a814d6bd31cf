//! Looking back at a run. What the folder holds is read, and the rest is recomputed. Nothing is written.

mod ancestry;
mod checkpoints;
mod dynamics;
mod frames;
mod message;
mod numbers;
mod portrait;
mod recorded;
mod verify;

use std::{
    ops::RangeInclusive,
    path::Path,
    sync::{Arc, OnceLock, mpsc},
};

pub use ancestry::Ancestor;
pub use checkpoints::{Checkpoint, Checkpoints, Improvements, Reading};
pub use dynamics::{Dynamics, Period, Tally};
pub use frames::{Frames, Scene};
pub use message::{Message, name_of};
pub use numbers::Block;
pub use portrait::{Portrait, Subject};
pub use recorded::{Dot, Records};
pub use verify::Verified;
pub(super) use verify::explain;

use super::{
    Options, Outcome, Summary,
    actors::{Ending, Goal, Nowhere, Sink, drive},
    changes::Foreign,
    run::{Run, State, coordinator_in},
};
use crate::{
    Error, Result,
    search::{Population, Step, messages::Transcript},
    store::{Checker, Folder, Manifest},
};

pub struct Replay {
    folder: Folder,
    manifest: Manifest,
    last: u64,
    options: Options,
    /// The data is loaded only if something has to be recomputed.
    run: OnceLock<Result<Arc<Run>>>,
}

/// Refuses a generation that the run does not have, and returns the last that it does.
pub(super) fn check_reached(folder: &Folder, generation: u64, flag: &str) -> Result<u64> {
    let root = folder.root().display();
    match folder.last_generation()? {
        None => Err(Error::input(format!("{root} has no generation yet"), "Wait for one, or run `bohta resume`.")),
        Some(last) if generation > last => {
            Err(Error::input(format!("{root} has no generation {generation}"), format!("Pass {flag} 0 to {last}.")))
        }
        Some(last) => Ok(last),
    }
}

impl Replay {
    /// The run up to generation `last`, or as far as it has got.
    pub fn open(root: &Path, last: Option<u64>, options: &Options) -> Result<Self> {
        let folder = Folder::open(root, options.disk.clone())?;
        let manifest = folder.manifest()?;
        let reached = check_reached(&folder, last.unwrap_or(0), "--to")?;
        Ok(Self { folder, manifest, last: last.unwrap_or(reached), options: options.clone(), run: OnceLock::new() })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn last_generation(&self) -> u64 {
        self.last
    }

    /// Visits each generation's row, from generation 0.
    pub fn history<E: From<Error>>(&self, visit: impl FnMut(&Step) -> Result<(), E>) -> Result<(), E> {
        self.folder.history(self.last, visit)
    }

    /// The summary and the model of a run that stopped at `generation`.
    pub fn outcome(&self, generation: u64) -> Result<Outcome> {
        Ok(self.reach(generation, true)?.into_outcome())
    }

    /// The same summary, read from a snapshot where the run stopped there or cannot be recomputed.
    pub fn summary(&self, generation: u64) -> Result<Summary> {
        let header = self.folder.snapshot_header(generation).ok();
        let is_own = self.manifest.is_reproducible(generation, generation, &self.options.registry);
        match header.and_then(|header| serde_json::from_value::<Summary>(header.summary).ok()) {
            Some(summary) if summary.stop_reason.is_some() || !is_own || self.run().is_err() => Ok(summary),
            _ => Ok(self.outcome(generation)?.summary),
        }
    }

    /// The summary of the newest snapshot up to `generation`, as it was saved.
    pub fn saved_summary(&self, generation: u64) -> Result<Option<Summary>> {
        let header = self.folder.newest(generation, &|_| {}, |generation| self.folder.snapshot_header(generation))?;
        Ok(header.and_then(|header| serde_json::from_value(header.summary).ok()))
    }

    pub fn records(&self) -> Records {
        Records::new(self.folder.clone())
    }

    /// The survivors of `generation`, with their genomes.
    pub fn population(&self, generation: u64) -> Result<Population> {
        let coordinator = match self.folder.snapshot(generation) {
            Ok(snapshot) => coordinator_in(&snapshot)?,
            Err(_) => match self.recorded_recipes(generation)? {
                Some(population) => return Ok(population),
                None => self.reach(generation, false)?.state.coordinator,
            },
        };
        Ok(coordinator.population().clone())
    }

    /// The journal holds recipes whole, and recomputing them would train every network again.
    fn recorded_recipes(&self, generation: u64) -> Result<Option<Population>> {
        self.check_has(generation)?;
        let mut records = self.records();
        let Some(transcript) = records.transcript(generation)? else { return Ok(None) };
        let members = transcript.survivors.clone().into_iter().map(|id| records.recipe(id));
        Ok(members.collect::<Result<Option<Vec<_>>>>()?.map(Population::from))
    }

    /// Visits the messages of each generation in turn. Thinned ones are recomputed and checked.
    pub fn transcripts<E: From<Error>>(
        &self,
        generations: RangeInclusive<u64>,
        mut visit: impl FnMut(Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut next, last) = generations.into_inner();
        self.check_has(last)?;
        while next <= last {
            let stretch = self.folder.stretch(next)?;
            let mut end = last.min(*stretch.generations.end());
            if stretch.is_thinned() {
                end = last.min(self.folder.thinned_end()?.saturating_sub(1)).max(end);
                let mut checker = Checker::new(&self.folder);
                self.recompute(self.state_before(next, end)?, end, |transcript, _| {
                    match checker.check(&transcript)? {
                        Some(mismatch) => Err(explain(&transcript, mismatch, &self.manifest.roster).into()),
                        None if transcript.generation >= next => visit(transcript),
                        None => Ok(()),
                    }
                })?;
            } else {
                stretch.transcripts(next..=end, &mut visit)?;
            }
            next = end + 1;
        }
        Ok(())
    }

    fn check_has(&self, generation: u64) -> Result<()> {
        if generation <= self.last { Ok(()) } else { check_reached(&self.folder, generation, "--to").map(drop) }
    }

    fn run(&self) -> Result<&Arc<Run>> {
        let load = || Run::new(self.manifest.clone(), self.folder.dataset(&self.manifest)?, &self.options);
        self.run.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// The newest state from which the generations `first` to `last` can be computed.
    fn state_before(&self, first: u64, last: u64) -> Result<State> {
        let newest =
            |last| self.folder.newest(last, &*self.options.notify, |generation| self.folder.snapshot(generation));
        let state = self.run()?.state(first.checked_sub(1).map(newest).transpose()?.flatten().as_ref())?;
        let Some(Foreign { maker, means }) =
            self.manifest.foreign(state.next_generation(), last, &self.options.registry)
        else {
            return Ok(state);
        };
        let nearest = state.generation().map(|start| format!(", or look at the snapshot of generation {start}"));
        Err(Error::input(
            format!("generation {} must be recomputed, and was made by {maker}", first.min(last)),
            format!("Use {means}{}.", nearest.unwrap_or_default()),
        ))
    }

    fn reach(&self, last: u64, outcome: bool) -> Result<Ending> {
        self.check_has(last)?;
        let state = self.state_before(last + 1, last)?;
        drive(self.run()?, state, Goal::Generation { last, outcome }, Box::new(Nowhere), &self.options)
    }

    /// Runs the actors beside the caller, who sees each generation from `state` to `last`.
    fn recompute<E: From<Error>>(
        &self,
        state: State,
        last: u64,
        mut visit: impl FnMut(Transcript, Step) -> Result<(), E>,
    ) -> Result<State, E> {
        let run = self.run()?;
        let (sender, batches) = mpsc::sync_channel(1);
        std::thread::scope(|scope| {
            let goal = Goal::Generation { last, outcome: false };
            let search = scope.spawn(move || drive(run, state, goal, Box::new(sender), &self.options));
            // Dropping the receiver early stops the search.
            let visited = batches.into_iter().flatten().try_for_each(|(transcript, step)| visit(transcript, step));
            let ending = search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            visited.and_then(|()| Ok(ending?.state))
        })
    }
}

impl Sink for mpsc::SyncSender<Vec<(Transcript, Step)>> {
    fn record(&mut self, generations: Vec<(Transcript, Step)>) -> Result<()> {
        self.send(generations).map_err(|_| Error::failure("the replay has no reader", "Nothing was changed."))
    }
}
