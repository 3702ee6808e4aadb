// y = A x in single precision. A warp takes a row, 16 bytes a lane at a time.
#include "block.h"

__global__ void gemv(const float4 *__restrict__ a, const float4 *__restrict__ x, float *__restrict__ y, int quads) {
    const int row = global_thread() / 32, lane = threadIdx.x % 32;
    float sum = 0;
#pragma unroll 4
    for (int at = lane; at < quads; at += 32) {
        const float4 u = a[size_t(row) * quads + at], v = x[at];
        sum += u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
    }
    sum = warp_sum(sum);
    if (lane == 0) y[row] = sum;
}
