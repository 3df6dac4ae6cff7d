//! WGSL's uniformity analysis, which browsers apply and naga does not.
//!
//! A browser rejects a shader in which a barrier or a subgroup operation *may* depend on a value
//! that differs between invocations, even if it never does. So this asks another question than the
//! prover, and follows the specification's rules, however coarse they are.
//!
//! Each function gets a graph, with a node for each value and each point of control flow, and an
//! edge to all that it depends on. A shader is rejected if a node that must be uniform reaches a
//! source of non-uniformity. What a function needs of its caller is summed up for the calls of it.

use crate::budget::Budget;
use crate::ir::{KernelIr, Root, root, statements};
use crate::operands;
use crate::report::Label;
use crate::{Finding, Kernel, Kind, Severity};
use naga::diagnostic_filter::{self, DiagnosticFilterNode, FilterableTriggeringRule};
use naga::{
    AddressSpace, Barrier, Binding, Block, BuiltIn, Expression, Function, GatherMode, Handle, Span,
    Statement, SwitchCase, TypeInner,
};

/// The work, and about the bytes, of copying one variable.
const COPY_WORK: u64 = 64;
const MAX_WORK: u64 = 256 << 20;

/// The invocations that must agree, or among which a value is known to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Invocation,
    Subgroup,
    Workgroup,
}

/// Something outside a function's own code that a node may depend on.
#[derive(Clone, Copy)]
enum Input {
    /// Whether the function is called at all.
    ControlFlow,
    Argument(usize),
    /// What a pointer argument points to when the function is called.
    Pointee(usize),
    Source(Source),
}

/// A value on which the invocations of a workgroup may disagree.
#[derive(Clone, Copy)]
struct Source {
    /// The widest scope in which they do agree.
    scope: Scope,
    span: Span,
    what: &'static str,
}

/// An operation that needs something to be uniform.
#[derive(Clone, Copy)]
struct Demand {
    scope: Scope,
    span: Span,
}

/// What the calls of a function need to know of it.
#[derive(Default)]
struct Summary {
    demands: Vec<(Demand, Input)>,
    result: Vec<Input>,
    /// For each argument, what the variable that it points to depends on after the call.
    pointees: Vec<Vec<Input>>,
}

type Node = usize;

/// A point that control can reach.
#[derive(Clone)]
struct Flow {
    control: Node,
    /// The value of each local variable, and then of what each argument points to.
    variables: Vec<Node>,
}

/// The jumps out of some statements.
#[derive(Default)]
struct Jumps {
    breaks: Vec<Flow>,
    continues: Vec<Flow>,
    returns: Vec<Flow>,
}

/// The graph of one function, while it is built.
struct Graph<'a> {
    ir: &'a KernelIr,
    function: &'a Function,
    summaries: &'a [Summary],
    /// Whether the function has turned off the rule for subgroup operations.
    ignores_subgroups: bool,
    /// The first nodes are those of the expressions, in order.
    edges: Vec<Vec<Node>>,
    inputs: Vec<Option<Input>>,
    demands: Vec<(Demand, Node)>,
    result: Node,
}

/// Returns a fault for each source of non-uniformity that a barrier or a subgroup operation reaches.
pub fn findings(kernel: &Kernel, budget: &Budget) -> Vec<Finding> {
    let ir = &kernel.ir;
    // Each branch and loop copies every variable of its function.
    let functions = ir.module.functions.iter().map(|(_, function)| function);
    let copies = functions.chain([&ir.entry().function]).map(|function| {
        let variables = function.local_variables.len() + function.arguments.len();
        variables
            * statements(vec![&function.body])
                .filter(|statement| {
                    !matches!(statement, Statement::Emit(_) | Statement::Store { .. })
                })
                .count()
    });
    let work = COPY_WORK * copies.sum::<usize>() as u64;
    budget.charge(work);
    if work > MAX_WORK {
        let message = "the shader's functions are too large for the uniformity analysis";
        return vec![kernel.finding(Kind::Limit, Severity::Undecided, message.into())];
    }

    let mut summaries = Vec::new();
    // naga orders functions after their callees.
    for (_, function) in ir.module.functions.iter() {
        summaries.push(Graph::summarise(ir, function, &summaries, false));
    }
    let entry = Graph::summarise(ir, &ir.entry().function, &summaries, true);

    let mut findings: Vec<Finding> = Vec::new();
    for (demand, input) in entry.demands {
        if let Input::Source(source) = input
            && source.scope < demand.scope
            && findings
                .iter()
                .all(|known| known.labels[0].span != demand.span)
        {
            findings.push(finding(kernel, demand, source));
        }
    }
    findings
}

