//! The GPU's evaluator actor, and the way of a job that divides between it and the CPU's evaluators.
//!
//! The actor holds jobs back while some sub-algorithm is still about to send one, so that a round of
//! the whole portfolio is one submission. No score depends on what shares its submission.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ractor::{Actor, ActorProcessingErr, ActorRef, ActorRuntime};
use tokio::sync::oneshot;

use super::{evaluators::Access, stopped, threads::Thread};
use crate::{
    Error, Result,
    engine::Seen,
    kernel::{
        Network,
        gpu::{Rows, Scorer},
    },
    search::{
        Evaluators, Fault, Problem, Scope, Scored, Unscored,
        messages::{Job, Request},
    },
};

enum ToGpu {
    /// One more party is about to send a job.
    Expect,
    Score(ScoringJob),
    /// One of them has sent it, or has none.
    Release,
}

struct ScoringJob {
    networks: Vec<Network>,
    rows: Rows,
    /// Whether its sender waits for nothing else, and so may soon send another.
    returns_soon: bool,
    reply: oneshot::Sender<(Vec<f32>, Option<Awaited>)>,
}

#[derive(Clone)]
struct Line {
    actor: ActorRef<ToGpu>,
    failure: Arc<OnceLock<Error>>,
}

/// While one exists, a job is about to come. It is dropped after a panic too, so nobody waits for ever.
pub(super) struct Awaited(Line);

impl Line {
    fn expect(&self) -> Awaited {
        _ = self.actor.cast(ToGpu::Expect);
        Awaited(self.clone())
    }

    /// For a job that got no answer. The actor has left the cause, unless it died itself.
    fn fault(&self) -> Fault {
        self.failure.get_or_init(|| stopped("GPU's evaluator"));
        Fault
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        _ = self.0.actor.cast(ToGpu::Release);
    }
}

struct GpuActor {
    scorer: Arc<Mutex<Scorer>>,
    failure: Arc<OnceLock<Error>>,
}

#[derive(Default)]
struct Queue {
    held: Vec<ScoringJob>,
    awaited: usize,
}

impl Actor for GpuActor {
    type Msg = ToGpu;
    type State = Queue;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<ToGpu>, (): ()) -> Result<Queue, ActorProcessingErr> {
        Ok(Queue::default())
    }

    async fn handle(
        &self,
        actor: ActorRef<ToGpu>,
        message: ToGpu,
        queue: &mut Queue,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            ToGpu::Expect => queue.awaited += 1,
            ToGpu::Score(scoring) => queue.held.push(scoring),
            ToGpu::Release => queue.awaited -= 1,
        }
        if queue.awaited == 0 {
            let line = Line { actor, failure: self.failure.clone() };
            while let Some(rows) = queue.held.first().map(|scoring| scoring.rows.clone()) {
                self.serve(queue, &rows, &line);
            }
        }
        Ok(())
    }
}

impl GpuActor {
    /// Answers all the jobs on `rows` together.
    fn serve(&self, queue: &mut Queue, rows: &Rows, line: &Line) {
        let mut scorings: Vec<_> = queue.held.extract_if(.., |scoring| scoring.rows == *rows).collect();
        let counts: Vec<_> = scorings.iter().map(|scoring| scoring.networks.len()).collect();
        let networks: Vec<_> = scorings.iter_mut().flat_map(|scoring| scoring.networks.drain(..)).collect();
        let mut losses = match self.scorer.lock().unwrap_or_else(PoisonError::into_inner).score(&networks, rows) {
            Ok(losses) => losses.into_iter(),
            // The dropped replies pass it on.
            Err(error) => return drop(self.failure.set(error)),
        };
        for (scoring, count) in scorings.into_iter().zip(counts) {
            // Counted here and not by a message, which the next job of the first to be answered could overtake.
            queue.awaited += usize::from(scoring.returns_soon);
            let awaited = scoring.returns_soon.then(|| Awaited(line.clone()));
            _ = scoring.reply.send((losses.by_ref().take(count).collect(), awaited));
        }
    }
}

