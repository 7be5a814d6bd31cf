//! Whether whole numbers are amounts or names, by what goes with them.
//!
//! Rows with neighbouring amounts are alike. Rows with neighbouring store numbers differ as much as any two stores do.
//! This is von Neumann's ratio of successive differences to the variance, taken over the mean response at each number.

/// Each figure is a mean square over that of the noise, and so is about 1 if the numbers tell nothing.
pub struct Trend {
    /// How many distinct numbers there are.
    levels: usize,
    responses: usize,
    /// Between any levels.
    between: f64,
    /// Between neighbours.
    neighbours: f64,
    /// The same by the median pair, which one step in an otherwise smooth curve does not move.
    typical: f64,
}

/// Of the square of a standard normal variable.
const MEDIAN_SQUARE: f64 = 0.455;

impl Trend {
    /// Each of `responses` has a value for each of `numbers`, where NaN is a gap. Nothing if no number repeats.
    pub fn of(numbers: &[f64], responses: &[Vec<f64>]) -> Option<Self> {
        let mut rows: Vec<usize> = (0..numbers.len()).filter(|&row| !numbers[row].is_nan()).collect();
        rows.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        let groups: Vec<&[usize]> = rows.chunk_by(|&a, &b| numbers[a] == numbers[b]).collect();
        let levels = groups.len();
        if levels < 2 || levels == rows.len() || responses.is_empty() {
            return None;
        }
        let mut within = 0.0;
        let mut between = 0.0;
        let mut steps = vec![0.0; levels - 1];
        for response in responses {
            let mean_of = |rows: &[usize]| rows.iter().map(|&row| response[row]).sum::<f64>() / rows.len() as f64;
            let overall = mean_of(&rows);
            let means: Vec<f64> = groups.iter().map(|group| mean_of(group)).collect();
            for (group, mean) in groups.iter().zip(&means) {
                within += group.iter().map(|&row| square(response[row] - mean)).sum::<f64>();
                between += group.len() as f64 * square(mean - overall);
            }
            for (at, step) in steps.iter_mut().enumerate() {
                *step += square(means[at + 1] - means[at])
                    / (1.0 / groups[at].len() as f64 + 1.0 / groups[at + 1].len() as f64);
            }
        }
        let noise = (within / (rows.len() - levels) as f64).max(1e-12);
        steps.sort_unstable_by(f64::total_cmp);
        Some(Self {
            levels,
            responses: responses.len(),
            between: between / (levels - 1) as f64 / noise,
            neighbours: steps.iter().sum::<f64>() / steps.len() as f64 / noise,
            typical: steps[(steps.len() - 1) / 2] / MEDIAN_SQUARE / noise,
        })
    }

    /// Whether the levels differ by more than five standard errors.
    pub fn is_clear(&self) -> bool {
        self.between > 1.0 + 5.0 * (2.0 / ((self.levels - 1) * self.responses) as f64).sqrt()
    }

    pub fn is_smooth(&self) -> bool {
        self.is_clear() && self.neighbours - 1.0 < 0.3 * (self.between - 1.0)
    }

    /// Whether most neighbours clearly differ, and about as much as any two levels. Few levels can do so by chance.
    pub fn is_rough(&self) -> bool {
        self.levels >= 8
            && self.neighbours - 1.0 > 0.7 * (self.between - 1.0)
            && self.neighbours.min(self.typical) > 1.5 + 25.0 / (self.levels as f64).sqrt()
    }
}

fn square(value: f64) -> f64 {
    value * value
}

/// Each value's rank from the middle, as a share of all, so that a long tail does not decide. A gap is in the middle.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for equals in sorted.chunk_by(|a, b| a.0 == b.0) {
        let above = sorted.len() - below - equals.len();
        equals.iter().for_each(|&(_, place)| ranks[place] = (below as f64 - above as f64) / sorted.len() as f64);
        below += equals.len();
    }
    ranks
}
