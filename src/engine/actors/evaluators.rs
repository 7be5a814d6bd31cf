//! The evaluator actors, one on each thread, and how many of them a job is worth.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::{Duration, Instant},
};

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

use super::{Site, sharing::Shared};
use crate::{
    engine::Seen,
    search::{Evaluator, Evaluators, Fault, Scored, Setup, messages::Job},
};

/// The answers that one evaluator found, their slots, and the nanoseconds that it worked.
type Done = (Vec<Scored>, Vec<usize>, u64);

struct Work(Arc<Shared>, mpsc::UnboundedSender<Done>);

struct EvaluatorActor {
    site: Arc<Site>,
    died: Arc<AtomicBool>,
}

/// Raises its flag if a panic unwinds past it.
struct Tripwire<'a>(&'a AtomicBool);

impl Drop for Tripwire<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.store(true, SeqCst);
        }
    }
}

impl Actor for EvaluatorActor {
    type Msg = Work;
    type State = Evaluator;
    type Arguments = Arc<Setup>;

    async fn pre_start(&self, _: ActorRef<Work>, setup: Arc<Setup>) -> Result<Evaluator, ActorProcessingErr> {
        let site = self.site.clone();
        Ok(Evaluator::new(setup).abandoned_when(move || site.deadline.is_past()))
    }

    async fn handle(&self, _: ActorRef<Work>, work: Work, evaluator: &mut Evaluator) -> Result<(), ActorProcessingErr> {
        let _tripwire = Tripwire(&self.died);
        let Work(shared, reply) = work;
        let began = Instant::now();
        let mut answers = Vec::new();
        let mut answered = Vec::new();
        let mut has_worked = false;
        while let Some((slots, rows)) = shared.take() {
            let known = answers.len();
            for (&slot, partial) in slots.iter().zip(evaluator.partials(&shared.job, slots, rows.clone())) {
                if let Some(answer) = shared.hand_in(slot, &rows, partial) {
                    answers.push(answer);
                    answered.push(slot);
                }
            }
            if answers.len() > known {
                self.site.options.show(Seen::Answers { job: &shared.job, scored: &answers[known..] });
            }
            has_worked = true;
        }
        if has_worked {
            let took = began.elapsed();
            if shared.sharers > 1 {
                linger(self.site.options.least_share.min(took / 4));
            }
            let took = took.as_nanos() as u64;
            self.site.meters.busy_nanoseconds.increment(took);
            // The sender has given up if another evaluator failed.
            _ = reply.send((answers, answered, took));
        }
        Ok(())
    }
}

/// Keeps this thread from sleeping for a while, since the others' answers or the next job are about to come and
/// waking is slow. Its actors still run. On a busy machine the time is lost, so it must be short beside the work.
fn linger(time: Duration) {
    let end = Instant::now() + time;
    tokio::spawn(async move {
        while Instant::now() < end {
            tokio::task::yield_now().await;
        }
    });
}

pub(super) struct Pool {
    pub setup: Arc<Setup>,
    pub site: Arc<Site>,
    supervisor: ActorCell,
    actors: Vec<OnceLock<Result<ActorRef<Work>, Fault>>>,
    /// Whether any evaluator has panicked.
    died: Arc<AtomicBool>,
    /// The time that a unit of [`Setup::effort`] has lately taken, as the bits of an `f64`.
    nanoseconds_per_effort: AtomicU64,
    /// Spreads the helpers of jobs that are under way together.
    turn: AtomicUsize,
}

impl Pool {
    pub fn new(setup: Arc<Setup>, site: Arc<Site>, supervisor: ActorCell) -> Self {
        let actors = (0..site.threads.count()).map(|_| OnceLock::new()).collect();
        let nanoseconds_per_effort = 0.02_f64.to_bits().into();
        Self { setup, site, supervisor, actors, died: Arc::default(), nanoseconds_per_effort, turn: 0.into() }
    }

    pub fn cells(&self) -> impl Iterator<Item = ActorCell> {
        self.actors.iter().filter_map(|actor| Some(actor.get()?.as_ref().ok()?.get_cell()))
    }

    fn send(&self, place: usize, work: Work) -> Result<(), Fault> {
        let parts = || (EvaluatorActor { site: self.site.clone(), died: self.died.clone() }, self.setup.clone());
        let actor = self.actors[place].get_or_init(|| self.site.threads.spawn(place, parts(), &self.supervisor));
        actor.as_ref().map_err(|_| Fault)?.cast(work).map_err(|_| Fault)?;
        // A message that lands in a mailbox just as it closes is neither handled nor dropped, and its
        // sender would wait for ever. The flag is up before the mailbox closes.
        if self.died.load(SeqCst) { Err(Fault) } else { Ok(()) }
    }
}

/// The pool as an actor on the thread `home` uses it.
#[derive(Clone)]
pub(super) struct Access {
    pub pool: Arc<Pool>,
    pub home: usize,
}

impl Evaluators for Access {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        let _in_flight = self.pool.site.meters.job();
        let pool = &self.pool;
        let count = job.requests.len();
        let effort: f64 = job.requests.iter().map(|request| pool.setup.effort(&job, request)).sum();
        let rate = f64::from_bits(pool.nanoseconds_per_effort.load(Relaxed));
        let worthwhile = (effort * rate / pool.site.options.least_share.as_nanos() as f64) as usize;
        let shared = Arc::new(Shared::new(job, &pool.setup, worthwhile.clamp(1, pool.actors.len())));
        let sharers = shared.sharers;
        let (reply, mut replies) = mpsc::unbounded_channel();
        let first = pool.turn.fetch_add(sharers - 1, Relaxed);
        for helper in 0..sharers - 1 {
            let place = (self.home + 1 + first.wrapping_add(helper) % (pool.actors.len() - 1)) % pool.actors.len();
            pool.send(place, Work(shared.clone(), reply.clone()))?;
        }
        pool.send(self.home, Work(shared, reply))?;

        let mut answers = vec![None; count];
        let mut missing = count;
        let mut nanoseconds = 0;
        while missing > 0 {
            // The channel closes early only if an evaluator died with slots in hand.
            let (scored, slots, took) = replies.recv().await.ok_or(Fault)?;
            missing = missing - slots.len();
            nanoseconds = nanoseconds + took;
            slots.into_iter().zip(scored).for_each(|(slot, answer)| answers[slot] = Some(answer));
        }
        // A thread that lost its core for a while must not make small jobs look large.
        let measured = (nanoseconds as f64 / effort).min(2.0 * rate);
        pool.nanoseconds_per_effort.store((0.75 * rate + 0.25 * measured).to_bits(), Relaxed);
        answers.into_iter().map(|answer| answer.ok_or(Fault)).collect()
    }
}
