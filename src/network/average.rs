//! Several networks side by side as one, whose outputs are the mean of theirs.

use std::collections::BTreeSet;

use nalgebra::DMatrix;

use crate::kernel::Network;

/// The networks must have the same number of layers, at least two, and the same activations.
pub fn average(networks: &[Network]) -> Network {
    let inputs: Vec<_> =
        networks.iter().flat_map(|network| network.read_inputs()).collect::<BTreeSet<_>>().into_iter().collect();
    let mut mean = Network::default();
    let depth = networks[0].layers().len();
    for place in 0..depth {
        let layers: Vec<_> = networks.iter().filter_map(|network| network.layers().nth(place)).collect();
        let is_first = place == 0;
        let is_last = place + 1 == depth;
        let fan_in = if is_first { inputs.len() } else { layers.iter().map(|layer| layer.inputs).sum() };
        let neurons = if is_last { layers[0].outputs } else { layers.iter().map(|layer| layer.outputs).sum() };
        let mut weights = DMatrix::zeros(fan_in + 1, neurons);
        let mut corner = (0, 0);
        for (network, layer) in networks.iter().zip(&layers) {
            let sources: Vec<_> = match is_first {
                true => {
                    network.read_inputs().iter().map(|input| inputs.partition_point(|other| other < input)).collect()
                }
                false => (corner.0..corner.0 + layer.inputs).collect(),
            };
            let share = if is_last { 1.0 / networks.len() as f32 } else { 1.0 };
            for (own, row) in [0].into_iter().chain(sources.iter().map(|source| source + 1)).enumerate() {
                let mut target = weights.view_mut((row, corner.1), (1, layer.outputs));
                target += layer.weights().row(own) * share;
            }
            corner = (corner.0 + layer.inputs, if is_last { 0 } else { corner.1 + layer.outputs });
        }
        let activation = layers[0].activation;
        let free = layers[0].activation.free_slopes();
        let slopes = layers.iter().flat_map(|layer| layer.slopes().rows(0, free).iter().copied().collect::<Vec<_>>());
        mean.push((fan_in, neurons), activation, |values| values.extend(weights.as_slice()), slopes);
    }
    mean.selection = networks.iter().all(|network| network.selection.is_some()).then(|| inputs.into());
    mean
}
