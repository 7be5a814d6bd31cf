//! The tables of a scenario file. The defaults are the thesis's.

use std::{collections::BTreeMap, time::Duration};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::{
    data::{Categories, Preparation, Scaling},
    kernel::{Activation, Loss},
    network,
    random::Draw,
    search::{Counts, Metric, recipes::Recipe},
};

/// Declares a table of settings with each default beside its key. Unknown keys are refused.
macro_rules! settings {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* pub $key: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}
pub(crate) use settings;

/// Declares a setting that is one of a few words.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $word:ident),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name {
            $($(#[$doc])* $word,)*
        }
    };
}
pub(crate) use words;

settings!(
    /// The parts of the engine that a method is put together from.
    Policy {
        candidates: Candidates = Candidates::Weights,
        start: Start = Start::Random,
        finish: Finish = Finish::Front,
        choice: ChoiceRule = ChoiceRule::Score,
        /// Under the choice by loss: the share of its error that `chosen` gives up to be ten times smaller.
        tolerance: f64 = 0.02,
    }
);

words!(
    /// What a genome stands for.
    Candidates {
        /// One network, scored on the training rows.
        Weights,
        /// A way to build and train networks, scored out of fold.
        Recipes,
    }
);
words!(Start {
    Random,
    /// The recipes in `recipes.start` and `recipes.follow`, and random ones if those are too few.
    Listed,
});
words!(Finish {
    /// The population's own.
    Front,
    /// The ensemble and a linear model.
    Ensemble,
    /// The same, and students of the ensemble between them.
    Distil,
});
words!(ChoiceRule { Score, Loss });

settings!(Recipes {
    folds: usize = 5,
    /// Scales the most work that one network may take.
    work: f64 = 1.0,
    /// That limit rises in each generation, and begins where it would be after this many.
    head_start: u64 = 0,
    /// The listed recipes of generation 0.
    start: Vec<Recipe> = Vec::new(),
    /// Those of generation 1.
    follow: Vec<Recipe> = Vec::new(),
});

settings!(Portfolio {
    members: Vec<String> = ["nsga2", "nsde", "omopso"].map(String::from).into(),
    floor: Floor = Floor::All(0.15),
    credit: Credit = Credit::Survivors,
    survival: Survival = Survival::Crowding,
    switching: Switching = Switching::Published,
});

/// The least share of the offspring that a sub-algorithm gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a share such as 0.15, or one for each member such as { nsga2 = 0.2, nsde = 0.1 }"
)]
pub enum Floor {
    All(f64),
    Each(BTreeMap<String, f64>),
}

impl Floor {
    pub fn of(&self, member: &str) -> f64 {
        match self {
            Self::All(floor) => *floor,
            Self::Each(floors) => floors.get(member).copied().unwrap_or(0.0),
        }
    }
}

words!(
    /// What earns a sub-algorithm more offspring.
    Credit {
        Survivors,
        Hypervolume,
        /// Hypervolume gained for each multiply-add spent.
        GainPerWork,
        /// The weight that its recipes win in the ensemble.
        Ensemble,
    }
);
words!(Survival { Crowding, Spea2, Loss });
words!(
    /// How a real-valued switch becomes on or off.
    Switching {
        /// On with probability s(v), which wakes an off neuron half the time.
        Published,
        /// On with probability s(10(v − ½)).
        Centred,
    }
);

settings!(Network {
    /// A fixed structure, in place of `layers`, `width` and `switchable`.
    hidden: Option<Vec<usize>> = None,
    layers: usize = 3,
    width: Width = Width::Double,
    switchable: bool = true,
    activation: Activation = Activation::TwoSlope,
    /// The output neuron of a regression.
    output: Activation = Activation::Linear,
    start: network::Start = network::Start::He,
    slopes: Draw = Draw::Between([-1.0, 1.0]),
    bound: Option<f64> = None,
});

impl Network {
    pub fn has_switches(&self) -> bool {
        self.switchable && self.hidden.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = r#"expected a number of neurons, "double" or "mean""#)]
pub enum Width {
    /// Twice the larger of the numbers of inputs and outputs.
    Double,
    /// Their mean.
    Mean,
    #[serde(untagged)]
    Neurons(usize),
}

settings!(Objective {
    /// For classification. Regression always has the mean squared error.
    loss: Loss = Loss::MaeOverF1,
    /// A row weighs its class's share of the rows to the power of minus this.
    class_weighting: f64 = 0.0,
    /// The strength of L2 in the first objective, times the number of rows.
    penalty: f64 = 0.0,
    size: Size = Size::Neurons,
    /// What the front is scored and chosen by. Without one, the scores are macro F1 or R², and `policy.choice` chooses.
    metric: Option<Metric> = None,
});

impl Objective {
    /// The `class_weighting` in force. Only macro F1 gains from leaning to rare classes.
    pub fn lean(&self) -> f64 {
        if self.metric.is_none_or(|metric| metric == Metric::MacroF1) { self.class_weighting } else { 0.0 }
    }
}

words!(Size {
    Neurons,
    Parameters,
    /// The front of a search of recipes is then one of accuracy against the columns read.
    Columns,
});

settings!(Data {
    /// The share of the rows outside the test set that is kept for validation.
    validation: f64 = 0.25,
    scaling: Scaling = Scaling::Standard,
    categories: Categories = Categories::OneHot,
    /// The rows that a generation is scored on, or 0 for all.
    batch: usize = 32,
});

impl Data {
    pub fn preparation(&self, seed: u64) -> Preparation {
        Preparation { seed, validation_fraction: self.validation, scaling: self.scaling, categories: self.categories }
    }
}

settings!(Continuation {
    growth: Growth = Growth::Linear,
    /// The paper's k. One stage is no continuation.
    stages: usize = 1,
    /// The paper's β.
    fraction: f64 = 0.2,
});

words!(Growth { Linear, Geometric, Adaptive });

settings!(
    /// The length of run that schedules are stretched over. At most one key is set.
    Horizon {
        generations: Option<u64> = None,
        evaluations: Option<u64> = None,
    }
);

impl Horizon {
    /// For a run that ends by patience or by time.
    pub const DEFAULT_GENERATIONS: u64 = 1000;

    pub fn progress(&self, counts: Counts) -> f64 {
        let (done, all) = match self.evaluations {
            Some(horizon) => (counts.evaluations, horizon),
            None => (counts.generations, self.generations.unwrap_or(Self::DEFAULT_GENERATIONS)),
        };
        (done as f64 / all.max(1) as f64).min(1.0)
    }
}

settings!(
    /// Adam on the front.
    Refine {
        when: Moment = Moment::Never,
        patience: usize = 5,
        most_epochs: usize = 200,
        rate: f64 = 0.01,
        beta1: f64 = 0.9,
        beta2: f64 = 0.9999,
        l2: f64 = 1e-4,
        batch: usize = 32,
    }
);

words!(Moment { Never, Epoch, End });

settings!(Journal {
    genomes: bool = false,
    #[serde(with = "humantime_serde")]
    snapshot_every: Duration = Duration::from_secs(20),
    /// For the journal and the snapshots together, or 0 for none.
    #[serde(serialize_with = "exact_bytes")]
    limit: ByteSize = ByteSize::gb(2),
});

/// A size's own text is rounded.
fn exact_bytes<S: serde::Serializer>(size: &ByteSize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(size.as_u64())
}
