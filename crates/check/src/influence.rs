//! Finds the inputs that a verdict can depend on: those whose values may reach an index, a
//! condition, a divisor or a subgroup operation. A frame counter that is only stored is not one.
//!
//! The analysis follows values backwards from those uses. It ignores the order of statements, and
//! takes each variable that the kernel writes as a whole.
//!
//! # Soundness
//!
//! No proof rests on this. An input that is left out of a launch is unknown to the checker, and a
//! proof then holds for every value of it.

use crate::ir::{Body, KernelIr, Root, root, statements};
use crate::operands;
use crate::types::{Shape, Type};
use naga::{BinaryOperator, Expression, Handle, ScalarKind, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

/// The indices and member numbers that lead into a variable. `None` is an index that is computed.
pub type Path = Vec<Option<u32>>;

/// Something that holds a value. A function is given by its number, and the entry point comes last.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Expression(usize, Handle<Expression>),
    Local(usize, usize),
    Argument(usize, usize),
    Result(usize),
    Global(usize),
}

#[derive(Default)]
struct Graph {
    /// The nodes that statements move into each node.
    sources: FxHashMap<Node, Vec<Node>>,
    /// The nodes that matter, and whose sources have yet to be followed.
    pending: Vec<Node>,
}

/// Returns, for each global, the paths to the parts of it that matter.
pub fn deciding_parts(ir: &KernelIr) -> Vec<Vec<Path>> {
    let functions = ir.module.functions.iter();
    let mut bodies = Vec::from_iter(functions.map(|(handle, _)| ir.body(handle)));
    bodies.push(ir.entry_body());
    let mut graph = Graph::default();
    for (number, &body) in bodies.iter().enumerate() {
        graph.add_expressions(number, body);
        graph.add_statements(number, body);
    }

    let mut parts = vec![Vec::new(); ir.globals.len()];
    let mut reached = FxHashSet::default();
    while let Some(node) = graph.pending.pop() {
        if !reached.insert(node) {
            continue;
        }
        let moved = graph.sources.remove(&node).unwrap_or_default();
        graph.pending.extend(moved);
        let Node::Expression(function, handle) = node else {
            continue;
        };
        if let Some((global, path)) = part_of_global(bodies[function], handle) {
            parts[global].push(path);
            graph.pending.push(Node::Global(global));
            continue;
        }
        match bodies[function].function.expressions[handle] {
            Expression::LocalVariable(local) => {
                graph.pending.push(Node::Local(function, local.index()));
            }
            Expression::FunctionArgument(at) => {
                graph.pending.push(Node::Argument(function, at as usize));
            }
            Expression::CallResult(callee) => graph.pending.push(Node::Result(callee.index())),
            // A size says nothing of the contents.
            Expression::ArrayLength(_) | Expression::ImageQuery { .. } => {}
            ref other => graph.require(function, operands::of_expression(other)),
        }
    }
    parts
}

/// Returns the global and the path in it, if the expression is a part of one or a pointer to that.
fn part_of_global(body: Body, mut handle: Handle<Expression>) -> Option<(usize, Path)> {
    let mut path = Path::new();
    loop {
        handle = match body.function.expressions[handle] {
            Expression::Load { pointer } => pointer,
            Expression::AccessIndex { base, index } => {
                path.push(Some(index));
                base
            }
            Expression::Access { base, .. } => {
                path.push(None);
                base
            }
            Expression::GlobalVariable(global) => {
                path.reverse();
                return Some((global.index(), path));
            }
            _ => return None,
        };
    }
}

/// Returns the sign of a scalar's or a vector's integers, or `None` if it holds no integers.
fn is_signed(ty: &Type) -> Option<bool> {
    let scalar = match &ty.shape {
        Shape::Sequence { element, .. } => element.scalar(),
        _ => ty.scalar(),
    };
    match scalar?.kind {
        ScalarKind::Sint => Some(true),
        ScalarKind::Uint => Some(false),
        _ => None,
    }
}

/// Returns the variable that `pointer` leads into.
fn variable(function: usize, body: Body, pointer: Handle<Expression>) -> Option<Node> {
    Some(match root(body.function, pointer)? {
        Root::Local(local) => Node::Local(function, local),
        Root::Argument(at) => Node::Argument(function, at),
        Root::Global(global) => Node::Global(global),
    })
}

impl Graph {
    fn require(&mut self, function: usize, values: impl IntoIterator<Item = Handle<Expression>>) {
        let node = |value| Node::Expression(function, value);
        self.pending.extend(values.into_iter().map(node));
    }

    fn connect(&mut self, target: Option<Node>, source: Node) {
        if let Some(target) = target {
            self.sources.entry(target).or_default().push(source);
        }
    }

    fn add_expressions(&mut self, function: usize, body: Body) {
        for (handle, expression) in body.function.expressions.iter() {
            match *expression {
                Expression::Access { index, .. } => self.require(function, [index]),
                Expression::Binary {
                    op: BinaryOperator::Divide | BinaryOperator::Modulo,
                    left,
                    right,
                } => match is_signed(&body.types[handle.index()]) {
                    Some(true) => self.require(function, [left, right]),
                    Some(false) => self.require(function, [right]),
                    None => {}
                },
                // The first operand of each is the memory, and the others say where in it.
                Expression::ImageLoad { .. }
                | Expression::ImageQuery { .. }
                | Expression::CooperativeLoad { .. } => {
                    let place = operands::of_expression(expression).into_iter().skip(1);
                    self.require(function, place);
                }
                _ => {}
            }
        }
    }

    fn add_statements(&mut self, function: usize, body: Body) {
        let node = |value| Node::Expression(function, value);
        for statement in statements(vec![&body.function.body]) {
            let all_operands = operands::of_statement(statement).unwrap_or_default();
            match *statement {
                Statement::Store { pointer, value } => {
                    self.connect(variable(function, body, pointer), node(value));
                }
                Statement::Atomic {
                    pointer, result, ..
                } => {
                    for operand in all_operands {
                        self.connect(variable(function, body, pointer), node(operand));
                        self.connect(result.map(node), node(operand));
                    }
                }
                Statement::ImageStore {
                    image,
                    coordinate,
                    array_index,
                    value,
                } => {
                    self.require(function, [coordinate].into_iter().chain(array_index));
                    self.connect(variable(function, body, image), node(value));
                }
                Statement::Return { value: Some(value) } => {
                    self.connect(Some(Node::Result(function)), node(value));
                }
                Statement::Call {
                    function: callee,
                    ref arguments,
                    ..
                } => {
                    for (at, &argument) in arguments.iter().enumerate() {
                        let parameter = Node::Argument(callee.index(), at);
                        self.connect(Some(parameter), node(argument));
                        // The callee may store through a pointer.
                        self.connect(variable(function, body, argument), parameter);
                    }
                }
                _ => self.require(function, all_operands),
            }
        }
    }
}
