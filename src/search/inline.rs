//! The same search in a plain loop: what the actors are tested and timed against.

use std::{
    pin::pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use super::{
    Breeder, Coordinator, Crew, Evaluator, Evaluators, Fault, Scored, Setup, Step,
    messages::{Brood, Job, Order, Transcript},
};
use crate::Result;

pub struct Inline {
    pub coordinator: Coordinator,
    crew: Hands,
}

struct Hands {
    setup: Arc<Setup>,
    breeders: Vec<Breeder>,
    evaluator: OnTheSpot,
}

/// Scores on the caller's thread, so that nothing is ever waited for.
pub struct OnTheSpot(Mutex<Evaluator>);

impl OnTheSpot {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self(Evaluator::new(setup).into())
    }
}

impl Evaluators for OnTheSpot {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        Ok(self.0.lock().map_err(|_| Fault)?.evaluate(&job))
    }
}

/// The result of `work` that has only [`OnTheSpot`] to wait for.
pub fn at_once<T>(work: impl Future<Output = Result<T, Fault>>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(result)) => result,
        _ => unreachable!("a plain loop neither waits nor loses work"),
    }
}

impl Inline {
    pub fn new(setup: Arc<Setup>) -> Result<Self> {
        let breeders = Breeder::portfolio(&setup, |_| None)?;
        let evaluator = OnTheSpot::new(setup.clone());
        Ok(Self { coordinator: Coordinator::default(), crew: Hands { setup, breeders, evaluator } })
    }

    pub fn breeders(&self) -> &[Breeder] {
        &self.crew.breeders
    }

    pub fn advance(&mut self) -> (Transcript, Step) {
        let setup = self.crew.setup.clone();
        at_once(self.coordinator.advance(&setup, &mut self.crew))
    }
}

impl Evaluators for Hands {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        self.evaluator.evaluate(job).await
    }
}

impl Crew for Hands {
    async fn breed(&mut self, orders: Vec<Order>) -> Result<Vec<Brood>, Fault> {
        let mut breeders = std::mem::take(&mut self.breeders);
        let mut broods = Vec::new();
        for (breeder, order) in breeders.iter_mut().zip(&orders) {
            broods.push(breeder.breed(order, &self.setup, self).await?);
        }
        self.breeders = breeders;
        Ok(broods)
    }
}
