// The forward pass and the loss. A workgroup takes one network over one block of rows.
//
// A thread carries four rows in each vec4f, and sums eight neurons at a time in registers. All threads
// of a workgroup read the same weight, and neighbouring threads read neighbouring rows. The last hidden
// layer goes straight into the outputs, so only earlier ones pass through `scratch`.
//
// scorer.rs puts BLOCK_ROWS, COLUMNS, PIECE_BLOCKS, OUTPUTS, STORES_OUTPUTS, SQUARED_ERROR, COUNTS_CLASSES
// and RESULT_WORDS in front. parcel.rs lays out `shapes` and `weights`.

const LANES = BLOCK_ROWS / 4u;
const LOG2_E = 1.442695041;
const MOST_POWER = 86.0;

struct Dispatch {
    // The rows that count, over all dispatches.
    first_row: u32,
    end_row: u32,
    // The block of workgroup y = 0.
    block: u32,
    // The neurons that each workgroup has room for in `scratch`.
    room: u32,
}

struct Layer {
    // Its inputs in fours, and its neurons in eights.
    quads: u32,
    tiles: u32,
    weights: u32,
    // Where in the workgroup's room its neurons go.
    stored_at: u32,
}

@group(0) @binding(0) var<uniform> dispatch: Dispatch;
// For each network, the loss of each block.
@group(0) @binding(1) var<storage, read_write> partials: array<f32>;
// For each network the bits of its summed loss, then each class's actual, predicted and correct rows.
@group(0) @binding(2) var<storage, read_write> results: array<atomic<u32>>;
@group(0) @binding(3) var<storage> piece: array<vec4f>;
// For each network, where in `shapes` its columns, its first layer and its last layer are.
@group(0) @binding(4) var<storage> networks: array<vec4u>;
@group(0) @binding(5) var<storage> shapes: array<vec4u>;
@group(0) @binding(6) var<storage> weights: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> scratch: array<vec4f>;

var<workgroup> lane_sums: array<f32, LANES>;
// Each class's three counts, in ten bits each.
var<workgroup> counts: array<atomic<u32>, OUTPUTS>;

// Too many for registers go to the start of the room in `scratch`.
var<private> outputs: array<vec4f, select(OUTPUTS, 1u, STORES_OUTPUTS)>;
// Where this thread's rows begin in `piece` and in `scratch`.
var<private> own_rows: u32;
var<private> own_room: u32;

fn column(place: u32) -> vec4f {
    return piece[own_rows + place * LANES];
}

fn from_table(quad: u32) -> mat4x4f {
    let places = shapes[quad];
    return mat4x4f(column(places.x), column(places.y), column(places.z), column(places.w));
}

fn from_scratch(neuron: u32) -> mat4x4f {
    let at = own_room + neuron * LANES;
    return mat4x4f(scratch[at], scratch[at + LANES], scratch[at + 2u * LANES], scratch[at + 3u * LANES]);
}

fn to_scratch(neuron: u32, values: mat4x4f) {
    let at = own_room + neuron * LANES;
    scratch[at] = values[0];
    scratch[at + LANES] = values[1];
    scratch[at + 2u * LANES] = values[2];
    scratch[at + 3u * LANES] = values[3];
}

fn get_output(output: u32) -> vec4f {
    if STORES_OUTPUTS {
        return scratch[own_room + output * LANES];
    }
    return outputs[output];
}

fn set_output(output: u32, value: vec4f) {
    if STORES_OUTPUTS {
        scratch[own_room + output * LANES] = value;
    } else {
        outputs[output] = value;
    }
}

fn layer_at(place: u32) -> Layer {
    let words = shapes[place];
    return Layer(words.x, words.y, words.z, words.w);
}

fn bias(neuron: u32) -> vec4f {
    return weights[neuron].xxxx;
}

fn biases(neuron: u32) -> mat4x4f {
    return mat4x4f(bias(neuron), bias(neuron + 1u), bias(neuron + 2u), bias(neuron + 3u));
}

