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

use super::{
    Site,
    assistance::{Assistance, Lead},
    fits::{Fits, Task},
    sharing::Shared,
};
use crate::{
    engine::{Phase, Seen},
    search::{Evaluator, Evaluators, Fault, Scope, Scored, Setup, messages::Job},
};

/// The answers that one evaluator found, their slots, and the nanoseconds that it worked.
type Done = (Vec<Scored>, Vec<usize>, u64);

enum Work {
    Share(Arc<Shared>, mpsc::UnboundedSender<Done>),
    /// There are fits in the queue.
    Fits,
}

struct EvaluatorActor {
    site: Arc<Site>,
    died: Arc<AtomicBool>,
    fits: Arc<Fits>,
}

/// If a panic unwinds past it, nobody is left waiting for this evaluator.
struct Tripwire<'a>(&'a EvaluatorActor);

impl Drop for Tripwire<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.died.store(true, SeqCst);
            self.0.fits.close();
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
        let _tripwire = Tripwire(self);
        match work {
            Work::Share(shared, reply) => self.share_in(&shared, &reply, evaluator),
            Work::Fits => self.work_on_fits(evaluator),
        }
        Ok(())
    }
}

impl EvaluatorActor {
    fn work_on_fits(&self, evaluator: &mut Evaluator) {
        loop {
            if let Some((task, lead)) = self.fits.take() {
                self.busy(|| self.fit(task, lead, evaluator));
            } else if !self
                .fits
                .assistance
                .assist(|task| self.busy(|| evaluator.assist(task)), || self.fits.has_waiting())
            {
                return;
            }
        }
    }

    fn busy<T>(&self, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.site.meters.busy_nanoseconds.increment(began.elapsed().as_nanos() as u64);
        result
    }

    fn fit(&self, task: Task, lead: Lead<'_>, evaluator: &mut Evaluator) {
        let mut answer = evaluator.fit(&task.request, &|| task.checkpoints.load(Relaxed), Some(&lead));
        drop(lead);
        if !task.is_foreseen {
            answer = answer.cut_to(&task.request);
            self.site.options.show(Seen::Answers { job: &task.job, scored: std::slice::from_ref(&answer) });
        }
        self.site.meters.networks_trained.increment(1);
        _ = task.reply.send(answer);
    }

    fn share_in(&self, shared: &Shared, reply: &mpsc::UnboundedSender<Done>, evaluator: &mut Evaluator) {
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
    pub fits: Arc<Fits>,
    /// The time that a unit of [`Setup::effort`] has lately taken, as the bits of an `f64`.
    nanoseconds_per_effort: AtomicU64,
    /// Spreads the helpers of jobs that are under way together.
    turn: AtomicUsize,
}

impl Pool {
    pub fn new(setup: Arc<Setup>, site: Arc<Site>, supervisor: ActorCell) -> Self {
        let actors = (0..=site.threads.count()).map(|_| OnceLock::new()).collect();
        let nanoseconds_per_effort = 0.02_f64.to_bits().into();
        Self {
            fits: Fits::new(Assistance::new(site.options.least_share)).into(),
            setup,
            site,
            supervisor,
            actors,
            died: Arc::default(),
            nanoseconds_per_effort,
            turn: 0.into(),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = ActorCell> {
        self.actors.iter().filter_map(|actor| Some(actor.get()?.as_ref().ok()?.get_cell()))
    }

    fn send(&self, place: usize, work: Work) -> Result<(), Fault> {
        let actor = self.actors[place].get_or_init(|| {
            let actor = EvaluatorActor { site: self.site.clone(), died: self.died.clone(), fits: self.fits.clone() };
            self.site.threads.spawn(place, actor, self.setup.clone(), &self.supervisor)
        });
        actor.as_ref().map_err(|_| Fault)?.cast(work).map_err(|_| Fault)?;
        // A message that lands in a mailbox just as it closes is neither handled nor dropped, and its
        // sender would wait for ever. The flag is up before the mailbox closes.
        if self.died.load(SeqCst) { Err(Fault) } else { Ok(()) }
    }

    async fn fit(&self, job: &Arc<Job>) -> Result<Vec<Scored>, Fault> {
        let places = self.site.threads.for_fits();
        let tickets = self.fits.submit(job, places.len() > 1);
        for place in places {
            self.send(place, Work::Fits)?;
        }
        let mut answers = Vec::with_capacity(tickets.len());
        for (mut ticket, request) in tickets.into_iter().zip(&job.requests) {
            let mut answer = (&mut ticket.answer).await.map_err(|_| Fault)?;
            // The answer may be cut short, and nothing that would follow from it is worth waiting for.
            if self.site.deadline.is_past() {
                return Err(Fault);
            }
            if ticket.was_foreseen {
                answer = answer.cut_to(request);
                self.site.options.show(Seen::Answers { job, scored: std::slice::from_ref(&answer) });
            }
            answers.push(answer);
        }
        Ok(answers)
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
        pool.site.meters.enter(Phase::of(job.purpose));
        if matches!(job.rows.scored, Scope::Own { .. }) {
            return pool.fit(&job).await;
        }
        let threads = pool.site.threads.count();
        let count = job.requests.len();
        let effort: f64 = job.requests.iter().map(|request| pool.setup.effort(&job, request)).sum();
        let rate = f64::from_bits(pool.nanoseconds_per_effort.load(Relaxed));
        let worthwhile = (effort * rate / pool.site.options.least_share.as_nanos() as f64) as usize;
        let shared = Arc::new(Shared::new(job, &pool.setup, worthwhile.clamp(1, threads)));
        let sharers = shared.sharers;
        let (reply, mut replies) = mpsc::unbounded_channel();
        let first = pool.turn.fetch_add(sharers - 1, Relaxed);
        for helper in 0..sharers - 1 {
            let place = (self.home + 1 + first.wrapping_add(helper) % (threads - 1)) % threads;
            pool.send(place, Work::Share(shared.clone(), reply.clone()))?;
        }
        pool.send(self.home, Work::Share(shared, reply))?;

        let mut answers = vec![None; count];
        let mut missing = count;
        let mut nanoseconds = 0;
        while missing > 0 {
            // The channel closes early only if an evaluator died with slots in hand.
            let (scored, slots, took) = replies.recv().await.ok_or(Fault)?;
            missing -= slots.len();
            nanoseconds += took;
            slots.into_iter().zip(scored).for_each(|(slot, answer)| answers[slot] = Some(answer));
        }
        // A thread that lost its core for a while must not make small jobs look large.
        let measured = (nanoseconds as f64 / effort).min(2.0 * rate);
        pool.nanoseconds_per_effort.store((0.75 * rate + 0.25 * measured).to_bits(), Relaxed);
        answers.into_iter().map(|answer| answer.ok_or(Fault)).collect()
    }
}
