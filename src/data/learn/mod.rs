//! Learns one column's inputs from the training rows.

pub(super) mod giveaway;
pub(super) mod survey;
pub(super) mod target;

use std::{borrow::Cow, collections::BTreeMap};

use self::survey::Content;
use crate::{
    Result,
    data::{
        Feature, Input, Kind, Measure, Scaling,
        encode::lexicon::{Lexicon, UNLISTED},
        listed,
        parse::source::{Category, Quantity, Source},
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

/// What the user said a column holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    Nothing,
    Numeric,
    Categorical,
    Dates,
}

pub struct Learner<'a> {
    /// Training and validation rows, in the table's order. They decide a column's type.
    pub known: &'a [usize],
    /// In the table's order too. These alone decide categories, fills and scaling.
    pub training: &'a [usize],
    pub scaling: Scaling,
    pub categories: Categories,
    pub keep_case: bool,
    pub notices: &'a mut Vec<String>,
    /// Each column that is of no use, and why.
    pub left_out: Vec<(String, String)>,
}

impl Learner<'_> {
    /// The feature for a column, or nothing, with a notice, if it is of no use.
    pub fn feature(&mut self, source: &Source, declared: Declared, is_only_input: bool) -> Result<Option<Feature>> {
        let content = match declared {
            Declared::Categorical => Content::Words,
            Declared::Dates => Content::Amounts(Quantity::Date),
            _ => survey::content(source, self.known),
        };
        let draft = match content {
            // In a table of x and y, an x that counts the rows is still meant as the input.
            Content::Amounts(quantity) => {
                self.amounts(source, quantity, is_only_input || declared == Declared::Numeric)?
            }
            _ if declared == Declared::Numeric => self.amounts(source, Quantity::Number(None), true)?,
            _ => self.categories(source, content, declared),
        };
        let Some((kind, measures)) = draft else { return Ok(None) };
        let inputs =
            measures.into_iter().map(|measure| Input { measure, bend: None, offset: 0.0, scale: 1.0 }).collect();
        let mut feature = Feature {
            column: source.name().to_owned(),
            kind,
            inputs,
            spellings: Vec::new(),
            gap_codes: Vec::new(),
            gap_marks: Vec::new(),
        };

        let mut lexicon = Lexicon::new(&feature, self.keep_case);
        let mut values = Vec::new();
        feature.read(source, self.training, &mut lexicon, &mut values)?;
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
                _ => self
                    .scaling
                    .fit_input(&values.iter().map(|&value| feature.measure(position, value)).collect::<Vec<_>>()),
            }?;
            Some(Input { measure: input.measure.clone(), bend, offset, scale })
        });
        feature.inputs = scaled.collect();
        if let Kind::Category { .. } = feature.kind {
            let listed = Lexicon::new(&feature, self.keep_case);
            let categories = source.categories(self.training, self.keep_case);
            let spellings = categories.iter().filter(|(key, _)| listed.lists(key)).flat_map(|(key, category)| {
                category.spellings.iter().map(|(spelling, _)| *spelling).filter(move |spelling| spelling != key)
            });
            feature.spellings = spellings.map(String::from).collect();
        }
        Ok(if feature.inputs.is_empty() {
            self.leave_out(source, "does not vary in the training rows")
        } else {
            Some(feature)
        })
    }

    fn leave_out<T>(&mut self, source: &Source, reason: &str) -> Option<T> {
        self.left_out.push((source.name().to_owned(), reason.to_owned()));
        None
    }

    /// Adds a notice for each reason to leave columns of `table` out.
    pub fn finish(mut self, table: &str) {
        self.left_out.sort_by(|a, b| a.1.cmp(&b.1));
        self.notices.extend(self.left_out.chunk_by(|a, b| a.1 == b.1).map(|alike| match alike {
            [(column, reason)] => format!("{table}, column {}: left out, because it {reason}", quoted(column)),
            _ => {
                let count = alike.len();
                let names = listed(alike.iter().map(|(column, _)| column.as_str()));
                format!("{table}: {count} columns left out, because each {}: {names}", alike[0].1)
            }
        }));
    }

    fn amounts(
        &mut self,
        source: &Source,
        quantity: Quantity,
        is_wanted: bool,
    ) -> Result<Option<(Kind, Vec<Measure>)>> {
        let known = source.amounts(quantity, self.known)?;
        if !is_wanted && quantity == Quantity::Number(None) && survey::is_identifier(source, &known) {
            let reason = format!("looks like an identifier (--numeric {} keeps it)", source.argument());
            return Ok(self.leave_out(source, &reason));
        }
        if !is_wanted && quantity == Quantity::Number(None) && survey::may_be_dates(source, &known) {
            let place = source.place();
            let name = source.argument();
            self.notices.push(format!("{place}: read as numbers (--dates {name} reads them as dates)"));
        }
        let mut training = self.training.iter().peekable();
        let in_training = self.known.iter().zip(known).filter(|(row, _)| training.next_if_eq(row).is_some());
        let mut present: Vec<f64> = in_training.map(|(_, value)| value).filter(|value| !value.is_nan()).collect();
        if present.is_empty() {
            return Ok(self.leave_out(source, "is empty in the training rows"));
        }
        let middle = present.len() / 2;
        let fill = *present.select_nth_unstable_by(middle, f64::total_cmp).1;
        Ok(Some(match quantity {
            Quantity::Number(unit) => (Kind::Number { unit: unit.map(String::from), fill }, vec![Measure::Value]),
            Quantity::Date => {
                (Kind::Date { fill }, vec![Measure::Value, Measure::Month, Measure::Weekday, Measure::Hour])
            }
        }))
    }

    fn categories(&mut self, source: &Source, content: Content, declared: Declared) -> Option<(Kind, Vec<Measure>)> {
        let categories = source.categories(self.training, self.keep_case);
        let Some((baseline, _)) = categories.iter().rev().max_by_key(|(_, category)| category.count) else {
            return self.leave_out(source, "is empty in the training rows");
        };
        let present: usize = categories.values().map(|category| category.count).sum();
        let is_coded = self.categories == Categories::Coded && categories.len() > MOST_ONE_HOT;
        let least = self.training.len().div_ceil(if is_coded { MOST_CODES } else { MOST_CATEGORIES }).max(2);
        let least = if is_coded && crate::knob("LEAST", 0.0) > 0.0 { 1 } else { least };
        let rare = || categories.values().filter(|category| category.count < least);
        let rare_categories = rare().count();
        let rare_rows = rare().map(|category| category.count).sum::<usize>();
        // In a handful of rows, real categories may well turn up once each.
        let is_many = categories.len() > 5;
        if is_many && (rare_rows == present || declared == Declared::Nothing && rare_rows * 10 > present * 9) {
            return self.leave_out(source, "looks like an identifier or free text: its values seldom repeat");
        }
        if content == Content::Mixed {
            self.notices.push(format!("{}: read as categories, because it mixes numbers and words", source.place()));
        }
        self.notices.extend(source.merged_case(&categories));
        let pools = is_many && rare_categories > 1;
        if pools {
            let place = source.place();
            self.notices.push(format!(
                "{place}: {rare_categories} rare categories, each in under {least} training rows, are pooled"
            ));
        }
        if !pools && let Some((lone, usual)) = likely_slip(&categories) {
            let place = source.place();
            let lone = quoted(lone);
            let usual = quoted(usual);
            self.notices.push(format!("{place}: only one training row has {lone}; is it a slip for {usual}?"));
        }
        let own = categories.iter().filter(|(key, category)| *key != baseline && (!pools || category.count >= least));
        let own = own.map(|(key, _)| key.to_string());
        let measures = match is_coded {
            true => vec![Measure::Code(own.collect())],
            false => own.map(Measure::Is).chain(pools.then_some(Measure::Other)).collect(),
        };
        Some((Kind::Category { baseline: baseline.to_string() }, measures))
    }
}

/// A category seen once, and a common one that is spelled nearly the same.
fn likely_slip<'a>(categories: &BTreeMap<Cow<str>, Category<'a>>) -> Option<(&'a str, &'a str)> {
    // Comparing costs the product of the lengths, and long text has no slips worth finding.
    categories.iter().filter(|(key, lone)| lone.count == 1 && key.len() <= 64).find_map(|(key, lone)| {
        let mut common = categories.iter().filter(|(_, usual)| usual.count >= 5);
        let (_, usual) = common.find(|(other, _)| strsim::normalized_damerau_levenshtein(key, other) >= 0.75)?;
        Some((lone.spelling(), usual.spelling()))
    })
}
