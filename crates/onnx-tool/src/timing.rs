//! Times whole runs, as a user's program would make them.

use crate::case::{self, Comparison};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use wgsure::internal::{counters, time_each_dispatch};
use wgsure::{Gpu, Precision, f16};
use wgsure_onnx::{DataType, Dimension, Element, Model, Value};

/// An idle GPU lowers its clock, so this much untimed work comes first.
const WARM_UP: Duration = Duration::from_millis(500);
const RUNS: usize = 41;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Exact,
    Split,
    Reduced,
}

#[derive(clap::Args)]
pub struct Options {
    /// A model with one input. Its last data set, which must have a batch of 1, is repeated
    folder: PathBuf,
    #[arg(long, default_value_t = 1)]
    batch: usize,
    #[arg(long, default_value = "exact")]
    precision: Mode,
    /// Also print the GPU time of each shader
    #[arg(long)]
    profile: bool,
}

#[derive(clap::Args)]
pub struct DecodeOptions {
    /// The folder of distilgpt2
    folder: PathBuf,
    #[arg(long, default_value_t = 1_000)]
    tokens: usize,
    /// Also print the GPU time of each shader, for the last token
    #[arg(long)]
    profile: bool,
}

fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 1e6).round() / 1e3
}

fn median(times: &[Duration]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort();
    milliseconds(sorted[sorted.len() / 2])
}

pub fn run(gpu: &Gpu, options: &Options) -> Result<()> {
    let precision = match options.precision {
        Mode::Exact => Precision::Exact,
        Mode::Split => Precision::SplitF16,
        Mode::Reduced => Precision::Reduced,
    };
    let start = Instant::now();
    let model = Model::open_with(
        gpu,
        options.folder.join("model.onnx"),
        &wgsure_onnx::Options::new().precision(precision),
    )?;
    gpu.finish()?;
    let load_time = start.elapsed();
    match model.inputs()[0].data_type {
        DataType::F16 => time_runs(gpu, &model, options, load_time, f16::from_f64),
        _ => time_runs(gpu, &model, options, load_time, |number| number as f32),
    }
}

fn time_runs<T: Element + Into<f64>>(
    gpu: &Gpu,
    model: &Model,
    options: &Options,
    load_time: Duration,
    narrow: fn(f64) -> T,
) -> Result<()> {
    let data_set = case::data_sets(&options.folder)
        .pop()
        .context("it has no data set")?;
    let example = case::read(gpu, &data_set, "input", 0)?;
    let expected = case::numbers(&case::read(gpu, &data_set, "output", 0)?)?.repeat(options.batch);
    let elements =
        Vec::from_iter(case::numbers(&example)?.into_iter().map(narrow)).repeat(options.batch);
    let shape = [&[options.batch], &example.shape()[1..]].concat();
    drop(example);
    let name = &model.inputs()[0].name;
    let timed_run = || -> Result<(Vec<T>, Duration)> {
        let start = Instant::now();
        let input = Value::new(gpu, &elements, &shape)?;
        let output = model.run([(name, &input)])?.values()[0].to_vec()?;
        Ok((output, start.elapsed()))
    };
    let (_, first_time) = timed_run()?;
    let warm_up = Instant::now();
    while warm_up.elapsed() < WARM_UP {
        timed_run()?;
    }
    let runs = if gpu.info().is_software { 1 } else { RUNS };
    let mut times = Vec::new();
    let mut found = Vec::new();
    for _ in 0..runs {
        let (output, time) = timed_run()?;
        times.push(time);
        found = output;
    }
    let found = found.into_iter().map(Into::into).collect();
    let comparison = Comparison {
        name: name.clone(),
        data_type: DataType::F32,
        found,
        expected,
    };
    let memory = counters(gpu);

    let input = Value::new(gpu, &elements, &shape)?;
    let mut gpu_times = Vec::new();
    let mut host_times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        model.run([(name, &input)])?;
        host_times.push(start.elapsed());
        let (outcome, time) = gpu.time(|| Ok(model.run([(name, &input)])))?;
        outcome?;
        gpu_times.push(time);
    }
    let report = json!({
        "ms": median(&times),
        "gpu_ms": median(&gpu_times),
        "recording_ms": median(&host_times),
        "load_ms": milliseconds(load_time),
        "first_ms": milliseconds(first_time),
        "error": comparison.relative_error(),
        "held_bytes": memory.most_held_bytes,
    });
    println!("{report}");
    if options.profile {
        print_profile(gpu, || model.run([(name, &input)]).map(drop))?;
    }
    Ok(())
}

