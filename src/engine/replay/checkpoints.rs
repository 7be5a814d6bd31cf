//! How `best` and `chosen` did on held-out rows at each snapshot. Only the snapshots' headers are read.

use serde::Serialize;

use crate::{
    Result,
    engine::{
        Summary,
        summary::{Member, Moment},
    },
    store::Folder,
};

/// The share by which a loss must fall for that to count as an improvement.
const LEAST_GAIN: f64 = 0.001;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Checkpoints(Vec<Checkpoint>);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Checkpoint {
    pub generation: u64,
    pub seconds: f64,
    pub best: Reading,
    pub chosen: Reading,
}

/// On the validation rows, or out of fold. Test scores are left out, so that nobody stops a run by them.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Reading {
    pub score: Option<f64>,
    pub loss: Option<f64>,
    pub parameters: usize,
    #[serde(skip)]
    is_distilled: bool,
}

/// When the held-out loss of each last fell to a new low. Nothing if no rows are held out.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Improvements {
    pub best: Option<Moment>,
    pub chosen: Option<Moment>,
}

impl Reading {
    fn of(member: &Member) -> Self {
        let scores = member.scores;
        Self {
            score: scores.validation_score,
            loss: scores.validation_loss.or(scores.validation_mse),
            parameters: member.parameters,
            is_distilled: member.distilled,
        }
    }
}

impl Checkpoint {
    fn read(folder: &Folder, generation: u64) -> Option<Self> {
        let summary: Summary = serde_json::from_value(folder.snapshot_header(generation).ok()?.summary).ok()?;
        let best = Reading::of(summary.front.get(summary.best)?);
        let chosen = Reading::of(summary.front.get(summary.chosen)?);
        Some(Self { generation, seconds: summary.seconds, best, chosen })
    }
}

impl Checkpoints {
    /// Reads the snapshots that are new, and the last known one, which a run that stops there writes again.
    pub fn update(&mut self, folder: &Folder) -> Result<()> {
        self.0.pop();
        let known = self.0.last().map(|checkpoint| checkpoint.generation);
        let new = folder.snapshot_generations()?.into_iter().filter(|&generation| Some(generation) > known);
        self.0.extend(new.filter_map(|generation| Checkpoint::read(folder, generation)));
        Ok(())
    }

    /// A search of recipes notes the very generation for its ensemble, which `summary` then has.
    pub fn improvements(&self, summary: &Summary) -> Improvements {
        let best = summary.last_improved.or_else(|| self.last_low(|checkpoint| checkpoint.best));
        let is_the_ensemble = summary.out_of_fold && summary.chosen == summary.best;
        Improvements {
            best,
            chosen: if is_the_ensemble { best } else { self.last_low(|checkpoint| checkpoint.chosen) },
        }
    }

    fn last_low(&self, member: impl Fn(&Checkpoint) -> Reading) -> Option<Moment> {
        // A small network need not beat the ensemble that stood in for it before it was distilled.
        let is_distilled = member(self.0.last()?).is_distilled;
        let mut lowest = f64::INFINITY;
        let mut moment = None;
        for checkpoint in self.0.iter().filter(|checkpoint| member(checkpoint).is_distilled == is_distilled) {
            if let Some(loss) = member(checkpoint).loss.filter(|&loss| loss < (1.0 - LEAST_GAIN) * lowest) {
                lowest = loss;
                moment = Some(Moment { generation: checkpoint.generation, seconds: checkpoint.seconds });
            }
        }
        moment
    }
}
