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
    evaluator: Mutex<Evaluator>,
}

impl Inline {
    pub fn new(setup: Arc<Setup>) -> Result<Self> {
        let (breeders, evaluator) = (Breeder::portfolio(&setup, |_| None)?, Evaluator::new(setup.clone()).into());
        Ok(Self { coordinator: Coordinator::default(), crew: Hands { setup, breeders, evaluator } })
    }

    pub fn breeders(&self) -> &[Breeder] {
        &self.crew.breeders
    }

    pub fn advance(&mut self) -> (Transcript, Step) {
        let setup = self.crew.setup.clone();
        match pin!(self.coordinator.advance(&setup, &mut self.crew)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(generation)) => generation,
            _ => unreachable!("a plain loop neither waits nor loses work"),
        }
    }
}

impl Evaluators for Hands {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        Ok(self.evaluator.lock().map_err(|_| Fault)?.evaluate(&job, 0..job.requests.len()))
    }
}

impl Crew for Hands {
    async fn breed(&mut self, orders: Vec<Order>) -> Result<Vec<Brood>, Fault> {
        let (mut breeders, mut broods) = (std::mem::take(&mut self.breeders), Vec::new());
        for (breeder, order) in breeders.iter_mut().zip(&orders) {
            broods.push(breeder.breed(order, &self.setup, self).await?);
        }
        self.breeders = breeders;
        Ok(broods)
    }
}
