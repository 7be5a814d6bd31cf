//! How a search is carried out. Only the device can change its result, and the run records that.

use std::{
    num::NonZero,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use super::Device;
use crate::{
    kernel::Isa,
    search::{
        Registry, Scored, Step,
        messages::{Brood, Job, Order},
    },
    store::{Disk, Folder, RealDisk},
};

/// A message on its way between two actors.
pub enum Seen<'a> {
    Order {
        maker: u16,
        order: &'a Order,
    },
    /// One evaluator's part of a job.
    Answers {
        job: &'a Job,
        scored: &'a [Scored],
    },
    Brood {
        maker: u16,
        generation: u64,
        brood: &'a Brood,
    },
}

type Follower = dyn Fn(&Step) + Send + Sync;
type Locked = dyn Fn(&Folder) + Send + Sync;
type Tap = dyn Fn(Seen<'_>) + Send + Sync;

#[derive(Clone)]
pub struct Options {
    /// The most threads that compute. By default, one for each core.
    pub threads: NonZero<usize>,
    pub isa: Isa,
    /// Where networks are scored. By default a new run takes the CPU, and any other stays where it was.
    pub device: Option<Device>,
    /// The sub-algorithms that scenarios can name.
    pub registry: Registry,
    /// Set this to stop with the run saved. A generation that is still training networks is given up.
    pub cancel: Arc<AtomicBool>,
    /// Receives each notice for the user. By default they are dropped.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
    pub disk: Arc<dyn Disk>,
    /// Gets the run's folder once it is locked. A clone keeps it locked.
    pub locked: Option<Arc<Locked>>,
    /// Sees each message inside the actor that handles it, on that actor's thread.
    pub tap: Option<Arc<Tap>>,
    /// Sees each generation's row of the history, also where no folder keeps it.
    pub follow: Option<Arc<Follower>>,
    /// When the run's time began to count, if that was before the search, as when a table had to be read.
    pub began: Option<Instant>,
    /// The least work that is worth waking another thread for. Sharing less made small tables slower.
    pub least_share: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            isa: Isa::default(),
            device: None,
            registry: Registry::default(),
            cancel: Arc::default(),
            notify: Arc::new(|_| {}),
            disk: Arc::new(RealDisk),
            locked: None,
            tap: None,
            follow: None,
            began: None,
            least_share: Duration::from_micros(150),
        }
    }
}

impl Options {
    pub(super) fn show(&self, message: Seen<'_>) {
        if let Some(tap) = &self.tap {
            tap(message);
        }
    }
}
