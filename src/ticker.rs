//! A thread that does something now and then.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread::JoinHandle,
    time::{Duration, Instant},
};

/// It ticks until it is dropped. A search goes on without it if no thread can be had.
pub struct Ticker(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Ticker {
    /// Both `pause` and `tick` are told the time since the start.
    pub fn start(
        pause: impl Fn(Duration) -> Duration + Send + 'static,
        mut tick: impl FnMut(Duration) + Send + 'static,
    ) -> Self {
        let (stop, stopped) = mpsc::channel();
        let began = Instant::now();
        let run = move || {
            while stopped.recv_timeout(pause(began.elapsed())) == Err(RecvTimeoutError::Timeout) {
                tick(began.elapsed());
            }
        };
        Self(std::thread::Builder::new().spawn(run).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
