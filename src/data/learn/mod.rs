//! Learns from a table's rows what its columns hold, and which inputs they become.

pub(super) mod giveaway;
pub(super) mod kinds;
pub(super) mod names;
pub(super) mod survey;
pub(super) mod target;
pub(super) mod trend;
pub(super) mod wild;

use std::cmp::Reverse;

use self::kinds::Reading;
use crate::{
    Result,
    data::{
        Feature, Input, Kind, Measure, Scaling,
        encode::{
            encoding::blank_gap_codes,
            lexicon::{Lexicon, UNLISTED},
        },
        listed,
        parse::{
            category::{self, Tally},
            cell,
            source::{Quantity, Source},
        },
        quoted,
    },
};

/// A category needs one row in this many for an input of its own, which also caps a column's inputs.
const MOST_CATEGORIES: usize = 1000;

/// Up to this many values are one-hot even under [`Categories::Coded`].
const MOST_ONE_HOT: usize = 12;
/// A coded category needs one row in this many for a code of its own.
const MOST_CODES: usize = 20_000;

/// How a column of categories becomes inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Categories {
    /// One input for each category.
    OneHot,
    /// The same for a column of few values. Any other is one input, the category's code.
    Coded,
}

/// What the user is told of the input columns.
#[derive(Default)]
pub struct Remarks {
    pub notices: Vec<String>,
    /// Each column that is of no use, and why.
    left_out: Vec<(String, String)>,
}

impl Remarks {
    /// What `work` returns, and the remarks that it makes.
    pub fn of<T>(work: impl FnOnce(&mut Self) -> T) -> (T, Self) {
        let mut remarks = Self::default();
        (work(&mut remarks), remarks)
    }

    pub fn append(&mut self, later: Self) {
        self.notices.extend(later.notices);
        self.left_out.extend(later.left_out);
    }

    fn note(&mut self, source: &Source, remark: &str) {
        self.notices.push(format!("{}: {remark}", source.place()));
    }

    fn leave_out(&mut self, source: &Source, reason: &str) {
        self.left_out.push((source.name().to_owned(), reason.to_owned()));
    }

    /// The notices, with one for each reason to leave columns of `table` out.
    pub fn finish(mut self, table: &str) -> Vec<String> {
        self.left_out.sort_by(|a, b| a.1.cmp(&b.1));
        self.notices.extend(self.left_out.chunk_by(|a, b| a.1 == b.1).map(|alike| match alike {
            [(column, reason)] => format!("{table}, column {}: left out, because it {reason}", quoted(column)),
            _ => {
                let count = alike.len();
                let names = listed(alike.iter().map(|(column, _)| column.as_str()));
                format!("{table}: {count} columns left out, because each {}: {names}", alike[0].1)
            }
        }));
        self.notices
    }
}

pub struct Learner<'a> {
    /// In the table's order. These alone decide categories, fills and scaling.
    pub training: &'a [usize],
    pub scaling: Scaling,
    pub categories: Categories,
    pub keep_case: bool,
    pub remarks: &'a mut Remarks,
}

