//! The metrics by name.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::data::Task;

/// Each is computed as scikit-learn computes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    MacroF1,
    Accuracy,
    Auc,
    AveragePrecision,
    LogLoss,
    R2,
    Rmse,
    Mae,
}

impl Metric {
    /// Those that suit `task`, the usual one first.
    pub fn all_for(task: Task) -> &'static [Self] {
        match task {
            Task::Classification => &[Self::MacroF1, Self::Accuracy, Self::Auc, Self::AveragePrecision, Self::LogLoss],
            Task::Regression => &[Self::R2, Self::Rmse, Self::Mae],
        }
    }

    pub fn usual_for(task: Task) -> Self {
        Self::all_for(task)[0]
    }

    /// Whether lower is better.
    pub fn is_error(self) -> bool {
        matches!(self, Self::LogLoss | Self::Rmse | Self::Mae)
    }

    /// How far `score` is from perfect. This is its own inverse.
    pub fn error(self, score: f64) -> f64 {
        if self.is_error() { score } else { 1.0 - score }
    }

    /// The change to a scenario that asks for it.
    pub fn setting(self) -> String {
        format!("objective.metric={self}")
    }

    /// Its name in prose and in a table's heading.
    pub fn title(self) -> &'static str {
        match self {
            Self::MacroF1 => "F1",
            Self::Accuracy => "accuracy",
            Self::Auc => "AUC",
            Self::AveragePrecision => "average precision",
            Self::LogLoss => "log loss",
            Self::R2 => "R²",
            Self::Rmse => "RMSE",
            Self::Mae => "MAE",
        }
    }
}

/// Its name after `--metric`.
impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(clap::ValueEnum::to_possible_value(self).expect("no metric is hidden").get_name())
    }
}
