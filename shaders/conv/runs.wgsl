// A run is a few outputs along one axis that lie a dilation apart. Their windows overlap as those
// of neighbours do without dilation, so they share pixels. The runs that fill a stretch of the axis
// interleave.

// Returns the first output of a run, where each has `length` outputs.
fn run_start(run: u32, length: u32, dilation: u32) -> u32 {
    return run / dilation * (length * dilation) + run % dilation;
}