// One chain of multiply-adds. The built-in matrix product would cost an addition more.
fn weigh(net: vec4f, inputs: mat4x4f, at: u32) -> vec4f {
    let factors = weights[at];
    return net + inputs[0] * factors.x + inputs[1] * factors.y + inputs[2] * factors.z + inputs[3] * factors.w;
}

fn weigh_four(nets: mat4x4f, inputs: mat4x4f, at: u32) -> mat4x4f {
    return mat4x4f(
        weigh(nets[0], inputs, at),
        weigh(nets[1], inputs, at + 1u),
        weigh(nets[2], inputs, at + 2u),
        weigh(nets[3], inputs, at + 3u),
    );
}

// After a neuron's bias come its two slopes, and a height that is 1 for the sigmoid and 2 for tanh.
fn activate(net: vec4f, neuron: u32) -> vec4f {
    let head = weights[neuron];
    let height = head.w;
    if height == 0.0 {
        return net * select(head.yyyy, head.zzzz, net >= vec4f());
    }
    // An overflow has no defined result, and min would swallow a NaN.
    let power = -LOG2_E * height * net;
    return height / (1.0 + exp2(select(power, vec4f(MOST_POWER), power > vec4f(MOST_POWER)))) - (height - 1.0);
}

fn activate_four(nets: mat4x4f, neuron: u32) -> mat4x4f {
    return mat4x4f(
        activate(nets[0], neuron),
        activate(nets[1], neuron + 1u),
        activate(nets[2], neuron + 2u),
        activate(nets[3], neuron + 3u),
    );
}

// Adds what one tile of the last layer's inputs gives each output.
fn add_to_outputs(last: Layer, tile: u32, low: mat4x4f, high: mat4x4f) {
    let at = last.weights + (1u + 2u * tile) * OUTPUTS;
    for (var output = 0u; output < OUTPUTS; output++) {
        set_output(output, weigh(weigh(get_output(output), low, at + output), high, at + OUTPUTS + output));
    }
}

fn forward(columns: u32, first_place: u32, last_place: u32) {
    let last = layer_at(last_place);
    for (var output = 0u; output < OUTPUTS; output++) {
        set_output(output, bias(last.weights + output));
    }
    if first_place == last_place {
        for (var tile = 0u; 2u * tile < last.quads; tile++) {
            add_to_outputs(last, tile, from_table(columns + 2u * tile), from_table(columns + 2u * tile + 1u));
        }
    }
    var source = 0u;
    for (var place = first_place; place < last_place; place++) {
        let layer = layer_at(place);
        for (var tile = 0u; tile < layer.tiles; tile++) {
            let heads = layer.weights + 8u * tile * (1u + layer.quads);
            var low = biases(heads);
            var high = biases(heads + 4u);
            if place == first_place {
                for (var quad = 0u; quad < layer.quads; quad++) {
                    let inputs = from_table(columns + quad);
                    low = weigh_four(low, inputs, heads + 8u * quad + 8u);
                    high = weigh_four(high, inputs, heads + 8u * quad + 12u);
                }
            } else {
                for (var quad = 0u; quad < layer.quads; quad++) {
                    let inputs = from_scratch(source + 4u * quad);
                    low = weigh_four(low, inputs, heads + 8u * quad + 8u);
                    high = weigh_four(high, inputs, heads + 8u * quad + 12u);
                }
            }
            low = activate_four(low, heads);
            high = activate_four(high, heads + 4u);
            if place + 1u == last_place {
                add_to_outputs(last, tile, low, high);
            } else {
                to_scratch(layer.stored_at + 8u * tile, low);
                to_scratch(layer.stored_at + 8u * tile + 4u, high);
            }
        }
        source = layer.stored_at;
    }
    for (var output = 0u; output < OUTPUTS; output++) {
        set_output(output, activate(get_output(output), last.weights + output));
    }
}

