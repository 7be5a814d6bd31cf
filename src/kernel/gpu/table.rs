//! Rows in the GPU's memory: blocks of 256, each a run of columns, in pieces that each fit one binding.

use std::sync::Arc;

use wgpu::{Buffer, BufferUsages, CommandEncoder, ComputePipeline};

use super::Gpu;

/// A workgroup scores one block, and each of its threads four neighbouring rows.
pub const BLOCK_ROWS: usize = 256;
/// The bytes of one input or neuron for a block.
pub const STRIP_BYTES: usize = 4 * BLOCK_ROWS;

#[derive(Clone, Copy)]
pub struct Shape {
    /// The inputs, then the target, then the row's weight.
    pub columns: usize,
    pub piece_blocks: usize,
}

impl Shape {
    pub fn new(gpu: &Gpu, inputs: usize) -> Self {
        let columns = inputs + 2;
        Self { columns, piece_blocks: (gpu.portions.binding / (columns * STRIP_BYTES)).max(1) }
    }

    fn piece_rows(self) -> usize {
        self.piece_blocks * BLOCK_ROWS
    }

    /// The constants that both shaders begin with.
    pub fn declarations(self) -> String {
        let Self { columns, piece_blocks } = self;
        format!(
            "const BLOCK_ROWS = {BLOCK_ROWS}u;\nconst COLUMNS = {columns}u;\nconst PIECE_BLOCKS = {piece_blocks}u;\n"
        )
    }
}

pub struct Table {
    pub shape: Shape,
    pub pieces: Vec<Buffer>,
    /// In absolute value.
    pub largest_input: f32,
    /// Each piece's first row, for the shader that gathers.
    first_rows: Vec<Buffer>,
    gather: ComputePipeline,
    /// The last list of rows, and those rows as a table of their own.
    batch: (Arc<[u32]>, Vec<Buffer>),
}

impl Table {
    pub fn upload<'a>(
        gpu: &Gpu,
        shape: Shape,
        rows: impl Iterator<Item = (&'a [f32], (f32, f32))>,
    ) -> Result<Self, String> {
        let mut rows = rows.peekable();
        let mut values = Vec::new();
        let mut pieces = Vec::new();
        let mut first_rows = Vec::new();
        let mut largest_input = 0.0_f32;
        let block_values = shape.columns * BLOCK_ROWS;
        while rows.peek().is_some() {
            values.clear();
            for (row, (inputs, (target, weight))) in rows.by_ref().take(shape.piece_rows()).enumerate() {
                values.resize((row / BLOCK_ROWS + 1) * block_values, 0.0);
                largest_input = inputs.iter().map(|input| input.abs()).fold(largest_input, f32::max);
                let places =
                    values[row / BLOCK_ROWS * block_values + row % BLOCK_ROWS..].iter_mut().step_by(BLOCK_ROWS);
                places.zip(inputs.iter().chain([&target, &weight])).for_each(|(place, &value)| *place = value);
            }
            first_rows.push(gpu.buffer_of(&[(pieces.len() * shape.piece_rows()) as u32], BufferUsages::UNIFORM));
            pieces.push(gpu.buffer_of(&values, BufferUsages::STORAGE));
            // Until then the driver holds a second copy of the piece.
            gpu.submit(gpu.encoder());
            gpu.wait()?;
        }
        let [gather] = gpu.pipelines(shape.declarations() + include_str!("gather.wgsl"), ["gather"]);
        Ok(Self { shape, pieces, largest_input, first_rows, gather, batch: Default::default() })
    }

    /// The pieces of a table of the listed rows. Copying them once lets every network read them in order.
    pub fn gathered(&mut self, gpu: &Gpu, encoder: &mut CommandEncoder, list: &Arc<[u32]>) -> &[Buffer] {
        let (listed, batch) = &mut self.batch;
        let shape = self.shape;
        if listed == list {
            return batch;
        }
        if listed.len() != list.len() {
            let bytes = |part: &[u32]| part.len().div_ceil(BLOCK_ROWS) * shape.columns * STRIP_BYTES;
            *batch =
                list.chunks(shape.piece_rows()).map(|part| gpu.buffer(bytes(part), BufferUsages::STORAGE)).collect();
        }
        for (part, copy) in list.chunks(shape.piece_rows()).zip(&*batch) {
            let places = gpu.buffer_of(part, BufferUsages::STORAGE);
            for (piece, first_row) in self.pieces.iter().zip(&self.first_rows) {
                let resources = [first_row, &places, piece, copy].map(Buffer::as_entire_binding);
                gpu.dispatch(encoder, &self.gather, resources, [part.len().div_ceil(BLOCK_ROWS), shape.columns]);
            }
        }
        *listed = list.clone();
        batch
    }
}
