//! One run of a study, and what is measured of it.

use std::{
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{identity::identity, plan::Pick};
use crate::{
    Error, Result,
    data::{Dataset, Fold, Preparation, ReadOptions, Roles, Rows, Table, Task, prepare},
    engine::{Changes, Options, Outcome, Prepared, REVISION, Replay, resume},
    helpers::Helpers,
    search::{
        Metric, Registry, Scenario, Scorecard, Scoring, Step, StopReason, Verdict, hypervolume::unit_area, superiority,
    },
    store::Folder,
};

/// A run's shares are kept as means over this many equal parts of its generations.
pub const PHASES: usize = 10;
/// The size at which a network adds nothing to the hypervolume. It is the same for every method.
const MOST_PARAMETERS: f64 = 1e6;

/// A fold, and how its rows are prepared.
type Cut = (usize, Preparation);

/// A table, and how it is split.
pub struct Subject {
    name: String,
    pub table: Table,
    roles: Roles,
    /// 1 is a hold-out split.
    pub folds: usize,
    file_hash: OnceLock<u64>,
    /// The last split, since the methods that share one follow each other.
    latest: Mutex<Option<(Cut, Arc<Dataset>)>>,
}

impl Subject {
    pub fn open(name: &str, file: &Path, reading: &ReadOptions, roles: Roles, folds: usize) -> Result<Self> {
        let table = Table::open(file, reading)?;
        Ok(Self { name: name.into(), file_hash: OnceLock::new(), table, roles, folds, latest: Mutex::default() })
    }

    pub fn file_hash(&self) -> u64 {
        *self.file_hash.get_or_init(|| self.table.hash())
    }

    /// All rows as training rows, and what the reader has to say of them.
    pub fn whole(&self) -> Result<(Dataset, Vec<String>)> {
        let preparation = Preparation { validation_fraction: 0.0, ..Preparation::default() };
        prepare(&self.table, None, &Roles { test_fraction: 0.0, ..self.roles.clone() }, &preparation)
    }
}

/// A method on a table.
pub struct Setting {
    subject: Arc<Subject>,
    method: String,
    scenario: Scenario,
    member: Pick,
    /// Of all that decides a result, apart from the seed and the fold. Names are not part of it.
    pub hash: u64,
}

impl Setting {
    pub fn new(
        subject: &Arc<Subject>,
        method: &str,
        scenario: Scenario,
        member: Pick,
        registry: &Registry,
    ) -> Arc<Self> {
        let Roles {
            target,
            ignore,
            categorical,
            numeric,
            dates,
            keep_case,
            keep_wild,
            group,
            ordered_by,
            weight,
            task,
            test_fraction,
            fold: _,
            independent_rows: _,
        } = &subject.roles;
        let columns = (target, ignore, categorical, numeric, dates, keep_case, task);
        // Released ids rest on this list. A new part must leave it as it is unless that part is set.
        // JSON sorts the keys, so their order in a file does not count.
        let all = serde_json::json!([REVISION, columns, test_fraction, subject.folds, identity(&scenario), member]);
        let mut all = all.to_string() + if *keep_wild { "keep_wild" } else { "" };
        if group.is_some() || !ordered_by.is_empty() || weight.is_some() {
            all += &serde_json::json!([group, ordered_by, weight]).to_string();
        }
        for (method, revision) in scenario.revisions(registry).into_iter().filter(|&(_, revision)| revision != 1) {
            all += &format!(" {method} {revision}");
        }
        let hash = xxh3_64_with_seed(all.as_bytes(), subject.file_hash());
        Arc::new(Self { subject: subject.clone(), method: method.into(), scenario, member, hash })
    }

    pub fn metric(&self) -> Option<Metric> {
        self.scenario.objective.metric
    }
}

#[derive(Clone)]
pub struct Job {
    pub setting: Arc<Setting>,
    pub seed: u64,
    pub fold: usize,
}

pub fn run_id(setting: u64, seed: u64, fold: usize) -> u64 {
    xxh3_64([setting, seed, fold as u64].map(u64::to_le_bytes).as_flattened())
}

/// Of the reported member, on the test rows unless a name says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// Higher is better, so a metric that is an error is negated.
    pub score: f64,
    /// 1 − macro F1, or the mean squared error of a target scaled to [0, 1]. With a metric, how far that is from perfect.
    pub error: f64,
    pub training_error: f64,
    pub validation_score: Option<f64>,
    /// The score of the member that the test rows themselves would pick, as the thesis does.
    pub score_picked_on_test: f64,
    pub hypervolume: f64,
    pub parameters: usize,
    pub widths: Vec<usize>,
    pub generations: u64,
    pub evaluations: u64,
    pub rows_scored: u64,
    pub seconds: f64,
    pub stop_reason: StopReason,
    pub predicted_saving: Option<f64>,
    pub measured_saving: Option<f64>,
    pub digest: String,
    /// Empty unless several sub-algorithms compete.
    pub members: Vec<Dynamics>,
}

