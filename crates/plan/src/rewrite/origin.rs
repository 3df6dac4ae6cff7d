//! Lets several dispatches stand for one that has more workgroups than the device takes. The kernel
//! sees the ids and the counts of the whole grid, which is the launch that was checked.

use super::editor::{Editor, unnamed_type};
use naga::{
    AddressSpace, BinaryOperator, Block, BuiltIn, Expression, Function, GlobalVariable, Handle,
    Module, ResourceBinding, Scalar, Span, Statement, StructMember, Type, TypeInner, VectorSize,
};
use wgsure_check::internal::{Binding, BindingSpace, Element};

/// The members of the uniform, each a `vec3<u32>`.
const MEMBERS: [&str; 3] = ["first_workgroup", "first_invocation", "workgroups"];
const MEMBER_BYTES: u32 = 16;
const GRID_BYTES: u32 = MEMBERS.len() as u32 * MEMBER_BYTES;

/// Returns the binding of the uniform, at a number that `bindings` leave free.
pub fn grid_binding(bindings: &[Binding]) -> Binding {
    let is_free = |&number: &u32| {
        let mut in_first_group = bindings.iter().filter(|binding| binding.group == 0);
        in_first_group.all(|binding| binding.binding != number)
    };
    Binding {
        name: "place_in_grid".into(),
        group: 0,
        binding: (0..).find(is_free).expect("the bindings are finitely many"),
        space: BindingSpace::Uniform,
        fixed_bytes: GRID_BYTES,
        stride: None,
        element: Element::All(Scalar::U32),
        is_written: false,
        leaves: Vec::new(),
        fields: Vec::new(),
        handle: None,
    }
}

/// Returns what the uniform holds for the dispatch whose first workgroup is `origin`.
pub fn grid_words(origin: [u32; 3], workgroup_size: [u32; 3], whole: [u32; 3]) -> [[u32; 4]; 3] {
    let first_invocation = [0, 1, 2].map(|axis| origin[axis] * workgroup_size[axis]);
    [origin, first_invocation, whole].map(|[x, y, z]| [x, y, z, 0])
}

/// Makes the only entry point an ordinary function, and calls it with the built-in values that the
/// uniform at `binding` corrects.
pub fn offset_by_uniform(module: &mut Module, binding: &Binding) {
    let grid = declare_uniform(module, binding);
    let entry = &mut module.entry_points[0].function;
    let wrapper = Function {
        name: entry.name.clone(),
        arguments: entry.arguments.clone(),
        diagnostic_filter_leaf: entry.diagnostic_filter_leaf,
        ..Function::default()
    };
    let mut kernel = std::mem::replace(entry, wrapper);
    kernel.name = Some("in_whole_grid".into());
    for argument in &mut kernel.arguments {
        argument.binding = None;
    }
    let function = module.functions.append(kernel, Span::UNDEFINED);

    let declared = entry.arguments.clone();
    let mut editor = Editor {
        types: &mut module.types,
        globals: &mut module.global_variables,
        function: entry,
        function_index: module.functions.len(),
    };
    let mut body = Block::new();
    let grid = editor.append(Expression::GlobalVariable(grid));
    let mut arguments = Vec::new();
    for (at, argument) in (0..).zip(declared) {
        let given = editor.append(Expression::FunctionArgument(at));
        let TypeInner::Struct { members, .. } = editor.types[argument.ty].inner.clone() else {
            arguments.push(corrected(
                &mut editor,
                &mut body,
                grid,
                given,
                &argument.binding,
            ));
            continue;
        };
        let mut components = Vec::new();
        for (index, member) in (0..).zip(members) {
            let part = editor.emit(&mut body, Expression::AccessIndex { base: given, index });
            components.push(corrected(
                &mut editor,
                &mut body,
                grid,
                part,
                &member.binding,
            ));
        }
        let ty = argument.ty;
        arguments.push(editor.emit(&mut body, Expression::Compose { ty, components }));
    }
    let call = Statement::Call {
        function,
        arguments,
        result: None,
    };
    body.push(call, Span::UNDEFINED);
    editor.function.body = body;
}

fn declare_uniform(module: &mut Module, binding: &Binding) -> Handle<GlobalVariable> {
    let vector = TypeInner::Vector {
        size: VectorSize::Tri,
        scalar: Scalar::U32,
    };
    let vector = unnamed_type(&mut module.types, vector);
    let member = |(index, name): (u32, &str)| StructMember {
        name: Some(name.into()),
        ty: vector,
        binding: None,
        offset: index * MEMBER_BYTES,
    };
    let ty = Type {
        name: Some("PlaceInGrid".into()),
        inner: TypeInner::Struct {
            members: (0..).zip(MEMBERS).map(member).collect(),
            span: GRID_BYTES,
        },
    };
    let variable = GlobalVariable {
        name: Some(binding.name.clone()),
        space: AddressSpace::Uniform,
        binding: Some(ResourceBinding {
            group: binding.group,
            binding: binding.binding,
        }),
        ty: module.types.insert(ty, Span::UNDEFINED),
        init: None,
        memory_decorations: Default::default(),
    };
    module.global_variables.append(variable, Span::UNDEFINED)
}

/// Returns what the built-in `value` would be in a dispatch of the whole grid.
fn corrected(
    editor: &mut Editor,
    body: &mut Block,
    grid: Handle<Expression>,
    value: Handle<Expression>,
    binding: &Option<naga::Binding>,
) -> Handle<Expression> {
    let Some(naga::Binding::BuiltIn(built_in)) = *binding else {
        return value;
    };
    let index = match built_in {
        BuiltIn::WorkGroupId => 0,
        BuiltIn::GlobalInvocationId => 1,
        BuiltIn::NumWorkGroups => 2,
        _ => return value,
    };
    let pointer = editor.emit(body, Expression::AccessIndex { base: grid, index });
    let member = editor.load(body, pointer);
    if built_in == BuiltIn::NumWorkGroups {
        return member;
    }
    let sum = Expression::Binary {
        op: BinaryOperator::Add,
        left: value,
        right: member,
    };
    editor.emit(body, sum)
}
