// Copies the listed rows that lie in one piece of the table to their places in a mini-batch.
// table.rs puts BLOCK_ROWS, COLUMNS and PIECE_BLOCKS in front.

@group(0) @binding(0) var<uniform> first_row: u32;
@group(0) @binding(1) var<storage> listed: array<u32>;
@group(0) @binding(2) var<storage> piece: array<f32>;
@group(0) @binding(3) var<storage, read_write> batch: array<f32>;

fn place_of(row: u32, column: u32) -> u32 {
    return (row / BLOCK_ROWS * COLUMNS + column) * BLOCK_ROWS + row % BLOCK_ROWS;
}

// x is a place in the list, and y a column.
@compute @workgroup_size(BLOCK_ROWS)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&listed) {
        // A row of an earlier piece wraps round, and so fails the test too.
        let row = listed[id.x] - first_row;
        if row < PIECE_BLOCKS * BLOCK_ROWS {
            batch[place_of(id.x, id.y)] = piece[place_of(row, id.y)];
        }
    }
}
