//! A student's shape, and the widest network of that shape that keeps to the limits.

use crate::{
    kernel::{Ensemble, Network},
    random::stream,
    search::{
        Scenario, Setup,
        recipes::{CrossValidation, Recipe, blueprint::Blueprint},
        scenario::FrontLimits,
    },
};

const NARROWEST: usize = 2;
const WIDEST: usize = 128;
pub const KNOTS: [usize; 8] = [0, 4, 6, 9, 14, 20, 32, 48];

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// The most important first.
    pub inputs: Vec<u32>,
    pub layers: usize,
    /// 0 for numbers that pass as they are.
    pub knots: usize,
    /// The values that each curve and lookup gives.
    pub embedding: usize,
    pub width: usize,
}

impl Shape {
    pub fn linear(inputs: Vec<u32>) -> Self {
        Self { inputs, layers: 0, knots: 0, embedding: 1, width: 0 }
    }

    pub fn recipe(&self) -> Recipe {
        Recipe {
            layers: self.layers as f64,
            width: self.width as f64,
            curve_width: if self.knots > 0 { self.embedding as f64 } else { 0.0 },
            knots: self.knots as f64,
            lookup_width: self.embedding as f64,
            batch: 64.0,
            muon: f64::from(self.layers > 1 && self.width >= 8),
            rate: 0.1 / (self.width.max(16) as f64).sqrt(),
            ..Recipe::student()
        }
    }

    pub fn blueprint(&self, recipe: Recipe, rows: usize, table: &CrossValidation, scenario: &Scenario) -> Blueprint {
        let mut inputs = self.inputs.clone();
        inputs.sort_unstable();
        Blueprint::new(recipe, inputs, rows, table, scenario)
    }

    /// It has the size that training will leave it with.
    fn untrained(&self, table: &CrossValidation, scenario: &Scenario) -> Network {
        self.blueprint(self.recipe(), table.rows.len(), table, scenario).network(&mut stream(0, 0, 0, "size"))
    }
}

/// For each input, the linear model that reads only that.
pub fn smallest_members(table: &CrossValidation, scenario: &Scenario) -> impl Iterator<Item = Ensemble> {
    (0..table.profiles.len() as u32).map(|input| Shape::linear(vec![input]).untrained(table, scenario).into())
}

/// Fits shapes to limits.
#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub setup: &'a Setup,
    pub limits: FrontLimits,
}

impl Room<'_> {
    fn admits(self, shape: &Shape) -> bool {
        let problem = &self.setup.problem;
        self.limits.admit(&problem.encoding, &shape.untrained(problem.cross_validation(), &self.setup.scenario).into())
    }

    /// As wide as fits, and without as many of its last inputs as it takes to be at least `narrowest` wide.
    pub fn filled(self, shape: Shape, narrowest: usize) -> Option<Shape> {
        let narrow = Shape { width: if shape.layers > 0 { narrowest.max(NARROWEST) } else { 0 }, ..shape };
        let with_inputs = |count: usize| Shape { inputs: narrow.inputs[..count].to_vec(), ..narrow };
        let shape = with_inputs(greatest(1, narrow.inputs.len(), |count| self.admits(&with_inputs(count)))?);
        let widest = if shape.layers > 0 { WIDEST } else { 0 };
        let width = greatest(shape.width, widest, |width| self.admits(&Shape { width, ..shape.clone() }))?;
        Some(Shape { width, ..shape })
    }

    /// The richest usual shape that has room for most of `ranked`.
    pub fn first_guess(self, ranked: &[u32]) -> Option<Shape> {
        let usual = [(2, 32, 2, 48), (2, 20, 1, 16), (2, 9, 1, 8), (1, 6, 1, 5), (1, 0, 1, 4)];
        let shapes = usual.into_iter().filter_map(|(layers, knots, embedding, narrowest)| {
            self.filled(Shape { inputs: ranked.to_vec(), layers, knots, embedding, width: 0 }, narrowest)
        });
        let shapes: Vec<_> = shapes.collect();
        let enough = (ranked.len() * 3 / 4).clamp(1, 24);
        let richest = shapes.iter().find(|shape| shape.inputs.len() >= enough).or(shapes.last());
        richest.cloned().or_else(|| self.linear(ranked))
    }

    /// It passes over the leading inputs that do not fit even alone.
    pub fn linear(self, ranked: &[u32]) -> Option<Shape> {
        let first = ranked.iter().position(|&input| self.admits(&Shape::linear(vec![input])))?;
        self.filled(Shape::linear(ranked[first..].to_vec()), 0)
    }
}

/// The greatest number from `low` to `high` that `fits`, by bisection.
fn greatest(mut low: usize, mut high: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
    if low > high || !fits(low) {
        return None;
    }
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    Some(low)
}