fn finding(kernel: &Kernel, demand: Demand, source: Source) -> Finding {
    let message = format!(
        "browsers reject this call, since WGSL's uniformity rules take it to depend on {}",
        source.what
    );
    let mut finding = Finding::new(
        &kernel.source,
        Kind::NonUniform,
        Severity::Error,
        demand.span,
        message,
    );
    if source.span.is_defined() {
        finding.labels.push(Label::new(
            source.span,
            "this may differ between invocations",
        ));
    }
    finding.with_help(
        "branch only on uniforms, read-only storage, workgroup ids and the result of \
         workgroupUniformLoad, or move the call out of the branch",
    )
}

/// Returns whether the innermost `diagnostic` filter on the rule for subgroups makes it no error.
fn ignores_subgroups(ir: &KernelIr, innermost: Option<Handle<DiagnosticFilterNode>>) -> bool {
    let filters = &ir.module.diagnostic_filters;
    for filter in std::iter::successors(innermost, |&filter| filters[filter].parent) {
        let filter = &filters[filter].inner;
        if matches!(&filter.triggering_rule, FilterableTriggeringRule::Unknown(rule) if &**rule == "subgroup_uniformity")
        {
            return filter.new_severity != diagnostic_filter::Severity::Error;
        }
    }
    false
}

fn scope_of(binding: &Option<Binding>) -> Scope {
    match binding {
        Some(Binding::BuiltIn(
            BuiltIn::WorkGroupId
            | BuiltIn::NumWorkGroups
            | BuiltIn::NumSubgroups
            | BuiltIn::SubgroupSize,
        )) => Scope::Workgroup,
        Some(Binding::BuiltIn(BuiltIn::SubgroupId)) => Scope::Subgroup,
        _ => Scope::Invocation,
    }
}

impl<'a> Graph<'a> {
    fn summarise(
        ir: &'a KernelIr,
        function: &'a Function,
        summaries: &'a [Summary],
        is_entry: bool,
    ) -> Summary {
        let count = function.expressions.len();
        let mut graph = Self {
            ir,
            function,
            summaries,
            ignores_subgroups: ignores_subgroups(ir, function.diagnostic_filter_leaf),
            edges: vec![Vec::new(); count + 1],
            inputs: vec![None; count + 1],
            demands: Vec::new(),
            result: count,
        };
        for (handle, expression) in function.expressions.iter() {
            if let &Expression::FunctionArgument(at) = expression {
                let at = at as usize;
                graph.inputs[handle.index()] = Some(if is_entry {
                    graph.entry_argument(at, handle)
                } else {
                    Input::Argument(at)
                });
            }
        }
        let control = graph.input(Input::ControlFlow);
        let mut variables = vec![control; function.local_variables.len()];
        variables.extend((0..function.arguments.len()).map(|at| graph.input(Input::Pointee(at))));

        let mut jumps = Jumps::default();
        let end = graph.block(
            &function.body,
            Some(Flow { control, variables }),
            &mut jumps,
        );
        jumps.returns.extend(end);
        graph.summary(&jumps.returns)
    }

