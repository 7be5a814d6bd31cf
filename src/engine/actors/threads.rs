//! One single-threaded runtime for each thread, so that every actor has a known place.
//!
//! On a work-stealing runtime, an actor woken by a busy one waits in that thread's LIFO slot while
//! other cores idle. Threads start only when first needed, which a tiny search never makes them.

use std::{
    num::NonZero,
    ops::Range,
    sync::{Mutex, OnceLock},
    thread::JoinHandle,
};

use ractor::{Actor, ActorCell, ActorRef, ActorRuntime};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::oneshot,
};

use crate::{Error, Result, search::Fault};

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().build().map_err(no_thread)
}

fn no_thread(error: std::io::Error) -> Error {
    Error::failure(format!("cannot start a thread: {error}"), "Raise the limit on processes, or lower --threads.")
}

/// A runtime on a thread of its own. Dropping it drops its actors and waits for the thread.
pub struct Thread {
    pub handle: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Thread {
    pub fn start(name: &str) -> Result<Self> {
        let runtime = runtime()?;
        let (stop, stopped) = oneshot::channel();
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().name(name.into()).spawn(move || _ = runtime.block_on(stopped));
        Ok(Self { handle, running: Some((stop, thread.map_err(no_thread)?)) })
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

pub struct Threads {
    /// Place 0 is the coordinator's thread. The last place is a spare, which trains in its stead.
    places: Vec<OnceLock<Handle>>,
    started: Mutex<Vec<Thread>>,
}

impl Threads {
    /// Also returns the runtime of place 0, which the caller must drive.
    pub fn new(count: NonZero<usize>) -> Result<(Runtime, Self)> {
        /// More threads than any job has requests would only cost memory.
        const MOST: usize = 4096;
        let home = runtime()?;
        let others = (0..count.get().min(MOST)).map(|_| OnceLock::new());
        let places = [home.handle().clone().into()].into_iter().chain(others).collect();
        Ok((home, Self { places, started: Mutex::default() }))
    }

    pub fn count(&self) -> usize {
        self.places.len() - 1
    }

    /// The places that train networks by recipes. The actors on place 0 must not wait for that, if they need not.
    pub fn for_fits(&self) -> Range<usize> {
        if self.count() == 1 { 0..1 } else { 1..self.places.len() }
    }

    /// Starts an actor on the thread at `place`. It takes messages at once.
    pub fn spawn<A: Actor>(
        &self,
        place: usize,
        actor: A,
        arguments: A::Arguments,
        supervisor: &ActorCell,
    ) -> Result<ActorRef<A::Msg>, Fault> {
        // Where the system grants no more threads, the work is still right on this one.
        let start = || {
            let thread = Thread::start("bohta-worker").ok()?;
            let mut started = self.started.lock().ok()?;
            Some(started.push_mut(thread).handle.clone())
        };
        let _entered = self.places[place].get_or_init(|| start().unwrap_or_else(Handle::current)).enter();
        let spawned = ActorRuntime::spawn_linked_instant(None, actor, arguments, supervisor.clone());
        spawned.map(|(actor, _)| actor).map_err(|_| Fault)
    }

    /// Actors hold on to their threads, so no drop would ever come.
    pub fn stop(&self) {
        while let Some(thread) = self.started.lock().ok().and_then(|mut started| started.pop()) {
            drop(thread);
        }
    }
}
