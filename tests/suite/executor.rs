//! What the one executor does for every operation: views, caches, failures and tuning.

use crate::{assert_error, gpu, whole};
use std::sync::atomic::{AtomicUsize, Ordering};
use wgsure::elementwise::{AffineOp, TakeOp};
use wgsure::internal::{
    AnyTensor, Instruments, View, counters, desc, execute, execute_all, execute_all_into,
    execute_into, with_instruments,
};
use wgsure::linalg::{GemvOp, Matmul, MatmulOp, NormalEquationsOp, matmul};
use wgsure::{Error, Gpu, Result, Tensor};
use wgsure_plan::{
    ElementType, Grid, Library, Op, Plan, Profile, Scalars, Schedule, Slot, Split, Step,
    TensorDesc, Trial,
};

const LIBRARY: Library = Library {
    folder: "made-up",
    read: |path| {
        let body = match path {
            "set.wgsl" => "if index == 0u { output[AT] = 1u; }",
            "same_value.wgsl" => "output[AT] = 1u;",
            "subgroup.wgsl" => "output[AT + index] = subgroup;",
            "assumes.wgsl" => "var parts: array<u32, 32>; output[AT + index] = parts[subgroup];",
            _ => return None,
        };
        let subgroup = if body.contains("subgroup") {
            "@builtin(subgroup_id) subgroup: u32"
        } else {
            ""
        };
        let text = format!(
            "// @constant AT: u32
            @group(0) @binding(0) var<storage, read_write> output: array<u32>;
            @compute @workgroup_size(128)
            fn main(@builtin(local_invocation_index) index: u32, {subgroup}) {{ {body} }}"
        );
        Some(text.leak())
    },
};

/// It runs one file of [`LIBRARY`] on 128 words, once for each value of `AT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct MadeUp {
    path: &'static str,
    places: &'static [usize],
}

impl Op for MadeUp {
    type Params = ();

