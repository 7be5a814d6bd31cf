//! The evaluator actors, one on each thread, and the sharing of a job between them.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::Instant,
};

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

use super::Site;
use crate::{
    engine::Seen,
    search::{Evaluator, Evaluators, Fault, Scored, Setup, messages::Job},
};

/// A job that several evaluators take slots from, so that a slow or late one holds nobody up.
struct Shared {
    job: Arc<Job>,
    next: AtomicUsize,
    sharers: usize,
}

impl Shared {
    /// Parts shrink as the job runs out, so that all evaluators end together.
    fn take(&self) -> Option<Range<usize>> {
        let all = self.job.requests.len();
        let end = |start: usize| if self.sharers == 1 { all } else { start + (all - start).div_ceil(3 * self.sharers) };
        let start = self.next.fetch_update(Relaxed, Relaxed, |start| (start < all).then(|| end(start))).ok()?;
        Some(start..end(start))
    }
}

/// The parts of a job that one evaluator did, each with its first slot, and the nanoseconds they took.
type Done = (Vec<(usize, Vec<Scored>)>, u64);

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
        Ok(Evaluator::new(setup))
    }

    async fn handle(&self, _: ActorRef<Work>, work: Work, evaluator: &mut Evaluator) -> Result<(), ActorProcessingErr> {
        let _tripwire = Tripwire(&self.died);
        let (Work(shared, reply), began, mut parts) = (work, Instant::now(), Vec::new());
        while let Some(slots) = shared.take() {
            let (first, scored) = (slots.start, evaluator.evaluate(&shared.job, slots));
            self.site.options.show(Seen::Answers { job: &shared.job, scored: &scored });
            parts.push((first, scored));
        }
        if !parts.is_empty() {
            // The sender has given up if another evaluator failed.
            _ = reply.send((parts, began.elapsed().as_nanos() as u64));
        }
        Ok(())
    }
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
        let (pool, count) = (&self.pool, job.requests.len());
        let (effort, rate) = (pool.setup.effort(&job), f64::from_bits(pool.nanoseconds_per_effort.load(Relaxed)));
        let worthwhile = (effort * rate / pool.site.options.least_share.as_nanos() as f64) as usize;
        let sharers = worthwhile.min(count).clamp(1, pool.actors.len());
        let (shared, (reply, mut replies)) =
            (Arc::new(Shared { job, next: 0.into(), sharers }), mpsc::unbounded_channel());
        let first = pool.turn.fetch_add(sharers - 1, Relaxed);
        for helper in 0..sharers - 1 {
            let place = (self.home + 1 + first.wrapping_add(helper) % (pool.actors.len() - 1)) % pool.actors.len();
            pool.send(place, Work(shared.clone(), reply.clone()))?;
        }
        pool.send(self.home, Work(shared, reply))?;

        let (mut parts, mut answered, mut nanoseconds) = (Vec::new(), 0, 0);
        while answered < count {
            // The channel closes early only if an evaluator died with slots in hand.
            let (done, took) = replies.recv().await.ok_or(Fault)?;
            answered += done.iter().map(|(_, scored)| scored.len()).sum::<usize>();
            nanoseconds += took;
            parts.extend(done);
        }
        pool.site.meters.busy_nanoseconds.increment(nanoseconds);
        // A thread that lost its core for a while must not make small jobs look large.
        let measured = (nanoseconds as f64 / effort).min(2.0 * rate);
        pool.nanoseconds_per_effort.store((0.75 * rate + 0.25 * measured).to_bits(), Relaxed);
        parts.sort_unstable_by_key(|(first, _)| *first);
        let all = parts.into_iter().map(|(_, scored)| scored).reduce(|mut all, more| {
            all.extend(more);
            all
        });
        Ok(all.unwrap_or_default())
    }
}
