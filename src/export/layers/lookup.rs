//! Lookup tables. As in the kernel, a code past the table's end reads its last row.

use crate::{
    export::{
        c::{HELD, Source, line},
        onnx::{Graph, INT64},
    },
    kernel::Lookup,
};

pub fn to_onnx(graph: &mut Graph, inputs: &str, lookup: &Lookup) -> String {
    let code = graph.gather(inputs, &[], vec![lookup.input.into()]);
    let code = graph.clip(&code, 0.0, (lookup.codes() - 1) as f32);
    let code = graph.cast(&code, INT64);
    let table = graph.floats(&[lookup.codes(), lookup.width], lookup.values.clone());
    graph.op("Gather", &[&table, &code])
}

const LOOKUPS: &str = r#"
typedef struct { long input, codes, width; } @_shape;

static inline void @_look_up(const float *inputs, const @_shape *shape, long count, const float *table, float *next) {
    for (; count--; table += shape->codes * shape->width, shape++) {
        const long code = (long)@_held(inputs[shape->input], 0.0f, (float)(shape->codes - 1));
        for (long at = 0; at < shape->width; at++) *next++ = table[code * shape->width + at];
    }
}
"#;

pub fn to_c(source: &mut Source, lookups: &[Lookup]) {
    if lookups.is_empty() {
        return;
    }
    source.needs(HELD);
    source.needs(LOOKUPS);
    let shape = |lookup: &Lookup| format!("{{{}, {}, {}}}", lookup.input, lookup.codes(), lookup.width);
    source.table("@_shape", "shapes", lookups.iter().map(shape));
    let tables = source.floats(lookups.iter().flat_map(|lookup| &lookup.values));
    line!(source, "    @_look_up(inputs, shapes, {}, {tables}, next);", lookups.len());
}
