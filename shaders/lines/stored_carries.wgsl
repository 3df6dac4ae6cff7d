// What comes before each part of a scan was found by earlier dispatches. The alternative is look_back.wgsl.
//
// @import lines/parts.wgsl
// @constant HAS_CARRIES: bool. Whether a line has several parts.

@group(0) @binding(2) var<storage> carries: array<u32>;

fn carry_of(part: Part, local_index: u32) -> u32 {
    if HAS_CARRIES {
        return carries[part.place];
    }
    return shape.identity;
}
