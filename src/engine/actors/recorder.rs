//! The recorder actor. It has a thread of its own, so the search never waits for the disk unless it
//! gets too far ahead.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use ractor::{Actor, ActorProcessingErr, ActorRef, ActorRuntime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::{stopped, threads::Thread};
use crate::{
    Error, Result,
    search::{Step, messages::Transcript},
    store::Snapshot,
};

/// A batch is sent when it is this old, or holds this many scores or their weight in genes.
const OLDEST_BATCH: Duration = Duration::from_millis(250);
const FULLEST_BATCH: usize = 4096;
/// Mailboxes have no limit of their own. A snapshot takes over half, so that two never wait together.
const PLACES: u32 = 8;

/// Where the recorder puts what it is sent.
pub trait Sink: Send + 'static {
    fn record(&mut self, generations: Vec<(Transcript, Step)>) -> Result<()>;

    /// A sink that keeps no snapshots spares the search the work of making them.
    fn keeps_snapshots(&self) -> bool {
        false
    }

    fn save(&mut self, _snapshot: Snapshot, _model: &[u8]) -> Result<()> {
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct Nowhere;

impl Sink for Nowhere {
    fn record(&mut self, _: Vec<(Transcript, Step)>) -> Result<()> {
        Ok(())
    }
}

enum Record {
    Generations(Vec<(Transcript, Step)>),
    Snapshot(Box<Snapshot>, Vec<u8>),
    Close(oneshot::Sender<Result<()>>),
}

struct Post(Record, OwnedSemaphorePermit);

/// Holds the first failure. Nothing is written after it, since the logs must have no holes.
struct RecorderActor(Arc<OnceLock<Error>>);

impl Actor for RecorderActor {
    type Msg = Post;
    type State = Box<dyn Sink>;
    type Arguments = Box<dyn Sink>;

    async fn pre_start(&self, _: ActorRef<Post>, sink: Box<dyn Sink>) -> Result<Box<dyn Sink>, ActorProcessingErr> {
        Ok(sink)
    }

    async fn handle(&self, _: ActorRef<Post>, post: Post, sink: &mut Box<dyn Sink>) -> Result<(), ActorProcessingErr> {
        let Post(record, _place) = post;
        let done = match (record, self.0.get()) {
            (Record::Close(reply), failure) => {
                _ = reply.send(failure.cloned().map_or_else(|| sink.close(), Err));
                Ok(())
            }
            (_, Some(_)) => Ok(()),
            (Record::Generations(generations), None) => sink.record(generations),
            (Record::Snapshot(snapshot, model), None) => sink.save(*snapshot, &model),
        };
        if let Err(error) = done {
            _ = self.0.set(error);
        }
        Ok(())
    }
}

/// The coordinator's side of the recorder.
pub struct Recorder {
    pub keeps_snapshots: bool,
    actor: ActorRef<Post>,
    places: Arc<Semaphore>,
    failure: Arc<OnceLock<Error>>,
    batch: Vec<(Transcript, Step)>,
    weight: usize,
    sent: Instant,
    _thread: Thread,
}

impl Recorder {
    pub fn start(sink: Box<dyn Sink>) -> Result<Self> {
        let thread = Thread::start("bohta-recorder")?;
        let failure = Arc::<OnceLock<Error>>::default();
        let keeps_snapshots = sink.keeps_snapshots();
        let _entered = thread.handle.enter();
        let (actor, _) =
            ActorRuntime::spawn_instant(None, RecorderActor(failure.clone()), sink).map_err(|_| stopped("recorder"))?;
        let places = Arc::new(Semaphore::new(PLACES as usize));
        let batch = Vec::new();
        Ok(Self { keeps_snapshots, actor, places, failure, batch, weight: 0, sent: Instant::now(), _thread: thread })
    }

    pub async fn record(&mut self, transcript: Transcript, step: Step, now: Instant) -> Result<()> {
        let entries = transcript.exchanges.iter().flat_map(|exchange| &exchange.entries);
        let weights = entries.map(|entry| 1 + entry.genome.as_ref().map_or(0, |genome| genome.genes.len() / 64));
        self.weight += weights.sum::<usize>();
        self.batch.push((transcript, step));
        if self.weight >= FULLEST_BATCH || now - self.sent >= OLDEST_BATCH { self.flush().await } else { Ok(()) }
    }

    pub async fn save(&mut self, snapshot: Snapshot, model: Vec<u8>) -> Result<()> {
        self.flush().await?;
        self.post(Record::Snapshot(Box::new(snapshot), model), PLACES / 2 + 1).await
    }

    /// Waits until all that was sent is on disk.
    pub async fn close(&mut self) -> Result<()> {
        self.flush().await?;
        let (reply, closed) = oneshot::channel();
        self.post(Record::Close(reply), 1).await?;
        closed.await.map_err(|_| stopped("recorder"))?
    }

    async fn flush(&mut self) -> Result<()> {
        self.weight = 0;
        self.sent = Instant::now();
        let batch = std::mem::take(&mut self.batch);
        if batch.is_empty() { Ok(()) } else { self.post(Record::Generations(batch), 1).await }
    }

    async fn post(&self, record: Record, places: u32) -> Result<()> {
        let place = self.places.clone().acquire_many_owned(places).await.map_err(|_| stopped("recorder"))?;
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => self.actor.cast(Post(record, place)).map_err(|_| stopped("recorder")),
        }
    }
}
