//! The probability from which a model predicts the rarer of two classes.

use super::Model;
use crate::{Error, Result};

/// That of a member whose outputs lean by `logit_offsets`, for the rarer `class`.
pub fn threshold_of(logit_offsets: &[f32], class: usize) -> f64 {
    1.0 / (1.0 + libm::exp(f64::from(logit_offsets[class] - logit_offsets[1 - class])))
}

impl Model {
    /// The same model, whose members predict the rarer of two classes from a probability of `threshold` on.
    /// Their probabilities stay as they are.
    pub fn with_threshold(mut self, threshold: f64) -> Result<Self> {
        if !(threshold > 0.0 && threshold < 1.0) {
            let cause = format!("the threshold is {threshold}");
            return Err(Error::input(cause, "Give a probability above 0 and below 1, such as 0.3."));
        }
        let class = self.class_under_threshold()?;
        let lean = libm::log((1.0 - threshold) / threshold).min(700.0) as f32;
        for (place, (member, offsets)) in self.front.iter_mut().zip(&mut self.logit_offsets).enumerate() {
            let mut shifts = [0.0; 2];
            shifts[class] = lean - (offsets[class] - offsets[1 - class]);
            if let Some(quantised) = self.int8.get_mut(place) {
                shifts[class] = quantised.shift_output(class, shifts[class]);
            }
            member.networks_mut().for_each(|network| network.shift_outputs(&shifts));
            offsets[class] += shifts[class];
        }
        self.rarer_class = Some(class);
        Ok(self)
    }

    fn class_under_threshold(&self) -> Result<usize> {
        // A model of release 0.1 does not name its rarer class, but may lean to it.
        match (self.rarer_class, &self.logit_offsets[self.best][..]) {
            (Some(class), _) => Ok(class),
            (None, [first, second]) if first != second => Ok(usize::from(second > first)),
            (None, [_, _]) => Err(Error::input(
                "the model does not say which of its classes is the rarer",
                "Train it again, or compare the columns of --probabilities with your threshold.",
            )),
            (None, _) => Err(Error::input("only a model of two classes has a threshold", "Leave the threshold out.")),
        }
    }
}
