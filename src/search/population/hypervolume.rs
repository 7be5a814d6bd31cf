//! The area that a set of scores dominates.

use crate::search::Score;

/// The area between `points` and the corner (1, 1), with both coordinates to be minimised.
pub fn unit_area(points: impl IntoIterator<Item = (f64, f64)>) -> f64 {
    let mut points: Vec<_> = points.into_iter().filter(|&(x, y)| x < 1.0 && y < 1.0).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut area = 0.0;
    let mut ceiling = 1.0;
    for (x, y) in points {
        if y < ceiling {
            area += (1.0 - x) * (ceiling - y);
            ceiling = y;
        }
    }
    area
}

/// Scales a run's scores to the unit square, so that its generations can be compared.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The loss of a network that ignores its inputs.
    pub worst_loss: f32,
    pub size: SizeScale,
}

#[derive(Clone, Copy, Debug)]
pub enum SizeScale {
    /// A fixed structure, whose hypervolume is the share of the worst loss that it removes.
    Ignored,
    Linear {
        largest: u32,
    },
    /// Parameter counts span decades.
    Logarithmic {
        largest: u32,
    },
}

impl Frame {
    pub fn hypervolume(&self, scores: impl IntoIterator<Item = Score>) -> f64 {
        unit_area(scores.into_iter().map(|Score { loss, size }| {
            let size = match self.size {
                SizeScale::Ignored => 0.0,
                SizeScale::Linear { largest } => f64::from(size) / (f64::from(largest) + 1.0),
                SizeScale::Logarithmic { largest } => libm::log(size.into()) / libm::log(f64::from(largest) + 1.0),
            };
            (size, f64::from(loss / self.worst_loss))
        }))
    }
}