impl Measures {
    /// Time never repeats, and releases differ in what their digests cover.
    pub fn repeats(&self, other: &Self) -> bool {
        *self == Self { seconds: self.seconds, digest: self.digest.clone(), ..other.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dynamics {
    pub name: String,
    /// The share of the generations in which it bred the most, with ties split.
    pub superiority: f32,
    /// Its thousandths of the offspring.
    pub shares: [u16; PHASES],
}

impl Job {
    pub fn id(&self) -> u64 {
        run_id(self.setting.hash, self.seed, self.fold)
    }

    pub fn describe(&self) -> String {
        let Setting { subject, method, .. } = &*self.setting;
        let fold = if subject.folds > 1 { format!(", fold {}", self.fold) } else { String::new() };
        format!("{method:?} on {:?}, seed {}{fold}", subject.name, self.seed)
    }

    fn roles(&self) -> Roles {
        let Subject { roles, folds, .. } = &*self.setting.subject;
        Roles { fold: (*folds > 1).then_some(Fold { index: self.fold, count: *folds }), ..roles.clone() }
    }

    fn dataset(&self) -> Result<Arc<Dataset>> {
        let subject = &self.setting.subject;
        let preparation = self.setting.scenario.data.preparation(self.seed);
        let cut = (self.fold, preparation);
        let latest = || subject.latest.lock().expect("no holder panics");
        if let Some((_, dataset)) = latest().as_ref().filter(|latest| latest.0 == cut) {
            return Ok(dataset.clone());
        }
        let dataset = Arc::new(prepare(&subject.table, None, &self.roles(), &preparation)?.0);
        *latest() = Some((cut, dataset.clone()));
        Ok(dataset)
    }

    /// Refuses what `train` would.
    pub fn check(&self, registry: &Registry, memory: u64) -> Result<()> {
        let mut scenario = self.setting.scenario.clone();
        scenario.fix_horizon();
        scenario.check_with(&*self.dataset()?, registry, memory)
    }

    /// Makes the run, or carries on the one in `folder`. Nothing if it was interrupted.
    pub fn run(&self, folder: Option<&Path>, options: &Options) -> Result<Option<Measures>> {
        let Setting { subject, method, scenario, .. } = &*self.setting;
        let dataset = self.dataset()?;
        let history = Arc::new(Mutex::new(Vec::new()));
        let notes = history.clone();
        let is_portfolio = scenario.portfolio.members.len() > 1;
        let note = move |step: &Step| {
            if is_portfolio && step.counts.generations > 0 {
                notes.lock().expect("no note panics").extend(step.shares.iter().map(|share| share.offspring));
            }
        };
        let outcome = match folder.filter(|folder| Folder::open(folder, options.disk.clone()).is_ok()) {
            Some(folder) => {
                let outcome = resume(folder, &Changes::default(), options)?;
                Replay::open(folder, None, options)?.history(|step| {
                    note(step);
                    Ok::<_, Error>(())
                })?;
                outcome
            }
            None => {
                let prepared = Prepared {
                    dataset: Dataset::clone(&dataset),
                    table_name: subject.table.name().into(),
                    scenario: scenario.clone(),
                    scenario_name: method.clone(),
                    seed: self.seed,
                    out: folder.map(Path::to_owned),
                };
                prepared.train(&Options { follow: Some(Arc::new(note)), ..options.clone() })?
            }
        };
        let members = dynamics(&scenario.portfolio.members, &history.lock().expect("no note panics"));
        let reason = outcome.summary.stop_reason.filter(|&reason| reason != StopReason::Interrupted);
        Ok(reason.map(|reason| Measures { members, ..self.measure(outcome, reason, &dataset, options) }))
    }

    fn measure(&self, outcome: Outcome, stop_reason: StopReason, dataset: &Dataset, options: &Options) -> Measures {
        let Outcome { summary, model } = outcome;
        let Dataset { encoding, training, test, .. } = dataset;
        let place = if self.setting.member == Pick::Best { summary.best } else { summary.chosen };
        let span = f64::from(training.targets.max() - training.targets.min());
        let metric = summary.metric();
        let signed = |score: f64| if metric.is_error() { -score } else { score };
        let scoring = Scoring::of(&encoding.target, training);
        let judge = |rows: &Rows| {
            let int8 = model.int8(crate::Choice::Index(place)).ok().flatten();
            let verdict =
                Verdict::as_predicted(options.isa, &Helpers::default(), &model.front[place], int8, encoding, rows);
            let verdict = verdict.expect("a study has such rows");
            let score =
                Scorecard::new(scoring, rows, &verdict.outputs, &model.logit_offsets[place]).score_or_worst(metric);
            let is_squared_error = encoding.task() == Task::Regression && self.setting.metric().is_none();
            (signed(score), if is_squared_error { verdict.loss / (span * span) } else { metric.error(score) })
        };
        let (score, error) = judge(test);
        let (_, training_error) = judge(training);
        let front = |metric: Metric| {
            summary.front.iter().filter_map(move |member| Some((member.parameters, member.scores.test_in(metric)?)))
        };
        // The hypervolume needs a score that ends at 1.
        let usual = Metric::usual_for(encoding.task());
        let size = |parameters: usize| libm::log(parameters.max(1) as f64) / libm::log(MOST_PARAMETERS);
        let member = &summary.front[place];
        let continuation = summary.continuation.as_ref();
        Measures {
            score,
            error,
            training_error,
            validation_score: member.scores.validation_score.map(signed),
            score_picked_on_test: front(metric).map(|(_, score)| signed(score)).fold(score, f64::max),
            hypervolume: unit_area(front(usual).map(|(parameters, score)| (size(parameters), 1.0 - score))),
            parameters: member.parameters,
            widths: member.widths.clone(),
            generations: summary.generations,
            evaluations: summary.evaluations,
            rows_scored: summary.rows_scored,
            seconds: summary.seconds,
            stop_reason,
            predicted_saving: continuation.and_then(|continuation| continuation.predicted_saving),
            measured_saving: continuation.map(|continuation| continuation.measured_saving),
            digest: summary.digest.clone(),
            members: Vec::new(),
        }
    }
}

/// `offspring` has a number for each of `names` in each generation.
fn dynamics(names: &[String], offspring: &[u32]) -> Vec<Dynamics> {
    let generations: Vec<_> = offspring.chunks(names.len()).collect();
    let count = generations.len();
    let of = |(member, name): (usize, &String)| {
        let lead = |bred: &&[u32]| superiority(bred[member], bred.iter().copied());
        let shares = std::array::from_fn(|phase| {
            let part = &generations[phase * count / PHASES..((phase + 1) * count).div_ceil(PHASES)];
            let own: u64 = part.iter().map(|bred| u64::from(bred[member])).sum();
            let all: u64 = part.iter().copied().flatten().map(|&bred| u64::from(bred)).sum();
            (1000.0 * own as f64 / all.max(1) as f64).round() as u16
        });
        Dynamics {
            name: name.clone(),
            superiority: (generations.iter().map(lead).sum::<f64>() / count as f64) as f32,
            shares,
        }
    };
    names.iter().enumerate().filter(|_| count > 0).map(of).collect()
}
