//! How a kernel walks through views of one shape, and the WGSL that reads a chain on the way.
//!
//! The dimensions fall into three groups. A kernel gives a row-major index within each, and gets
//! the chain's value there, as the bits of one element or of four:
//!
//! ```wgsl
//! fn chain_at(outer: u32, middle: u32, inner: u32, given: VectorBits) -> VectorBits
//! ```
//!
//! Sizes, offsets and strides are fields of the uniform `chain`. So the text depends only on which
//! dimensions are merged, stretched or reversed, and one pipeline serves many shapes.

use super::formula::Formula;
use super::{Chain, Node};
use crate::{ElementType, Slot, Step, TensorDesc};
use std::collections::{BTreeMap, BTreeSet};

const GROUP_NAMES: [&str; 3] = ["outer", "middle", "inner"];
/// The generated bindings start here, clear of those of any shader file.
const FIRST_BINDING: usize = 20;

/// Views of one shape, with their dimensions merged as far as three groups allow.
#[derive(Clone, Debug)]
pub struct Walk {
    shape: Vec<usize>,
    views: Vec<TensorDesc>,
    groups: [usize; 3],
}

impl Walk {
    /// `groups` counts the dimensions of each group. There must be a view.
    pub fn new(views: &[TensorDesc], mut groups: [usize; 3]) -> Self {
        let views = TensorDesc::merged(views, &mut groups);
        Self {
            shape: views[0].shape().into(),
            views,
            groups,
        }
    }

    /// Returns the walk through `count` elements of the last group, for a chain with no input.
    pub fn of_no_view(count: usize) -> Self {
        Self {
            shape: vec![count],
            views: Vec::new(),
            groups: [0, 0, 1],
        }
    }

    /// Returns the views with their merged dimensions.
    pub fn views(&self) -> &[TensorDesc] {
        &self.views
    }

    fn dimensions_of(&self, group: usize) -> std::ops::Range<usize> {
        let first = self.groups[..group].iter().sum();
        first..first + self.groups[group]
    }

    /// Returns the number of elements along each group.
    pub fn sizes(&self) -> [usize; 3] {
        [0, 1, 2].map(|group| self.shape[self.dimensions_of(group)].iter().product())
    }

    /// Tells whether a kernel can take four elements at a time along the last dimension. Its index
    /// within that dimension's group then counts vectors.
    pub fn allows_vectors(&self) -> bool {
        self.shape.last().is_some_and(|size| size.is_multiple_of(4))
    }

    /// Tells whether those four elements of the view of this number are an aligned vector.
    pub fn has_vectors(&self, view: usize) -> bool {
        let view = &self.views[view];
        let Some((&1, outer_strides)) = view.strides().split_last() else {
            return false;
        };
        self.allows_vectors()
            && !view.is_reversed(outer_strides.len())
            && view.offset().is_multiple_of(4)
            && outer_strides.iter().all(|stride| stride.is_multiple_of(4))
    }

    /// Gives `step` the function `chain_at`, for `width` elements at a time. `inputs` are the slots
    /// of the first views.
    ///
    /// If one more view follows those, the step also gets `output_place(outer, middle, inner)`,
    /// which is the index into that view's binding. With a `width` of 4 that view must have
    /// vectors.
    pub fn attach(&self, step: Step, chain: &Chain, inputs: &[Slot], width: usize) -> Step {
        let formula = Formula::new(chain, inputs.len());
        let mut writer = Writer {
            walk: self,
            width,
            sizes: BTreeMap::new(),
            imports: formula.imports,
        };
        let mut functions = formula.text;
        functions += &writer.chain_at(inputs.len());
        if self.views.len() > inputs.len() {
            functions += &writer.output_place(inputs.len());
        }

        let mut step = step;
        let mut fields = String::new();
        for (name, &size) in &writer.sizes {
            fields += &format!("    {name}: u32,\n");
            step = step.size(format!("chain.{name}"), size);
        }
        for (node, value_type) in chain.nodes() {
            if let &Node::Scalar(number) = node {
                fields += &format!("    scalar{number}: {value_type},\n");
                step = step.scalar(Chain::scalar_name(number));
            }
        }
        let mut text = String::from_iter(
            writer
                .imports
                .iter()
                .map(|path| format!("// @import {path}\n")),
        );
        if !fields.is_empty() {
            text += &format!("\nstruct ChainLayout {{\n{fields}}}\n\n");
            text +=
                &format!("@group(0) @binding({FIRST_BINDING}) var<uniform> chain: ChainLayout;\n");
        }
        for (number, &slot) in inputs.iter().enumerate() {
            let binding = FIRST_BINDING + 1 + number;
            let stored = writer.stored_type(number);
            text += &format!(
                "@group(0) @binding({binding}) var<storage> input{number}: array<{stored}>;\n"
            );
            step = step.bind(format!("input{number}"), slot);
        }
        step.variant.generated = Some(format!("{text}\n{functions}").into());
        step
    }
}

