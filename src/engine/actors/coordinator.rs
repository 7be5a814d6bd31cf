//! The coordinator actor: one generation for each message, with the clock and the supervision.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use hdrhistogram::Histogram;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use super::{Site, breeders::Team, deadline::Watching, gpu::GpuEvaluator, recorder::Recorder};
use crate::{
    Error, Result,
    engine::{
        Outcome, Phase,
        run::{Run, State},
        summary::Percentiles,
        uncertainty::Uncertainty,
    },
    search::{Fault, StopReason, finish},
    store::{Header, Snapshot},
};

/// A fault that comes this often in one generation will not go away.
const MOST_FAULTS: u32 = 3;

#[derive(Clone, Copy)]
pub enum Goal {
    /// The scenario's limits, but not before generation `at_least`, which the run has reached already.
    /// The sink has a snapshot and a model of generation `saved`.
    Limits { at_least: u64, saved: Option<u64> },
    /// The state after this generation, and its outcome if asked for.
    Generation { last: u64, outcome: bool },
}

pub struct Ending {
    pub state: State,
    outcome: Option<Outcome>,
}

impl Ending {
    pub fn into_outcome(self) -> Outcome {
        self.outcome.expect("the goal asks for an outcome")
    }
}

pub(super) struct CoordinatorActor {
    pub run: Arc<Run>,
    pub goal: Goal,
    pub site: Arc<Site>,
}

pub struct Advance;

pub(super) struct Shell {
    /// Always between two generations, so that a failed one can be done again.
    state: State,
    team: Option<Team>,
    recorder: Recorder,
    reply: Option<oneshot::Sender<Result<Ending>>>,
    durations: Histogram<u64>,
    /// When this process took the search up, and the seconds that it had taken by then.
    began: Instant,
    seconds_before: f64,
    /// When the newest snapshot was taken, and of which generation.
    saved: (Instant, Option<u64>),
    /// What the last generation took.
    pace: Duration,
    /// The generation being computed, or summed up.
    at_work_on: u64,
    faults: u32,
    awaits_cause: bool,
}

enum Trouble {
    Fault,
    Error(Error),
}

