//! The wiring of steps, on a made-up library.

use super::Wiring;
use crate::admission::{
    Arguments, Bound, CheckCounts, Counts, Extent, LaunchKey, Program, launch_key,
};
use crate::{Error, Grid, GridPart, Library, Profile, Result, Scalars, Slot, Step};
use std::sync::LazyLock;
use wgsure_check::Verdict;
use wgsure_check::internal::Binding;

const LIBRARY: Library = Library {
    folder: "made_up",
    read,
};

/// Both of its uniforms have a field `rows`.
const SCALE: &str = "\
// @constant LANES: u32
struct Source { rows: u32, alpha: f32 }
struct Destination { rows: u32, seed: u32 }
@group(0) @binding(0) var<uniform> origin: vec3u;
@group(0) @binding(1) var<uniform> source: Source;
@group(0) @binding(2) var<uniform> destination: Destination;
@group(0) @binding(3) var<storage> input: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;
@group(0) @binding(5) var<storage> never_read: array<f32>;
@compute @workgroup_size(2u * LANES, 4, 2)
fn main() {
    output[origin.x + destination.rows] = source.alpha * input[source.rows];
}
";

/// This is more than one 64-bit mask could tell apart.
const MANY_FIELDS: usize = 70;

/// Its one store is in range only if the last field of its uniform is.
static MANY: LazyLock<String> = LazyLock::new(|| {
    let fields: Vec<String> = (0..MANY_FIELDS)
        .map(|index| format!("field{index}: u32"))
        .collect();
    format!(
        "struct Many {{ {} }}
         @group(0) @binding(1) var<uniform> many: Many;
         @group(0) @binding(2) var<storage, read_write> output: array<u32>;
         @compute @workgroup_size(1) fn main() {{ output[many.field{}] = 1u; }}",
        fields.join(", "),
        MANY_FIELDS - 1
    )
});

fn read(path: &str) -> Option<&'static str> {
    match path {
        "scale.wgsl" => Some(SCALE),
        "many.wgsl" => Some(&MANY),
        _ => None,
    }
}

/// A buffer of 16 words.
struct Buffer(Slot);

