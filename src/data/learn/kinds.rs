//! Decides how each input column is read: as amounts, as categories, or not at all.

use std::{ops::Range, sync::OnceLock};

use super::{
    Remarks, names,
    survey::{self, Clocks, Content, FEW_VALUES},
    target::Answers,
    trend::{self, Trend},
    wild::Extremes,
};
use crate::{
    Result,
    data::{
        Task,
        parse::{
            date,
            source::{Quantity, Source},
        },
        table::Stated,
    },
};

/// This many training rows show whether numbers are codes.
const SAMPLE_ROWS: usize = 20_000;
/// Of the classes, this many are looked at for that.
const SAMPLE_CLASSES: usize = 8;

/// What the user said a column holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    Nothing,
    Numeric,
    Categorical,
    Dates,
}

pub enum Reading<'a> {
    Amounts { quantity: Quantity<'a>, extremes: Extremes },
    Categories { is_declared: bool },
}

pub struct Surveyor<'a> {
    /// Training and validation rows, in the table's order.
    known: &'a [usize],
    /// Rows without a target. A gap code often fills a whole row, and then shows only there.
    unlabelled: Vec<usize>,
    sample: Vec<usize>,
    /// The sample's targets, as ranks or as one flag for each class.
    responses: OnceLock<Vec<Vec<f64>>>,
    answers: &'a Answers<'a>,
    keep_wild: bool,
}

impl<'a> Surveyor<'a> {
    /// Every prefix of `training` is a fair sample.
    pub fn new(known: &'a [usize], training: &[usize], answers: &'a Answers<'a>, keep_wild: bool) -> Self {
        let mut sample = training[..training.len().min(SAMPLE_ROWS)].to_vec();
        sample.sort_unstable();
        let unlabelled = (0..answers.values.len()).filter(|&row| answers.values[row].is_nan()).collect();
        Self { known, unlabelled, sample, responses: OnceLock::new(), answers, keep_wild }
    }