impl From<Fault> for Trouble {
    fn from(_: Fault) -> Self {
        Self::Fault
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Handled = Result<(), ActorProcessingErr>;

impl Actor for CoordinatorActor {
    type Msg = Advance;
    type State = Shell;
    type Arguments = (State, Recorder, oneshot::Sender<Result<Ending>>);

    async fn pre_start(&self, myself: ActorRef<Advance>, start: Self::Arguments) -> Result<Shell, ActorProcessingErr> {
        let (state, recorder, reply) = start;
        let now = Instant::now();
        if let Some(limit) = self.run.scenario().stop.time {
            self.site.meters.time_allowed.set(limit.as_secs_f64() - state.seconds);
        }
        myself.cast(Advance)?;
        Ok(Shell {
            team: None,
            recorder,
            reply: Some(reply),
            durations: Histogram::new(2)?,
            began: self.site.options.began.filter(|_| matches!(self.goal, Goal::Limits { .. })).unwrap_or(now),
            seconds_before: state.seconds,
            saved: (now, if let Goal::Limits { saved, .. } = self.goal { saved } else { None }),
            pace: Duration::ZERO,
            at_work_on: 0,
            faults: 0,
            awaits_cause: false,
            state,
        })
    }

    async fn handle(&self, myself: ActorRef<Advance>, _: Advance, shell: &mut Shell) -> Handled {
        match self.turn(&myself, shell).await {
            Ok(None) => myself.cast(Advance)?,
            Ok(Some(ending)) => shell.end(Ok(ending)).await,
            Err(Trouble::Error(error)) => shell.end(Err(error)).await,
            Err(Trouble::Fault) => match shell.team.as_ref().and_then(Team::failure) {
                Some(error) => shell.end(Err(error.within(format!("generation {}", shell.at_work_on)))).await,
                // The dead actor's last words are on their way.
                None => shell.awaits_cause = true,
            },
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Advance>,
        event: SupervisionEvent,
        shell: &mut Shell,
    ) -> Handled {
        let SupervisionEvent::ActorFailed(actor, cause) = event else { return Ok(()) };
        let Some(culprit) = shell.team.as_ref().and_then(|team| team.describe(&actor)) else { return Ok(()) };
        let failure = format!("{culprit} failed in generation {}", shell.at_work_on);
        shell.team = None;
        shell.faults += 1;
        if shell.faults >= MOST_FAULTS {
            let mend = "The run is safe up to that generation. Once the fault is mended, `bohta resume` carries on.";
            shell.end(Err(Error::failure(format!("{failure}, {MOST_FAULTS} times over: {cause}"), mend))).await;
        } else {
            (self.site.options.notify)(&format!("{failure} and is being restarted: {cause}"));
            self.site.meters.restarts.increment(1);
            if std::mem::take(&mut shell.awaits_cause) {
                myself.cast(Advance)?;
            }
        }
        Ok(())
    }
}

impl CoordinatorActor {
    /// Ends the run if it is due, and else computes one generation. After a fault it can be called again.
    async fn turn(&self, myself: &ActorRef<Advance>, shell: &mut Shell) -> Result<Option<Ending>, Trouble> {
        if let Some(generation) = shell.state.generation() {
            shell.at_work_on = generation;
            let reason = self.stop_reason(generation, &shell.state);
            let ending = |shell: &Shell, outcome| Ok(Some(Ending { state: shell.state.clone(), outcome }));
            match (self.goal, reason) {
                (Goal::Generation { last, outcome }, _) if generation >= last => {
                    let outcome = if outcome { Some(self.conclude(myself, shell, true, None).await?) } else { None };
                    return ending(shell, outcome);
                }
                (Goal::Limits { .. }, Some(_)) => {
                    // Distilling takes too long for someone who has asked to stop.
                    let is_hurried =
                        reason == Some(StopReason::Interrupted) && shell.state.coordinator.recipes().is_some();
                    let outcome = self.conclude(myself, shell, !is_hurried, reason).await?;
                    return ending(shell, Some(outcome));
                }
                (_, Some(StopReason::Interrupted)) => {
                    return Err(Error::failure("the replay was interrupted", "Nothing was changed.").into());
                }
                _ if self.is_snapshot_due(generation, shell) => _ = self.conclude(myself, shell, false, None).await?,
                _ => {}
            }
        }
        self.advance(myself, shell).await?;
        Ok(None)
    }

    /// Works on a copy of the state, which takes its place only if the whole generation succeeds.
    async fn advance(&self, myself: &ActorRef<Advance>, shell: &mut Shell) -> Result<(), Trouble> {
        shell.at_work_on = shell.state.next_generation();
        let began = Instant::now();
        let setup = self.run.setup_of(shell.at_work_on);
        let watching = self.watching(shell);
        let mut entered = None;
        if !Arc::ptr_eq(setup, &shell.state.setup) {
            entered = Some(shell.state.entering(setup)?);
            shell.team = None;
        }
        let before = entered.as_ref().unwrap_or(&shell.state);
        let mut coordinator = before.coordinator.clone();
        let team = self.team(myself, &mut shell.team, before)?;
        self.site.deadline.watch(watching);
        let advanced = coordinator.advance(setup, team).await;
        let was_abandoned = self.site.deadline.watch(Watching::Nothing);
        if was_abandoned {
            // The sub-algorithms have moved on, and must start again from their copies.
            shell.team = None;
            shell.state.seconds = shell.seconds_at(Instant::now());
            return Ok(());
        }
        let (transcript, mut step) = advanced?;
        if let Some(entered) = entered {
            shell.state = entered;
        }
        if !team.bred.is_empty() {
            shell.state.breeders = std::mem::take(&mut team.bred);
        }
        let now = Instant::now();
        shell.state.coordinator = coordinator;
        shell.faults = 0;
        shell.pace = now - began;
        shell.state.seconds = shell.seconds_at(now);
        step.seconds = Some(shell.state.seconds as f32);
        if shell.state.coordinator.recipes().is_some_and(|search| search.improved_in == shell.at_work_on) {
            shell.state.improved_after = shell.state.seconds;
        }
        _ = shell.durations.record(shell.pace.as_nanos() as u64);
        self.site.meters.note(&step, shell.pace);
        self.site.options.follow.iter().for_each(|follow| follow(&step));
        Ok(shell.recorder.record(transcript, step, now).await?)
    }

    /// The next generation may be given up if there is a state to fall back on, and it is not in the journal already.
    fn watching(&self, shell: &Shell) -> Watching {
        match (self.goal, shell.state.generation()) {
            (Goal::Limits { at_least, .. }, Some(generation)) if generation >= at_least => {
                // A little late, so that the limit is seen to be reached whichever way the seconds are rounded.
                let left = |limit: Duration| {
                    limit
                        .saturating_sub(Duration::from_secs_f64(shell.seconds_before))
                        .saturating_add(Duration::from_micros(1))
                };
                Watching::Until(self.run.scenario().stop.time.and_then(|limit| shell.began.checked_add(left(limit))))
            }
            _ => Watching::Nothing,
        }
    }

    fn team<'a>(&self, myself: &ActorRef<Advance>, team: &'a mut Option<Team>, state: &State) -> Result<&'a mut Team> {
        match team {
            Some(team) => Ok(team),
            None => {
                let gpu = self.run.scorer_of(&state.setup)?.map(GpuEvaluator::start).transpose()?;
                let hired = Team::hire(state, gpu, &self.site, myself.get_cell());
                Ok(team.insert(hired.map_err(|_| super::stopped("coordinator"))?))
            }
        }
    }

    fn stop_reason(&self, generation: u64, state: &State) -> Option<StopReason> {
        let limit = match self.goal {
            Goal::Limits { at_least, .. } if generation >= at_least => {
                self.run.scenario().stop.reached(&state.coordinator, Duration::from_secs_f64(state.seconds))
            }
            _ => None,
        };
        limit.or(self.site.options.cancel.load(Relaxed).then_some(StopReason::Interrupted))
    }

    /// A run begins with a snapshot, so that `status` and `predict` work at once. So does each era, so
    /// that it can be recomputed without the ones before.
    fn is_snapshot_due(&self, generation: u64, shell: &Shell) -> bool {
        let (when, saved) = shell.saved;
        let begins = || saved.is_none() || self.run.manifest.eras.iter().any(|era| era.after == generation);
        let every = self.run.scenario().journal.snapshot_every;
        // Waiting for the timer itself would put up to a generation more at risk.
        let is_late = || when.elapsed() + shell.pace >= every;
        // A young run changes fast, so its model is also saved whenever its age has doubled.
        let has_doubled = || when.elapsed() >= Duration::from_secs_f64(shell.state.seconds / 2.0).max(every / 20);
        shell.recorder.keeps_snapshots && saved != Some(generation) && (begins() || is_late() || has_doubled())
    }

    /// Works out the front as it stands, and saves it with the state.
    async fn conclude(
        &self,
        myself: &ActorRef<Advance>,
        shell: &mut Shell,
        last: bool,
        stop_reason: Option<StopReason>,
    ) -> Result<Outcome, Trouble> {
        let began = Instant::now();
        let state = &shell.state;
        let finished =
            finish(&state.coordinator, &state.setup, self.team(myself, &mut shell.team, state)?, last).await?;
        self.site.meters.enter(Phase::Saving);
        let uncertainty = Uncertainty::of(&finished, &self.run.encoding, &state.setup.helpers);
        let mut outcome = Outcome::new(&self.run, state, finished, state.digest());
        uncertainty.add_to(&mut outcome.model);
        let summary = &mut outcome.summary;
        summary.stop_reason = stop_reason;
        summary.seconds = shell.seconds_at(Instant::now());
        summary.generation_seconds = Percentiles::of_nanoseconds(&shell.durations);
        if shell.recorder.keeps_snapshots {
            let generation = summary.generations;
            let summary = serde_json::to_value(summary).expect("a summary is plain data");
            let header = Header { generation, summary, ..Header::default() };
            shell.recorder.save(Snapshot { header, parts: state.parts() }, outcome.model.to_json()).await?;
            shell.saved = (Instant::now(), Some(generation));
            self.site.meters.snapshot_time.record(began.elapsed());
        }
        Ok(outcome)
    }
}

impl Shell {
    /// The time that the search has taken by `now`, over all resumes.
    fn seconds_at(&self, now: Instant) -> f64 {
        self.seconds_before + (now - self.began).as_secs_f64()
    }

    /// Also after an error, whatever was computed goes to the journal.
    async fn end(&mut self, ending: Result<Ending>) {
        self.team = None;
        let closed = self.recorder.close().await;
        if let Some(reply) = self.reply.take() {
            _ = reply.send(ending.and_then(|ending| closed.map(|()| ending)));
        }
    }
}
