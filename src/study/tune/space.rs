//! The settings that a search may change, each as a line from 0 to 1.

use std::str::FromStr;

use crate::search::{
    Scenario,
    scenario::{Candidates, Growth},
};

/// For each sub-algorithm. They cover the values that the papers try.
const USUAL: &[&str] = &[
    "nsga2.crossover=0.5..1.0",
    "nsga2.mutation=0.002..0.3",
    "nsde.crossover=0.05..0.95",
    "nsde.amplification=0.2..1.4",
    "omopso.inertia=0.1..1.5",
    "omopso.personal_pull=0.5..2.5",
    "omopso.leader_pull=0.5..2.5",
    "pso.global_pull=0.1..2.0",
    "pso.personal_pull=0.1..2.0",
    "pso.inertia=0.5..1.3",
    "pso.inertia_floor=0.4..0.95",
    "firefly.attraction=0.02..1.0",
    "firefly.absorption=0.00001..1.0",
    "firefly.step=0.01..1.0",
    "cuckoo.step=0.01..1.0",
    "cuckoo.discovery=0.05..1.0",
    "sgd.rate=0.0001..1.0",
    "sgd.momentum=0.0..0.99",
    "sgd.l2=0.000001..0.1",
    "rmsprop.rate=0.0001..0.1",
    "rmsprop.decay=0.8..0.999",
    "rmsprop.l2=0.000001..0.1",
    "adam.rate=0.0001..0.1",
    "adam.beta1=0.5..0.99",
    "adam.l2=0.000001..0.1",
];
const RECIPES: &[&str] = &["recipes.work=0.3..3.0", "objective.class_weighting=0.0..1.0", "network.layers=1..4"];
/// The continuation paper's k and β.
const STAGES: &[&str] = &["continuation.stages=1..9", "continuation.fraction=0.01..0.5"];

#[derive(Clone, Debug)]
pub struct Range {
    pub key: String,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    Between { low: f64, high: f64, is_whole: bool },
    OneOf(Vec<String>),
}

impl FromStr for Range {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected KEY=LOW..HIGH with LOW below HIGH, or KEY=A,B,C";
        let (key, values) = text.split_once('=').ok_or(FORM)?;
        let values = match values.split_once("..") {
            Some((low, high)) => {
                let ends = [low, high].map(str::trim);
                let [low, high] = ends.map(|end| end.parse().unwrap_or(f64::NAN));
                let is_whole = ends.iter().all(|end| end.parse::<i64>().is_ok());
                (low < high && (high - low).is_finite()).then_some(Values::Between { low, high, is_whole })
            }
            None => values.contains(',').then(|| Values::OneOf(values.split(',').map(String::from).collect())),
        };
        Ok(Self { key: key.trim().into(), values: values.ok_or(FORM)? })
    }
}

impl Range {
    pub fn usual(scenario: &Scenario) -> Vec<Self> {
        let is_used =
            |range: &&&str| scenario.portfolio.members.iter().any(|member| range.split('.').next() == Some(member));
        let mut ranges: Vec<_> = USUAL.iter().filter(is_used).collect();
        if scenario.policy.candidates == Candidates::Recipes {
            ranges.extend(RECIPES);
        }
        // Stages save nothing where each generation scores a mini-batch, or trains a lone network.
        if scenario.data.batch == 0 && scenario.population > 1 && scenario.continuation.growth != Growth::Adaptive {
            ranges.extend(STAGES);
        }
        ranges.into_iter().map(|range| range.parse().expect("the usual ranges are sound")).collect()
    }

    /// The `KEY=VALUE` at `place`, from 0 to 1. A range that spans two decades is logarithmic.
    pub fn at(&self, place: f64) -> String {
        let value = match self.values {
            Values::OneOf(ref choices) => {
                choices[((place * choices.len() as f64) as usize).min(choices.len() - 1)].clone()
            }
            Values::Between { low, high, is_whole } => {
                let top = high + f64::from(is_whole);
                let is_wide = low > 0.0 && high >= 100.0 * low;
                let value = if is_wide { low * libm::pow(top / low, place) } else { low + (top - low) * place };
                let short = if is_whole { value.floor() } else { format!("{value:.3e}").parse().unwrap_or(value) };
                short.clamp(low, high).to_string()
            }
        };
        format!("{}={value}", self.key)
    }
}
