//! A recipe, and how it is written as genes from −1 to 1, on which any operator can work.

use std::sync::Arc;

use crate::{
    Result,
    network::{Genome, Layout},
    search::scenario::require_within,
};

/// The values that a gene stands for.
#[derive(Clone, Copy)]
enum Span {
    Even(f64, f64),
    Logarithmic(f64, f64),
    /// From 0, with half the genes' range below an eighth of the top.
    Cubic(f64),
    OneOf(&'static [f64]),
}

impl Span {
    fn ends(self) -> [f64; 2] {
        match self {
            Self::Even(low, high) | Self::Logarithmic(low, high) => [low, high],
            Self::Cubic(high) => [0.0, high],
            Self::OneOf(values) => [values[0], values[values.len() - 1]],
        }
    }

    fn value(self, gene: f32) -> f64 {
        let share = ((f64::from(gene) + 1.0) / 2.0).clamp(0.0, 1.0);
        let exact = match self {
            Self::Even(low, high) => low + share * (high - low),
            Self::Logarithmic(low, high) => low * libm::pow(high / low, share),
            Self::Cubic(high) => high * share * share * share,
            Self::OneOf(values) => values[((share * values.len() as f64) as usize).min(values.len() - 1)],
        };
        // Three digits are all that matter, and survive being printed and read again.
        format!("{exact:.2e}").parse().expect("a printed number")
    }

