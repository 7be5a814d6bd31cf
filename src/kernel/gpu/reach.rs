//! How large a network's values can get. A shader need not turn an overflow into infinity or NaN, so a network that
//! could overflow is found here, and never trusted with a finite loss.

use crate::kernel::{Activation, Network};

/// Sums stay well inside single precision.
const MOST_NET: f64 = 1e36;
/// So do the squares of the outputs, summed over any number of rows.
const MOST_OUTPUT: f64 = 1e13;

/// Whether some inputs no larger than `largest_input` could overflow the network or its loss.
pub fn may_overflow(network: &Network, largest_input: f32) -> bool {
    let mut reach = f64::from(largest_input);
    for layer in network.layers() {
        let mut largest_net = 0.0_f64;
        for neuron in layer.weights().column_iter() {
            let sum: f32 = neuron.as_slice()[1..].iter().map(|weight| weight.abs()).sum();
            let net = f64::from(neuron[0].abs()) + f64::from(sum) * reach;
            if net.is_nan() || net > MOST_NET {
                return true;
            }
            largest_net = largest_net.max(net);
        }
        reach = match layer.activation {
            Activation::Sigmoid | Activation::Tanh => 1.0,
            _ => largest_net * layer.slopes().iter().map(|slope| f64::from(slope.abs())).fold(1.0, f64::max),
        };
        if reach > MOST_NET {
            return true;
        }
    }
    reach > MOST_OUTPUT
}
