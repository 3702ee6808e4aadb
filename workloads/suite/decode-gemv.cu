// y = W x for signed weights of 4 bits and activations of 8, by dp4a. Every 128 weights share a scale.
// Byte i of a word of weights goes with activations i (low half) and i + 4 (high half) of its eight.
#include <cuda_fp16.h>

#include "block.h"

// The weights land in the high halves of the bytes, so the sum is 16 times too large.
__device__ int dot(unsigned weights, int low, int high, int sum) {
    return __dp4a(int(weights & 0xf0f0f0f0), high, __dp4a(int(weights << 4 & 0xf0f0f0f0), low, sum));
}

// A warp takes two rows, and a lane 32 weights of each at a time.
__global__ void quantised_gemv(const uint4 *__restrict__ weights, const half *__restrict__ scales, const int4 *__restrict__ x,
                               float *__restrict__ y, int pieces) {
    const int first_row = global_thread() / 32 * 2, lane = threadIdx.x % 32;
    float sums[2] = {};
#pragma unroll 2
    for (int piece = lane; piece < pieces; piece += 32) {
        const int4 a = x[2 * piece], b = x[2 * piece + 1];
        for (int row = 0; row < 2; row++) {
            const size_t at = size_t(first_row + row) * pieces + piece;
            const uint4 w = weights[at];
            sums[row] += __half2float(scales[at / 4]) * dot(w.w, b.z, b.w, dot(w.z, b.x, b.y, dot(w.y, a.z, a.w, dot(w.x, a.x, a.y, 0))));
        }
    }
    for (int row = 0; row < 2; row++) {
        const float sum = warp_sum(sums[row]);
        if (lane == 0) y[first_row + row] = sum / 16;
    }
}