    fn infer(&self, _: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        Ok(vec![TensorDesc::dense(ElementType::U32, &[128])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(&self, _: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let step =
            Step::new(LIBRARY, self.path, Grid::Workgroups([1; 3])).bind("output", Slot::Output(0));
        Ok(self
            .places
            .iter()
            .map(|&place| step.clone().constant("AT", place))
            .collect())
    }
}

#[test]
fn a_built_in_launch_has_no_warning_and_no_assumption() {
    let admit = |path| {
        let device = Profile::core();
        let schedule = Schedule::new(&MadeUp { path, places: &[0] }, &[], &device).unwrap();
        schedule.dry_run(&device, &Scalars::new()).unwrap()[0].admit()
    };
    admit("subgroup.wgsl").unwrap();
    assert_error!(
        admit("same_value.wgsl"),
        Error::Refused(_),
        "warning[same-value-race]"
    );
    assert_error!(
        admit("assumes.wgsl"),
        Error::Refused(_),
        "no warning and no assumption"
    );
}

#[test]
fn an_operation_that_fails_midway_spoils_its_output() {
    let set = |places, output: &mut Tensor<u32>| {
        let op = MadeUp {
            path: "set.wgsl",
            places,
        };
        execute_into(&op, [], &Scalars::new(), "the output", output)
    };
    let mut output = gpu().zeros::<u32>([128]).unwrap();
    assert_error!(
        set(&[128, 0], &mut output),
        Error::Refused(_),
        "out of range"
    );
    assert_eq!(output.to_vec().unwrap(), [0; 128]);
    assert_error!(
        set(&[0, 128], &mut output),
        Error::Refused(_),
        "out of range"
    );
    assert_error!(output.to_vec(), Error::Argument(_), "half written");
    set(&[0, 1], &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap()[..3], [1, 1, 0]);
}

fn factors(alpha: f32) -> Scalars {
    Scalars::new().float("alpha", alpha).float("beta", 0.0)
}

/// Copies the elements of `view` to a dense tensor, on the host.
fn copy_of(tensor: &Tensor, view: &TensorDesc) -> Tensor {
    let all = tensor.to_vec().unwrap();
    let mut values = Vec::new();
    for row in 0..view.shape()[0] {
        let start = view.offset() + row * view.strides()[0];
        values.extend(&all[start..start + view.shape()[1]]);
    }
    tensor.gpu().tensor(&values, view.shape()).unwrap()
}

#[test]
fn a_view_with_an_offset_and_gaps_gives_the_result_of_its_copy() {
    let whole_bindings = gpu();
    let instruments = Instruments {
        poisons_outputs: true,
        ..Instruments::default()
    };
    let small_bindings = with_instruments(&whole_bindings, instruments, |profile| {
        profile.max_binding_bytes = 2_048
    });
    for gpu in [whole_bindings, small_bindings.unwrap()] {
        let tensor = whole(&gpu, &[90, 70]);
        let left = desc(&tensor).narrowed(0, 3..40).narrowed(1, 5..38);
        let right = desc(&tensor)
            .narrowed(0, 20..89)
            .narrowed(0, 11..44)
            .narrowed(1, 50..69);
        let view = |part: &TensorDesc| View::of_part(&tensor, part.clone()).unwrap();
        let left_copy = copy_of(&tensor, &left);

        let product: Tensor = execute(
            &gpu,
            &MatmulOp::default(),
            [view(&left), view(&right)],
            &factors(1.0),
        )
        .unwrap();
        let expected = matmul(&left_copy, &copy_of(&tensor, &right), &Matmul::new()).unwrap();
        assert_eq!(product.to_vec().unwrap(), expected.to_vec().unwrap());

        // This kernel follows the strides itself.
        let x = whole(&gpu, &[33]);
        let times_x = |matrix| {
            let y: Tensor = execute(
                &gpu,
                &GemvOp::default(),
                [matrix, (&x).into()],
                &factors(1.0),
            )
            .unwrap();
            y.to_vec().unwrap()
        };
        assert_eq!(times_x(view(&left)), times_x((&left_copy).into()));
    }
}

#[test]
fn a_view_must_lie_within_its_tensor_and_have_its_type() {
    let tensor = whole(&gpu(), &[6]);
    let first_rows = tensor.first_rows(4).unwrap();
    assert_error!(
        View::of_part(&first_rows, desc(&tensor).narrowed(0, 2..5)).map(drop),
        Error::Shape(_),
        "is no part of"
    );
    let words = TensorDesc::dense(ElementType::U32, &[6]).unwrap();
    assert_error!(
        View::of_part(&tensor, words).map(drop),
        Error::Shape(_),
        "is no part of"
    );
}

#[test]
fn an_output_may_share_a_tensor_with_an_input_but_no_element() {
    let gpu = gpu();
    let tensor = gpu.tensor(&[0.0f32, 0.0, 3.0, 4.0], [4]).unwrap();
    let mut output = tensor.first_rows(2).unwrap();
    let negation = Scalars::new()
        .float("p0", 0.0)
        .float("p1", 1.0)
        .float("p2", 0.0);
    let mut negate = |elements| {
        let input = View::of_part(&tensor, desc(&tensor).narrowed(0, elements)).unwrap();
        execute_into(&AffineOp, [input], &negation, "the output", &mut output)
    };
    assert_error!(negate(1..3), Error::Argument(_), "a view of an input");
    negate(2..4).unwrap();
    assert_eq!(tensor.to_vec().unwrap(), [-3.0, -4.0, 3.0, 4.0]);
}

#[test]
fn operands_of_the_wrong_type_or_number_are_refused() {
    let gpu = gpu();
    let floats = whole(&gpu, &[4]);
    let none = Scalars::new();
    let take = |inputs: &[&Tensor]| {
        execute_all(
            &gpu,
            &TakeOp::default(),
            inputs.iter().map(|&input| input.into()),
            &none,
        )
        .map(drop)
    };
    assert_error!(
        take(&[&floats, &floats]),
        Error::Argument(_),
        "takes tensors of [f32, u32]"
    );
    assert_error!(
        take(&[&floats]),
        Error::Argument(_),
        "takes tensors of [f32, u32]"
    );

    let words = AnyTensor::from(gpu.zeros::<u32>([4]).unwrap());
    let outcome = execute_all_into(&gpu, &AffineOp, [(&floats).into()], &none, &[words]);
    assert_error!(outcome, Error::Argument(_), "writes [f32[4]], not [u32[4]]");
}

#[test]
fn two_outputs_need_buffers_of_their_own() {
    let gpu = gpu();
    let x = whole(&gpu, &[300, 1]);
    let y = whole(&gpu, &[300]);
    let xtx = whole(&gpu, &[1, 1]);
    let outputs = [
        xtx.reshape([1, 1]).unwrap().into(),
        xtx.reshape([1]).unwrap().into(),
    ];
    let op = NormalEquationsOp::default();
    let outcome = execute_all_into(
        &gpu,
        &op,
        [(&x).into(), (&y).into()],
        &Scalars::new(),
        &outputs,
    );
    assert_error!(outcome, Error::Argument(_), "two outputs share a buffer");
}

#[test]
fn a_deferred_error_reaches_every_output() {
    let gpu = gpu();
    let mut indices = vec![0; 300];
    indices[7] = 9;
    let y = wgsure::elementwise::take(&whole(&gpu, &[2]), &gpu.tensor(&indices, [300]).unwrap())
        .unwrap();
    let x = whole(&gpu, &[300, 3]);
    let outputs = execute_all(
        &gpu,
        &NormalEquationsOp::default(),
        [(&x).into(), (&y).into()],
        &Scalars::new(),
    )
    .unwrap();
    assert_eq!(outputs.len(), 2);
    for output in outputs {
        assert_error!(
            output.typed::<f32>().unwrap().to_vec(),
            Error::Element { position: 7, .. },
            "out of range"
        );
    }
}

/// A matrix times a vector, whose plan repeats itself. Its candidates are quicker than the default,
/// since they leave rows out or are refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Cheat {
    /// The rows that the default plan takes, of [`CHEAT_ROWS`].
    default_rows: usize,
}

const CHEAT_ROWS: usize = 2_001;
static CHEAT_PLANS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug, Default)]
struct CheatParams {
    rows: Option<usize>,
}

