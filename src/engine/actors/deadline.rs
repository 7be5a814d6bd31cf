//! Giving up a generation that would outlast the time limit or an interruption. One recipe can train for minutes.
//!
//! The coordinator works on a copy of its state, so nothing of an abandoned generation is left, and a resumed run
//! computes it afresh.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Instant,
};

#[derive(Clone, Copy)]
pub enum Watching {
    /// The work must be finished, since there is no model without it.
    Nothing,
    /// Interruptions, and any time limit.
    Until(Option<Instant>),
}

pub struct Deadline {
    cancel: Arc<AtomicBool>,
    watching: Mutex<Watching>,
    has_passed: AtomicBool,
}

impl Deadline {
    pub fn new(cancel: Arc<AtomicBool>) -> Self {
        Self { cancel, watching: Mutex::new(Watching::Nothing), has_passed: false.into() }
    }

    /// Returns whether any work was given up since the last call.
    pub fn watch(&self, watching: Watching) -> bool {
        *self.watching.lock().unwrap_or_else(PoisonError::into_inner) = watching;
        self.has_passed.swap(false, SeqCst)
    }

    /// Whether an evaluator should give up its work.
    pub fn is_past(&self) -> bool {
        let Watching::Until(end) = *self.watching.lock().unwrap_or_else(PoisonError::into_inner) else { return false };
        if self.cancel.load(SeqCst) || end.is_some_and(|end| Instant::now() >= end) {
            self.has_passed.store(true, SeqCst);
        }
        self.has_passed.load(SeqCst)
    }
}
