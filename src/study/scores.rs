//! What a comparison starts from: one value for each table, method and seed.

use std::{collections::HashMap, path::Path};

use super::Metric;
use crate::{Error, ReadOptions, Result, Table};

/// Every table gets room for each method and each of its seeds.
const MOST_VALUES: usize = 100_000_000;

pub struct Scores {
    pub metric: Metric,
    pub methods: Vec<String>,
    /// A factor, one of its levels, and the place of a method that has that level.
    pub factors: Vec<(String, String, usize)>,
    pub tables: Vec<Sample>,
    /// What the reader of a file guessed or left out.
    pub notices: Vec<String>,
}

pub struct Sample {
    pub name: String,
    pub seeds: Vec<String>,
    /// By method and seed: the mean over the folds, or NaN if any is missing.
    pub values: Vec<Vec<f64>>,
}

/// Numbers names in the order of their first appearance.
#[derive(Default)]
struct Names {
    places: HashMap<String, usize>,
    names: Vec<String>,
}

impl Names {
    fn place(&mut self, name: &str) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.into(), self.names.len());
            self.names.push(name.into());
            self.names.len() - 1
        })
    }
}

#[derive(Default)]
struct Pile {
    seeds: Names,
    folds: Names,
    /// By method, seed and fold.
    values: HashMap<[usize; 3], f64>,
}

impl Scores {
    pub fn new(metric: Metric) -> Self {
        Self { metric, methods: Vec::new(), factors: Vec::new(), tables: Vec::new(), notices: Vec::new() }
    }

    pub fn add(&mut self, name: String, seeds: Vec<String>, values: Vec<Vec<f64>>) {
        self.tables.push(Sample { name, seeds, values });
    }

    pub fn read(path: &Path, reading: &ReadOptions, metric: Metric) -> Result<Self> {
        let file = Table::open(path, &ReadOptions { header: Some(true), ..reading.clone() })?;
        let names = |column| file.texts(column, "to tell the results apart");
        let keys = [names("dataset")?, names("method")?, names("seed")?];
        let folds = file.optional_texts("fold");
        let mut tables = Names::default();
        let mut methods = Names::default();
        let mut piles = Vec::<Pile>::new();
        for (row, number) in file.numbers(metric.column(), "to compare")?.into_iter().enumerate() {
            let [table, method, seed] = keys.each_ref().map(|column| column[row]);
            let refuse = |fault: String, mend: &str| Err(Error::input(fault, mend).within(file.place_of_row(row)));
            if [table, method, seed].contains(&"") {
                return refuse("its dataset, method or seed is empty".into(), "Fill it in.");
            }
            let place = tables.place(table);
            piles.resize_with(tables.names.len(), Pile::default);
            let pile = &mut piles[place];
            if pile
                .values
                .insert([methods.place(method), pile.seeds.place(seed), pile.folds.place(folds[row])], number)
                .is_some()
            {
                let fault = format!("{method:?} on {table:?} has the seed {seed:?} twice");
                return refuse(fault, "Remove one, or tell them apart in a column named fold.");
            }
        }
        let room: usize = piles.iter().map(|pile| pile.seeds.names.len() * methods.names.len()).sum();
        if room > MOST_VALUES {
            return Err(Error::input(
                "its methods have next to no seeds in common",
                "Give every method the same seeds.",
            ));
        }
        let mut scores = Self { methods: methods.names, notices: file.notices().to_vec(), ..Self::new(metric) };
        for (name, Pile { seeds, folds, values }) in tables.names.into_iter().zip(piles) {
            let folds = folds.names.len();
            let mean = |method, seed| {
                (0..folds).map(|fold| values.get(&[method, seed, fold]).unwrap_or(&f64::NAN) / folds as f64).sum()
            };
            let values = (0..scores.methods.len())
                .map(|method| (0..seeds.names.len()).map(|seed| mean(method, seed)).collect())
                .collect();
            scores.add(name, seeds.names, values);
        }
        Ok(scores)
    }

    /// Keeps only these methods, in this order. None means all.
    pub fn narrow(&mut self, methods: &[String]) -> Result<()> {
        let mut places = Vec::new();
        for name in methods {
            let place = self.methods.iter().position(|known| known == name).ok_or_else(|| {
                Error::input(format!("there is no method {name:?}"), format!("The methods are {:?}.", self.methods))
            })?;
            places.extend((!places.contains(&place)).then_some(place));
        }
        if !places.is_empty() {
            self.methods = places.iter().map(|&place| self.methods[place].clone()).collect();
            self.factors.retain_mut(|factor| {
                places.iter().position(|&place| place == factor.2).map(|new| factor.2 = new).is_some()
            });
            for table in &mut self.tables {
                table.values = places.iter().map(|&place| std::mem::take(&mut table.values[place])).collect();
            }
        }
        Ok(())
    }
}