/// Writes the functions that index the views, and collects what they need.
struct Writer<'a> {
    walk: &'a Walk,
    width: usize,
    /// The fields of the uniform, with their values.
    sizes: BTreeMap<String, usize>,
    imports: BTreeSet<&'static str>,
}

impl Writer<'_> {
    fn field(&mut self, name: String, value: usize) -> String {
        let path = format!("chain.{name}");
        self.sizes.insert(name, value);
        path
    }

    fn moves_vectors(&self, view: usize) -> bool {
        self.width == 4 && self.walk.has_vectors(view)
    }

    fn holds_f16(&self, view: usize) -> bool {
        self.walk.views[view].element() == ElementType::F16
    }

    fn stored_type(&self, view: usize) -> &'static str {
        match (self.moves_vectors(view), self.holds_f16(view)) {
            (true, true) => "vec2u",
            (true, false) => "vec4u",
            (false, _) => "u32",
        }
    }

    /// Returns the size of a dimension, which for the last one counts vectors.
    fn size(&mut self, dimension: usize) -> String {
        let shape = &self.walk.shape;
        let unit = if dimension + 1 == shape.len() {
            self.width
        } else {
            1
        };
        self.field(format!("size{dimension}"), shape[dimension] / unit)
    }

    /// Returns the statements that find the index `i0`, `i1`, .. along each dimension.
    fn indices(&mut self) -> String {
        let mut text = String::new();
        for (group, name) in GROUP_NAMES.into_iter().enumerate() {
            let dimensions = self.walk.dimensions_of(group);
            let mut rest = name.to_string();
            for dimension in dimensions.clone().rev() {
                if dimension == dimensions.start {
                    text += &format!("    let i{dimension} = {rest};\n");
                } else {
                    let size = self.size(dimension);
                    text += &format!("    let i{dimension} = {rest} % {size};\n");
                    rest = format!("{rest} / {size}");
                }
            }
        }
        text
    }

    /// Returns the index into a view's binding. It is that of the whole vector if the view moves
    /// vectors, and else that of the element `component`.
    fn place(&mut self, number: usize, component: usize) -> String {
        let view = &self.walk.views[number];
        let unit = if self.moves_vectors(number) { 4 } else { 1 };
        let mut place = self.field(format!("offset{number}"), view.offset() / unit);
        for (dimension, &stride) in view.strides().iter().enumerate() {
            if stride == 0 {
                continue;
            }
            let is_last = dimension + 1 == view.shape().len();
            let mut index = format!("i{dimension}");
            let mut component = component;
            if view.is_reversed(dimension) {
                index = format!("({} - 1u - {index})", self.size(dimension));
                component = self.width - 1 - component;
            }
            if is_last && self.width > unit {
                index = format!("(4u * {index} + {component}u)");
            }
            place += &format!(" + {index}");
            if stride > 1 {
                let name = format!("stride{number}_{dimension}");
                place += &format!(" * {}", self.field(name, stride / unit));
            }
        }
        place
    }

    /// Returns the bits of one element of an input that does not move vectors.
    fn element(&mut self, number: usize, component: usize) -> String {
        let place = self.place(number, component);
        if self.holds_f16(number) {
            format!("widened_half(input{number}[({place}) / 2u], {place})")
        } else {
            format!("input{number}[{place}]")
        }
    }

    fn load(&mut self, number: usize) -> String {
        if self.holds_f16(number) {
            self.imports.insert("shared/f16.wgsl");
        }
        if self.moves_vectors(number) {
            let stored = format!("input{number}[{}]", self.place(number, 0));
            if self.holds_f16(number) {
                return format!("bitcast<vec4u>(widened({stored}))");
            }
            return stored;
        }
        if self.width == 1 {
            return self.element(number, 0);
        }
        if self.walk.views[number].strides().last() == Some(&0) {
            return format!("vec4u({})", self.element(number, 0));
        }
        vector_of([0, 1, 2, 3].map(|component| self.element(number, component)))
    }

    fn chain_at(&mut self, input_count: usize) -> String {
        let bits = if self.width == 4 { "vec4u" } else { "u32" };
        let mut text = format!(
            "\nfn chain_at(outer: u32, middle: u32, inner: u32, given: {bits}) -> {bits} {{\n"
        );
        text += &self.indices();
        for number in 0..input_count {
            text += &format!("    let x{number} = {};\n", self.load(number));
        }
        let call = |component: &str| {
            let arguments =
                String::from_iter((0..input_count).map(|number| format!(", x{number}{component}")));
            format!("formula(given{component}{arguments})")
        };
        let result = if self.width == 4 {
            vector_of([".x", ".y", ".z", ".w"].map(call))
        } else {
            call("")
        };
        text + &format!("    return {result};\n}}\n")
    }

    fn output_place(&mut self, number: usize) -> String {
        let indices = self.indices();
        let place = self.place(number, 0);
        format!(
            "\nfn output_place(outer: u32, middle: u32, inner: u32) -> u32 {{\n{indices}    return {place};\n}}\n"
        )
    }
}

fn vector_of(components: [String; 4]) -> String {
    format!("vec4u(\n        {},\n    )", components.join(",\n        "))
}