    fn entry_argument(&self, at: usize, handle: Handle<Expression>) -> Input {
        let argument = &self.function.arguments[at];
        // A struct is only as uniform as its least uniform member.
        let scope = match &self.ir.module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| scope_of(&member.binding)).min()
            }
            _ => Some(scope_of(&argument.binding)),
        };
        Input::Source(Source {
            scope: scope.unwrap_or(Scope::Workgroup),
            span: self.function.expressions.get_span(handle),
            what: "an id of the invocation",
        })
    }

    fn summary(&self, exits: &[Flow]) -> Summary {
        let mut summary = Summary::default();
        for scope in [Scope::Workgroup, Scope::Subgroup] {
            // Each input is listed once for a scope, so that summaries cannot grow from call to call.
            let mut is_seen = vec![false; self.edges.len()];
            for &(demand, node) in self
                .demands
                .iter()
                .filter(|(demand, _)| demand.scope == scope)
            {
                let inputs = self.reach(vec![node], &mut is_seen);
                summary
                    .demands
                    .extend(inputs.into_iter().map(|input| (demand, input)));
            }
        }
        let reach_of = |nodes: Vec<Node>| self.reach(nodes, &mut vec![false; self.edges.len()]);
        summary.result = reach_of(vec![self.result]);
        for (at, argument) in self.function.arguments.iter().enumerate() {
            let is_pointer = self.ir.module.types[argument.ty]
                .inner
                .pointer_space()
                .is_some();
            let slot = self.function.local_variables.len() + at;
            let values = exits.iter().map(|exit| exit.variables[slot]);
            summary.pointees.push(if is_pointer {
                reach_of(values.collect())
            } else {
                Vec::new()
            });
        }
        summary
    }

    /// Returns the inputs that `nodes` reach without passing a node that has been seen. Of the
    /// sources, it keeps one for each scope.
    fn reach(&self, mut nodes: Vec<Node>, is_seen: &mut [bool]) -> Vec<Input> {
        let mut inputs = Vec::new();
        let mut scopes = Vec::new();
        while let Some(node) = nodes.pop() {
            if std::mem::replace(&mut is_seen[node], true) {
                continue;
            }
            nodes.extend(&self.edges[node]);
            if let Some(Input::Source(source)) = self.inputs[node] {
                if scopes.contains(&source.scope) {
                    continue;
                }
                scopes.push(source.scope);
            }
            inputs.extend(self.inputs[node]);
        }
        inputs
    }

    fn node(&mut self, edges: impl IntoIterator<Item = Node>) -> Node {
        self.edges.push(edges.into_iter().collect());
        self.inputs.push(None);
        self.edges.len() - 1
    }

    fn input(&mut self, input: Input) -> Node {
        let node = self.node([]);
        self.inputs[node] = Some(input);
        node
    }

    /// Notes that `value` may differ between any two invocations.
    fn make_source(&mut self, value: Handle<Expression>, span: Span, what: &'static str) {
        let scope = Scope::Invocation;
        self.inputs[value.index()] = Some(Input::Source(Source { scope, span, what }));
    }

    /// Returns the position among a flow's variables of the one that `pointer` leads into.
    fn variable_of(&self, pointer: Handle<Expression>) -> Option<usize> {
        match root(self.function, pointer)? {
            Root::Local(local) => Some(local),
            Root::Argument(at) => Some(self.function.local_variables.len() + at),
            Root::Global(_) => None,
        }
    }

    /// Returns the node for what `pointer` points to, or for what a texture holds.
    fn pointee(&mut self, pointer: Handle<Expression>, span: Span, flow: &Flow) -> Node {
        if let Some(variable) = self.variable_of(pointer) {
            return flow.variables[variable];
        }
        let Some(Root::Global(global)) = root(self.function, pointer) else {
            return flow.control;
        };
        let variable = &self.ir.globals[global];
        let what = match variable.space {
            AddressSpace::WorkGroup => "a plain load from workgroup memory",
            AddressSpace::Private => "a private variable",
            AddressSpace::Handle if variable.is_written => "a read_write texture",
            _ if variable.is_read_write_storage() => "read_write storage",
            _ => return flow.control,
        };
        let scope = Scope::Invocation;
        self.input(Input::Source(Source { scope, span, what }))
    }

    fn emit(&mut self, handle: Handle<Expression>, flow: &Flow) {
        let expression = &self.function.expressions[handle];
        let operands = operands::of_expression(expression);
        self.edges[handle.index()].extend(operands.iter().map(|operand| operand.index()));
        if let Expression::Load { pointer } | Expression::ImageLoad { image: pointer, .. } =
            *expression
        {
            let contents = self.pointee(pointer, self.function.expressions.get_span(handle), flow);
            self.edges[handle.index()].push(contents);
        }
    }

    /// Returns the flow at the end of `block`, unless control never gets there.
    fn block(&mut self, block: &Block, mut flow: Option<Flow>, jumps: &mut Jumps) -> Option<Flow> {
        for (statement, &span) in block.span_iter() {
            flow = self.statement(statement, span, flow?, jumps);
        }
        flow
    }

    fn statement(
        &mut self,
        statement: &Statement,
        span: Span,
        mut flow: Flow,
        jumps: &mut Jumps,
    ) -> Option<Flow> {
        match *statement {
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.emit(handle, &flow)),
            Statement::Block(ref block) => return self.block(block, Some(flow), jumps),
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => return self.branch(condition, &[accept, reject], false, flow, jumps),
            Statement::Switch {
                selector,
                ref cases,
            } => {
                // A case that falls through is empty, and only adds a value to the next.
                let is_last = |case: &&SwitchCase| !case.fall_through;
                let bodies = Vec::from_iter(cases.iter().filter(is_last).map(|case| &case.body));
                return self.branch(selector, &bodies, true, flow, jumps);
            }
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => return self.run_loop(body, continuing, break_if, flow, jumps),
            Statement::Break => jumps.breaks.push(flow.clone()),
            Statement::Continue => jumps.continues.push(flow.clone()),
            Statement::Return { value } => {
                self.edges[self.result].push(flow.control);
                self.edges[self.result].extend(value.map(|value| value.index()));
                jumps.returns.push(flow.clone());
            }
            Statement::Store { pointer, value } => self.store(pointer, value.index(), &mut flow),
            Statement::Call {
                function,
                ref arguments,
                result,
            } => self.call(
                &self.summaries[function.index()],
                arguments,
                result,
                span,
                &mut flow,
            ),
            _ => self.built_in_call(statement, span, &flow),
        }
        let is_jump = matches!(
            statement,
            Statement::Break | Statement::Continue | Statement::Return { .. }
        );
        (!is_jump).then_some(flow)
    }

    fn store(&mut self, pointer: Handle<Expression>, value: Node, flow: &mut Flow) {
        let Some(variable) = self.variable_of(pointer) else {
            return;
        };
        let is_whole = matches!(
            self.function.expressions[pointer],
            Expression::LocalVariable(_) | Expression::FunctionArgument(_)
        );
        let rest = (!is_whole).then_some(flow.variables[variable]);
        flow.variables[variable] = self.node(
            [flow.control, pointer.index(), value]
                .into_iter()
                .chain(rest),
        );
    }

    /// Joins flows. The result has the given `control`, or else depends on that of each.
    fn join(&mut self, flows: &[Flow], control: Option<Node>) -> Option<Flow> {
        let mut joined = flows.first()?.clone();
        joined.control =
            control.unwrap_or_else(|| self.node(flows.iter().map(|flow| flow.control)));
        for (at, value) in joined.variables.iter_mut().enumerate() {
            if flows.iter().any(|flow| flow.variables[at] != *value) {
                *value = self.node(flows.iter().map(|flow| flow.variables[at]));
            }
        }
        Some(joined)
    }

    /// Runs the arms of an `if`, or those of a `switch`, which takes their `break`s.
    fn branch(
        &mut self,
        selector: Handle<Expression>,
        arms: &[&Block],
        takes_breaks: bool,
        flow: Flow,
        jumps: &mut Jumps,
    ) -> Option<Flow> {
        let inside = Flow {
            control: self.node([flow.control, selector.index()]),
            variables: flow.variables,
        };
        let mut own = Jumps::default();
        let mut ends = Vec::new();
        for arm in arms {
            ends.extend(self.block(arm, Some(inside.clone()), &mut own));
        }
        if takes_breaks {
            ends.append(&mut own.breaks);
        }
        // Control is uniform again after a statement that has no other way out.
        let reconverges =
            own.breaks.is_empty() && own.continues.is_empty() && own.returns.is_empty();
        jumps.breaks.append(&mut own.breaks);
        jumps.continues.append(&mut own.continues);
        jumps.returns.append(&mut own.returns);
        self.join(&ends, reconverges.then_some(flow.control))
    }

    fn run_loop(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Handle<Expression>>,
        flow: Flow,
        jumps: &mut Jumps,
    ) -> Option<Flow> {
        let mut head = flow.clone();
        for value in head.variables.iter_mut().chain([&mut head.control]) {
            *value = self.node([*value]);
        }
        let mut own = Jumps::default();
        let end = self.block(body, Some(head.clone()), &mut own);
        own.continues.extend(end);
        let continued = self.join(&own.continues, None);
        if let Some(mut back) = self.block(continuing, continued, &mut own) {
            if let Some(condition) = break_if {
                back.control = self.node([back.control, condition.index()]);
                own.breaks.push(back.clone());
            }
            self.edges[head.control].push(back.control);
            for (&at_head, &value) in head.variables.iter().zip(&back.variables) {
                self.edges[at_head].push(value);
            }
        }
        let control = own.returns.is_empty().then_some(flow.control);
        let mut exit = self.join(&own.breaks, control);
        if let (Some(exit), None) = (&mut exit, control) {
            exit.control = self.node([exit.control, head.control]);
        }
        jumps.returns.append(&mut own.returns);
        exit
    }

    fn call(
        &mut self,
        callee: &Summary,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        span: Span,
        flow: &mut Flow,
    ) {
        let before = flow.clone();
        let node_of = |graph: &mut Self, input: Input| match input {
            Input::ControlFlow => before.control,
            Input::Argument(at) => graph.node([before.control, arguments[at].index()]),
            Input::Pointee(at) => graph.pointee(arguments[at], span, &before),
            Input::Source(_) => graph.input(input),
        };
        let node_of_all = |graph: &mut Self, inputs: &[Input]| {
            let nodes = Vec::from_iter(inputs.iter().map(|&input| node_of(graph, input)));
            graph.node(nodes)
        };
        let mut scopes_with_a_source = Vec::new();
        for &(demand, input) in &callee.demands {
            // One rejection in a callee is enough, however often it is called.
            if let Input::Source(source) = input {
                if scopes_with_a_source.contains(&(demand.scope, source.scope)) {
                    continue;
                }
                scopes_with_a_source.push((demand.scope, source.scope));
            }
            let node = node_of(self, input);
            self.demands.push((demand, node));
        }
        if let Some(result) = result {
            let value = node_of_all(self, &callee.result);
            self.edges[result.index()].push(value);
        }
        for (&argument, inputs) in arguments.iter().zip(&callee.pointees) {
            if !inputs.is_empty() {
                let value = node_of_all(self, inputs);
                self.store(argument, value, flow);
            }
        }
    }

    /// Notes the demands and the result of an atomic, a barrier or a subgroup operation.
    fn built_in_call(&mut self, statement: &Statement, span: Span, flow: &Flow) {
        let operands = operands::of_statement(statement).unwrap_or_default();
        let mut uniform = vec![flow.control];
        let (scope, result) = match *statement {
            Statement::Atomic {
                result: Some(result),
                ..
            } => {
                return self.make_source(result, span, "the result of an atomic");
            }
            Statement::ControlBarrier(Barrier::SUB_GROUP) => (Scope::Subgroup, None),
            Statement::ControlBarrier(_) => (Scope::Workgroup, None),
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                uniform.push(pointer.index());
                (Scope::Workgroup, None)
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. } => {
                (Scope::Subgroup, Some(result))
            }
            Statement::SubgroupGather { mode, result, .. } => {
                if matches!(
                    mode,
                    GatherMode::ShuffleUp(_)
                        | GatherMode::ShuffleDown(_)
                        | GatherMode::ShuffleXor(_)
                ) {
                    uniform.push(operands[1].index());
                }
                (Scope::Subgroup, Some(result))
            }
            _ => return,
        };
        // Tint takes even a reduction's result to differ between the invocations of a subgroup.
        if let Some(result) = result {
            self.make_source(result, span, "the result of a subgroup operation");
        }
        if scope == Scope::Workgroup || !self.ignores_subgroups {
            let node = self.node(uniform);
            self.demands.push((Demand { scope, span }, node));
        }
    }
}
