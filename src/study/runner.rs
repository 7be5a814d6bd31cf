//! Fills the cores with whole runs.

use std::{
    num::NonZero,
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use super::{Job, Ledger, Record, Records, ledger::Pen};
use crate::{Error, Result, engine::Options};

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl Shard {
    /// Deals the jobs out in the order of their ids, so that no shard gets all of a slow method.
    pub fn keep(self, jobs: &mut Vec<Job>) {
        let mut ids: Vec<_> = jobs.iter().map(Job::id).collect();
        ids.sort_unstable();
        jobs.retain(|job| ids.binary_search(&job.id()).is_ok_and(|place| place % self.count == self.index - 1));
    }
}

pub struct Runner<'a> {
    ledger: &'a Ledger,
    options: &'a Options,
    keep_runs: bool,
    pen: Pen,
    pub records: Records,
}

impl<'a> Runner<'a> {
    pub fn new(ledger: &'a Ledger, options: &'a Options, keep_runs: bool) -> Result<Self> {
        Ok(Self { ledger, options, keep_runs, pen: ledger.pen(), records: ledger.records()? })
    }

    /// Those that have not been made, or have failed.
    pub fn missing<'j>(&self, jobs: &'j [Job]) -> Vec<&'j Job> {
        jobs.iter().filter(|job| self.records.measures(job.id()).is_none()).collect()
    }

    /// Makes what is missing of `jobs`, unless it is cancelled. `ended` hears of each run once it is recorded.
    pub fn run(&mut self, jobs: &[Job], mut ended: impl FnMut(&Job, &Record)) -> Result<()> {
        let jobs = self.missing(jobs);
        let _heartbeat = self.ledger.heartbeat();
        let next = AtomicUsize::new(0);
        let workers = self.options.threads.get().min(jobs.len());
        // Whole runs scale best, so a run gets several threads only where there are too few runs.
        let threads = NonZero::new(self.options.threads.get() / workers.max(1)).unwrap_or(NonZero::<usize>::MIN);
        let options = Options { threads, notify: Arc::new(|_| {}), ..self.options.clone() };
        let kept = self.keep_runs.then_some(self.ledger);
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in vec![sender; workers] {
                let jobs = &jobs;
                let next = &next;
                let options = &options;
                let work = move || {
                    while let Some(&job) =
                        jobs.get(next.fetch_add(1, Relaxed)).filter(|_| !options.cancel.load(Relaxed))
                    {
                        if attempt(job, kept, options).is_none_or(|record| sender.send((job, record)).is_err()) {
                            break;
                        }
                    }
                };
                let started = std::thread::Builder::new().spawn_scoped(scope, work);
                started
                    .map_err(|error| Error::failure(format!("cannot start a thread: {error}"), "Lower --threads."))?;
            }
            receiver.into_iter().try_for_each(|(job, record)| {
                self.pen.write(job.id(), &record)?;
                ended(job, &record);
                self.records.note(job.id(), record);
                Ok(())
            })
        })
    }
}

/// Nothing if it was interrupted.
fn attempt(job: &Job, kept: Option<&Ledger>, options: &Options) -> Option<Record> {
    let folder = kept.map(|ledger| ledger.run_folder(job.id()));
    match catch_unwind(AssertUnwindSafe(|| job.run(folder.as_deref(), options))) {
        Ok(Ok(measures)) => Some(Record::Done(Box::new(measures?))),
        Ok(Err(error)) => Some(Record::Failed(error.cause().into())),
        Err(_) => Some(Record::Failed("the run panicked".into())),
    }
}
