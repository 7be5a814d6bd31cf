//! An evaluator's work: compile each requested genome, take any gradient steps, and score it.

use std::{ops::Range, sync::Arc};

use rand::{SeedableRng, seq::SliceRandom};

use super::{
    Annealing, Candidate, Part, Problem, Request, Scored, Setup,
    candidate::Pair,
    messages::{Job, Purpose, Steps, Training},
};
use crate::{
    kernel::{Blocks, Descent, Kernel, Moments, Network, Subtotal},
    network::Vector,
    random::Stream,
};

/// Networks pass over the rows together while their values, about 128 kB, fit in the second-level cache.
const VALUES_TOGETHER: usize = 32_768;

/// An answer that lacks only its network's mean loss, whichever device computes that.
pub struct Unscored {
    answer: Scored,
    penalty: f32,
}

impl Unscored {
    /// For a request without gradient steps. Also returns the network to score.
    pub fn new(problem: &Problem, job: &Job, request: &Request) -> (Self, Network) {
        let (unscored, pair) = Self::compile(problem, job, request.unanswered());
        (unscored, Arc::try_unwrap(pair).map_or_else(|pair| pair.network.clone(), |pair| pair.network))
    }

    fn compile(problem: &Problem, job: &Job, mut answer: Scored) -> (Self, Arc<Pair>) {
        let Candidate { genome, score, compiled, .. } = &mut answer.candidate;
        let known = compiled.0.take().filter(|pair| Arc::ptr_eq(&pair.genome, genome));
        let pair =
            known.unwrap_or_else(|| Arc::new(Pair { genome: genome.clone(), network: problem.space.compile(genome) }));
        let network = &pair.network;
        score.size = problem.size(genome.neurons(), network);
        compiled.0 = job.subset.batch.is_some().then(|| pair.clone());
        // A saturated activation can hide an infinite weight, which no saved model may hold.
        let penalty = if network.is_finite() { network.penalty(job.l2()) } else { f32::INFINITY };
        (Self { answer, penalty }, pair)
    }

    pub fn scored(mut self, mean_loss: f32) -> Scored {
        self.answer.candidate.score.loss = mean_loss + self.penalty;
        self.answer
    }
}

/// An answer on a band of its job's rows.
pub struct Partial(Unscored, Subtotal);

impl Partial {
    /// Adds the next band.
    pub fn join(self, next: Self) -> Self {
        Self(self.0, self.1.join(next.1))
    }

    pub fn scored(self) -> Scored {
        self.0.scored(self.1.mean())
    }
}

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
        let kernel = Kernel::new(setup.isa);
        let descent = Descent::new(setup.isa);
        Self {
            setup,
            kernel,
            descent,
            batch: Default::default(),
            step_rows: Blocks::default(),
            held_out: Blocks::default(),
        }
    }

    pub fn evaluate(&mut self, job: &Job) -> Vec<Scored> {
        let slots: Vec<_> = (0..job.requests.len()).collect();
        let rows = self.setup.problem.rows_of(job);
        self.partials(job, &slots, 0..rows).into_iter().map(Partial::scored).collect()
    }

    /// The requests in `slots` on a `band` of the job's rows. A fold is always scored whole.
    pub fn partials(&mut self, job: &Job, slots: &[usize], band: Range<usize>) -> Vec<Partial> {
        let problem = self.setup.problem.clone();
        if let Some(batch) = &job.subset.batch
            && self.batch.0 != job.subset.batch
        {
            let rows = batch.iter().map(|&row| row as usize);
            self.batch.1.gather(&problem.training.features, rows, |row| problem.label(&problem.training, row));
            self.batch.0 = Some(batch.clone());
        }
        let mut answers = Vec::with_capacity(slots.len());
        let mut waiting = Vec::with_capacity(slots.len());
        let is_fold = job.purpose == Purpose::Calibrate;
        let mut values = 0;
        for (place, &slot) in slots.iter().enumerate() {
            let (answer, pair) = Unscored::compile(&problem, job, self.train(job, &job.requests[slot]));
            values += pair.network.parameters();
            waiting.push((answer, pair));
            if values >= VALUES_TOGETHER || place + 1 == slots.len() || is_fold {
                let rows = match is_fold {
                    true => self.held_out.all(),
                    false => problem.span(job).unwrap_or(self.batch.1.all()).part(band.start, band.len()),
                };
                let networks: Vec<_> = waiting.iter().map(|(_, pair)| &pair.network).collect();
                let subtotals = self.kernel.subtotals(&networks, rows, problem.loss);
                answers
                    .extend(waiting.drain(..).zip(subtotals).map(|((answer, _), subtotal)| Partial(answer, subtotal)));
                values = 0;
            }
        }
        answers
    }

    /// The request's genome after its gradient steps, if it has any, and as yet without a score.
    fn train(&mut self, job: &Job, request: &Request) -> Scored {
        let mut answer = request.unanswered();
        if let Some(steps) = &request.steps {
            let (network, last);
            (network, last, answer.trained_rows) = match &**steps {
                Steps::Epochs(training) => self.descend(job, request, training),
                Steps::Annealed(course) => self.anneal(job, request, course),
            };
            let genome = Arc::make_mut(&mut answer.candidate.genome);
            if network.is_finite() {
                genome.absorb(&network);
                answer.moments = Some(Arc::new(last));
            } else {
                // The bits of a NaN differ between machines, so none may reach a digest.
                genome.vector_mut(Vector::Weights).fill(f32::INFINITY);
            }
        }
        answer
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
        let count = batches.len();
        let mut shuffler = Stream::seed_from_u64(course.seed);
        let mut rows = 0;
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
        let problem = &self.setup.problem;
        let id = request.id;
        let rows = &problem.training;
        let loss = problem.smooth_loss();
        let mut shuffler = self.setup.stream(id.generation, usize::from(id.maker) << 16 ^ id.slot as usize, "epochs");
        let mut order: Vec<_> = (0..job.subset.stage_rows).collect();
        let mut best: Option<(f32, usize, Network)> = None;
        let mut epochs = 0;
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
                let now = self.kernel.score(network, problem.validation_blocks.all(), loss)[0];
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
