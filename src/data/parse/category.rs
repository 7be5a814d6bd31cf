//! Which spellings in a column are one category, and which category a later cell is.

use std::{borrow::Cow, collections::BTreeMap};

use super::{
    cell::{self, category_key},
    source::Source,
};
use crate::data::quoted;

/// The first three of each are also known to exported models.
pub const YES: [&str; 12] = ["yes", "true", "1", "y", "t", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"];
pub const NO: [&str; 11] = ["no", "false", "0", "n", "f", "nein", "non", "nee", "falsch", "faux", "falso"];

/// Whether the cell says yes or no, if it says either.
pub fn truth(cell: &str) -> Option<bool> {
    let key = category_key(cell, false);
    let says_yes = YES.contains(&&*key);
    (says_yes || NO.contains(&&*key)).then_some(says_yes)
}

#[derive(Default)]
pub struct Category<'a> {
    pub count: usize,
    pub spellings: Vec<(&'a str, usize)>,
}

impl<'a> Category<'a> {
    /// The commonest spelling.
    pub fn spelling(&self) -> &'a str {
        self.spellings.iter().max_by_key(|(_, count)| count).map_or("", |(spelling, _)| spelling)
    }

    fn add(&mut self, spelling: &'a str, count: usize) {
        self.count += count;
        self.spellings.push((spelling, count));
    }
}

/// A column's categories by their keys.
pub type Tally<'a> = BTreeMap<Cow<'a, str>, Category<'a>>;

/// The categories in `rows`, without gaps.
pub fn tally<'a>(source: &Source<'a>, rows: &[usize], keep_case: bool) -> Tally<'a> {
    let mut spellings = foldhash::HashMap::default();
    for &row in rows.iter().filter(|&&row| !source.is_gap(row)) {
        *spellings.entry(source.cell(row)).or_insert(0) += 1;
    }
    let mut spellings = Vec::from_iter(spellings);
    spellings.sort_unstable();
    let mut tally = Tally::new();
    for (spelling, count) in spellings {
        tally.entry(category_key(spelling, keep_case)).or_default().add(spelling, count);
    }
    part_codes(&mut tally);
    if !keep_case {
        join_truths(&mut tally);
    }
    tally
}

/// Beside a code such as V27.0, nothing has treated 250.0 and 250.00 as numbers, so they are two codes.
fn part_codes(tally: &mut Tally) {
    let is_number = |key: &str| key.replace(',', ".").parse::<f64>().is_ok();
    if tally.keys().all(|key| is_number(key) || cell::is_gap_among_numbers(key) || truth(key).is_some()) {
        return;
    }
    let merged: Vec<_> = tally.extract_if(.., |key, category| category.spellings.len() > 1 && is_number(key)).collect();
    for (spelling, count) in merged.into_iter().flat_map(|(_, category)| category.spellings) {
        tally.entry(spelling.into()).or_default().add(spelling, count);
    }
}

/// In a column of answers, all ways to say yes are one category under the commonest key, and so are those to say no.
fn join_truths(tally: &mut Tally) {
    let with = |answer| tally.keys().filter(|key| truth(key) == answer).count();
    // Single letters are as likely to be initials. One more category may be "maybe".
    let are_letters = tally.keys().all(|key| key.len() == 1 && key.starts_with(char::is_alphabetic));
    if with(None) > 1 || with(Some(true)) == 0 || with(Some(false)) == 0 || are_letters {
        return;
    }
    for answer in [true, false] {
        let alike: Vec<_> = tally.extract_if(.., |key, _| truth(key) == Some(answer)).collect();
        let (key, _) = alike.iter().max_by_key(|(_, category)| category.count).expect("both answers occur");
        let joined = tally.entry(key.clone()).or_default();
        for (spelling, count) in alike.into_iter().flat_map(|(_, category)| category.spellings) {
            joined.add(spelling, count);
        }
    }
}

/// A notice if letter case alone told some of a column's categories apart, since that can matter: "Aa" is not "AA".
pub fn merged_case(source: &Source, tally: &Tally) -> Option<String> {
    tally.values().find_map(|category| {
        let usual = category.spelling();
        let differs_in_case = |other: &str| {
            category_key(other, true) != category_key(usual, true)
                && category_key(other, false) == category_key(usual, false)
        };
        let (other, _) = category.spellings.iter().find(|(other, _)| differs_in_case(other))?;
        let place = source.place();
        let usual = quoted(usual);
        let other = quoted(other);
        Some(format!("{place}: spellings such as {usual} and {other} count as one (--keep-case tells them apart)"))
    })
}

/// The keys of a [`Tally`], each with what it stands for.
pub struct Keys<T> {
    pub listed: BTreeMap<String, T>,
    keep_case: bool,
    /// For no and for yes, if the keys are those of a question.
    answers: Option<[T; 2]>,
}

impl<T: Copy> Keys<T> {
    pub fn new(listed: BTreeMap<String, T>, keep_case: bool) -> Self {
        let only = |answer| {
            let mut alike = listed.iter().filter(|(key, _)| truth(key) == Some(answer));
            // Among many categories, "n" and "1" are no answers.
            let found = alike.next().filter(|(key, _)| alike.next().is_none() && (listed.len() <= 3 || key.len() > 1));
            found.map(|(_, &value)| value)
        };
        let answers = only(false).and_then(|no| Some([no, only(true)?]));
        Self { listed, keep_case, answers }
    }

    pub fn are_answers(&self) -> bool {
        self.answers.is_some()
    }

    /// The nearest match wins, since a tally keeps case and trailing zeros in a key where they mean something.
    pub fn find(&self, cell: &str) -> Option<T> {
        let listed = |key: &str| self.listed.get(key).copied();
        listed(cell)
            .or_else(|| listed(&category_key(cell, true)))
            .or_else(|| listed(&category_key(cell, self.keep_case)))
            .or_else(|| Some(self.answers?[usize::from(truth(cell)?)]))
    }
}