    fn gene(self, value: f64) -> f32 {
        let share = match self {
            Self::Even(low, high) => (value - low) / (high - low),
            Self::Logarithmic(low, high) => libm::log(value / low) / libm::log(high / low),
            Self::Cubic(high) => libm::cbrt(value / high),
            Self::OneOf(values) => {
                let place = values.partition_point(|&other| other < value).min(values.len() - 1);
                (place as f64 + 0.5) / values.len() as f64
            }
        };
        (2.0 * share - 1.0).clamp(-1.0, 1.0) as f32
    }
}

/// Declares each gene once, with its default and its span.
macro_rules! genes {
    ($($(#[$doc:meta])* $name:ident = $default:literal in $span:expr,)*) => {
        /// How to build and train a network.
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Recipe {
            $($(#[$doc])* pub $name: f64,)*
        }

        impl Default for Recipe {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Recipe {
            /// In the order of the genes.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
            const SPANS: &[Span] = &[$($span),*];

            pub fn values(&self) -> Vec<f64> {
                vec![$(self.$name),*]
            }

            pub fn of(genome: &Genome) -> Self {
                let mut genes = genome.genes.iter();
                Self { $($name: $span.value(*genes.next().expect("a recipe's genome has every gene")),)* }
            }
        }
    };
}

const NO_OR_YES: Span = Span::OneOf(&[0.0, 1.0]);

// Genes that belong together lie together, so that crossover keeps them so.
genes! {
    /// On 4,000 rows. A larger table gets fewer, by the fourth root.
    epochs = 35.0 in Span::Logarithmic(3.0, 600.0),
    /// On 4,000 rows. A larger table gets larger batches, by the fourth root.
    batch = 128.0 in Span::OneOf(&[64.0, 128.0, 256.0]),
    layers = 2.0 in Span::OneOf(&[0.0, 1.0, 2.0, 3.0, 4.0]),
    width = 64.0 in Span::OneOf(&[16.0, 24.0, 32.0, 48.0, 64.0, 96.0, 128.0, 192.0, 256.0]),
    /// Hard swish in place of the scenario's activation.
    smooth = 1.0 in NO_OR_YES,
    /// Muon in place of Adam for the hidden layers.
    muon = 0.0 in NO_OR_YES,
    rate = 0.006 in Span::Logarithmic(0.001, 0.05),
    /// The sum over all steps at the peak rate.
    weight_decay = 2.0 in Span::Cubic(40.0),
    /// Times the number of rows.
    l2 = 0.0 in Span::Cubic(30.0),
    dropout = 0.1 in Span::Even(0.0, 0.5),
    /// As a multiple of `rate`.
    scale_rate = 3.0 in Span::Logarithmic(0.3, 12.0),
    /// Times the square root of the number of rows. From 0.01, a wide table's inputs are screened too.
    scale_l1 = 0.0 in Span::Cubic(1.0),
    /// The values that each number's curve gives.
    curve_width = 2.0 in Span::OneOf(&[0.0, 1.0, 2.0, 4.0]),
    /// Whether a number with a curve also passes as it is.
    passes_numbers = 1.0 in NO_OR_YES,
    knots = 32.0 in Span::OneOf(&[8.0, 16.0, 24.0, 32.0, 48.0, 64.0, 128.0]),
    /// How far the knots follow the quantiles, and not the values.
    quantile_share = 0.6 in Span::Even(0.0, 1.0),
    /// Whether curves are made of steps, and not of cosines.
    steps = 0.0 in NO_OR_YES,
    /// The power by which the cosines fade with their frequency.
    fading = 0.8 in Span::Even(0.3, 1.6),
    /// As a multiple of `rate`.
    curve_rate = 2.0 in Span::Logarithmic(0.2, 20.0),
    curve_spread = 0.1 in Span::Logarithmic(0.02, 2.0),
    lookup_width = 4.0 in Span::OneOf(&[1.0, 2.0, 4.0, 8.0, 16.0]),
    /// As a multiple of `rate`.
    lookup_rate = 2.0 in Span::Logarithmic(0.2, 20.0),
    /// Times the number of rows.
    lookup_l2 = 1.0 in Span::Logarithmic(0.03, 30.0),
    lookup_spread = 0.05 in Span::Logarithmic(0.01, 2.0),
    lookup_dropout = 0.2 in Span::Even(0.0, 0.7),
    /// For a target that is never negative: from 1 on, an exponential link under the Tweedie deviance of this power.
    tweedie_power = 0.0 in Span::OneOf(&[0.0, 0.0, 0.0, 1.0, 1.5, 2.0]),
}

impl Recipe {
    /// Each gene is the bias of a neuron without inputs, so that redrawing a neuron redraws one gene.
    pub fn layout() -> Layout {
        Layout { widths: vec![0, Self::NAMES.len()], slopes_per_neuron: 0, switchable: false, selection: None }
    }

    pub fn genome(&self) -> Genome {
        let genes: Vec<_> = Self::SPANS.iter().zip(self.values()).map(|(span, value)| span.gene(value)).collect();
        Genome { layout: Arc::new(Self::layout()), genes: genes.into() }
    }

    /// Refuses a value that no gene stands for. Messages call the recipe `key`.
    pub fn check(&self, key: &str) -> Result<()> {
        Self::NAMES.iter().zip(Self::SPANS).zip(self.values()).try_for_each(|((name, span), value)| {
            let [low, high] = span.ends();
            require_within(&format!("{key}.{name}"), [value], low..=high)
        })
    }

    /// Whether it expects few inputs to matter.
    pub(super) fn screens(&self) -> bool {
        self.scale_l1 >= 0.01
    }

    /// What all students share. Their teacher's answers have no noise, so little has to be held back.
    pub(super) fn student() -> Self {
        Self {
            weight_decay: 1.0,
            dropout: 0.0,
            scale_rate: 1.0,
            passes_numbers: 0.0,
            curve_rate: 1.0,
            lookup_rate: 1.0,
            lookup_dropout: 0.0,
            lookup_l2: 0.03,
            ..Self::default()
        }
    }

    /// A linear model, which every search tries first.
    pub fn linear(outputs: usize) -> Self {
        let is_regression = outputs == 1;
        Self {
            epochs: 60.0,
            layers: 0.0,
            curve_width: 0.0,
            rate: 0.02,
            weight_decay: 0.0,
            // Classes that a plane separates would drive the weights up for ever.
            l2: if is_regression { 0.0 } else { 0.5 },
            scale_rate: 0.3,
            lookup_width: if outputs <= 2 { 1.0 } else { 4.0 },
            lookup_rate: 0.5,
            lookup_spread: 0.01,
            lookup_dropout: 0.0,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{stream, uniforms};

    #[test]
    fn a_recipe_survives_its_genome_and_its_text() {
        for seed in 0..200 {
            let genes = uniforms(&mut stream(seed, 0, 0, "test"), Recipe::NAMES.len()).map(|share| 2.0 * share - 1.0);
            let recipe = Recipe::of(&Recipe::default().genome().with_genes(genes));
            recipe.check("recipe").unwrap();
            assert_eq!(Recipe::of(&recipe.genome()), recipe);
            assert_eq!(toml::from_str::<Recipe>(&toml::to_string(&recipe).unwrap()).unwrap(), recipe);
        }
        assert_eq!(Recipe::of(&Recipe::linear(3).genome()), Recipe::linear(3));
    }
}
