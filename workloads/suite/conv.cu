// A direct 3x3 convolution with padding and ReLU, on NCHW images. Weights are by channel, tap and filter.
// A block makes 32x8 pixels of 32 filters, and a thread 4 pixels of 8. Channels come 8 at a time.
constexpr int WIDE = 32, HIGH = 8, FILTERS = 32, SLICE = 8;

__global__ void __launch_bounds__(256)
conv(const float *__restrict__ images, const float *__restrict__ weights, float *__restrict__ out, int side, int channels, int filters) {
    __shared__ __align__(16) float patch[SLICE][HIGH + 2][WIDE + 4], taps[SLICE * 9][FILTERS];
    const int x = threadIdx.x % 8 * 4, y = threadIdx.x / 8 % 8, group = threadIdx.x / 64 * 8, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int left = blockIdx.x * WIDE, top = blockIdx.y * HIGH;
    const int image = blockIdx.z / (filters / FILTERS), first_filter = blockIdx.z % (filters / FILTERS) * FILTERS;
    float sums[8][4] = {};
    for (int first = 0; first < channels; first += SLICE) {
        const float *channel = images + size_t(image * channels + first + warp) * side * side;
        const auto pixel = [=](unsigned row, unsigned column) { return row < side && column < side ? channel[row * side + column] : 0; };
        for (int row = 0; row < HIGH + 2; row++) patch[warp][row][lane + 1] = pixel(top + row - 1, left + lane);
        if (lane < 2 * (HIGH + 2)) patch[warp][lane / 2][lane % 2 * (WIDE + 1)] = pixel(top + lane / 2 - 1, left + lane % 2 * (WIDE + 1) - 1);
        for (int tap = 0; tap < 9; tap++) taps[warp * 9 + tap][lane] = weights[((first + warp) * 9 + tap) * filters + first_filter + lane];
        __syncthreads();
#pragma unroll 1
        for (int at = 0; at < SLICE; at++)
#pragma unroll
            for (int tap = 0; tap < 9; tap++)
                for (int filter = 0; filter < 8; filter++)
                    for (int column = 0; column < 4; column++)
                        sums[filter][column] += taps[at * 9 + tap][group + filter] * patch[at][y + tap / 3][x + column + tap % 3];
        __syncthreads();
    }
    for (int filter = 0; filter < 8; filter++) {
        const float *sum = sums[filter];
        float *to = out + (size_t(image * filters + first_filter + group + filter) * side + top + y) * side + left + x;
        *reinterpret_cast<float4 *>(to) = {fmaxf(sum[0], 0), fmaxf(sum[1], 0), fmaxf(sum[2], 0), fmaxf(sum[3], 0)};
    }
}
