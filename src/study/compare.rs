//! The comparison of methods: on each table with the seeds as blocks, and across the tables.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    Metric, Scores,
    scores::Sample,
    stats::{Friedman, Spread, StudentizedRange, Test, anderson_darling, holm, mean, paired_t, student_t, wilcoxon},
};
use crate::{Error, Result};

/// The pairs grow with the square of the methods.
const MOST_PAIRS: usize = 5_000_000;

#[derive(Serialize)]
pub struct Comparison {
    pub metric: Metric,
    pub higher_is_better: bool,
    pub level: f64,
    pub methods: Vec<String>,
    /// What is missing, and what was left out because of it.
    pub warnings: Vec<String>,
    #[serde(serialize_with = "by_name")]
    pub datasets: Vec<(String, Contest)>,
    /// Of the means over the seeds, with the tables that have every method as blocks.
    pub across: Contest,
    pub counts: Vec<Count>,
    pub factors: Vec<FactorCount>,
    pub gains: Vec<Gain>,
}

fn by_name<S: serde::Serializer>(contests: &[(String, Contest)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(contests.iter().map(|(name, contest)| (name, contest)))
}

/// Some methods over the blocks that they all have.
#[derive(Default, Serialize)]
pub struct Contest {
    pub blocks: usize,
    pub friedman_statistic: Option<f64>,
    pub friedman_p: Option<f64>,
    pub critical_difference: Option<f64>,
    pub standings: Vec<Standing>,
    pub nemenyi_p: BTreeMap<String, BTreeMap<String, f64>>,
    pub pairs: Vec<Pair>,
}

#[derive(Serialize)]
pub struct Standing {
    pub method: String,
    #[serde(flatten)]
    pub spread: Spread,
    /// 1 is the best.
    pub mean_rank: Option<f64>,
    pub anderson_darling: Option<Test>,
    /// It has the best median, or the tests cannot tell it from a method that has.
    pub first_or_tied: bool,
    pub first_or_tied_unadjusted: bool,
}

/// Differences are the first's values less the second's.
#[derive(Serialize)]
pub struct Pair {
    pub first: String,
    pub second: String,
    pub mean_difference: f64,
    pub median_difference: f64,
    pub nemenyi_p: f64,
    pub unadjusted_p: f64,
    pub wilcoxon: Test,
    pub wilcoxon_holm_p: f64,
    pub rank_biserial: f64,
    pub paired_t: Option<Test>,
    pub student_t: Option<Test>,
    /// 1 if Friedman's and Nemenyi's tests find the first better, −1 if worse, and else 0.
    pub verdict: i8,
    #[serde(skip)]
    places: [usize; 2],
}

/// On how many tables a method is first or tied with first.
#[derive(Serialize)]
pub struct Count {
    pub method: String,
    pub tables: usize,
    pub first_or_tied: usize,
    pub first_or_tied_unadjusted: usize,
}

/// The mean of [`Count`] over the methods that have one level of a factor.
#[derive(Serialize)]
pub struct FactorCount {
    pub factor: String,
    pub level: String,
    pub methods: usize,
    pub first_or_tied: f64,
    pub first_or_tied_unadjusted: f64,
}

/// A [`Pair`] over all the tables that have it: its mean differences, and its verdicts.
#[derive(Default, Serialize)]
pub struct Gain {
    pub first: String,
    pub second: String,
    pub median_difference: f64,
    pub mean_difference: f64,
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
}

struct Judge<'a> {
    scores: &'a Scores,
    level: f64,
    /// Makes better values higher.
    sign: f64,
    range: StudentizedRange,
    warnings: Vec<String>,
    /// Each lack of power, with the tables that have it.
    shortfalls: BTreeMap<String, Vec<String>>,
}

impl Comparison {
    pub fn new(scores: &Scores, level: f64) -> Result<Self> {
        let metric = scores.metric;
        let methods = &scores.methods;
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::input(format!("the level is {level}"), "Give one between 0 and 1, such as 0.05."));
        }
        if methods.len() * methods.len() / 2 * (scores.tables.len() + 1) > MOST_PAIRS {
            return Err(Error::input(
                format!("{} methods make too many pairs", methods.len()),
                "Pick some with --method.",
            ));
        }
        let sign = if metric.higher_is_better() { 1.0 } else { -1.0 };
        let (range, warnings, shortfalls) = Default::default();
        let mut judge = Judge { scores, level, sign, range, warnings, shortfalls };
        let datasets: Vec<_> = scores.tables.iter().map(|table| (table.name.clone(), judge.on_table(table))).collect();
        let whole: Vec<_> = datasets.iter().filter(|(_, contest)| contest.standings.len() == methods.len()).collect();
        let means = |method: usize| whole.iter().map(|(_, contest)| contest.standings[method].spread.mean).collect();
        let all: Vec<_> = (0..methods.len()).collect();
        let across = judge.contest(&all, &all.iter().copied().map(means).collect::<Vec<_>>());
        if datasets.len() > 1 {
            judge.check_power("Across the tables", "tables", &across);
        }
        let counts = counts(methods, &datasets);
        let factors = factor_counts(scores, &counts);
        let gains = gains(&datasets);
        let methods = methods.clone();
        let mut warnings = judge.warnings;
        warnings.extend(judge.shortfalls.iter().map(|(lack, names)| format!("{}: {lack}.", names.join(", "))));
        Ok(Self {
            metric,
            higher_is_better: sign > 0.0,
            level,
            methods,
            warnings,
            datasets,
            across,
            counts,
            factors,
            gains,
        })
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(String::as_str).collect();
    let more = if names.len() > 30 { format!(" and {} more", names.len() - 30) } else { String::new() };
    names[..names.len().min(30)].join(", ") + &more
}