/// The actor, on a thread of its own since it sleeps while the GPU works. A restart cannot bring a
/// lost device back, so it is not supervised: it leaves the cause for the coordinator.
pub(super) struct GpuEvaluator {
    line: Line,
    _thread: Thread,
}

impl GpuEvaluator {
    pub fn start(scorer: Arc<Mutex<Scorer>>) -> Result<Self> {
        let thread = Thread::start("bohta-gpu")?;
        let failure = Arc::default();
        let actor = GpuActor { scorer, failure: Arc::clone(&failure) };
        let _entered = thread.handle.enter();
        let (actor, _) = ActorRuntime::spawn_instant(None, actor, ()).map_err(|_| stopped("GPU's evaluator"))?;
        Ok(Self { line: Line { actor, failure }, _thread: thread })
    }

    pub fn expect(&self) -> Awaited {
        self.line.expect()
    }

    pub fn failure(&self) -> Option<Error> {
        self.line.failure.get().cloned()
    }
}

/// The evaluators as one party sees them for one turn, which cannot tell whether a GPU is among them.
pub(super) struct Route<'a> {
    cpu: &'a Access,
    line: Option<Line>,
    awaited: Mutex<Option<Awaited>>,
}

impl<'a> Route<'a> {
    pub fn new(cpu: &'a Access, awaited: Option<Awaited>) -> Self {
        Self { cpu, line: awaited.as_ref().map(|awaited| awaited.0.clone()), awaited: awaited.into() }
    }

    fn swap(&self, awaited: Option<Awaited>) -> Option<Awaited> {
        std::mem::replace(&mut self.awaited.lock().unwrap_or_else(PoisonError::into_inner), awaited)
    }

    async fn divide(&self, job: Arc<Job>, line: &Line) -> Result<Vec<Scored>, Fault> {
        let site = &self.cpu.pool.site;
        let problem = &*self.cpu.pool.setup.problem;
        let is_for_cpu = |request: &Request| request.steps.is_some();
        let awaited = self.swap(None).unwrap_or_else(|| line.expect());
        let (stepping, plain): (Vec<_>, Vec<_>) = job.requests.iter().partition(|request| is_for_cpu(request));
        if plain.is_empty() {
            drop(awaited);
            return self.cpu.evaluate(job.clone()).await;
        }

        let _in_flight = site.meters.job();
        let (unscored, networks): (Vec<_>, _) =
            plain.iter().map(|request| Unscored::new(problem, &job, request)).unzip();
        let (reply, answer) = oneshot::channel();
        let scoring = ScoringJob { networks, rows: rows_of(problem, &job), returns_soon: stepping.is_empty(), reply };
        line.actor.cast(ToGpu::Score(scoring)).map_err(|_| line.fault())?;
        drop(awaited);
        let mut trained = Vec::new().into_iter();
        if !stepping.is_empty() {
            let part = Job {
                requests: stepping.into_iter().cloned().collect(),
                rows: job.rows.clone(),
                foreseen: Vec::new(),
                ..*job
            };
            trained = self.cpu.evaluate(part.into()).await?.into_iter();
        }
        let (losses, awaited) = answer.await.map_err(|_| line.fault())?;
        self.swap(awaited);
        let scored: Vec<_> = unscored.into_iter().zip(losses).map(|(answer, loss)| answer.scored(loss)).collect();
        site.options.show(Seen::Answers { job: &job, scored: &scored });
        let mut scored = scored.into_iter();
        Ok(job
            .requests
            .iter()
            .filter_map(|request| if is_for_cpu(request) { trained.next() } else { scored.next() })
            .collect())
    }
}

impl Evaluators for Route<'_> {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        match &self.line {
            Some(line) => self.divide(job, line).await,
            None => self.cpu.evaluate(job).await,
        }
    }
}

/// On the GPU, the validation rows follow the training rows.
fn rows_of(problem: &Problem, job: &Job) -> Rows {
    match job.rows.scored.clone() {
        Scope::Training(range) => Rows::Range(range),
        Scope::Batch(list) => Rows::List(list[..].into()),
        Scope::Own { .. } => unreachable!("fits stay on the CPU"),
        Scope::Validation => Rows::Range(problem.training.len()..problem.training.len() + problem.validation.len()),
    }
}
