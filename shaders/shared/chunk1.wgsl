// Memory moves one float at a time, which suits any shape. The twin of chunk4.wgsl.

alias Chunk = f32;
alias Bits = u32;
const WIDTH = 1u;

fn total(chunk: Chunk) -> f32 {
    return chunk;
}

fn chunk_of(quad: vec4f, at: u32) -> Chunk {
    return quad[at];
}

fn with_chunk(quad: vec4f, at: u32, chunk: Chunk) -> vec4f {
    var changed = quad;
    changed[at] = chunk;
    return changed;
}
