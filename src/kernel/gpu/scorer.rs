//! Scoring many networks on some rows of one table: what is dispatched, and what is read back.

use std::ops::Range;

use bytemuck::Pod;
use wgpu::{BindingResource, Buffer, BufferBinding, BufferSize, BufferUsages, ComputePipeline};

use super::{
    Gpu, Portions, Rows, check_widths,
    parcel::{MOST_OUTPUTS_IN_REGISTERS, Parcel},
    reach::may_overflow,
    table::{BLOCK_ROWS, STRIP_BYTES, Shape, Table},
};
use crate::{
    Result,
    kernel::{ClassCounts, Loss, Network, mean_loss},
};

/// wgpu's default limit along each side of a dispatch.
const MOST_WORKGROUPS: usize = 65_535;

/// The shader's `Dispatch`, padded to the offsets at which a uniform may be bound.
type Uniform = [[u32; 4]; 16];

/// It holds a table and scratch space: no score depends on an earlier call, or on the other networks.
pub struct Scorer {
    gpu: Gpu,
    table: Table,
    score: ComputePipeline,
    total: ComputePipeline,
    /// For each network, its summed loss and any class counts.
    result_words: usize,
    parcel: Parcel,
    slots: Slots,
}

/// A buffer that is kept between calls, and only ever grows.
#[derive(Default)]
struct Slot(Option<Buffer>);

#[derive(Default)]
struct Slots {
    uniforms: Slot,
    partials: Slot,
    results: Slot,
    networks: Slot,
    shapes: Slot,
    weights: Slot,
    scratch: Slot,
    readable: Slot,
}

impl Slot {
    fn with_room(&mut self, gpu: &Gpu, bytes: usize, usage: BufferUsages) -> &Buffer {
        self.0.take_if(|buffer| buffer.size() < bytes as u64);
        let ample = bytes.max(16).next_power_of_two().min(gpu.portions.binding).max(bytes);
        self.0.get_or_insert_with(|| gpu.buffer(ample, usage))
    }

    fn holding(&mut self, gpu: &Gpu, values: &[impl Pod], usage: BufferUsages) -> &Buffer {
        let buffer = self.with_room(gpu, size_of_val(values), usage);
        gpu.write(buffer, values);
        buffer
    }
}

impl Scorer {
    /// Uploads `rows`, each with its target and weight, and compiles the shader for them.
    pub fn new<'a>(
        gpu: &Gpu,
        inputs: usize,
        outputs: usize,
        loss: Loss,
        rows: impl Iterator<Item = (&'a [f32], (f32, f32))>,
    ) -> Result<Self> {
        check_widths(&[inputs, outputs])?;
        let shape = Shape::new(gpu, inputs);
        let counts_classes = loss == Loss::MaeOverF1;
        let result_words = 1 + if counts_classes { 3 * outputs } else { 0 };
        let source = format!(
            "{}const OUTPUTS = {outputs}u;\nconst STORES_OUTPUTS = {};\nconst SQUARED_ERROR = {};\n\
             const COUNTS_CLASSES = {counts_classes};\nconst RESULT_WORDS = {result_words}u;\n{}",
            shape.declarations(),
            outputs > MOST_OUTPUTS_IN_REGISTERS,
            loss == Loss::SquaredError,
            include_str!("score.wgsl"),
        );
        gpu.guarded(|| {
            let table = Table::upload(gpu, shape, rows)?;
            let [score, total] = gpu.pipelines(source, ["score", "total"]);
            let (parcel, slots) = Default::default();
            Ok(Self { gpu: gpu.clone(), table, score, total, result_words, parcel, slots })
        })
    }

    /// Each network's mean loss, which is infinite if it could overflow. Unless they exceed the
    /// [`Portions`], all are one submission.
    pub fn score(&mut self, networks: &[Network], rows: &Rows) -> Result<Vec<f32>> {
        for network in networks {
            let widths = network.layers().map(|layer| layer.inputs).chain([network.outputs()]);
            check_widths(&widths.collect::<Vec<_>>())?;
        }
        self.gpu.clone().guarded(|| {
            let mut losses = Vec::with_capacity(networks.len());
            while losses.len() < networks.len() {
                losses.extend(self.score_parcel(&networks[losses.len()..], rows)?);
            }
            for (loss, network) in losses.iter_mut().zip(networks) {
                if may_overflow(network, self.table.largest_input) {
                    *loss = f32::INFINITY;
                }
            }
            Ok(losses)
        })
    }

