// Transforms of 1,024 complex points, by Stockham's algorithm in radix 4. A block takes a transform,
// and its five passes exchange through shared memory.
constexpr int POINTS = 1024, QUARTER = POINTS / 4;

__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__device__ float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
__device__ float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// A pad after every 16 points spreads the strided stores over the banks.
__device__ int padded(int at) { return at + at / 16; }

__global__ void __launch_bounds__(QUARTER) fft(const float2 *__restrict__ in, float2 *__restrict__ out) {
    __shared__ float2 exchange[POINTS + POINTS / 16];
    const unsigned thread = threadIdx.x;
    const size_t first = size_t(blockIdx.x) * POINTS + thread;
    float2 v[4];
    for (int leg = 0; leg < 4; leg++) v[leg] = in[first + leg * QUARTER];
#pragma unroll
    for (int span = 1; span < POINTS; span *= 4) {
        if (span > 1) {
            float2 twiddle;
            __sincosf(-1.57079633f / span * (thread % span), &twiddle.y, &twiddle.x);
            const float2 twice = twiddle * twiddle;
            v[1] = v[1] * twiddle, v[2] = v[2] * twice, v[3] = v[3] * (twice * twiddle);
        }
        const float2 a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = {v[1].y - v[3].y, v[3].x - v[1].x};
        v[0] = a + c, v[1] = b + d, v[2] = a - c, v[3] = b - d;
        if (span == QUARTER) break;
        for (int leg = 0; leg < 4; leg++) exchange[padded(thread / span * span * 4 + thread % span + leg * span)] = v[leg];
        __syncthreads();
        for (int leg = 0; leg < 4; leg++) v[leg] = exchange[padded(thread + leg * QUARTER)];
        __syncthreads();
    }
    for (int leg = 0; leg < 4; leg++) out[first + leg * QUARTER] = v[leg];
}
