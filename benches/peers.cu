// One thread for each output, as a first CUDA program would have it: the peers where no library has one.

extern "C" __global__ void window_average(const float* images, const float* window, float* output, unsigned pixels) {
    const int SIDE = 96, WINDOW = 13;
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= pixels) return;
    const float* image = images + at / (SIDE * SIDE) * (SIDE * SIDE);
    const int top = at / SIDE % SIDE - WINDOW / 2, left = at % SIDE - WINDOW / 2;
    float sum = 0;
    for (int ky = 0; ky < WINDOW; ky++) {
        if (top + ky < 0 || top + ky >= SIDE) continue;
        for (int kx = 0; kx < WINDOW; kx++) {
            if (left + kx >= 0 && left + kx < SIDE) sum += window[ky * WINDOW + kx] * image[(top + ky) * SIDE + left + kx];
        }
    }
    output[at] = sum;
}

extern "C" __global__ void lorentz_sum(const double* centres, const double* widths, const double* strengths,
                                       const double* points, double* sums, unsigned lines, unsigned point_count) {
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= point_count) return;
    const double point = points[at];
    double sum = 0;
    for (unsigned line = 0; line < lines; line++) {
        const double gap = point - centres[line], width = widths[line];
        sum += strengths[line] * width / (width * width + gap * gap);
    }
    sums[at] = sum / 3.141592653589793;
}

extern "C" __global__ void collatz_steps(unsigned* counts, unsigned count) {
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    unsigned steps = 0;
    for (unsigned long long n = at + 1; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    counts[at] = steps;
}
