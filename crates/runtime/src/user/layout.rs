//! The layout of a Rust type, and whether it is that of a shader's variable.
//!
//! Both are flattened to their scalars. Indices are left out of the names, so a matrix may be a flat
//! array, and a `vec3` with its padding an array of four.

use super::uniform::type_name;
use std::any::TypeId;
use std::collections::BTreeMap;
use wgsure_check::internal::{Elements, Leaf};
use wgsure_plan::half::f16;

/// Scalars from this offset on are not compared, as the checker does not list them.
const MAX_COMPARED_BYTES: usize = 64 << 10;
const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// A type whose fields can be compared with a shader's, by name, type and offset. Derive it.
///
/// Names are compared without regard to case and underscores. A field whose name starts with `_` or
/// `pad` is padding, on either side. A field of another crate's type says what it holds with
/// `#[layout(as = [f32; 3])]`.
pub trait Layout: 'static {
    /// Adds the scalars of a value that lies at `offset`.
    #[doc(hidden)]
    fn describe(fields: &mut Fields, offset: usize);
}

/// The scalars of a Rust type, while they are listed.
#[derive(Default)]
pub struct Fields {
    /// The way to the field that is being described, such as `.light.colour`.
    path: String,
    scalars: Vec<HostScalar>,
}

struct HostScalar {
    path: String,
    offset: usize,
    type_name: &'static str,
    /// Its index, if it lies directly in an array of three. That can only be a `vec3`.
    in_triple: Option<usize>,
}

impl Fields {
    /// Adds a field at `offset`. One of a tuple struct has no name.
    pub fn add<T: Layout>(&mut self, name: Option<&str>, offset: usize) {
        let before = self.path.len();
        self.path
            .extend(name.into_iter().flat_map(|name| [".", name]));
        T::describe(self, offset);
        self.path.truncate(before);
    }
}

macro_rules! scalars {
    ($($type:ident)*) => {$(
        impl Layout for $type {
            fn describe(fields: &mut Fields, offset: usize) {
                fields.scalars.push(HostScalar {
                    path: fields.path.clone(),
                    offset,
                    type_name: stringify!($type),
                    in_triple: None,
                });
            }
        }
    )*};
}

// Those that WGSL lacks are here too, so that the error can name the field and its right type.
scalars!(f16 f32 f64 u8 u16 u32 u64 usize i8 i16 i32 i64 isize bool);

impl<T: Layout, const N: usize> Layout for [T; N] {
    fn describe(fields: &mut Fields, offset: usize) {
        let offsets = (0..N).map(|index| offset + index * size_of::<T>());
        for (index, offset) in offsets
            .take_while(|&offset| offset < MAX_COMPARED_BYTES)
            .enumerate()
        {
            let before = fields.scalars.len();
            T::describe(fields, offset);
            if let [only] = &mut fields.scalars[before..]
                && N == 3
            {
                only.in_triple = Some(index);
            }
        }
    }
}

/// A [`Layout`] as a value.
#[derive(Clone, Copy)]
pub struct HostType {
    pub(super) id: TypeId,
    name: &'static str,
    size: usize,
    describe: fn(&mut Fields, usize),
}

impl HostType {
    pub(crate) fn of<T: Layout>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: std::any::type_name::<T>(),
            size: size_of::<T>(),
            describe: T::describe,
        }
    }
}

/// A scalar of either side, as it is compared.
struct Named {
    /// The names on the way to it, in one spelling and without a last `x`, `y`, `z` or `w`.
    field: String,
    component: Option<usize>,
}

impl Named {
    /// Returns `None` for padding.
    fn of(path: &str) -> Option<Self> {
        let mut names = Vec::new();
        for step in path.split('.').skip(1) {
            let name = step.split('[').next().unwrap_or(step).to_lowercase();
            let after_pad = name.strip_prefix("padding").or(name.strip_prefix("pad"));
            if name.starts_with('_')
                || after_pad.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
            {
                return None;
            }
            names.push(name.replace('_', ""));
        }
        let component = COMPONENTS
            .iter()
            .position(|component| names.last().is_some_and(|last| last == component));
        names.truncate(names.len() - usize::from(component.is_some()));
        Some(Self {
            field: names.join("."),
            component,
        })
    }
}

/// The scalars of one field of a Rust type, by rising offset, each with its component if it has one.
type HostField<'a> = Vec<(&'a HostScalar, Option<usize>)>;

