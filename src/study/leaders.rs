//! Learning which sub-algorithm leads on which tables (thesis §8.4), and testing that on other tables.

use serde::Serialize;

use super::{
    Results,
    tree::{Case, commonest, learn},
};
use crate::{
    Error, Result,
    data::MetaFeatures,
    search::scenario::{Rule, predict},
};

/// Figure 8.23.
const THESIS: [&str; 6] = [
    "rows > 4119 -> omopso",
    "outputs <= 2 and numeric_inputs <= 9 -> nsde",
    "outputs <= 2 -> nsga2",
    "entropy <= 1.955 -> nsga2",
    "entropy <= 2.174 -> omopso",
    "always -> nsga2",
];

pub fn thesis_rules() -> Vec<Rule> {
    THESIS.map(|rule| Rule::try_from(rule.to_owned()).expect("the thesis's rules are sound")).into()
}

/// A table whose leader is known.
pub struct Example {
    pub dataset: String,
    /// Tasks of one file have nearly the same meta-features, so they are never used to predict each other.
    pub file_hash: u64,
    pub features: MetaFeatures,
    pub superiority: Vec<(String, f64)>,
}

impl Example {
    fn case(&self) -> Case<'_> {
        let leader = self.superiority.iter().min_by(|a, b| b.1.total_cmp(&a.1));
        (&self.features, leader.map_or("", |leader| &leader.0))
    }

    /// The place of `method`, by default the first with several sub-algorithms, and the tables that it has run on.
    pub fn all(results: &Results, method: Option<&str>) -> Result<(usize, Vec<Self>)> {
        let design = &results.design;
        let cells = results.cells();
        let of = |place: usize| {
            let examples = design.tables.iter().zip(&cells).map(|(table, cells)| Self {
                dataset: table.name.clone(),
                file_hash: table.file_hash,
                features: table.features.clone(),
                superiority: Results::superiority(&cells[place]),
            });
            (place, examples.filter(|example| !example.superiority.is_empty()).collect::<Vec<_>>())
        };
        let wanted =
            (0..design.methods.len()).filter(|&place| method.is_none_or(|name| name == design.methods[place].name));
        wanted.map(of).find(|found| !found.1.is_empty()).ok_or_else(|| {
            let whose = method.map(|name| format!(" of {name:?}")).unwrap_or_default();
            Error::input(
                format!("the study has no finished runs{whose} in which sub-algorithms compete"),
                "Give it a method such as bohta.",
            )
        })
    }
}

#[derive(Serialize)]
pub struct Lesson {
    /// Learnt from all tables but the ones held out.
    pub rules: Vec<Rule>,
    pub guesses: Vec<Guess>,
}

/// For a table that neither the tree nor the count of leaders has seen.
#[derive(Serialize)]
pub struct Guess {
    pub dataset: String,
    pub superiority: Vec<(String, f64)>,
    pub leader: String,
    pub tree: String,
    pub thesis: String,
    pub commonest: String,
}

impl Lesson {
    /// Tests on `held_out`, or else on each file in turn.
    pub fn new(examples: &[Example], held_out: &[String]) -> Result<Self> {
        if let Some(name) = held_out.iter().find(|name| examples.iter().all(|example| example.dataset != **name)) {
            return Err(Error::input(format!("the study has no finished runs on {name:?}"), "Correct --test."));
        }
        let known = || examples.iter().filter(|example| !held_out.contains(&example.dataset));
        let mut guesses = Vec::new();
        for example in examples.iter().filter(|example| held_out.is_empty() || held_out.contains(&example.dataset)) {
            let cases: Vec<_> =
                known().filter(|other| other.file_hash != example.file_hash).map(Example::case).collect();
            if cases.is_empty() {
                return Err(Error::input(
                    format!("there is no other table to learn from for {:?}", example.dataset),
                    "Add tables.",
                ));
            }
            let by =
                |rules: &[Rule]| predict(rules, &example.features).map(|rule| rule.leader.clone()).unwrap_or_default();
            guesses.push(Guess {
                dataset: example.dataset.clone(),
                superiority: example.superiority.clone(),
                leader: example.case().1.into(),
                tree: by(&learn(&cases)),
                thesis: by(&thesis_rules()),
                commonest: commonest(&cases).0.into(),
            });
        }
        Ok(Self { rules: learn(&known().map(Example::case).collect::<Vec<_>>()), guesses })
    }
}
