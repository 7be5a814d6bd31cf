//! Trains one network by a recipe, and answers the held-out rows at a few checkpoints on the way.

use std::ops::ControlFlow;

use rand::SeedableRng;

use super::{
    Assistants,
    trainer::{Lesson, RateSchedule, Trainer},
};
use crate::{
    kernel::{Ensemble, Kernel, Network},
    random::Stream,
    search::{
        Problem,
        finish::mean_loss,
        recipes::{Checkpoint, Fit, Temperature},
    },
};

/// The share of the steps after which each is taken.
const CHECKPOINT_SHARES: [f64; 5] = [0.08, 0.17, 0.33, 0.6, 1.0];
pub const CHECKPOINTS: usize = CHECKPOINT_SHARES.len();
/// Before the rate has fallen the weights jitter. So a checkpoint is the mean of this many samples of them, spread
/// over this share of the steps so far.
const SAMPLES: usize = 8;
const SAMPLED_SHARE: f64 = 0.3;

/// The steps after which the weights are sampled, rising, each with the checkpoint that it completes, if any.
fn samples(steps: usize) -> Vec<(usize, bool)> {
    let of_checkpoint = |share: f64| {
        let count = if share < 1.0 { SAMPLES } else { 1 };
        (0..count).rev().map(move |left| {
            let step = steps as f64 * share * (1.0 - SAMPLED_SHARE * left as f64 / SAMPLES as f64);
            (step.ceil() as usize, left == 0)
        })
    };
    CHECKPOINT_SHARES.into_iter().flat_map(of_checkpoint).collect()
}

/// Whether the last checkpoint is behind an earlier one by more than chance on `rows` rows explains.
fn has_overfitted(checkpoints: &[Checkpoint], rows: usize) -> bool {
    const LEAST_OVERFIT: f32 = 0.004;
    let lowest = checkpoints.iter().map(|checkpoint| checkpoint.loss).fold(f32::INFINITY, f32::min);
    let tolerance = LEAST_OVERFIT + 0.5 / (rows as f32).sqrt();
    checkpoints.last().is_some_and(|last| last.loss > lowest * (1.0 + tolerance))
}

/// Returns the checkpoints before any divergence, and the rows that went through the steps.
pub fn fit(
    fit: &Fit,
    wanted: &dyn Fn() -> usize,
    assistants: Option<&dyn Assistants>,
    problem: &Problem,
    trainer: &mut Trainer,
    kernel: &mut Kernel,
) -> (Vec<Checkpoint>, u64) {
    let stream = &mut Stream::seed_from_u64(fit.seed);
    let blueprint = &fit.blueprint;
    let order: Vec<u32> = fit.trained.iter().cloned().flatten().map(|row| row as u32).collect();
    trainer.descent.begin_with(blueprint.network(stream), blueprint.l2, &blueprint.extras, stream);
    let batch = blueprint.batch.min(order.len());
    let lesson = Lesson {
        rows: &fit.rows,
        few_inputs: blueprint.few_inputs().unwrap_or_default(),
        class_weights: None,
        steps_per_epoch: (order.len() / blueprint.batch).max(1),
        order,
        batch: blueprint.batch,
        steps: blueprint.steps,
        loss: problem.smooth_loss(),
        rule: blueprint.rule,
        rate: blueprint.rate,
        schedule: RateSchedule::Annealed,
        assistants,
    };

    let mut samples = samples(blueprint.steps).into_iter().peekable();
    let mut mean: Option<(Network, usize)> = None;
    let mut checkpoints = Vec::new();
    let trained_rows = trainer.train(lesson, stream, |step, descent| {
        while let Some((_, completes)) = samples.next_if(|sample| sample.0 <= step) {
            match &mut mean {
                None => mean = Some((descent.network(), 1)),
                Some((network, count)) => {
                    *count += 1;
                    network.blend(&descent.network(), 1.0 / *count as f32);
                }
            }
            let Some((network, _)) = mean.take_if(|_| completes) else { continue };
            let mut alone = Ensemble::from(network);
            let outputs = kernel.apply_to(&alone, &fit.rows.features, fit.scored.clone());
            let network = alone.parts.remove(0).network;
            if !network.is_finite() || !outputs.iter().all(|output| output.is_finite()) {
                return ControlFlow::Break(());
            }
            let temperature = Temperature::fit(&outputs, &fit.rows, fit.scored.start, &blueprint.constant);
            let mut judged = temperature.applied(outputs.clone(), &blueprint.constant);
            if let Some(partner) = &fit.partner {
                judged = (judged + partner.outputs.columns_range(fit.scored.clone())) / 2.0;
            }
            let loss = mean_loss(&judged, &fit.rows, fit.scored.start);
            checkpoints.push(Checkpoint { network, outputs, loss, trained_rows: (step * batch) as u64 });
            if checkpoints.len() >= wanted() || fit.stops_early && has_overfitted(&checkpoints, fit.scored.len()) {
                return ControlFlow::Break(());
            }
        }
        if checkpoints.len() >= wanted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    (checkpoints, trained_rows)
}
