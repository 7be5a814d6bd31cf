//! Adam on the front: after each epoch in BOHTA-I, and at the end in BOHTA-P (thesis §8.3.2).

use crate::kernel::Rule;
use crate::search::{Candidate, Request, messages::Training, scenario::Refine};

impl Refine {
    pub(in crate::search) fn requests(&self, front: &[Candidate]) -> Vec<Request> {
        let training = Training {
            rule: Rule::Adam { beta1: self.beta1 as f32, beta2: self.beta2 as f32 },
            rate: self.rate as f32,
            l2: self.l2 as f32,
            batch: self.batch,
            epochs: self.most_epochs,
            patience: Some(self.patience),
            moments: Default::default(),
        };
        front.iter().map(|member| Request::new(member.genome.clone(), [member.id]).after(training.clone())).collect()
    }
}
