// y = A x for compressed sparse rows. Eight lanes share a row, as in Bell and Garland's vector kernel.
#include "block.h"

constexpr int LANES = 8;

__global__ void spmv(const int *__restrict__ offsets, const int *__restrict__ columns, const float *__restrict__ values,
                     const float *__restrict__ x, float *__restrict__ y, int rows) {
    const int row = global_thread() / LANES, lane = threadIdx.x % LANES;
    float sum = 0;
    if (row < rows) {
#pragma unroll 1
        for (int at = offsets[row] + lane; at < offsets[row + 1]; at += LANES) sum += values[at] * x[columns[at]];
    }
    sum = warp_sum<LANES>(sum);
    if (row < rows && lane == 0) y[row] = sum;
}
