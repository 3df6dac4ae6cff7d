//! One block of a decoder with random weights. It takes a prompt at once, and then goes on a token
//! at a time from its key-value cache.

use wgsure::attention::{Attention, attention};
use wgsure::linalg::{Matmul, matmul};
use wgsure::norm::{Norm, layer_norm};
use wgsure::{Expr, Gpu, Result, Tensor, array, random, reduction, s};

const HEADS: usize = 4;
const HEAD_WIDTH: usize = 32;
const WIDTH: usize = HEADS * HEAD_WIDTH;
const MAX_TOKENS: usize = 64;

struct Block {
    to_heads: Tensor,
    from_heads: Tensor,
    up: Tensor,
    down: Tensor,
    /// The keys and the values so far: `[2, heads, tokens, width]`.
    cache: Tensor,
}

impl Block {
    fn new(gpu: &Gpu) -> Result<Self> {
        let weights = |rows: usize, columns, seed| {
            (random::randn(gpu, [rows, columns], seed)? / (rows as f32).sqrt()).eval()
        };
        Ok(Self {
            to_heads: weights(WIDTH, 3 * WIDTH, 1)?,
            from_heads: weights(WIDTH, WIDTH, 2)?,
            up: weights(WIDTH, 4 * WIDTH, 3)?,
            down: weights(4 * WIDTH, WIDTH, 4)?,
            cache: gpu.zeros([2, HEADS, MAX_TOKENS, HEAD_WIDTH])?,
        })
    }

    /// Runs the tokens `x`, of which the first stands at `start`.
    fn forward(&mut self, x: &Tensor, start: usize) -> Result<Tensor> {
        let tokens = x.shape()[0];
        let end = start + tokens;
        let heads = matmul(
            &layer_norm(x, &Norm::new())?,
            &self.to_heads,
            &Matmul::new(),
        )?
        .reshape([tokens, 3, HEADS, HEAD_WIDTH])?
        .permute([1, 2, 0, 3])?;
        self.cache
            .slice(s![.., .., start..end])?
            .assign(heads.slice(s![1..])?)?;
        let keys = self.cache.slice(s![0, .., ..end])?;
        let values = self.cache.slice(s![1, .., ..end])?;
        let attended = attention(
            &heads.slice(s![0])?,
            &keys,
            &values,
            &Attention::new().causal(true),
        )?;
        let attended = attended.swap_axes(0, 1)?.reshape([tokens, WIDTH])?;

        let project = |input: &Tensor, weights, epilogue: Expr| {
            matmul(input, weights, &Matmul::new().epilogue(&epilogue))
        };
        let x = project(&attended, &self.from_heads, Expr::output() + x)?;
        let hidden = project(
            &layer_norm(&x, &Norm::new())?,
            &self.up,
            Expr::output().gelu(),
        )?;
        project(&hidden, &self.down, Expr::output() + x)
    }
}

fn main() -> Result<()> {
    let gpu = Gpu::new()?;
    let mut block = Block::new(&gpu)?;
    let tokens = random::randn(&gpu, [20, WIDTH], 5)?;

    let mut outputs = vec![block.forward(&tokens.slice(s![..16])?, 0)?];
    for position in 16..20 {
        outputs.push(block.forward(&tokens.slice(s![position..=position])?, position)?);
    }
    let at_once = block.forward(&tokens, 0)?;
    let difference =
        reduction::max((array::concat(&outputs, 0)? - at_once).abs(), ..)?.to_scalar()?;
    println!("token by token and at once, the outputs differ by {difference:.1e}");
    assert!(difference < 1e-4);
    Ok(())
}
