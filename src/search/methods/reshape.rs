//! Sub-algorithms that change a parent's shape, or keep it, and then take gradient steps.
//! They share the scenario's `[descent]` table.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    network::Draft,
    random::Stream,
    search::{Candidate, Request, SubAlgorithm, Turn, scenario::settings},
};

settings!(Settings {});

const WIDE: f32 = 64.0;

/// Declares a sub-algorithm without memory from a function that makes one offspring.
macro_rules! reshaper {
    ($type:ident, $name:literal, $offspring:ident) => {
        #[derive(Clone, Default, Serialize, Deserialize)]
        pub struct $type;

        impl SubAlgorithm for $type {
            const NAME: &'static str = $name;
            type Settings = Settings;

            fn ask(&mut self, _: &Settings, turn: &Turn<'_>) -> Vec<Request> {
                (0..turn.budget).map(|slot| $offspring(turn, slot, &mut turn.stream(slot))).collect()
            }
        }
    };
}

reshaper!(Tune, "tune", tune);
reshaper!(Prune, "prune", prune);
reshaper!(Grow, "grow", grow);

/// A member of the front, with every scale of size as likely as any other.
fn across_the_front(turn: &Turn<'_>, stream: &mut Stream) -> Candidate {
    let front = turn.parents.front();
    let scale = |member: &Candidate| libm::log(member.genome.genes.len() as f64);
    let (Some(smallest), Some(largest)) = (front.first(), front.last()) else {
        return turn.parents.members()[turn.parents.tournament(stream)].clone();
    };
    let wanted = scale(smallest) + (scale(largest) - scale(smallest)) * stream.random::<f64>();
    let nearest = front.iter().min_by(|a, b| (scale(a) - wanted).abs().total_cmp(&(scale(b) - wanted).abs()));
    nearest.unwrap_or(largest).clone()
}

fn trained(turn: &Turn<'_>, draft: Draft<'_>, parent: &Candidate, stream: &mut Stream) -> Request {
    let genome = draft.into_genome();
    let course = turn.course(&genome, stream);
    Request::new(genome, [parent.id]).annealed(course)
}

/// More steps for the fittest network, and then for others.
fn tune(turn: &Turn<'_>, slot: usize, stream: &mut Stream) -> Request {
    let parent = if slot == 0 { turn.parents.fittest().clone() } else { across_the_front(turn, stream) };
    let course = turn.course(&parent.genome, stream);
    Request::new(parent.genome, [parent.id]).annealed(course)
}

/// Removes the weakest neurons or inputs, or a whole layer.
fn prune(turn: &Turn<'_>, slot: usize, stream: &mut Stream) -> Request {
    if !turn.may_reshape() {
        return grow(turn, slot, stream);
    }
    let parent = across_the_front(turn, stream);
    let mut draft = Draft::of(turn.space, &parent.genome);
    let share = stream.random_range(0.1..0.5);
    let choice = stream.random::<f32>();
    let layers = match draft.depth() {
        0 => 0..=0,
        _ if choice < 0.25 => 0..=0,
        1 if draft.width(1) == 1 => 0..=0,
        depth @ 2.. if choice > 0.9 || draft.width(depth) == 1 => {
            draft.remove_layer();
            1..=depth - 1
        }
        depth => 1..=depth,
    };
    // Inputs that have withered go too, whatever else does.
    if !layers.contains(&0) {
        draft.prune(0, draft.faint_inputs(stream.random_range(0.0..0.15)), stream);
    }
    for layer in layers {
        let width = draft.width(layer) as f32;
        // Among hundreds of inputs only a handful may matter, and halving would take too long to get there.
        let leaps = layer == 0 && width > WIDE && stream.random_bool(0.5);
        let count = if leaps { width - libm::powf(width, stream.random_range(0.1..0.7)) } else { share * width };
        draft.prune(layer, count.ceil() as usize, stream);
    }
    trained(turn, draft, &parent, stream)
}

/// Adds neurons, inputs or a first hidden layer. The fittest grows only while size still buys accuracy.
fn grow(turn: &Turn<'_>, slot: usize, stream: &mut Stream) -> Request {
    let fittest = turn.parents.fittest();
    let parent = if slot == 0 { fittest.clone() } else { across_the_front(turn, stream) };
    let mut draft = Draft::of(turn.space, &parent.genome);
    let room = turn.space.layout.hidden();
    let share = stream.random_range(0.2..0.6);
    if draft.unread() > 0 && (slot == 0 || stream.random_bool(0.4)) {
        draft.restore(if slot == 0 { draft.unread() } else { (share * draft.width(0) as f32).ceil() as usize }, stream);
    } else if draft.depth() == 0 && !room.is_empty() {
        draft.add_random_layer(room[0].min(stream.random_range(2..=8)), stream);
    } else {
        let is_large = 2 * parent.score.size > fittest.score.size && !size_pays(turn, fittest);
        let renews = is_large || !turn.may_reshape();
        for (layer, room) in (1..=draft.depth()).zip(room) {
            let count =
                ((share * draft.width(layer) as f32).ceil() as usize).min(draft.width(layer) - usize::from(renews));
            // New neurons in place of the weakest still let it escape a poor optimum.
            if renews {
                draft.prune(layer, count, stream);
            }
            draft.widen(layer, count.min(room.saturating_sub(draft.width(layer))), stream);
        }
    }
    trained(turn, draft, &parent, stream)
}

/// Whether the fittest is clearly ahead of all that are under half its size, and small enough for the
/// work so far to have trained it.
fn size_pays(turn: &Turn<'_>, fittest: &Candidate) -> bool {
    let loss = fittest.score.loss;
    let genes = fittest.genome.genes.len();
    let mut halves = turn.parents.members().iter().filter(|member| 2 * member.genome.genes.len() <= genes);
    let trainable = 12.5 * (turn.stage_rows() as f64 * (turn.generation() + 1) as f64).sqrt();
    halves.all(|half| loss < 0.97 * half.score.loss) && (genes as f64) < trainable
}
