//! The inputs of a case: their descriptions, and how their values are made.

use crate::Array;
use crate::bench::data::fill_in_parallel;
use fastrand::Rng;
use std::rc::Rc;
use wgsure::Element;
use wgsure_plan::{ElementType, TensorDesc};

/// A larger input, as a benchmark row has, is drawn on every core.
const MOST_SERIAL_FLOATS: usize = 1 << 23;

/// The kind of random floats that one run of a case gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// Whole numbers from -3 to 3. They sum exactly in any order, so one wrong term shows however
    /// long the sum.
    Whole,
    /// Any numbers from -1 to 1.
    Fractions,
}

impl Numbers {
    /// Draws one number.
    pub fn draw(self, rng: &mut Rng) -> f32 {
        match self {
            Self::Whole => f32::from(rng.i8(-3..=3)),
            Self::Fractions => 2.0 * rng.f32() - 1.0,
        }
    }
}

/// How the values of a tensor are made. A case that is only planned never makes them.
#[derive(Clone)]
pub enum Values {
    /// They are random floats, of the [`Numbers`] that the run asks for.
    Floats,
    /// They are those of the input of this number, which must come earlier.
    SameAs(usize),
    /// A function makes them for a shape.
    Made(Rc<MakeArray>),
}

type MakeArray = dyn Fn(&[usize], &mut Rng) -> Array;

impl Values {
    pub(crate) fn make(
        &self,
        shape: &[usize],
        earlier: &[Array],
        numbers: Numbers,
        rng: &mut Rng,
    ) -> Array {
        match self {
            Self::Floats if shape.iter().product::<usize>() > MOST_SERIAL_FLOATS => {
                let mut array = Array::zeros::<f32>(shape);
                fill_in_parallel(array.values_mut(), rng, |rng| numbers.draw(rng));
                array
            }
            Self::Floats => Array::from_fn(shape, |_| numbers.draw(rng)),
            Self::SameAs(input) => earlier[*input].clone(),
            Self::Made(make) => make(shape, rng),
        }
    }
}

/// One input of a case.
#[derive(Clone)]
pub struct Input {
    /// The input as the operation sees it.
    pub desc: TensorDesc,
    /// Whether the test of NaN containment may put a NaN or an infinity in it.
    pub takes_special_values: bool,
    /// The shape of the tensor that holds it, which differs from that of `desc` for a view.
    pub(crate) stored_shape: Vec<usize>,
    pub(crate) values: Values,
}

impl Input {
    fn new(element: ElementType, shape: &[usize], values: Values) -> Self {
        Self {
            desc: TensorDesc::dense(element, shape).expect("a case's shapes are within the limit"),
            takes_special_values: element == ElementType::F32,
            stored_shape: shape.into(),
            values,
        }
    }

    /// Describes random floats.
    pub fn floats(shape: &[usize]) -> Self {
        Self::new(ElementType::F32, shape, Values::Floats)
    }

    /// Describes a tensor whose element `i` is `value(i, rng)`.
    pub fn made<T: Element>(
        shape: &[usize],
        value: impl Fn(usize, &mut Rng) -> T + 'static,
    ) -> Self {
        let make =
            move |shape: &[usize], rng: &mut Rng| Array::from_fn(shape, |index| value(index, rng));
        Self::new(ElementType::of::<T>(), shape, Values::Made(Rc::new(make)))
    }

    /// Describes a tensor that holds `values`.
    pub fn exactly<T: Element>(shape: &[usize], values: &[T]) -> Self {
        let values = values.to_vec();
        Self::made(shape, move |index, _| values[index])
    }

    /// Gives it the values of the input of this number. Neither of the two may take special values.
    #[must_use]
    pub fn same_as(mut self, input: usize) -> Self {
        self.values = Values::SameAs(input);
        self.without_special_values()
    }

    /// Lets the operation see only this view of the tensor.
    #[must_use]
    pub fn viewed_as(self, desc: TensorDesc) -> Self {
        Self { desc, ..self }
    }

    /// Lets the operation see the view that `view` makes of the present one.
    #[must_use]
    pub fn through(self, view: impl FnOnce(&TensorDesc) -> wgsure::Result<TensorDesc>) -> Self {
        let desc = view(&self.desc).expect("a case's views are valid");
        self.viewed_as(desc)
    }

    /// Describes random values of any type that kernels compute with.
    pub fn numbers(element: ElementType, shape: &[usize]) -> Self {
        match element {
            ElementType::I32 => Self::made(shape, |_, rng| rng.i32(..) >> rng.u32(..32)),
            ElementType::U32 => Self::made(shape, |_, rng| rng.u32(..) >> rng.u32(..32)),
            _ => Self::new(element, shape, Values::Floats),
        }
    }

    /// Keeps the test of NaN containment away from it, where the formula leaves open what a NaN
    /// reaches.
    #[must_use]
    pub fn without_special_values(mut self) -> Self {
        self.takes_special_values = false;
        self
    }
}