    /// How to read a column, and the known rows in which it is wild. Nothing, with a remark, if it is of no use.
    pub fn reading<'t>(
        &self,
        source: &Source<'t>,
        declared: Declared,
        is_only_input: bool,
        remarks: &mut Remarks,
    ) -> Result<Option<(Reading<'t>, Vec<usize>)>> {
        let categories = |is_declared| Ok(Some((Reading::Categories { is_declared }, Vec::new())));
        let quantity = match declared {
            Declared::Categorical => return categories(true),
            Declared::Dates => Quantity::Date,
            Declared::Numeric => match survey::content(source, self.known, Clocks::Durations) {
                Content::Amounts(quantity) => quantity,
                _ => Quantity::Number(None),
            },
            Declared::Nothing if source.stated() == Stated::Categories => return categories(true),
            Declared::Nothing => match survey::content(source, self.known, Clocks::Times) {
                Content::Amounts(quantity) => quantity,
                Content::Words => return categories(false),
                Content::Mixed => {
                    remarks.note(source, "read as categories, because it mixes numbers and words");
                    return categories(false);
                }
            },
        };
        let mut values = source.amounts(quantity, self.known)?;
        if declared == Declared::Nothing && quantity == Quantity::Number(None) {
            let name = source.argument();
            let are_whole = values.iter().all(|value| value.is_nan() || value.fract() == 0.0);
            // In a table of x and y, an x that counts the rows is still meant as the input.
            if are_whole && !is_only_input && is_identifier(source, &values) {
                remarks.leave_out(source, &format!("looks like an identifier (--numeric {name} keeps it)"));
                return Ok(None);
            }
            if may_be_dates(source, &values) {
                remarks.note(source, &format!("read as numbers (--dates {name} reads them as dates)"));
            } else if are_whole && self.are_codes(source) {
                remarks.note(
                    source,
                    &format!(
                        "read as categories, because its numbers look like codes (--numeric {name} keeps them amounts)"
                    ),
                );
                return categories(false);
            }
        }
        if self.keep_wild {
            return Ok(Some((Reading::Amounts { quantity, extremes: Extremes::default() }, Vec::new())));
        }

        values.extend(source.readable_amounts(quantity, &self.unlabelled));
        let mut extremes = Extremes::find(&values, quantity != Quantity::Date);
        let mut wild = extremes.wild_rows(self.known, &values);
        if self.mark_a_class(&wild) {
            extremes = extremes.without_fences();
            wild.clear();
        }
        remarks.notices.extend(extremes.gap_code_notice(source, &values));
        Ok(Some((Reading::Amounts { quantity, extremes }, wild)))
    }

    /// Whether whole numbers name things, as postal codes and store numbers do.
    fn are_codes(&self, source: &Source) -> bool {
        let numbers: Vec<f64> = source.readable_amounts(Quantity::Number(None), &self.sample).collect();
        let present = numbers.iter().filter(|number| !number.is_nan());
        let levels: foldhash::HashSet<u64> = present.clone().map(|number| number.to_bits()).collect();
        let present = present.count();
        // One negative number may stand for "none".
        let negatives = levels.iter().filter(|&&level| f64::from_bits(level) < 0.0).count();
        if source.stated() == Stated::Numbers || levels.len() < 3 || negatives > 1 || levels.len() * 10 > present * 9 {
            return false;
        }
        let name = source.name();
        let is_padded =
            |cell: &str| cell.len() > 2 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit());
        let repeat_often = levels.len() * 3 <= present;
        let is_likely = names::is_code(name)
            || repeat_often && (source.stated() == Stated::Text || source.texts(&self.sample).any(is_padded));
        let trend = || Trend::of(&numbers, self.responses());
        match is_likely {
            true => levels.len() <= FEW_VALUES || !trend().is_some_and(|trend| trend.is_smooth()),
            // Later rows have later dates and larger counts, which a category could not take.
            false if names::is_of_calendar(name) || names::is_count(name) => false,
            false => repeat_often && trend().is_some_and(|trend| trend.is_rough()),
        }
    }

    fn responses(&self) -> &[Vec<f64>] {
        self.responses.get_or_init(|| {
            let targets: Vec<f64> = self.sample.iter().map(|&row| self.answers.values[row]).collect();
            let flags = |class| targets.iter().map(|&target| f64::from(target == class as f64)).collect();
            match self.answers.classes() {
                0 => vec![trend::ranks(&targets)],
                // The second flag would only repeat the first.
                2 => vec![flags(0)],
                classes => (0..classes.min(SAMPLE_CLASSES)).map(flags).collect(),
            }
        })
    }

    /// Whether these rows are a good part of some class, as the largest payments are of the frauds.
    fn mark_a_class(&self, wild: &[usize]) -> bool {
        if self.answers.task() == Task::Regression || wild.len() < 2 {
            return false;
        }
        let by_class = |rows: &[usize]| {
            let mut counts = vec![0; self.answers.classes()];
            rows.iter().for_each(|&row| counts[self.answers.values[row] as usize] += 1);
            counts
        };
        by_class(wild).into_iter().zip(by_class(self.known)).any(|(wild, all)| wild >= 2 && wild * 10 > all)
    }
}

/// Whether whole `values`, in the table's order, only tell rows apart.
fn is_identifier(source: &Source, values: &[f64]) -> bool {
    let present = || values.iter().filter(|value| !value.is_nan());
    let count = present().count();
    let counts_rows = || {
        present().is_sorted_by(|a, b| a < b)
            && present().all(|value| (0.0..=source.table.rows() as f64).contains(value))
    };
    // A few rows may have been entered twice.
    let differ = || present().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len() * 100 >= count * 98;
    count >= FEW_VALUES && (counts_rows() || names::is_identifier(source.name()) && differ())
}

/// Whether a column of numbers is likely to be dates that lost their format.
fn may_be_dates(source: &Source, values: &[f64]) -> bool {
    // From 1990 to 2039, in days since 1970.
    const RECENT: Range<f64> = 7305.0..25_567.0;
    let is_named = names::suggests_dates(source.name());
    let fits = |value: f64| {
        date::from_number(value).is_some_and(|days| is_named || value.fract() == 0.0 && RECENT.contains(&days))
    };
    !names::is_code(source.name())
        && values.iter().all(|&value| value.is_nan() || fits(value))
        && values.iter().any(|value| !value.is_nan())
}
