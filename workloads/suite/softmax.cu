// The softmax of rows of 4,096 values. A block takes a row, and keeps it in registers.
#include "block.h"

constexpr int QUADS = 4;

__global__ void softmax(const float4 *__restrict__ in, float4 *__restrict__ out) {
    __shared__ float greatest[WARPS];
    const size_t first = size_t(blockIdx.x) * QUADS * THREADS + threadIdx.x;
    float4 held[QUADS];
    float most = -INFINITY, sum = 0;
    for (int quad = 0; quad < QUADS; quad++) {
        const float4 four = held[quad] = in[first + quad * THREADS];
        most = fmaxf(most, fmaxf(fmaxf(four.x, four.y), fmaxf(four.z, four.w)));
    }
    most = warp_max(most);
    if (threadIdx.x % 32 == 0) greatest[threadIdx.x / 32] = most;
    __syncthreads();
    for (float other : greatest) most = fmaxf(most, other);
    for (float4 &four : held) {
        four = {__expf(four.x - most), __expf(four.y - most), __expf(four.z - most), __expf(four.w - most)};
        sum += four.x + four.y + four.z + four.w;
    }
    const float scale = __fdividef(1, block_sum(sum));
    for (int quad = 0; quad < QUADS; quad++)
        out[first + quad * THREADS] = {held[quad].x * scale, held[quad].y * scale, held[quad].z * scale, held[quad].w * scale};
}
