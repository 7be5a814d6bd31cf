//! A network as one vector of genes (thesis §6.1.3).

use std::{borrow::Cow, ops::Range, sync::Arc};

use nalgebra::{DMatrixView, DMatrixViewMut, DVector};

/// The three decision vectors, in the order in which a genome holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    Weights,
    Slopes,
    /// One switch for each hidden neuron, 1 for on and 0 for off. A fixed structure has none.
    Structure,
}

impl Vector {
    pub const ALL: [Self; 3] = [Self::Weights, Self::Slopes, Self::Structure];
}

/// Where each gene lies. Matrix `i` leads out of layer `i`, and layer 0 is the inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The inputs, the room in each hidden layer, and the outputs.
    pub widths: Vec<usize>,
    pub slopes_per_neuron: usize,
    pub switchable: bool,
    /// The places of the table's inputs that it reads, if not all.
    pub selection: Option<Arc<[u32]>>,
}

impl Layout {
    pub fn hidden(&self) -> &[usize] {
        &self.widths[1..self.widths.len() - 1]
    }

    pub fn genes(&self) -> usize {
        self.range(Vector::Structure).end
    }

    pub fn range(&self, vector: Vector) -> Range<usize> {
        let weights = self.weights(self.widths.len() - 2).end;
        let neurons = self.hidden().iter().sum::<usize>();
        let slopes = weights + self.slopes_per_neuron * neurons;
        match vector {
            Vector::Weights => 0..weights,
            Vector::Slopes => weights..slopes,
            Vector::Structure => slopes..slopes + if self.switchable { neurons } else { 0 },
        }
    }

    pub fn weights(&self, matrix: usize) -> Range<usize> {
        let size = |matrix: usize| (self.widths[matrix] + 1) * self.widths[matrix + 1];
        let start = (0..matrix).map(size).sum();
        start..start + size(matrix)
    }

    /// The slopes or switches of one hidden layer.
    pub fn of_layer(&self, vector: Vector, layer: usize) -> Range<usize> {
        let each = if vector == Vector::Slopes { self.slopes_per_neuron } else { usize::from(self.switchable) };
        let start = self.range(vector).start + each * self.widths[1..layer].iter().sum::<usize>();
        start..start + each * self.widths[layer]
    }
}

/// A weight of exactly zero has never been read, and is drawn when its neuron first wakes.
#[derive(Clone, Debug, PartialEq)]
pub struct Genome {
    pub layout: Arc<Layout>,
    pub genes: DVector<f32>,
}

impl Genome {
    pub fn zeros(layout: Arc<Layout>) -> Self {
        Self { genes: DVector::zeros(layout.genes()), layout }
    }

    pub fn with_genes(&self, genes: DVector<f32>) -> Self {
        assert_eq!(genes.len(), self.genes.len(), "the genes must fit the layout");
        Self { layout: self.layout.clone(), genes }
    }

    pub fn vector(&self, vector: Vector) -> &[f32] {
        &self.genes.as_slice()[self.layout.range(vector)]
    }

    pub fn vector_mut(&mut self, vector: Vector) -> &mut [f32] {
        &mut self.genes.as_mut_slice()[self.layout.range(vector)]
    }

    /// One column for each neuron that the matrix leads to: its bias, then its incoming weights.
    pub fn matrix(&self, matrix: usize) -> DMatrixView<'_, f32> {
        let widths = &self.layout.widths;
        let genes = &self.genes.as_slice()[self.layout.weights(matrix)];
        DMatrixView::from_slice(genes, widths[matrix] + 1, widths[matrix + 1])
    }

    pub fn matrix_mut(&mut self, matrix: usize) -> DMatrixViewMut<'_, f32> {
        let widths = &self.layout.widths;
        let genes = &mut self.genes.as_mut_slice()[self.layout.weights(matrix)];
        DMatrixViewMut::from_slice(genes, widths[matrix] + 1, widths[matrix + 1])
    }

    /// How many of a hidden layer's neurons are on.
    pub fn active(&self, layer: usize) -> usize {
        match self.layout.switchable {
            true => count_on(&self.genes.as_slice()[self.layout.of_layer(Vector::Structure, layer)]),
            false => self.layout.widths[layer],
        }
    }

    /// The same for each hidden layer that has any.
    pub fn active_widths(&self) -> Vec<usize> {
        (1..=self.layout.hidden().len()).map(|layer| self.active(layer)).filter(|&width| width > 0).collect()
    }

    /// The thesis's second objective (eq. 5.15).
    pub fn neurons(&self) -> usize {
        if self.layout.switchable {
            count_on(self.vector(Vector::Structure))
        } else {
            self.layout.hidden().iter().sum()
        }
    }

    /// These genes in the layout of `base`, which supplies those that this genome lacks. Operators
    /// can then combine genomes of any two layouts gene by gene.
    pub fn conformed(&self, base: &Self) -> Cow<'_, DVector<f32>> {
        if self.layout == base.layout {
            return Cow::Borrowed(&self.genes);
        }
        let mut result = base.clone();
        let own_last = self.layout.widths.len() - 2;
        let last = base.layout.widths.len() - 2;
        for matrix in (0..=own_last.min(last)).filter(|&matrix| (matrix == own_last) == (matrix == last)) {
            let from = self.matrix(matrix);
            let mut to = result.matrix_mut(matrix);
            let shared = (from.nrows().min(to.nrows()), from.ncols().min(to.ncols()));
            to.view_mut((0, 0), shared).copy_from(&from.view((0, 0), shared));
        }
        for layer in 1..=own_last.min(last) {
            for vector in [Vector::Slopes, Vector::Structure] {
                let places = base.layout.of_layer(vector, layer).zip(self.layout.of_layer(vector, layer));
                places.for_each(|(to, from)| result.genes[to] = self.genes[from]);
            }
        }
        Cow::Owned(result.genes)
    }
}

fn count_on(switches: &[f32]) -> usize {
    switches.iter().map(|&switch| u32::from(switch != 0.0)).sum::<u32>() as usize
}
