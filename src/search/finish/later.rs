//! A trial on later rows, for a table that was split at random although time may matter in it.
//!
//! The ensemble's heaviest recipe trains one more network on the earlier rows, and answers the latest.

use super::losses::{excess, mean, row_losses, shift};
use crate::{
    data::{self, Timeline},
    kernel::{Kernel, Network},
    search::{
        Evaluators, Fault, Interval, Scorecard,
        messages::Dispatcher,
        recipes::{CrossFit, Fold, Race, refit},
    },
};

const LATER_SHARE: f64 = 0.2;
/// The trial shows by itself that time matters if it loses this share more, and by this many standard errors.
const LEAST_EXCESS: f64 = 0.1;
const LEAST_ERRORS: f64 = 3.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    /// How many of the latest rows were answered, and how well.
    pub rows: usize,
    pub score: Option<f64>,
    pub interval: Option<Interval>,
    /// Whether the answers are clearly worse than the same recipe's out-of-fold answers to the same rows.
    pub is_worse: bool,
}

/// Nothing if no order in time is suspected. The classes are predicted with the ensemble's `logit_offsets`.
pub async fn trial(
    race: &Race,
    fit: &CrossFit,
    logit_offsets: &[f32],
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Option<Trial>, Fault> {
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let Some(times) = &table.rows.suspected_times else { return Ok(None) };
    let all: Vec<usize> = (0..table.rows.len()).collect();
    let timeline = Timeline::new(&all, times, table.rows.groups.as_deref());
    let mut cut = timeline.cut(1.0 - LATER_SHARE..1.0, data::Fold { index: 0, count: 2 });
    cut.held_out.retain(|&row| row < table.held_out_rows());
    if !cut.is_sound() {
        return Ok(None);
    }
    let Some(network) = refit(race, fit, Fold::runs(&cut.trained), dispatcher, evaluators).await? else {
        return Ok(None);
    };
    let mut rows = table.rows.select(&cut.held_out);
    rows.times = rows.suspected_times.take();
    let mut outputs = Kernel::new(setup.isa).apply(&Network::clone(&network).into(), &rows.features);
    let at_random = row_losses(&fit.outputs.select_columns(&cut.held_out), &rows, 0);
    let (more, error) = excess(&row_losses(&outputs, &rows, 0), &at_random);
    let is_worse = more > LEAST_ERRORS * error && more > LEAST_EXCESS * mean(&at_random);

    shift(&mut outputs, logit_offsets);
    let card = Scorecard::new(setup.problem.scoring, &rows, &outputs, logit_offsets);
    let metric = setup.problem.reported_metric();
    Ok(Some(Trial { rows: rows.len(), score: card.score(metric), interval: card.interval(metric), is_worse }))
}