/// Compares `host` with the scalars of a variable. An error is the rest of a sentence that starts
/// with the variable's name.
pub fn require_fields(leaves: &[Leaf], host: HostType) -> Result<(), String> {
    let mut described = Fields::default();
    (host.describe)(&mut described, 0);
    described.scalars.sort_by_key(|scalar| scalar.offset);
    let mut fields: BTreeMap<String, HostField> = BTreeMap::new();
    for scalar in &described.scalars {
        if let Some(Named { field, component }) = Named::of(&scalar.path) {
            fields
                .entry(field)
                .or_default()
                .push((scalar, component.or(scalar.in_triple)));
        }
    }

    // This counts the scalars of each field of the shader that have been compared.
    let mut compared: BTreeMap<String, usize> = BTreeMap::new();
    for leaf in leaves {
        let Some(Named { field, component }) = Named::of(&leaf.path) else {
            continue;
        };
        let Some(scalars) = fields.get(&field) else {
            let mut there = described
                .scalars
                .iter()
                .filter(|scalar| scalar.offset == leaf.offset);
            let instead = there
                .next()
                .map(|scalar| format!(", where it has `{}`", scalar.path));
            return Err(format!(
                "has `{}` at byte {}, which `{}` lacks{}; give both the same fields",
                leaf.path,
                leaf.offset,
                host.name,
                instead.unwrap_or_default()
            ));
        };
        let earlier = compared.entry(field).or_default();
        require_scalar(leaf, component, *earlier, scalars, host)?;
        *earlier += 1;
    }
    fields.retain(|field, scalars| {
        !compared.contains_key(field) && scalars[0].0.offset < MAX_COMPARED_BYTES
    });
    match fields.values().next() {
        None => Ok(()),
        Some(scalars) => Err(format!(
            "lacks the field `{}` of `{}`; if that is padding, start its name with `_`",
            scalars[0].0.path, host.name
        )),
    }
}

/// Compares a scalar of the shader with the Rust field of its name. `earlier` scalars of that field
/// have passed.
fn require_scalar(
    leaf: &Leaf,
    component: Option<usize>,
    earlier: usize,
    scalars: &HostField,
    host: HostType,
) -> Result<(), String> {
    let Leaf { path, offset, .. } = leaf;
    let fits = |&&(_, own): &&(&HostScalar, Option<usize>)| {
        own.is_none() || component.is_none() || own == component
    };
    let mut in_place = scalars
        .iter()
        .filter(|(scalar, _)| scalar.offset == *offset);
    let in_place = in_place
        .find(fits)
        .filter(|_| earlier > 0 || scalars[0].0.offset == *offset);
    // A field that is not in place is described by the scalar that should have been this one.
    let mut following = scalars
        .iter()
        .skip(earlier)
        .chain(scalars.iter().filter(|(_, own)| own.is_some()));
    let Some((scalar, _)) = in_place.or_else(|| following.find(fits)) else {
        return Err(format!(
            "has `{path}` at byte {offset}, past the end of that field of `{}`; give both the same length",
            host.name
        ));
    };
    let wanted = type_name(leaf.scalar);
    if scalar.type_name != wanted {
        return Err(format!(
            "holds {wanted} at `{path}`, but `{}` holds {} there; make it {wanted}",
            host.name, scalar.type_name
        ));
    }
    if in_place.is_none() {
        return Err(format!(
            "has `{path}` at byte {offset}, but `{}` has it at byte {}; put the fields in the same \
             order, with the padding that WGSL has, as it aligns a vec3 to 16 bytes",
            host.name, scalar.offset
        ));
    }
    Ok(())
}

/// Does what [`require_fields`] does for the elements of a variable, and compares their distance too.
pub fn require_elements(elements: Option<Elements>, host: HostType) -> Result<(), String> {
    let Some(Elements { leaves, stride }) = elements else {
        return Err("has other fields before its array; bind a tensor of words to it".into());
    };
    require_fields(&leaves, host)?;
    match stride {
        Some(stride) if stride as usize != host.size => {
            let last = leaves.last().map_or("", |leaf| &leaf.path);
            Err(format!(
                "has a stride of {stride} bytes, but `{}` has {}; change the padding after `{last}` to make them equal",
                host.name, host.size
            ))
        }
        _ => Ok(()),
    }
}
