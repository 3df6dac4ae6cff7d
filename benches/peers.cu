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

// A block takes 32 rows and 8 columns, through tiles of depth 8. The last row of `transform` is the bias.
extern "C" __global__ void dense_in_small_tiles(const float* input, const float* transform, float* output) {
    const unsigned SIZE = 256, TILE = 8, ROWS = 32;
    __shared__ float inputs[ROWS][TILE], weights[TILE][TILE];
    const unsigned x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    const unsigned column = blockIdx.x % (SIZE / TILE) * TILE + x, row = blockIdx.x / (SIZE / TILE) * ROWS + y;
    float sum = transform[SIZE * SIZE + column];
    for (unsigned start = 0; start < SIZE; start += TILE) {
        if (y < TILE) weights[x][y] = transform[(start + y) * SIZE + column];
        inputs[y][x] = input[row * SIZE + start + x];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++) sum += inputs[y][k] * weights[x][k];
        __syncthreads();
    }
    output[row * SIZE + column] = sum;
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
