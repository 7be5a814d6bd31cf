//! The few messages of onnx.proto that a model needs, and a way to put a graph together.

use prost::Message;

pub const FLOAT: i32 = 1;
pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
pub const DOUBLE: i32 = 11;

pub const ML_DOMAIN: &str = "ai.onnx.ml";

#[derive(Message)]
struct ModelProto {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(string, tag = "3")]
    producer_version: String,
    #[prost(message, optional, tag = "7")]
    graph: Option<GraphProto>,
    #[prost(message, repeated, tag = "8")]
    opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    metadata_props: Vec<Entry>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, required, tag = "1")]
    domain: String,
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    node: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    output: Vec<ValueInfo>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(string, optional, tag = "4")]
    s: Option<String>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    strings: Vec<String>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn int(name: &str, value: impl Into<i64>) -> Self {
        Self { name: name.into(), i: Some(value.into()), kind: 2, ..Self::default() }
    }

    pub fn text(name: &str, value: &str) -> Self {
        Self { name: name.into(), s: Some(value.into()), kind: 3, ..Self::default() }
    }

    pub fn ints(name: &str, ints: Vec<i64>) -> Self {
        Self { name: name.into(), ints, kind: 7, ..Self::default() }
    }

    pub fn texts(name: &str, strings: Vec<String>) -> Self {
        Self { name: name.into(), strings, kind: 8, ..Self::default() }
    }
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    floats: Vec<f32>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, repeated, tag = "7")]
    ints: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(double, repeated, tag = "10")]
    doubles: Vec<f64>,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    parameter: Option<String>,
}

impl ValueInfo {
    /// Of shape [N, `width`].
    fn new(name: &str, element: i32, width: usize) -> Self {
        let rows = Dimension { value: None, parameter: Some("N".into()) };
        let shape = Shape { dim: vec![rows, Dimension { value: Some(width as i64), parameter: None }] };
        Self { name: name.into(), kind: Type { tensor: TensorType { element, shape } } }
    }
}

/// Every method that makes a value returns its name.
pub struct Graph {
    proto: GraphProto,
    /// Starts the name of every inner value, and of no input.
    prefix: String,
    names: usize,
    pub opset: i64,
}

impl Graph {
    pub fn new(inputs: &[&str]) -> Self {
        let mut prefix = "v".to_owned();
        while inputs.iter().any(|input| input.starts_with(&prefix)) {
            prefix.push('_');
        }
        Self { proto: GraphProto { name: "bohta".into(), ..GraphProto::default() }, prefix, names: 0, opset: 17 }
    }

