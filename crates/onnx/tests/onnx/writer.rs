//! Writes small ONNX models.

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, TensorProto, TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};
use wgsure::Gpu;
use wgsure_onnx::{Model, Result};

pub const FLOAT: DataType = DataType::FLOAT;
pub const INT32: DataType = DataType::INT32;
pub const INT64: DataType = DataType::INT64;
pub const BOOL: DataType = DataType::BOOL;

/// A graph that is being written. Each node has the name of its first output.
#[derive(Clone)]
pub struct Writer {
    pub graph: GraphProto,
    pub opset: i64,
}

/// Declares a value. A size that is no number is symbolic.
fn value_info(name: &str, data_type: DataType, shape: Option<&str>) -> ValueInfoProto {
    let dimension = |size: &str| Dimension {
        dim_value: size.parse().ok(),
        dim_param: size.parse::<i64>().is_err().then(|| size.into()),
    };
    let shape = shape.map(|sizes| TensorShapeProto {
        dim: sizes.split_whitespace().map(dimension).collect(),
    });
    let tensor_type = Some(TypeProtoTensor {
        elem_type: Some(data_type),
        shape,
    });
    ValueInfoProto {
        name: Some(name.into()),
        r#type: Some(TypeProto {
            tensor_type,
            sequence: None,
        }),
    }
}

impl Writer {
    pub fn new() -> Self {
        Self {
            graph: GraphProto::default(),
            opset: 18,
        }
    }

    /// Adds an input of any shape.
    pub fn input(&mut self, name: &str, data_type: DataType) -> &mut Self {
        self.graph.input.push(value_info(name, data_type, None));
        self
    }

    /// Adds an input of the sizes that are listed, as in `batch 3`.
    pub fn shaped_input(&mut self, name: &str, data_type: DataType, shape: &str) -> &mut Self {
        self.graph
            .input
            .push(value_info(name, data_type, Some(shape)));
        self
    }

    pub fn output(&mut self, name: &str, data_type: DataType) -> &mut Self {
        self.graph.output.push(value_info(name, data_type, None));
        self
    }

    pub fn weight(
        &mut self,
        name: &str,
        data_type: DataType,
        shape: &[usize],
        bytes: Vec<u8>,
    ) -> &mut Self {
        self.graph.initializer.push(TensorProto {
            name: Some(name.into()),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: Some(data_type),
            raw_data: Some(bytes.into()),
            ..TensorProto::default()
        });
        self
    }

    pub fn floats(&mut self, name: &str, shape: &[usize], values: &[f32]) -> &mut Self {
        self.weight(
            name,
            FLOAT,
            shape,
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        )
    }

    pub fn integers(&mut self, name: &str, values: &[i64]) -> &mut Self {
        self.weight(
            name,
            INT64,
            &[values.len()],
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        )
    }

    /// Adds the nodes of `text`, with one such as `y = Conv x w pads=1,1,1,1` on each line. An
    /// attribute is a list if it has a comma, a float if it has a point, and else an integer or a
    /// string. An input `_` is omitted.
    pub fn nodes(&mut self, text: &str) -> &mut Self {
        for (outputs, call) in text.lines().filter_map(|line| line.split_once(" = ")) {
            let mut words = call.split_whitespace();
            let mut node = NodeProto {
                op_type: words.next().map(String::from),
                output: outputs.split_whitespace().map(String::from).collect(),
                ..NodeProto::default()
            };
            for word in words {
                match word.split_once('=') {
                    Some((name, text)) => node.attribute.push(attribute(name, text)),
                    None => node.input.push(if word == "_" { "" } else { word }.into()),
                }
            }
            self.graph.node.push(node);
        }
        self
    }

    /// Gives the last node, which is an `If`, its two branches.
    pub fn branches(&mut self, on_true: &Self, on_false: &Self) -> &mut Self {
        let branch = |name: &str, writer: &Self| AttributeProto {
            name: Some(name.into()),
            r#type: Some(AttributeType::GRAPH),
            g: Some(writer.graph.clone()),
            ..AttributeProto::default()
        };
        self.graph.node.last_mut().unwrap().attribute = vec![
            branch("then_branch", on_true),
            branch("else_branch", on_false),
        ];
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let model = ModelProto {
            ir_version: Some(9),
            graph: Some(self.graph.clone()),
            opset_import: vec![OperatorSetIdProto {
                domain: None,
                version: Some(self.opset),
            }],
            ..ModelProto::default()
        };
        model.write_buf().unwrap()
    }

    pub fn load(&self, gpu: &Gpu) -> Result<Model> {
        Model::from_bytes(gpu, &self.bytes())
    }
}

fn attribute(name: &str, text: &str) -> AttributeProto {
    let mut attribute = AttributeProto {
        name: Some(name.into()),
        ..AttributeProto::default()
    };
    let list: Result<Vec<i64>, _> = text.split_terminator(',').map(str::parse).collect();
    attribute.r#type = Some(if let Ok(integer) = text.parse() {
        attribute.i = Some(integer);
        AttributeType::INT
    } else if let Ok(float) = text.parse() {
        attribute.f = Some(float);
        AttributeType::FLOAT
    } else if let Ok(list) = list {
        attribute.ints = list;
        AttributeType::INTS
    } else {
        attribute.s = Some(text.into());
        AttributeType::STRING
    });
    attribute
}
