//! Lifts the classes that a network would all but never predict, since each scores an F1 of zero.
//!
//! On a table with little signal, the most probable class is one of the commonest in every row.

use nalgebra::DMatrix;

/// A class is lifted until it is predicted this often, relative to how often it occurs.
const LEAST_SHARE: f32 = 2.0 / 3.0;
/// Lifting one class takes rows from the others.
const PASSES: usize = 4;
/// Outputs closer together than this differ only by rounding.
const LEAST_SPREAD: f32 = 1e-3;

/// What to add to each class's output. `outputs` has a column for each of `targets`.
pub fn lifts(outputs: &DMatrix<f32>, targets: &[f32]) -> Vec<f32> {
    // One column for each class. Keeping each row's top spares a pass over all classes for each class.
    let mut lifts = vec![0.0; outputs.nrows()];
    let mut lifted = outputs.transpose();
    let mut tops: Vec<_> = outputs.column_iter().map(|row| row.argmax()).collect();
    let count = |classes: &mut dyn Iterator<Item = usize>| {
        let mut counts = vec![0; outputs.nrows()];
        classes.for_each(|class| counts[class] += 1);
        counts
    };
    let actual = count(&mut targets.iter().map(|&class| class as usize));
    for _ in 0..PASSES {
        let predicted = count(&mut tops.iter().map(|top| top.0));
        let wanted = actual.iter().map(|&rows| (LEAST_SHARE * rows as f32) as usize).enumerate();
        for (class, wanted) in wanted.filter(|&(class, wanted)| predicted[class] < wanted) {
            let mut own = lifted.column_mut(class);
            let mut gaps: Vec<_> = tops.iter().zip(own.iter()).map(|(top, own)| top.1 - own).collect();
            let (nearer, &mut first_left, _) = gaps.select_nth_unstable_by(wanted, f32::total_cmp);
            // Rows that tie go together, so the threshold lies below them all.
            let last_won = nearer.iter().copied().filter(|&gap| gap < first_left).reduce(f32::max);
            let spread = first_left - nearer.iter().copied().fold(first_left, f32::min);
            if let Some(last_won) = last_won.filter(|&gap| gap > 0.0 && spread > LEAST_SPREAD && spread.is_finite()) {
                let lift = (last_won + first_left) / 2.0;
                lifts[class] += lift;
                own.add_scalar_mut(lift);
                for (top, &own) in tops.iter_mut().zip(own.iter()) {
                    if own > top.1 || (own == top.1 && class < top.0) {
                        *top = (class, own);
                    }
                }
            }
        }
    }
    lifts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twelve rows, of which the last six have class 1, whose output is `second`.
    fn lifted(second: impl Fn(usize) -> f32) -> Vec<f32> {
        let outputs = DMatrix::from_fn(2, 12, |class, row| if class == 0 { 0.0 } else { second(row) });
        lifts(&outputs, &[[0.0; 6], [1.0; 6]].concat())
    }

    #[test]
    fn a_starved_class_gets_the_rows_that_suit_it_best_and_no_more() {
        assert_eq!(lifted(|row| row as f32 - 20.0), [0.0, 12.5]);
    }

    #[test]
    fn a_class_that_is_predicted_enough_or_a_constant_network_is_left_alone() {
        assert_eq!(lifted(|row| row as f32 - 7.5), [0.0, 0.0]);
        assert_eq!(lifted(|row| -1.0 + 1e-6 * row as f32), [0.0, 0.0]);
    }
}
