// A sparse matrix times a dense one of 64 columns, as a graph network sums the features of sampled
// neighbours. Every row has `fan_out` entries. Sixteen lanes share a row.
#include "block.h"

__global__ void spmm(const int *__restrict__ columns, const float *__restrict__ values, const float4 *__restrict__ features,
                     float4 *__restrict__ out, int fan_out) {
    const int row = global_thread() / 16, lane = threadIdx.x % 16;
    float4 sum = {};
#pragma unroll 4
    for (int at = row * fan_out; at < (row + 1) * fan_out; at++) {
        const float weight = values[at];
        const float4 feature = features[size_t(columns[at]) * 16 + lane];
        sum = {sum.x + weight * feature.x, sum.y + weight * feature.y, sum.z + weight * feature.z, sum.w + weight * feature.w};
    }
    out[global_thread()] = sum;
}
