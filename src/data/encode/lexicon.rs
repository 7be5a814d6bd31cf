//! From a cell's spelling to the code of its category.

use foldhash::HashMap;

use crate::data::{
    Feature, Kind,
    parse::{
        category::{self, Keys},
        cell,
    },
};

// A category is read as the position of its input or its place in a code's list, or as one of these. A gap is NaN.
pub const BASELINE: f64 = -1.0;
pub const UNLISTED: f64 = -2.0;

/// Past these, spellings are not remembered, so that a stream of new ones takes flat memory.
const MOST_SPELLINGS: usize = 8192;
const LONGEST_SPELLING: usize = 256;

pub struct Lexicon {
    keys: Keys<f64>,
    gap_marks: Vec<String>,
    by_spelling: HashMap<Box<str>, f64>,
    by_number: HashMap<u64, f64>,
}

impl Lexicon {
    /// It is empty unless `feature` is a category.
    pub fn new(feature: &Feature, keep_case: bool) -> Self {
        let own =
            feature.inputs.iter().zip(0..).flat_map(|(input, position)| {
                input.measure.categories().iter().cloned().zip((position..).map(f64::from))
            });
        let baseline = if let Kind::Category { baseline } = &feature.kind { Some(baseline.clone()) } else { None };
        let listed = own.chain(baseline.map(|baseline| (baseline, BASELINE))).collect();
        Self {
            keys: Keys::new(listed, keep_case),
            gap_marks: feature.gap_marks.clone(),
            by_spelling: HashMap::default(),
            by_number: HashMap::default(),
        }
    }

    /// The listed categories, the user's gap marks, and for a column of answers the usual ways to give one.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let answers = category::YES.into_iter().zip(category::NO).take(if self.keys.are_answers() { 3 } else { 0 });
        let listed = self.keys.listed.keys().chain(&self.gap_marks).map(String::as_str);
        listed.chain(answers.flat_map(<[&str; 2]>::from))
    }

    pub fn lists(&self, key: &str) -> bool {
        self.keys.listed.contains_key(key)
    }

    #[inline]
    pub fn code(&mut self, spelling: &str) -> f64 {
        self.by_spelling.get(spelling).copied().unwrap_or_else(|| {
            let code = self.look_up(spelling.trim());
            if self.by_spelling.len() < MOST_SPELLINGS && spelling.len() <= LONGEST_SPELLING {
                self.by_spelling.insert(spelling.into(), code);
            }
            code
        })
    }

    #[inline]
    pub fn code_of_number(&mut self, number: f64) -> f64 {
        self.by_number.get(&number.to_bits()).copied().unwrap_or_else(|| {
            let code = self.look_up(&number.to_string());
            if self.by_number.len() < MOST_SPELLINGS {
                self.by_number.insert(number.to_bits(), code);
            }
            code
        })
    }

    pub fn look_up(&self, text: &str) -> f64 {
        if cell::is_marked(text, &self.gap_marks) {
            return f64::NAN;
        }
        self.keys.find(text).unwrap_or_else(|| if cell::is_gap(text) { f64::NAN } else { UNLISTED })
    }
}
