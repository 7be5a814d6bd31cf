//! An evaluator's work: compile each requested genome, take any gradient steps, and score it.

use std::{
    ops::{ControlFlow, Range},
    sync::Arc,
};

use super::{
    Assistants, BlockTask, fitting,
    trainer::{Lesson, RateSchedule, Trainer},
};
use crate::{
    kernel::{BlockGradient, Blocks, Kernel, Network, Subtotal},
    network::Vector,
    search::{
        Candidate, Problem, Request, Scope, Scored, Setup,
        messages::{Job, Steps, Training},
        population::Pair,
    },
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
        compiled.0 = matches!(job.rows.scored, Scope::Batch(_)).then(|| pair.clone());
        // A saturated activation can hide an infinite weight, which no saved model may hold.
        let penalty = if network.is_finite() { network.penalty(job.rows.l2) } else { f32::INFINITY };
        (Self { answer, penalty }, pair)
    }

    pub fn scored(mut self, mean_loss: f32) -> Scored {
        self.answer.candidate.score.loss = mean_loss + self.penalty;
        self.answer
    }
}

/// An answer on a band of its job's rows.
pub enum Partial {
    Band(Unscored, Subtotal),
    /// A request that states its own rows is never split.
    Whole(Scored),
}

impl Partial {
    /// Adds the next band.
    pub fn join(self, next: Self) -> Self {
        match (self, next) {
            (Self::Band(answer, first), Self::Band(_, second)) => Self::Band(answer, first.join(second)),
            (whole, _) => whole,
        }
    }

    pub fn scored(self) -> Scored {
        match self {
            Self::Band(answer, subtotal) => answer.scored(subtotal.mean()),
            Self::Whole(answer) => answer,
        }
    }
}

/// It holds only scratch space, so any evaluator gives any request the same answer.
pub struct Evaluator {
    setup: Arc<Setup>,
    kernel: Kernel,
    trainer: Trainer,
    /// The last mini-batch, and its rows.
    batch: Option<Arc<[u32]>>,
    batch_blocks: Blocks,
}

impl Evaluator {
    pub fn new(setup: Arc<Setup>) -> Self {
        let isa = setup.isa;
        Self {
            setup,
            kernel: Kernel::new(isa),
            trainer: Trainer::new(isa),
            batch: None,
            batch_blocks: Blocks::default(),
        }
    }

    /// Once `is_abandoned` says so, training stops at once, and the answers are of no use.
    pub fn abandoned_when(mut self, is_abandoned: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.trainer.is_abandoned = Arc::new(is_abandoned);
        self
    }

    pub fn evaluate(&mut self, job: &Job) -> Vec<Scored> {
        let slots: Vec<_> = (0..job.requests.len()).collect();
        let rows = self.setup.problem.rows_of(job);
        self.partials(job, &slots, 0..rows).into_iter().map(Partial::scored).collect()
    }

    /// The requests in `slots` on a `band` of the job's rows.
    pub fn partials(&mut self, job: &Job, slots: &[usize], band: Range<usize>) -> Vec<Partial> {
        let problem = self.setup.problem.clone();
        match &job.rows.scored {
            Scope::Own { .. } => {
                return slots.iter().map(|&slot| Partial::Whole(self.train(job, &job.requests[slot]))).collect();
            }
            Scope::Batch(batch) if self.batch.as_ref() != Some(batch) => {
                let rows = batch.iter().map(|&row| row as usize);
                self.batch_blocks.gather(&problem.training.features, rows, |row| problem.label(&problem.training, row));
                self.batch = Some(batch.clone());
            }
            _ => {}
        }
        let mut answers = Vec::with_capacity(slots.len());
        let mut waiting = Vec::with_capacity(slots.len());
        let mut values = 0;
        for (place, &slot) in slots.iter().enumerate() {
            let (answer, pair) = Unscored::compile(&problem, job, self.train(job, &job.requests[slot]));
            values += pair.network.parameters();
            waiting.push((answer, pair));
            if values >= VALUES_TOGETHER || place + 1 == slots.len() {
                let rows =
                    problem.span(&job.rows.scored).unwrap_or(self.batch_blocks.all()).part(band.start, band.len());
                let networks: Vec<_> = waiting.iter().map(|(_, pair)| &pair.network).collect();
                let subtotals = self.kernel.subtotals(&networks, rows, problem.loss);
                let done = waiting.drain(..).zip(subtotals);
                answers.extend(done.map(|((answer, _), subtotal)| Partial::Band(answer, subtotal)));
                values = 0;
            }
        }
        answers
    }