impl Extent for Buffer {
    fn bytes(&self) -> u64 {
        64
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// A step that has been linked and wired.
struct Wired {
    program: Program,
    wiring: Wiring,
}

impl Wired {
    fn new(step: &Step) -> Result<Self> {
        let device = Profile::core();
        let program = step.variant.program(&device)?;
        let wiring = Wiring::new(step, &program, &device)?;
        Ok(Self { program, wiring })
    }

    fn arguments(&self, scalars: &Scalars) -> Result<Arguments<Buffer>> {
        let mut arguments = Arguments::new();
        let buffer = |slot, _: &Binding| Buffer(slot);
        self.wiring.fill_arguments(
            &mut arguments,
            &self.program,
            [7, 8, 9],
            Some(scalars),
            buffer,
        )?;
        Ok(arguments)
    }

    fn key(&self) -> LaunchKey {
        let arguments = self.arguments(&Scalars::new()).unwrap();
        launch_key(&self.program, Counts::Exactly([1; 3]), &arguments).unwrap()
    }
}

/// Returns a step of `scale.wgsl` that has all but its output and the fields named `rows`.
fn incomplete(grid: Grid) -> Step {
    Step::new(LIBRARY, "scale.wgsl", grid)
        .constant("LANES", 8)
        .scalar("alpha")
        .word("seed", 99)
        .bind("input", Slot::Input(0))
}

fn without_rows() -> Step {
    incomplete(Grid::line_of(1)).bind("output", Slot::Output(0))
}

fn with_rows(step: Step) -> Step {
    step.size("destination.rows", 5).size("source.rows", 3)
}

fn complete() -> Step {
    with_rows(without_rows())
}

#[track_caller]
fn assert_refused(step: Step, expected: &str) {
    match Wired::new(&step) {
        Err(Error::Binding(message)) => assert!(message.contains(expected), "{message}"),
        Err(other) => panic!("the error is of another kind: {other:?}"),
        Ok(_) => panic!("{step:?} was wired"),
    }
}

#[test]
fn each_binding_gets_what_has_its_name() {
    let wired = Wired::new(&complete()).unwrap();
    let mut uniforms = Vec::new();
    let mut slots = Vec::new();
    for argument in wired
        .arguments(&Scalars::new().float("alpha", 2.0))
        .unwrap()
    {
        match argument {
            Bound::Values { words, .. } => uniforms.push(words.to_vec()),
            Bound::Buffer(Buffer(slot)) => slots.push(slot),
            Bound::Handle => unreachable!("no plan binds a texture"),
        }
    }
    assert_eq!(
        uniforms,
        [vec![7, 8, 9], vec![3, 2f32.to_bits()], vec![5, 99]]
    );
    assert_eq!(slots, [Slot::Input(0), Slot::Output(0)]);
    assert!(wired.wiring.binds_output);
}

#[test]
fn an_unknown_binding_is_refused() {
    assert_refused(
        complete().bind("bias", Slot::Input(1)),
        "made_up/scale.wgsl gives `bias`",
    );
    // The shader declares this one, but its entry point does not use it.
    assert_refused(
        complete().bind("never_read", Slot::Unused),
        "gives `never_read`",
    );
}

#[test]
fn a_repeated_binding_is_refused() {
    assert_refused(
        complete().bind("input", Slot::Input(0)),
        "gives `input` twice",
    );
}

#[test]
fn a_missing_binding_is_refused() {
    assert_refused(
        with_rows(incomplete(Grid::line_of(1))),
        "leaves out `output`",
    );
}

#[test]
fn an_unknown_field_is_refused() {
    assert_refused(complete().size("columns", 1), "gives `columns`");
    assert_refused(complete().size("source.seed", 1), "gives `source.seed`");
}

#[test]
fn a_repeated_field_is_refused() {
    assert_refused(complete().word("seed", 99), "gives `seed` twice");
    assert_refused(
        complete().size("source.rows", 3),
        "gives `source.rows` twice",
    );
    assert_refused(
        complete().word("destination.seed", 99),
        "gives `seed` twice",
    );
}

#[test]
fn a_missing_field_is_refused() {
    assert_refused(
        without_rows().size("destination.rows", 5),
        "leaves out `source.rows`",
    );
}

#[test]
fn an_ambiguous_field_is_refused() {
    assert_refused(
        without_rows().size("rows", 3),
        "leaves out `destination.rows`",
    );
    // Only their order could say which uniform gets which.
    assert_refused(
        without_rows().size("rows", 3).size("rows", 5),
        "gives `rows` twice",
    );
}

#[test]
fn a_missing_scalar_is_refused() {
    let wired = Wired::new(&complete()).unwrap();
    let Err(Error::Binding(message)) = wired.arguments(&Scalars::new().float("beta", 1.0)) else {
        panic!("the call needs `alpha`");
    };
    assert!(
        message.contains("leaves out the scalar `alpha`"),
        "{message}"
    );
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_size_past_32_bits_is_refused() {
    let step = without_rows()
        .size("source.rows", 1 << 32)
        .size("destination.rows", 5);
    assert!(matches!(Wired::new(&step), Err(Error::TooLarge(_))));
}

#[test]
fn a_grid_of_invocations_uses_the_size_in_the_shader() {
    let parts = |grid| {
        let step = with_rows(incomplete(grid)).bind("output", Slot::Output(0));
        Wired::new(&step).unwrap().wiring.parts
    };
    let one_dispatch = |workgroups| {
        let origin = [0; 3];
        [GridPart { origin, workgroups }]
    };
    // The shader works out a workgroup of 16 by 4 by 2 from its constant.
    assert_eq!(
        parts(Grid::Invocations([32, 12, 8])),
        one_dispatch([2, 3, 4])
    );
    assert_eq!(
        parts(Grid::Invocations([33, 13, 9])),
        one_dispatch([3, 4, 5])
    );
    assert_eq!(
        parts(Grid::Workgroups([33, 13, 9])),
        one_dispatch([33, 13, 9])
    );
}

/// Returns a step of `many.wgsl` that lacks its last field. One of the others is 1, and the rest 0.
fn all_but_last_field(index_of_one: usize) -> Step {
    let mut step =
        Step::new(LIBRARY, "many.wgsl", Grid::line_of(1)).bind("output", Slot::Output(0));
    for index in 0..MANY_FIELDS - 1 {
        step = step.size(format!("field{index}"), usize::from(index == index_of_one));
    }
    step
}

#[test]
fn the_last_of_many_fields_can_be_withheld() {
    let admit = |step: Step| {
        let wired = Wired::new(&step).unwrap();
        wired.program.admit(&wired.key(), &CheckCounts::default())
    };
    let told = admit(all_but_last_field(0).size("field69", 3));
    assert_eq!(told.unwrap().verdict, Verdict::Proved);
    let withheld = admit(all_but_last_field(0).word("field69", 3));
    assert!(matches!(withheld, Err(Error::Refused(_))), "{withheld:?}");
}

#[test]
fn a_withheld_field_leaves_the_key_but_reaches_the_device() {
    let wire = |index_of_one, last| {
        Wired::new(&all_but_last_field(index_of_one).word("field69", last)).unwrap()
    };
    assert_eq!(wire(0, 3).key(), wire(0, 4).key());
    // A mask that wrapped at 64 would withhold field 5 as well.
    let no_one = MANY_FIELDS;
    assert_ne!(wire(5, 3).key(), wire(no_one, 3).key());

    let arguments = wire(0, 3).arguments(&Scalars::new()).unwrap();
    let Bound::Values { words, withheld } = &arguments[0] else {
        panic!("the uniform comes first");
    };
    assert_eq!(words[69], 3);
    assert_eq!(withheld[..], [69]);
}