impl Judge<'_> {
    fn on_table(&mut self, Sample { name, seeds, values }: &Sample) -> Contest {
        let methods = &self.scores.methods;
        let (present, absent): (Vec<usize>, Vec<usize>) =
            (0..methods.len()).partition(|&method| values[method].iter().any(|value| !value.is_nan()));
        if !absent.is_empty() {
            let absent = listed(absent.iter().map(|&method| &methods[method]));
            self.warnings
                .push(format!("{name}: all runs of {absent} are missing, so it is left out across the tables."));
        }
        let mut lacking = BTreeMap::<Vec<usize>, Vec<&String>>::new();
        for &method in &present {
            let gaps = (0..seeds.len()).filter(|&seed| values[method][seed].is_nan()).collect();
            lacking.entry(gaps).or_default().push(&methods[method]);
        }
        for (gaps, methods) in lacking.into_iter().filter(|(gaps, _)| !gaps.is_empty()) {
            let methods = listed(methods.into_iter());
            let gaps = listed(gaps.iter().map(|&seed| &seeds[seed]));
            self.warnings.push(format!(
                "{name}: runs of {methods} are missing, so these seeds are left out for every method: {gaps}."
            ));
        }
        let blocks: Vec<_> =
            (0..seeds.len()).filter(|&seed| present.iter().all(|&method| !values[method][seed].is_nan())).collect();
        let columns: Vec<_> =
            present.iter().map(|&method| blocks.iter().map(|&seed| values[method][seed]).collect()).collect();
        let contest = self.contest(&present, &columns);
        if !present.is_empty() {
            self.check_power(name, "seeds", &contest);
        }
        contest
    }

    /// Warns where even a method that won every block could not pass a test.
    fn check_power(&mut self, name: &str, unit: &str, contest: &Contest) {
        let blocks = contest.blocks;
        let methods = contest.standings.len();
        let fault = if blocks < 2 {
            "for any test"
        } else if contest.critical_difference.is_some_and(|gap| gap >= methods as f64 - 1.0) {
            "for Nemenyi's test to tell any two methods apart"
        } else if libm::exp2(1.0 - blocks as f64) * contest.pairs.len() as f64 >= self.level {
            "for Wilcoxon's exact test with Holm's correction to tell any two methods apart"
        } else {
            return;
        };
        self.shortfalls.entry(format!("too few complete {unit} ({blocks}) {fault}")).or_default().push(name.into());
    }

    /// `columns` has the values of each of `methods` in each block.
    fn contest(&mut self, methods: &[usize], columns: &[Vec<f64>]) -> Contest {
        let standing = |(&method, column): (&usize, &Vec<f64>)| {
            Some(Standing {
                method: self.scores.methods[method].clone(),
                spread: Spread::of(column)?,
                mean_rank: None,
                anderson_darling: anderson_darling(column),
                first_or_tied: true,
                first_or_tied_unadjusted: true,
            })
        };
        let mut standings: Vec<_> = methods.iter().zip(columns).filter_map(standing).collect();
        let blocks = columns.first().map_or(0, Vec::len);
        let merits: Vec<_> =
            columns.iter().map(|column| column.iter().map(|value| self.sign * value).collect()).collect();
        let Some(friedman) = Friedman::new(&merits) else { return Contest { blocks, standings, ..Contest::default() } };

        let differs = friedman.test.p < self.level;
        let ranks = &friedman.mean_ranks;
        let order = |a: &usize, b: &usize| {
            let [own, other] = [a, b].map(|&place| self.sign * standings[place].spread.median);
            own.total_cmp(&other).then(ranks[*b].total_cmp(&ranks[*a]))
        };
        let best = (0..methods.len()).max_by(order).unwrap_or(0);
        let mut nemenyi_p = BTreeMap::new();
        for (own, &method) in methods.iter().enumerate() {
            let (adjusted, unadjusted) = friedman.post_hoc([own, best], &mut self.range);
            let is_tied = |p: f64| !differs || p >= self.level || ranks[own] <= ranks[best];
            let standing = &mut standings[own];
            standing.first_or_tied = is_tied(adjusted);
            standing.first_or_tied_unadjusted = is_tied(unadjusted);
            standing.mean_rank = Some(ranks[own]);
            let against = |(other, standing): (usize, &Standing)| {
                (standing.method.clone(), friedman.post_hoc([own, other], &mut self.range).0)
            };
            nemenyi_p.insert(self.scores.methods[method].clone(), standings.iter().enumerate().map(against).collect());
        }

        let pair = |[a, b]: [usize; 2]| {
            let differences: Vec<_> = columns[a].iter().zip(&columns[b]).map(|(a, b)| a - b).collect();
            let (nemenyi_p, unadjusted_p) = friedman.post_hoc([a, b], &mut self.range);
            let (wilcoxon, rank_biserial) = wilcoxon(&differences);
            Pair {
                first: standings[a].method.clone(),
                second: standings[b].method.clone(),
                mean_difference: mean(&differences),
                median_difference: standings[a].spread.median - standings[b].spread.median,
                nemenyi_p,
                unadjusted_p,
                wilcoxon,
                wilcoxon_holm_p: wilcoxon.p,
                rank_biserial,
                paired_t: paired_t(&differences),
                student_t: student_t(&columns[a], &columns[b]),
                verdict: i8::from(differs && nemenyi_p < self.level) * if ranks[a] < ranks[b] { 1 } else { -1 },
                places: [methods[a], methods[b]],
            }
        };
        let mut pairs: Vec<_> =
            (0..methods.len()).flat_map(|a| (a + 1..methods.len()).map(move |b| [a, b])).map(pair).collect();
        let corrected = holm(&pairs.iter().map(|pair| pair.wilcoxon.p).collect::<Vec<_>>());
        pairs.iter_mut().zip(corrected).for_each(|(pair, p)| pair.wilcoxon_holm_p = p);
        Contest {
            blocks,
            friedman_statistic: Some(friedman.test.statistic),
            friedman_p: Some(friedman.test.p),
            critical_difference: Some(friedman.critical_difference(self.level, &mut self.range)),
            standings,
            nemenyi_p,
            pairs,
        }
    }
}

