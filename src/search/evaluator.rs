//! An evaluator's work: compile each requested genome, take any gradient steps, and score it.

use std::{ops::Range, sync::Arc};

use rand::seq::SliceRandom;

use super::{
    Candidate, Request, Score, Scored, Setup,
    messages::{Job, Training},
};
use crate::{
    kernel::{Blocks, Descent, Kernel, Moments, Network},
    network::Vector,
};

/// Networks pass over the rows together while their values, about 32 kB, fit in cache beside a block.
const VALUES_TOGETHER: usize = 8192;

/// It holds only scratch space, so any evaluator gives any request the same answer.
pub struct Evaluator {
    setup: Arc<Setup>,
    kernel: Kernel,
    descent: Descent,
    batch: (Option<Arc<[u32]>>, Blocks),
    step_rows: Blocks,
}

impl Evaluator {
    pub fn new(setup: Arc<Setup>) -> Self {
        let (kernel, descent) = (Kernel::new(setup.isa), Descent::new(setup.isa));
        Self { setup, kernel, descent, batch: Default::default(), step_rows: Blocks::default() }
    }

    /// Answers the requests in `slots`.
    pub fn evaluate(&mut self, job: &Job, slots: Range<usize>) -> Vec<Scored> {
        let problem = self.setup.problem.clone();
        if let Some(batch) = &job.subset.batch
            && self.batch.0 != job.subset.batch
        {
            let rows = batch.iter().map(|&row| row as usize);
            self.batch.1.gather(&problem.training.features, rows, |row| problem.label(&problem.training, row));
            self.batch.0 = Some(batch.clone());
        }
        let (mut answers, mut networks, mut values) = (Vec::with_capacity(slots.len()), Vec::new(), 0);
        for slot in slots.clone() {
            let mut answer = self.train(job, &job.requests[slot]);
            let network = problem.space.compile(&answer.candidate.genome);
            answer.candidate.score.size = problem.size(&answer.candidate.genome, &network);
            values += network.parameters();
            answers.push(answer);
            networks.push(network);
            if values >= VALUES_TOGETHER || slot + 1 == slots.end {
                let rows = problem.span(job).unwrap_or(self.batch.1.all());
                let (measures, first) =
                    (self.kernel.score(&networks, rows, problem.loss), answers.len() - networks.len());
                for ((answer, measure), network) in answers[first..].iter_mut().zip(measures).zip(networks.drain(..)) {
                    // A saturated activation can hide an infinite weight, which no saved model may hold.
                    if network.is_finite() {
                        answer.candidate.score.loss = measure.loss;
                    }
                }
                values = 0;
            }
        }
        answers
    }

    /// The request's genome after its gradient steps, if it has any, and as yet without a score.
    fn train(&mut self, job: &Job, request: &Request) -> Scored {
        let (mut genome, mut trained_rows, mut moments) = (request.genome.clone(), 0, None);
        if let Some(training) = &request.training {
            let (network, last, epochs) = self.descend(job, request, training);
            trained_rows = (epochs * job.subset.stage_rows) as u64;
            if network.is_finite() {
                Arc::make_mut(&mut genome).absorb(&network);
                moments = Some(Arc::new(last));
            } else {
                // The bits of a NaN differ between machines, so none may reach a digest.
                Arc::make_mut(&mut genome).vector_mut(Vector::Weights).fill(f32::INFINITY);
            }
        }
        let candidate = Candidate { id: request.id, genome, score: Score { loss: f32::INFINITY, size: 0 } };
        Scored { candidate, trained_rows, moments }
    }

    /// Returns the trained network, its rule's state, and the number of epochs taken.
    fn descend(&mut self, job: &Job, request: &Request, training: &Training) -> (Network, Moments, usize) {
        let (problem, id) = (&self.setup.problem, request.id);
        let (rows, loss) = (&problem.training, problem.smooth_loss());
        let mut shuffler = self.setup.stream(id.generation, usize::from(id.maker) << 16 ^ id.slot as usize, "epochs");
        let mut order: Vec<_> = (0..job.subset.stage_rows).collect();
        let (mut best, mut epochs): (Option<(f32, usize, Network)>, _) = (None, 0);
        self.descent.begin(problem.space.unfolded(&request.genome), (*training.moments).clone(), training.l2);
        while epochs < training.epochs {
            order.shuffle(&mut shuffler);
            for batch in order.chunks(training.batch) {
                self.step_rows.gather(&rows.features, batch.iter().copied(), |row| problem.label(rows, row));
                self.descent.step(self.step_rows.all(), loss, training.rule, training.rate);
            }
            epochs += 1;
            if let Some(patience) = training.patience {
                let network = std::slice::from_ref(self.descent.network());
                let now = self.kernel.score(network, problem.validation_blocks.all(), loss)[0].loss;
                match &best {
                    Some((lowest, then, _)) if *lowest <= now && epochs - then >= patience => break,
                    Some((lowest, ..)) if *lowest <= now => {}
                    _ => best = Some((now, epochs, network[0].clone())),
                }
            }
        }
        let (last, moments) = self.descent.end();
        (best.map_or(last, |best| best.2), moments, epochs)
    }
}
