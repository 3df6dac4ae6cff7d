//! From the bytes of a file to a [`Graph`] whose weights are on the device.
//!
//! Each step may assume what those before it have checked:
//!
//! 1. `framing` shows that the file is whole and within the limits, before the parser sees it.
//! 2. `support` names all that the model needs and is not implemented.
//! 3. `order` and `flatten` put the nodes in one list, and resolve their names.
//! 4. `duplicates` and `rewrite` simplify that list.
//! 5. `folding` computes once what no input can change, as `tensors` and `external` read the weights.

mod duplicates;
mod external;
mod flatten;
mod folding;
mod framing;
mod order;
mod rewrite;
mod support;
mod tensors;

pub use external::Folders;
pub use tensors::{inline_constant, value_of};

use crate::Result;
use crate::error::{NodeName, ensure, error};
use crate::execute::Context;
use crate::graph::Graph;
use crate::operators::NEWEST_OPSET;
use crate::signature::ValueInfo;
use rten_onnx::onnx::{GraphProto, ModelProto, NodeProto};
use rten_onnx::protobuf::ValueReader;
use std::fs::{self, File};
use std::io::Seek;
use std::path::Path;

/// A model that is ready to run.
pub struct Loaded {
    pub graph: Graph,
    pub inputs: Vec<ValueInfo>,
    pub outputs: Vec<ValueInfo>,
}

pub fn parse_bytes(bytes: &[u8]) -> Result<ModelProto> {
    framing::check(ValueReader::from_buf(bytes), bytes.len() as u64)?;
    ModelProto::parse_buf(bytes).map_err(framing::damaged)
}

pub fn parse_file(path: &Path) -> Result<ModelProto> {
    let unreadable = |cause| error!(Io, "cannot read {}: {cause}", path.display());
    // Opening a pipe may wait for ever, and the file is read twice.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    ensure!(
        metadata.is_file(),
        Io,
        "cannot read {}: it is no regular file",
        path.display()
    );
    let mut file = File::open(path).map_err(unreadable)?;
    let reader = ValueReader::from_file(file.try_clone().map_err(unreadable)?);
    framing::check(reader, metadata.len()).map_err(|error| error.about(path.display()))?;
    file.rewind().map_err(unreadable)?;
    ModelProto::parse_file(file).map_err(|cause| framing::damaged(cause).about(path.display()))
}

pub fn load(context: &Context, model: ModelProto, folders: &Folders) -> Result<Loaded> {
    let mut graph = model.graph.ok_or_else(|| {
        error!(
            Damaged,
            "the file holds no graph, so it is no whole ONNX model"
        )
    })?;
    ensure!(
        !model.opset_import.is_empty(),
        Damaged,
        "the file names no opset, so it may be cut short"
    );
    // A model with only other domains is refused by its operators.
    let own_opset = model
        .opset_import
        .iter()
        .find(|import| is_own_domain(&import.domain));
    let opset = own_opset.map_or(NEWEST_OPSET, |import| import.version.unwrap_or(0));
    support::require(&graph, opset)?;
    ensure!(!graph.output.is_empty(), Invalid, "the model has no output");

    // An input that has an initializer is a weight, as old files list them all.
    let weights =
        rustc_hash::FxHashSet::from_iter(graph.initializer.iter().map(|tensor| text(&tensor.name)));
    graph
        .input
        .retain(|input| !weights.contains(text(&input.name)));
    let inputs = graph
        .input
        .iter()
        .map(ValueInfo::of_proto)
        .collect::<Result<_>>()?;
    let outputs = graph
        .output
        .iter()
        .map(ValueInfo::of_proto)
        .collect::<Result<_>>()?;

    let mut flat = flatten::flatten(graph)?;
    duplicates::merge(&mut flat);
    rewrite::apply(&mut flat);
    let graph = folding::fold(context, flat, opset, folders)?;
    Ok(Loaded {
        graph,
        inputs,
        outputs,
    })
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

fn is_own_domain(domain: &Option<String>) -> bool {
    matches!(text(domain), "" | "ai.onnx")
}

fn name_of(node: &NodeProto) -> NodeName {
    let mut names = node.name.iter().chain(&node.output);
    NodeName {
        operator: text(&node.op_type).into(),
        name: names
            .find(|name| !name.is_empty())
            .cloned()
            .unwrap_or_default(),
    }
}

fn subgraphs(node: &NodeProto) -> impl Iterator<Item = &GraphProto> {
    node.attribute
        .iter()
        .filter_map(|attribute| attribute.g.as_ref())
}
