//! From a cell's spelling to the code of its category.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::data::{Feature, Kind, parse::cell};

// A category is read as the position of its input or its place in a code's list, or as one of these. A gap is NaN.
const BASELINE: f64 = -1.0;
pub const UNLISTED: f64 = -2.0;

/// Past these, spellings are not remembered, so that a stream of new ones takes flat memory.
const MOST_SPELLINGS: usize = 8192;
const LONGEST_SPELLING: usize = 256;

pub struct Lexicon {
    /// By the form in which categories are compared.
    listed: BTreeMap<String, f64>,
    keep_case: bool,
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
        Self { listed, keep_case, by_spelling: HashMap::default(), by_number: HashMap::default() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.listed.keys().map(String::as_str)
    }

    pub fn lists(&self, key: &str) -> bool {
        self.listed.contains_key(key)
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
        match cell::is_gap(text) {
            true => f64::NAN,
            false => self.listed.get(&*cell::category_key(text, self.keep_case)).copied().unwrap_or(UNLISTED),
        }
    }
}