/// Only the tables that could be tested count.
fn counts(methods: &[String], datasets: &[(String, Contest)]) -> Vec<Count> {
    let count = |method: &String| {
        let tested = datasets.iter().filter(|(_, contest)| contest.friedman_p.is_some());
        let own: Vec<_> = tested
            .filter_map(|(_, contest)| contest.standings.iter().find(|standing| standing.method == *method))
            .collect();
        Count {
            method: method.clone(),
            tables: own.len(),
            first_or_tied: own.iter().filter(|standing| standing.first_or_tied).count(),
            first_or_tied_unadjusted: own.iter().filter(|standing| standing.first_or_tied_unadjusted).count(),
        }
    };
    methods.iter().map(count).collect()
}

fn factor_counts(scores: &Scores, counts: &[Count]) -> Vec<FactorCount> {
    let mut levels = Vec::<FactorCount>::new();
    for (factor, level, _) in &scores.factors {
        if levels.iter().any(|known| known.factor == *factor && known.level == *level) {
            continue;
        }
        let own: Vec<_> = scores
            .factors
            .iter()
            .filter(|other| other.0 == *factor && other.1 == *level)
            .map(|other| &counts[other.2])
            .collect();
        let mean_of =
            |count: fn(&Count) -> usize| own.iter().map(|own| count(own)).sum::<usize>() as f64 / own.len() as f64;
        let after = levels.iter().rposition(|known| known.factor == *factor).map_or(levels.len(), |last| last + 1);
        levels.insert(
            after,
            FactorCount {
                factor: factor.clone(),
                level: level.clone(),
                methods: own.len(),
                first_or_tied: mean_of(|count| count.first_or_tied),
                first_or_tied_unadjusted: mean_of(|count| count.first_or_tied_unadjusted),
            },
        );
    }
    levels
}

fn gains(datasets: &[(String, Contest)]) -> Vec<Gain> {
    let mut pairs = BTreeMap::<[usize; 2], Vec<&Pair>>::new();
    datasets
        .iter()
        .flat_map(|(_, contest)| &contest.pairs)
        .for_each(|pair| pairs.entry(pair.places).or_default().push(pair));
    let gain = |pairs: Vec<&Pair>| {
        let mean_of = |difference: fn(&&Pair) -> f64| mean(&pairs.iter().map(difference).collect::<Vec<_>>());
        let [wins, ties, losses] =
            [1, 0, -1].map(|verdict| pairs.iter().filter(|pair| pair.verdict == verdict).count());
        let median_difference = mean_of(|pair| pair.median_difference);
        let mean_difference = mean_of(|pair| pair.mean_difference);
        Gain {
            first: pairs[0].first.clone(),
            second: pairs[0].second.clone(),
            median_difference,
            mean_difference,
            wins,
            ties,
            losses,
        }
    };
    pairs.into_values().map(gain).collect()
}
