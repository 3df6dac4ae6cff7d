//! A model's values as NumPy's files, and as text.

use crate::files;
use crate::npy::{self, MAX_FILE_BYTES};
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, TypeChar, WriteOptions, WriterBuilder};
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::{Cursor, Write};
use std::path::Path;
use wgsure::Gpu;
use wgsure_onnx::{DataType, Element, Outputs, Value};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const PRINTED_VALUES: usize = 8;
const EXTENSION: &str = ".npy";

/// Calls a function that is generic in the element type of `data_type`.
macro_rules! with_type {
    ($data_type:expr, $function:ident($($argument:expr),*)) => {
        match $data_type {
            DataType::F32 => $function::<f32>($($argument),*),
            DataType::F16 => $function::<f16>($($argument),*),
            DataType::I32 => $function::<i32>($($argument),*),
            DataType::I64 => $function::<i64>($($argument),*),
            DataType::Bool => $function::<bool>($($argument),*),
            other => bail!("the command cannot take arrays of {other}"),
        }
    };
}

pub fn read(gpu: &Gpu, path: &Path) -> Result<Value> {
    fn upload<T: Element + Deserialize>(
        gpu: &Gpu,
        file: NpyFile<&[u8]>,
        file_bytes: usize,
    ) -> Result<Value> {
        let shape = Vec::from_iter(file.shape().iter().map(|&size| size as usize));
        Ok(Value::new(
            gpu,
            &npy::elements::<T>(file, file_bytes)?,
            shape,
        )?)
    }
    let bytes = files::read(path, MAX_FILE_BYTES)?;
    let file = NpyFile::new(&bytes[..]).context("it is no array of numpy.save")?;
    let DType::Plain(element) = file.dtype() else {
        bail!("it holds records; save a plain array");
    };
    let data_type = match (element.type_char(), element.size_field()) {
        (TypeChar::Float, 4) => DataType::F32,
        (TypeChar::Float, 2) => DataType::F16,
        (TypeChar::Int, 4) => DataType::I32,
        (TypeChar::Int, 8) => DataType::I64,
        (TypeChar::Bool, _) => DataType::Bool,
        (TypeChar::Float, 8) => {
            bail!("it is of float64; convert it, as with array.astype(numpy.float32)")
        }
        _ => bail!(
            "its type is {element}; convert it to the model's float32, float16, int32, int64 or bool"
        ),
    };
    with_type!(data_type, upload(gpu, file, bytes.len()))
}

/// Returns a line with the name, the type, the shape and the first elements of `value`.
pub fn summary(name: &str, value: &Value) -> Result<String> {
    fn first_values<T: Element + Debug>(value: &Value) -> Result<String> {
        let values = value.to_vec::<T>()?;
        let mut texts = Vec::from_iter(
            values
                .iter()
                .take(PRINTED_VALUES)
                .map(|element| format!("{element:?}")),
        );
        if values.len() > PRINTED_VALUES {
            texts.push("...".into());
        }
        Ok(texts.join(", "))
    }
    let values = with_type!(value.data_type(), first_values(value))?;
    Ok(format!(
        "{}: {}{:?} = [{values}]",
        name.escape_debug(),
        value.data_type(),
        value.shape()
    ))
}

/// Fails for a name that an archive cannot hold as it is, or that would lead a program which
/// unpacks the archive out of its folder. NumPy itself unpacks nothing.
pub fn require_safe_name(name: &str) -> Result<()> {
    let entry = format!("{name}{EXTENSION}");
    let climbs = entry.split(['/', '\\']).any(|part| part == "..");
    ensure!(
        !climbs && !name.contains('\0') && entry.len() <= usize::from(u16::MAX),
        "the output {name:?} cannot be an entry of an .npz file under that name; rename it in the model, or leave out -o"
    );
    Ok(())
}

/// Returns the bytes of an `.npz` file that has each output under its name.
pub fn archive(outputs: &Outputs) -> Result<Vec<u8>> {
    fn write<T: Element + AutoSerialize>(value: &Value, sink: &mut dyn Write) -> Result<()> {
        let shape = Vec::from_iter(value.shape().iter().map(|&size| size as u64));
        let elements = value.to_vec::<T>()?;
        let mut writer = WriteOptions::<T>::new()
            .default_dtype()
            .shape(&shape)
            .writer(std::io::BufWriter::new(sink))
            .begin_nd()?;
        writer.extend(elements)?;
        Ok(writer.finish()?)
    }
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(true);
    // A model may list one value twice among its outputs.
    let mut names = BTreeSet::new();
    for (name, value) in outputs.iter().filter(|(name, _)| names.insert(*name)) {
        zip.start_file(format!("{name}{EXTENSION}"), options)?;
        with_type!(value.data_type(), write(value, &mut zip))?;
    }
    Ok(zip.finish()?.into_inner())
}