impl Op for Cheat {
    type Params = CheatParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        MatmulOp::default().infer(inputs)
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &CheatParams,
    ) -> Result<Plan> {
        CHEAT_PLANS.fetch_add(1, Ordering::Relaxed);
        let rows = params.rows.unwrap_or(self.default_rows);
        let matrix = TensorDesc::dense(ElementType::F32, &[rows, inputs[0].shape()[1]])?;
        let mut plan = MatmulOp::default().plan(
            &[matrix, inputs[1].clone()],
            outputs,
            device,
            &Default::default(),
        )?;
        if params.rows.is_none() {
            plan.steps = [&plan.steps[..]; 40].concat();
        }
        Ok(plan)
    }

    fn candidates(&self, _: &[TensorDesc], _: &[TensorDesc], _: &Profile) -> Vec<CheatParams> {
        [1, CHEAT_ROWS - 1, CHEAT_ROWS + 1]
            .map(|rows| CheatParams { rows: Some(rows) })
            .into()
    }

    fn trial(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Option<Trial> {
        MatmulOp::default().trial(inputs, outputs)
    }
}

/// Runs `cheat` with `alpha`, and checks its result.
fn run_cheat(gpu: &Gpu, cheat: &Cheat, alpha: f32) -> Result<()> {
    let matrix = whole(gpu, &[CHEAT_ROWS, 64]);
    let vector = whole(gpu, &[64, 1]);
    let result: Tensor = execute(
        gpu,
        cheat,
        [(&matrix).into(), (&vector).into()],
        &factors(alpha),
    )?;
    let expected = matmul(&matrix, &vector, &Matmul::new().alpha(alpha))?;
    assert_eq!(result.to_vec()?, expected.to_vec()?);
    Ok(())
}

/// The parts share a test, since they share the count of plans.
#[test]
fn a_call_is_planned_once_and_no_wrong_candidate_wins() {
    let mut cheat = Cheat {
        default_rows: CHEAT_ROWS,
    };
    let untuned = gpu();
    run_cheat(&untuned, &cheat, 1.0).unwrap();
    let checks = counters(&untuned).checks;
    run_cheat(&untuned, &cheat, 2.0).unwrap();
    run_cheat(&untuned, &cheat, -0.5).unwrap();
    assert_eq!(CHEAT_PLANS.load(Ordering::Relaxed), 1);
    assert_eq!(counters(&untuned).checks, checks);

    let folder = tempfile::tempdir().unwrap();
    let tuned = gpu();
    tuned.autotune(folder.path()).unwrap();
    run_cheat(&tuned, &cheat, 1.0).unwrap();

    cheat.default_rows = 1;
    assert_error!(
        run_cheat(&tuned, &cheat, 1.0),
        Error::Device(_),
        "run `wgsure verify`"
    );
}
