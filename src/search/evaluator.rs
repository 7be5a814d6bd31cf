//! An evaluator's work: compile each requested genome, take any gradient steps, and score it.

use std::{ops::Range, sync::Arc};

use rand::{SeedableRng, seq::SliceRandom};

use super::{
    Annealing, Candidate, Part, Request, Score, Scored, Setup,
    messages::{Job, Purpose, Steps, Training},
};
use crate::{
    kernel::{Blocks, Descent, Kernel, Moments, Network},
    network::Vector,
    random::Stream,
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
    held_out: Blocks,
}

impl Evaluator {
    pub fn new(setup: Arc<Setup>) -> Self {
        let (kernel, descent) = (Kernel::new(setup.isa), Descent::new(setup.isa));
        Self {
            setup,
            kernel,
            descent,
            batch: Default::default(),
            step_rows: Blocks::default(),
            held_out: Blocks::default(),
        }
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
        let (is_fold, l2) = (job.purpose == Purpose::Calibrate, job.l2());
        for slot in slots.clone() {
            let mut answer = self.train(job, &job.requests[slot]);
            let network = problem.space.compile(&answer.candidate.genome);
            answer.candidate.score.size = problem.size(answer.candidate.genome.neurons(), &network);
            values += network.parameters();
            answers.push(answer);
            networks.push(network);
            if values >= VALUES_TOGETHER || slot + 1 == slots.end || is_fold {
                let rows = if is_fold { self.held_out.all() } else { problem.span(job).unwrap_or(self.batch.1.all()) };
                let (measures, first) =
                    (self.kernel.score(&networks, rows, problem.loss), answers.len() - networks.len());
                for ((answer, measure), network) in answers[first..].iter_mut().zip(measures).zip(networks.drain(..)) {
                    // A saturated activation can hide an infinite weight, which no saved model may hold.
                    if network.is_finite() {
                        answer.candidate.score.loss = measure.loss + network.penalty(l2);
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
        if let Some(steps) = &request.steps {
            let (network, last);
            (network, last, trained_rows) = match &**steps {
                Steps::Epochs(training) => self.descend(job, request, training),
                Steps::Annealed(course) => self.anneal(job, request, course),
            };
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

    fn anneal(&mut self, job: &Job, request: &Request, course: &Annealing) -> (Network, Moments, u64) {
        let problem = &self.setup.problem;
        let spans = match course.part {
            Part::Stage => vec![problem.training_blocks.all().part(0, job.subset.stage_rows)],
            Part::Known => vec![problem.training_blocks.all(), problem.validation_blocks.all()],
            Part::Without { fold } => {
                problem.pack(problem.rows_without(fold).collect(), &mut self.step_rows);
                problem.pack(problem.folds()[fold].clone().collect(), &mut self.held_out);
                vec![self.step_rows.all()]
            }
        };
        let l2 = course.penalty / spans.iter().map(|span| span.len()).sum::<usize>() as f32;
        let mut batches: Vec<_> = spans.iter().flat_map(|span| span.batches(course.batch)).collect();
        let (count, mut shuffler, mut rows) = (batches.len(), Stream::seed_from_u64(course.seed), 0);
        self.descent.begin(problem.space.unfolded(&request.genome), Moments::default(), l2);
        for step in 0..course.steps {
            if step % count == 0 {
                batches.shuffle(&mut shuffler);
            }
            self.descent.step(batches[step % count], problem.smooth_loss(), course.rule, course.rate_at(step));
            rows += batches[step % count].len() as u64;
        }
        (self.descent.end().0, Moments::default(), rows)
    }

    /// Returns the trained network, its rule's state, and the rows that went through its steps.
    fn descend(&mut self, job: &Job, request: &Request, training: &Training) -> (Network, Moments, u64) {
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
        (best.map_or(last, |best| best.2), moments, (epochs * order.len()) as u64)
    }
}
