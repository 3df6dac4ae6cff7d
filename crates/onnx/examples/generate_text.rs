//! Continues a text with GPT-2, whose key-value cache stays on the GPU from token to token.
//!
//! ```sh
//! python3 benches/onnx_models.py models distilgpt2 --pretrained
//! hf download distilbert/distilgpt2 tokenizer.json --local-dir models/distilgpt2
//! cargo run --release -p wgsure-onnx --example generate_text -- models/distilgpt2/model.onnx \
//!     models/distilgpt2/tokenizer.json "The capital of France is"
//! ```
//!
//! It takes any export that names its cache as Hugging Face's do: an output `present.X` for each
//! input `past_key_values.X`.

use anyhow::{Result, anyhow, bail, ensure};
use std::collections::BTreeMap;
use std::io::Write;
use tokenizers::Tokenizer;
use wgsure::reduction::argmax;
use wgsure::{Gpu, s};
use wgsure_onnx::{Dimension, Model, Value};

const NEW_TOKENS: usize = 30;
const PAST: &str = "past_key_values";

/// Returns the inputs of a cache that holds no token yet.
fn empty_cache(gpu: &Gpu, model: &Model) -> Result<BTreeMap<String, Value>> {
    let mut cache = BTreeMap::new();
    for input in model
        .inputs()
        .iter()
        .filter(|input| input.name.starts_with(PAST))
    {
        let Some(&[_, Dimension::Fixed(heads), _, Dimension::Fixed(width)]) =
            input.shape.as_deref()
        else {
            bail!("{input} is not [batch, heads, tokens, width]");
        };
        cache.insert(
            input.name.clone(),
            Value::new::<f32>(gpu, &[], [1, heads, 0, width])?,
        );
    }
    ensure!(!cache.is_empty(), "the model has no inputs {PAST}.*");
    Ok(cache)
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [model_path, tokenizer_path, prompt] = &arguments[..] else {
        bail!("give MODEL.onnx, TOKENIZER.json and a prompt");
    };
    let tokenizer = Tokenizer::from_file(tokenizer_path)
        .map_err(|error| anyhow!("{tokenizer_path}: {error}"))?;
    let encoding = tokenizer
        .encode(prompt.as_str(), true)
        .map_err(anyhow::Error::from_boxed)?;
    ensure!(!encoding.is_empty(), "the prompt is empty");
    let mut tokens = Vec::from_iter(encoding.get_ids().iter().map(|&token| i64::from(token)));

    let gpu = Gpu::new()?;
    let model = Model::open(&gpu, model_path)?;
    let row = |numbers: &[i64]| Value::new(&gpu, numbers, [1, numbers.len()]);
    let mut inputs = empty_cache(&gpu, &model)?;
    let mut cached = 0;
    let mut text = tokenizer.decode_stream(true);
    print!("{prompt}");
    for _ in 0..NEW_TOKENS {
        inputs.insert("input_ids".into(), row(&tokens[cached..])?);
        inputs.insert("attention_mask".into(), row(&vec![1; tokens.len()])?);
        inputs.insert(
            "position_ids".into(),
            row(&Vec::from_iter(cached as i64..tokens.len() as i64))?,
        );
        // Some exports work out the positions or the mask for themselves.
        inputs.retain(|name, _| model.inputs().iter().any(|input| input.name == *name));
        let outputs = model.run(&inputs)?;
        for (name, present) in outputs.iter() {
            if let Some(part) = name.strip_prefix("present") {
                inputs.insert(format!("{PAST}{part}"), present.clone());
            }
        }
        cached = tokens.len();

        // Only the number of the likeliest token comes back to the host.
        let logits = outputs.get("logits")?.to_tensor::<f32>()?;
        let token = argmax(logits.slice(s![0, -1])?, 0)?.to_scalar()?;
        tokens.push(token.into());
        print!(
            "{}",
            text.step(token)
                .map_err(anyhow::Error::from_boxed)?
                .unwrap_or_default()
        );
        std::io::stdout().flush()?;
    }
    println!();
    Ok(())
}