fn print_profile(gpu: &Gpu, work: impl FnOnce() -> wgsure_onnx::Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    let dispatches = time_each_dispatch(gpu, || {
        outcome = work();
        Ok(())
    })?;
    outcome?;
    let mut by_shader: BTreeMap<String, Vec<Duration>> = BTreeMap::new();
    for (shader, time) in dispatches {
        by_shader.entry(shader).or_default().push(time);
    }
    for (shader, times) in by_shader {
        eprintln!(
            "{:>4} x {shader}: {:.1?}",
            times.len(),
            times.iter().sum::<Duration>()
        );
    }
    Ok(())
}

/// Decodes greedily from one token, with the cache on the device. The host's share of a token is
/// the time to make its inputs, to compile and record the run, and to submit it.
pub fn decode(gpu: &Gpu, options: &DecodeOptions) -> Result<()> {
    let model = Model::open(gpu, options.folder.join("model.onnx"))?;
    let mut cache = Vec::new();
    for input in &model.inputs()[3..] {
        let Some([_, Dimension::Fixed(heads), _, Dimension::Fixed(width)]) = input.shape.as_deref()
        else {
            anyhow::bail!("{input} is no cache");
        };
        cache.push(Value::new::<f32>(gpu, &[], [1, *heads, 0, *width])?);
    }
    let mut token = 464;
    let mut host_times = Vec::new();
    let mut whole_times = Vec::new();
    let mut recording_times = Vec::new();
    for position in 0..options.tokens {
        let start = Instant::now();
        let new = [
            Value::new(gpu, &[token], [1, 1])?,
            Value::new(gpu, &vec![1i64; position + 1], [1, position + 1])?,
            Value::new(gpu, &[position as i64], [1, 1])?,
        ];
        let names = model.inputs().iter().map(|input| &input.name);
        let inputs = names.zip(new.iter().chain(&cache));
        if options.profile && position + 1 == options.tokens {
            print_profile(gpu, || model.run(inputs.clone()).map(drop))?;
        }
        let outputs = model.run(inputs)?;
        cache = outputs.values()[1..].into();
        recording_times.push(start.elapsed());
        gpu.flush()?;
        host_times.push(start.elapsed());
        let logits: Vec<f32> = outputs.values()[0].to_vec()?;
        whole_times.push(start.elapsed());
        ensure!(
            logits.iter().all(|logit| logit.is_finite()),
            "a logit is not finite"
        );
        token = (0..logits.len())
            .max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
            .context("there are no logits")? as i64;
    }
    let stretch = options.tokens.div_ceil(5);
    for (number, (host, whole)) in host_times
        .chunks(stretch)
        .zip(whole_times.chunks(stretch))
        .enumerate()
    {
        let report = json!({
            "from_token": number * stretch,
            "recording_ms": median(&recording_times[number * stretch..][..host.len()]),
        "host_ms": median(host),
            "mean_host_ms": milliseconds(host.iter().sum::<Duration>() / host.len() as u32),
            "tokens_over_2_ms": host.iter().filter(|time| time.as_millis() >= 2).count(),
            "ms": median(whole),
        });
        println!("{report}");
    }
    eprintln!("{:?}", counters(gpu));
    Ok(())
}
