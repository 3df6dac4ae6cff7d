// Under fast math a compiler may take floats to be finite, so a maximum is found among integer
// ranks. They count from 0 at minus infinity. The negative NaNs below that wrap to the top, above
// the positive ones, so every NaN wins and keeps its bits.
//
// The bits are those of floats of any width, with the sign at the top of the word.
//
// @needs MINUS_INFINITY

fn ranks_of(bits: vec4u) -> vec4u {
    let flips = bitcast<vec4u>(bitcast<vec4i>(bits) >> vec4u(31u)) | vec4u(0x80000000u);
    return (bits ^ flips) - ~MINUS_INFINITY;
}

fn bits_of_ranks(ranks: vec4u) -> vec4u {
    let ordered = ranks + ~MINUS_INFINITY;
    return select(~ordered, ordered ^ vec4u(0x80000000u), ordered >= vec4u(0x80000000u));
}