// Also counts the classes of the `counted` rows, if the loss needs F1.
fn row_losses(targets: vec4f, counted: vec4u) -> vec4f {
    if SQUARED_ERROR {
        let errors = get_output(0u) - targets;
        return errors * errors;
    }
    var top = get_output(0u);
    var predictions = vec4u();
    for (var output = 0u; output < OUTPUTS; output++) {
        // A tie goes to the first class.
        let value = get_output(output);
        let leads = value > top;
        top = select(top, value, leads);
        predictions = select(predictions, vec4u(output), leads);
    }
    // The wrong classes are summed apart, so that a small error is not lost beside 1.
    var right = vec4f();
    var wrong = vec4f();
    var margin = vec4f();
    for (var output = 0u; output < OUTPUTS; output++) {
        let is_right = targets == vec4f(f32(output));
        let shifted = get_output(output) - top;
        let exponential = exp(shifted);
        right = select(right, exponential, is_right);
        wrong = select(wrong + exponential, wrong, is_right);
        margin = select(margin, shifted, is_right);
        if COUNTS_CLASSES {
            let actual = vec4u(is_right);
            let predicted = vec4u(predictions == vec4u(output));
            // Sums of whole numbers are the same in any order.
            atomicAdd(&counts[output], dot(actual + 1024u * (predicted + 1024u * actual * predicted), counted));
        }
    }
    if COUNTS_CLASSES {
        return 2.0 * wrong / (right + wrong);
    }
    return log(right + wrong) - margin;
}

// Leaves the sum of all lanes' values in `lane_sums[0]`, for lane 0.
fn sum_lanes(lane: u32, value: f32) {
    lane_sums[lane] = value;
    for (var width = LANES / 2u; width > 0u; width /= 2u) {
        workgroupBarrier();
        if lane < width {
            lane_sums[lane] += lane_sums[lane + width];
        }
    }
}

fn first_block() -> u32 {
    return dispatch.first_row / BLOCK_ROWS;
}

fn blocks() -> u32 {
    return (dispatch.end_row - 1u) / BLOCK_ROWS + 1u - first_block();
}

// x is the network, so that the workgroups at work together share their rows in the cache.
@compute @workgroup_size(LANES)
fn score(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let block = dispatch.block + group.y;
    own_rows = block % PIECE_BLOCKS * COLUMNS * LANES + lane;
    own_room = (group.y * groups.x + group.x) * dispatch.room * LANES + lane;
    let network = networks[group.x];
    forward(network.x, network.y, network.z);

    let rows = block * BLOCK_ROWS + 4u * lane + vec4u(0u, 1u, 2u, 3u);
    let counted = rows - dispatch.first_row < vec4u(dispatch.end_row - dispatch.first_row);
    let losses = select(vec4f(), row_losses(column(COLUMNS - 2u), vec4u(counted)) * column(COLUMNS - 1u), counted);
    sum_lanes(lane, (losses.x + losses.y) + (losses.z + losses.w));
    if lane == 0u {
        partials[group.x * blocks() + block - first_block()] = lane_sums[0];
    }
    if COUNTS_CLASSES {
        for (var place = lane; place < 3u * OUTPUTS; place += LANES) {
            let count = (atomicLoad(&counts[place / 3u]) >> (10u * (place % 3u))) & 1023u;
            if count > 0u {
                atomicAdd(&results[group.x * RESULT_WORDS + 1u + place], count);
            }
        }
    }
}

// One workgroup for each network, after all its blocks, however they were dispatched.
@compute @workgroup_size(LANES)
fn total(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var sum = 0.0;
    for (var block = lane; block < blocks(); block += LANES) {
        sum += partials[group.x * blocks() + block];
    }
    sum_lanes(lane, sum);
    if lane == 0u {
        atomicStore(&results[group.x * RESULT_WORDS], bitcast<u32>(lane_sums[0]));
    }
}