    /// The answer to a request after its gradient steps, if it has any. Only a fit has its score yet.
    fn train(&mut self, job: &Job, request: &Request) -> Scored {
        let mut answer = request.unanswered();
        match request.steps.as_deref() {
            None => {}
            Some(Steps::Epochs(training)) => self.descend(job, training, RateSchedule::Constant, &mut answer),
            Some(Steps::Annealed(training)) => self.descend(job, training, RateSchedule::Annealed, &mut answer),
            Some(Steps::Fit(fit)) => return self.fit(request, &|| fit.checkpoints, None).cut_to(request),
        }
        answer
    }

    /// Trains by a recipe until it has as many checkpoints as are `wanted` by then.
    pub(crate) fn fit(
        &mut self,
        request: &Request,
        wanted: &dyn Fn() -> usize,
        assistants: Option<&dyn Assistants>,
    ) -> Scored {
        let fit = request.fit().expect("the request is for a fit");
        let mut answer = request.unanswered();
        (answer.checkpoints, answer.trained_rows) =
            fitting::fit(fit, wanted, assistants, &self.setup.problem, &mut self.trainer, &mut self.kernel);
        answer
    }

    /// Does a part of another evaluator's step.
    pub(crate) fn assist(&mut self, task: BlockTask) -> BlockGradient {
        self.trainer.assist(task)
    }

    /// Trains the weights in the answer's genome.
    fn descend(&mut self, job: &Job, training: &Training, schedule: RateSchedule, answer: &mut Scored) {
        let problem = &self.setup.problem;
        let Candidate { id, genome, .. } = &mut answer.candidate;
        let steps_per_epoch = job.rows.trained.div_ceil(training.batch);
        let loss = problem.smooth_loss();
        let lesson = Lesson {
            rows: &problem.training,
            few_inputs: &[],
            class_weights: problem.weights_of_classes(),
            order: (0..job.rows.trained as u32).collect(),
            batch: training.batch,
            steps_per_epoch,
            steps: training.epochs.saturating_mul(steps_per_epoch),
            loss,
            rule: training.rule,
            rate: training.rate,
            schedule,
            assistants: None,
        };
        let shuffler = &mut self.setup.stream(id.generation, usize::from(id.maker) << 16 ^ id.slot as usize, "epochs");
        let mut best: Option<BestEpoch> = None;
        self.trainer.descent.begin(problem.space.unfolded(genome), (*training.moments).clone(), training.l2);
        answer.trained_rows = self.trainer.train(lesson, shuffler, |step, descent| {
            let Some(patience) = training.patience.filter(|_| step % steps_per_epoch == 0) else {
                return ControlFlow::Continue(());
            };
            let epoch = step / steps_per_epoch;
            let network = descent.network();
            let loss = self.kernel.score(std::slice::from_ref(&network), problem.validation_blocks(), loss)[0];
            match best.as_ref().filter(|best| best.loss <= loss) {
                Some(best) if epoch - best.epoch >= patience => return ControlFlow::Break(()),
                Some(_) => {}
                None => best = Some(BestEpoch { epoch, loss, network }),
            }
            ControlFlow::Continue(())
        });
        let network = best.map_or_else(|| self.trainer.descent.network(), |best| best.network);
        let genome = Arc::make_mut(genome);
        if network.is_finite() {
            genome.absorb(&network);
            answer.moments = Some(Arc::new(self.trainer.descent.end()));
        } else {
            // The bits of a NaN differ between machines, so none may reach a digest.
            genome.vector_mut(Vector::Weights).fill(f32::INFINITY);
        }
    }
}

/// The epoch with the lowest validation loss so far.
struct BestEpoch {
    epoch: usize,
    loss: f32,
    network: Network,
}
