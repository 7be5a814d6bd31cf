//! The first population.

use super::{Request, Setup, calibration::Calibration, messages::Subset, scenario::Shape};
use crate::network::Draft;

pub fn requests(setup: &Setup, subset: &Subset, calibration: Calibration) -> Vec<Request> {
    let scenario = &setup.scenario;
    let space = &setup.problem.space;
    let request = |slot: usize| {
        let stream = &mut setup.stream(0, slot, "start");
        if scenario.network.shape() != Shape::Growing {
            return Request::new(space.random(stream), []);
        }
        // Untrained networks differ only in size, and the smallest would crowd out the rest.
        let genome = Draft::random(space, &rung(setup, slot, calibration.layers), stream).into_genome();
        let course = scenario.descent.course(&genome, subset, stream);
        Request::new(genome, []).annealed(course)
    };
    (0..scenario.population).map(request).collect()
}

/// The hidden layers for one slot of a ladder that runs from the table's likely size down to a few neurons.
fn rung(setup: &Setup, slot: usize, layers: usize) -> Vec<usize> {
    let problem = &setup.problem;
    let last = setup.scenario.population - 1;
    let widest = (3.0 * (problem.training.len() as f64).sqrt()).clamp(16.0, 80.0);
    let width = libm::pow(widest, 1.0 - 0.55 * slot as f64 / last.max(1) as f64).round() as usize;
    let depth = if width < 6 { layers.min(1) } else { layers - slot % layers.clamp(1, 2) };
    let widths = [width].into_iter().chain(std::iter::repeat(width.div_ceil(2)));
    widths.zip(&problem.space.layout.hidden()[..depth]).map(|(width, &room)| width.min(room)).collect()
}