impl Learner<'_> {
    /// The feature for a column, or nothing, with a remark, if it is of no use.
    pub fn feature(&mut self, source: &Source, reading: &Reading) -> Result<Option<Feature>> {
        let draft = match reading {
            Reading::Amounts { quantity, extremes } => self.amounts(source, *quantity, &extremes.gap_codes)?,
            Reading::Categories { is_declared } => self.categories(source, *is_declared),
        };
        let Some((mut feature, values)) = draft else { return Ok(None) };
        let gaps = values.iter().filter(|value| value.is_nan()).count();
        // From fewer gaps a network could only learn the rows by heart.
        let is_coded = matches!(feature.inputs[..], [Input { measure: Measure::Code(_), .. }]);
        if !is_coded && gaps >= (values.len() / 100).clamp(5, 50) {
            feature.inputs.push(Input { measure: Measure::Gap, bend: None, offset: 0.0, scale: 1.0 });
        }
        // One pass serves all of a column's categories.
        let mut counts = vec![0; feature.inputs.len()];
        let mut unlisted = 0;
        if matches!(feature.kind, Kind::Category { .. }) && !is_coded {
            values.iter().filter(|&&code| code >= 0.0).for_each(|&code| counts[code as usize] += 1);
            unlisted = values.iter().filter(|&&code| code == UNLISTED).count();
        }
        let scaled = feature.inputs.iter().enumerate().filter_map(|(position, input)| {
            let flag = |ones| self.scaling.fit_flag(ones, values.len()).map(|(offset, scale)| (None, offset, scale));
            let (bend, offset, scale) = match input.measure {
                Measure::Is(_) => flag(counts[position]),
                Measure::Other => flag(unlisted),
                Measure::Gap => flag(gaps),
                Measure::Code(_) => Some((None, 0.0, 1.0)),
                _ => {
                    let formula = feature.formula(position);
                    self.scaling.fit_input(&values.iter().map(|&value| formula.read(value)).collect::<Vec<_>>())
                }
            }?;
            Some(Input { measure: input.measure.clone(), bend, offset, scale })
        });
        feature.inputs = scaled.collect();
        Ok(if feature.inputs.is_empty() {
            self.leave_out(source, "does not vary in the training rows")
        } else {
            Some(feature)
        })
    }

    fn leave_out<T>(&mut self, source: &Source, reason: &str) -> Option<T> {
        self.remarks.leave_out(source, reason);
        None
    }

    /// The feature before scaling, and what it reads in the training rows.
    fn amounts(&mut self, source: &Source, quantity: Quantity, found: &[f32]) -> Result<Option<(Feature, Vec<f64>)>> {
        let mut values = source.amounts(quantity, self.training)?;
        blank_gap_codes(found, &mut values);
        let mut present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        if present.is_empty() {
            return Ok(self.leave_out(source, "is empty in the training rows"));
        }
        let middle = present.len() / 2;
        let fill = *present.select_nth_unstable_by(middle, f64::total_cmp).1;
        let feature = match quantity {
            Quantity::Number(unit) => Feature {
                gap_codes: [found, &cell::gap_codes(&source.table.missing)].concat(),
                ..unscaled(source, Kind::Number { unit: unit.map(String::from), fill }, vec![Measure::Value])
            },
            Quantity::Date => unscaled(
                source,
                Kind::Date { fill },
                vec![Measure::Value, Measure::Month, Measure::Weekday, Measure::Hour],
            ),
        };
        Ok(Some((feature, values)))
    }

    /// The same for categories.
    fn categories(&mut self, source: &Source, is_declared: bool) -> Option<(Feature, Vec<f64>)> {
        let mut tally = category::tally(source, self.training, self.keep_case);
        // A column in which only letter case varies, such as AA, Aa and aa, must mean something by it.
        if tally.len() == 1 {
            tally = category::tally(source, self.training, true);
        }
        let Some((baseline, _)) = tally.iter().rev().max_by_key(|(_, category)| category.count) else {
            return self.leave_out(source, "is empty in the training rows");
        };
        let present: usize = tally.values().map(|category| category.count).sum();
        let lone = tally.values().filter(|category| category.count == 1).count();
        // In a handful of rows, real categories may well turn up once each.
        let is_many = tally.len() > 5;
        if is_many && (lone == present || !is_declared && lone * 10 > present * 9) {
            return self.leave_out(source, "looks like an identifier or free text: its values seldom repeat");
        }
        self.remarks.notices.extend(category::merged_case(source, &tally));

        let is_coded = self.categories == Categories::Coded && tally.len() > MOST_ONE_HOT;
        let mut own = common(&tally, self.training.len(), if is_coded { MOST_CODES } else { MOST_CATEGORIES });
        let rare = tally.len() - own.len();
        let pools = is_many && rare > 1;
        if pools {
            self.remarks.note(source, &format!("its {rare} rarest categories are pooled"));
        } else {
            own = tally.keys().map(|key| &**key).collect();
            if let Some((lone, usual)) = likely_slip(&tally) {
                let lone = quoted(lone);
                let usual = quoted(usual);
                self.remarks.note(source, &format!("only one training row has {lone}; is it a slip for {usual}?"));
            }
        }
        let own = own.into_iter().filter(|key| key != baseline).map(String::from);
        let measures = match is_coded {
            true => vec![Measure::Code(own.collect())],
            false => own.map(Measure::Is).chain(pools.then_some(Measure::Other)).collect(),
        };
        let mut feature = unscaled(source, Kind::Category { baseline: baseline.to_string() }, measures);

        let mut lexicon = Lexicon::new(&feature, self.keep_case);
        let spellings = tally.iter().filter(|(key, _)| lexicon.lists(key)).flat_map(|(key, category)| {
            category.spellings.iter().map(|(spelling, _)| *spelling).filter(move |spelling| spelling != key)
        });
        feature.spellings = spellings.map(String::from).collect();
        Some((feature, self.training.iter().map(|&row| source.code(row, &mut lexicon)).collect()))
    }
}

fn unscaled(source: &Source, kind: Kind, measures: Vec<Measure>) -> Feature {
    Feature {
        column: source.name().to_owned(),
        kind,
        inputs: measures.into_iter().map(|measure| Input { measure, bend: None, offset: 0.0, scale: 1.0 }).collect(),
        spellings: Vec::new(),
        gap_codes: Vec::new(),
        gap_marks: source.table.missing.clone(),
    }
}

/// The keys, in order, of the categories that repeat and have one of the `rows` in `most`. Where that would pool
/// nearly all rows, as among thousands of shops of one size, they are those of the `most` commonest that repeat.
fn common<'t>(tally: &'t Tally, rows: usize, most: usize) -> Vec<&'t str> {
    let mut repeated: Vec<_> = tally.iter().filter(|(_, category)| category.count > 1).collect();
    repeated.sort_by_key(|(_, category)| Reverse(category.count));
    let frequent = repeated.partition_point(|(_, category)| category.count >= rows.div_ceil(most));
    let covered: usize = repeated[..frequent].iter().map(|(_, category)| category.count).sum();
    let present: usize = tally.values().map(|category| category.count).sum();
    repeated.truncate(if covered * 10 < present { most } else { frequent });
    let mut keys: Vec<&str> = repeated.into_iter().map(|(key, _)| &**key).collect();
    keys.sort_unstable();
    keys
}

/// A category seen once, and a common one that is spelled nearly the same.
fn likely_slip<'a>(tally: &Tally<'a>) -> Option<(&'a str, &'a str)> {
    // Comparing costs the product of the lengths, and long text has no slips worth finding.
    tally.iter().filter(|(key, lone)| lone.count == 1 && key.len() <= 64).find_map(|(key, lone)| {
        let mut common = tally.iter().filter(|(_, usual)| usual.count >= 5);
        let (_, usual) = common.find(|(other, _)| strsim::normalized_damerau_levenshtein(key, other) >= 0.75)?;
        Some((lone.spelling(), usual.spelling()))
    })
}