    pub fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("{}{}", self.prefix, self.names)
    }

    pub fn input(&mut self, name: &str, element: i32) {
        self.proto.input.push(ValueInfo::new(name, element, 1));
    }

    pub fn output(&mut self, name: &str, value: &str, element: i32, width: usize) {
        self.op("Identity", &[value]);
        self.last_node().output = vec![name.into()];
        self.proto.output.push(ValueInfo::new(name, element, width));
    }

    pub fn op(&mut self, op: &str, inputs: &[&str]) -> String {
        self.op_with(op, inputs, [])
    }

    pub fn op_with(&mut self, op: &str, inputs: &[&str], attributes: impl Into<Vec<Attribute>>) -> String {
        let name = self.fresh_name();
        let input = inputs.iter().map(|&input| input.into()).collect();
        let output = vec![name.clone()];
        let attribute = attributes.into();
        self.proto.node.push(Node { input, output, op_type: op.into(), attribute, domain: String::new() });
        name
    }

    pub fn last_node(&mut self) -> &mut Node {
        self.proto.node.last_mut().expect("a node was added")
    }

    pub fn cast(&mut self, value: &str, to: i32) -> String {
        self.op_with("Cast", &[value], [Attribute::int("to", to)])
    }

    /// Applies each operator in turn to doubles, with its number as the second operand.
    pub fn chain(&mut self, value: &str, steps: &[(&str, f64)]) -> String {
        steps.iter().fold(value.into(), |value: String, &(op, number)| {
            let number = self.double(number);
            self.op(op, &[&value, &number])
        })
    }

    /// Of doubles, rounded down.
    pub fn quotient(&mut self, value: &str, divisor: f64) -> String {
        let ratio = self.chain(value, &[("Div", divisor)]);
        self.op("Floor", &[&ratio])
    }

    pub fn remainder(&mut self, value: &str, divisor: f64) -> String {
        let times = self.quotient(value, divisor);
        let whole = self.chain(&times, &[("Mul", divisor)]);
        self.op("Sub", &[value, &whole])
    }

    /// Some columns of a matrix, or of the last axis of a longer shape.
    pub fn gather(&mut self, value: &str, shape: &[usize], places: Vec<i64>) -> String {
        let places = self.ints(shape, places);
        self.op_with("Gather", &[value, &places], [Attribute::int("axis", -1)])
    }

    pub fn columns(&mut self, matrix: &str, places: impl IntoIterator<Item = u32>) -> String {
        let places: Vec<_> = places.into_iter().map(i64::from).collect();
        self.gather(matrix, &[places.len()], places)
    }

    pub fn side_by_side(&mut self, matrices: &[String]) -> String {
        self.op_with("Concat", &matrices.iter().map(String::as_str).collect::<Vec<_>>(), [Attribute::int("axis", 1)])
    }

    pub fn sum(&mut self, terms: &[String]) -> String {
        self.op("Sum", &terms.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Applies an operator to floats, with `number` as the second operand.
    pub fn with_float(&mut self, op: &str, value: &str, number: f32) -> String {
        let number = self.floats(&[], vec![number]);
        self.op(op, &[value, &number])
    }

    pub fn clip(&mut self, value: &str, low: f32, high: f32) -> String {
        let [low, high] = [low, high].map(|bound| self.floats(&[], vec![bound]));
        self.op("Clip", &[value, &low, &high])
    }

    pub fn double(&mut self, value: f64) -> String {
        self.doubles(&[], vec![value])
    }

    pub fn doubles(&mut self, shape: &[usize], doubles: Vec<f64>) -> String {
        self.constant(shape, Tensor { data_type: DOUBLE, doubles, ..Tensor::default() })
    }

    pub fn floats(&mut self, shape: &[usize], floats: Vec<f32>) -> String {
        self.constant(shape, Tensor { data_type: FLOAT, floats, ..Tensor::default() })
    }

    pub fn ints(&mut self, shape: &[usize], ints: Vec<i64>) -> String {
        self.constant(shape, Tensor { data_type: INT64, ints, ..Tensor::default() })
    }

    pub fn texts(&mut self, strings: Vec<String>) -> String {
        self.constant(&[strings.len()], Tensor { data_type: STRING, strings, ..Tensor::default() })
    }

    fn constant(&mut self, shape: &[usize], tensor: Tensor) -> String {
        let name = self.fresh_name();
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.proto.initializer.push(Tensor { name: name.clone(), dims, ..tensor });
        name
    }

    pub fn into_file(self, metadata: Vec<(&str, String)>) -> Vec<u8> {
        let mut opset_import = vec![OperatorSet { domain: String::new(), version: self.opset }];
        if self.proto.node.iter().any(|node| node.domain == ML_DOMAIN) {
            opset_import.push(OperatorSet { domain: ML_DOMAIN.into(), version: 2 });
        }
        let model = ModelProto {
            // The oldest that knows the operator set.
            ir_version: if self.opset > 18 { 9 } else { 8 },
            producer_name: "bohta".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(self.proto),
            opset_import,
            metadata_props: metadata.into_iter().map(|(key, value)| Entry { key: key.into(), value }).collect(),
        };
        model.encode_to_vec()
    }
}