    /// Scores as many of the first `networks` as fit together.
    fn score_parcel(&mut self, networks: &[Network], rows: &Rows) -> Result<Vec<f32>, String> {
        let Self { gpu, table, parcel, slots, .. } = self;
        let mut encoder = gpu.encoder();
        let Portions { binding, submission } = gpu.portions;
        let shape = table.shape;
        let (range, pieces) = match rows {
            Rows::Range(range) => (range.clone(), &table.pieces[..]),
            Rows::List(list) => (0..list.len(), table.gathered(gpu, &mut encoder, list)),
        };
        let blocks = range.start / BLOCK_ROWS..range.end.div_ceil(BLOCK_ROWS);
        parcel.fill(networks, |parcel| {
            let each = (4 * blocks.len()).max(4 * self.result_words).max(parcel.room * STRIP_BYTES);
            let bytes = (parcel.networks.len() * each).max(16 * parcel.weights.len().max(parcel.shapes.len()));
            bytes <= binding && parcel.work() <= submission && parcel.networks.len() <= MOST_WORKGROUPS
        });
        let count = parcel.networks.len();
        let words = parcel.networks.len() * self.result_words;
        let block_scratch = count * parcel.room * STRIP_BYTES;
        let most_blocks = (binding / block_scratch.max(1)).min(submission / parcel.work()).clamp(1, MOST_WORKGROUPS);
        let stretches = stretches(blocks.clone(), most_blocks, shape.piece_blocks);
        let uniform = |stretch: &Range<usize>| -> Uniform {
            [[range.start, range.end, stretch.start, parcel.room].map(|number| number as u32); _]
        };

        let storage = BufferUsages::STORAGE;
        let uniforms = stretches.iter().map(uniform).collect::<Vec<_>>();
        let uniforms = slots.uniforms.holding(gpu, &uniforms, BufferUsages::UNIFORM);
        let partials = slots.partials.with_room(gpu, 4 * count * blocks.len(), storage);
        let results = slots.results.with_room(gpu, 4 * words, storage | BufferUsages::COPY_SRC);
        let for_networks = [
            slots.networks.holding(gpu, &parcel.networks, storage),
            slots.shapes.holding(gpu, &parcel.shapes, storage),
            slots.weights.holding(gpu, &parcel.weights, storage),
            slots.scratch.with_room(gpu, block_scratch * most_blocks.min(blocks.len()), storage),
        ];
        let for_totals = |place: usize| {
            let offset = (place * size_of::<Uniform>()) as u64;
            let size = BufferSize::new(16);
            let uniform = BindingResource::Buffer(BufferBinding { buffer: uniforms, offset, size });
            [uniform, partials.as_entire_binding(), results.as_entire_binding()]
        };

        encoder.clear_buffer(results, 0, Some(4 * words as u64));
        let mut unsubmitted = 0;
        for (place, stretch) in stretches.iter().enumerate() {
            if unsubmitted > 0 && (unsubmitted + stretch.len()) * parcel.work() > submission {
                gpu.submit(std::mem::replace(&mut encoder, gpu.encoder()));
                unsubmitted = 0;
            }
            let piece = &pieces[stretch.start / shape.piece_blocks];
            let more = [piece].into_iter().chain(for_networks).map(Buffer::as_entire_binding);
            gpu.dispatch(&mut encoder, &self.score, for_totals(place).into_iter().chain(more), [count, stretch.len()]);
            unsubmitted += stretch.len();
        }
        gpu.dispatch(&mut encoder, &self.total, for_totals(0), [count, 1]);
        let readable = slots.readable.with_room(gpu, 4 * words, BufferUsages::MAP_READ);
        encoder.copy_buffer_to_buffer(results, 0, readable, 0, 4 * words as u64);
        gpu.submit(encoder);
        Ok(gpu.read(readable, words)?.chunks(self.result_words).map(|result| loss_in(result, range.len())).collect())
    }
}

/// Cuts `blocks` into dispatches of at most `most`, each within one piece.
fn stretches(mut blocks: Range<usize>, most: usize, piece_blocks: usize) -> Vec<Range<usize>> {
    let next = || {
        let end = blocks.end.min(blocks.start + most).min((blocks.start + 1).next_multiple_of(piece_blocks));
        (!blocks.is_empty()).then(|| std::mem::replace(&mut blocks.start, end)..end)
    };
    std::iter::from_fn(next).collect()
}

fn loss_in(result: &[u32], rows: usize) -> f32 {
    let counts = result[1..].as_chunks().0.iter();
    let classes: Vec<_> =
        counts.map(|&[actual, predicted, correct]| ClassCounts { actual, predicted, correct }).collect();
    mean_loss(f32::from_bits(result[0]).into(), rows, &classes)
}
