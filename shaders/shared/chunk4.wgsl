// Memory moves four floats at a time, for rows that divide by four. The twin of chunk1.wgsl.

alias Chunk = vec4f;
alias Bits = vec4u;
const WIDTH = 4u;

fn total(chunk: Chunk) -> f32 {
    return (chunk.x + chunk.y) + (chunk.z + chunk.w);
}

fn chunk_of(quad: vec4f, at: u32) -> Chunk {
    return quad;
}

fn with_chunk(quad: vec4f, at: u32, chunk: Chunk) -> vec4f {
    return chunk;
}
