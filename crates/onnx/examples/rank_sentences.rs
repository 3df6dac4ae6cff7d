//! Embeds sentences with MiniLM, and ranks them by how near they are to a query.
//!
//! ```sh
//! hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir minilm
//! cargo run --release -p wgsure-onnx --example rank_sentences -- minilm/onnx/model.onnx minilm/tokenizer.json \
//!     "How do I bake bread?" "The train is late." "Knead the dough, and let it rise."
//! ```

use anyhow::{Result, anyhow, bail};
use tokenizers::{Encoding, PaddingParams, Tokenizer};
use wgsure::reduction::{dot, norm, sum};
use wgsure::{Gpu, Keep};
use wgsure_onnx::{Model, Value};

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [model_path, tokenizer_path, query, sentences @ ..] = &arguments[..] else {
        bail!("give MODEL.onnx, TOKENIZER.json, a query and some sentences");
    };
    let mut tokenizer = Tokenizer::from_file(tokenizer_path)
        .map_err(|error| anyhow!("{tokenizer_path}: {error}"))?;
    // Each sentence is padded to the length of the longest.
    tokenizer.with_padding(Some(PaddingParams::default()));
    let texts = Vec::from_iter([query].into_iter().chain(sentences).map(String::as_str));
    let encodings = tokenizer
        .encode_batch(texts, true)
        .map_err(anyhow::Error::from_boxed)?;

    let gpu = Gpu::new()?;
    let model = Model::open(&gpu, model_path)?;
    let batch = |field: fn(&Encoding) -> &[u32]| {
        let numbers = Vec::from_iter(
            encodings
                .iter()
                .flat_map(field)
                .map(|&number| i64::from(number)),
        );
        Value::new(&gpu, &numbers, [encodings.len(), encodings[0].len()])
    };
    let mask = batch(Encoding::get_attention_mask)?;
    let outputs = model.run([
        ("input_ids", &batch(Encoding::get_ids)?),
        ("attention_mask", &mask),
        ("token_type_ids", &batch(Encoding::get_type_ids)?),
    ])?;

    // An embedding is the direction of the sum over a sentence's tokens. All this stays on the GPU.
    let tokens = outputs.get("last_hidden_state")?.to_tensor::<f32>()?;
    let sums = sum(
        tokens * mask.to_tensor::<i32>()?.unsqueeze(-1)?.cast::<f32>(),
        1,
    )?;
    let embeddings = (&sums / norm(&sums, Keep(-1), 2.0)?).eval()?;
    let cosines = dot(embeddings.slice_axis(0, 1..)?, embeddings.slice_axis(0, 0)?)?.to_vec()?;

    let mut ranking = Vec::from_iter(cosines.into_iter().zip(sentences));
    ranking.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    for (cosine, sentence) in ranking {
        println!("{cosine:7.4}  {sentence}");
    }
    Ok(())
}
