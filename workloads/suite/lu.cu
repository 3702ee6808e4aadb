// Factors many 32x32 matrices A + shift I into L and U, in place and without pivoting. They are
// column-major. A warp takes a matrix, and each lane keeps a row in registers.
#include "block.h"

__global__ void __launch_bounds__(128) lu(float *matrices, float shift) {
    const int lane = threadIdx.x % 32;
    float *matrix = matrices + size_t(global_thread() / 32) * 1024 + lane, row[32];
#pragma unroll
    for (int column = 0; column < 32; column++) row[column] = matrix[32 * column] + (column == lane ? shift : 0);
#pragma unroll
    for (int pivot = 0; pivot < 31; pivot++) {
        const float diagonal = __shfl_sync(ALL_LANES, row[pivot], pivot);
        const float factor = lane > pivot ? __fdividef(row[pivot], diagonal) : 0;
        if (lane > pivot) row[pivot] = factor;
#pragma unroll
        for (int column = pivot + 1; column < 32; column++) row[column] -= factor * __shfl_sync(ALL_LANES, row[column], pivot);
    }
#pragma unroll
    for (int column = 0; column < 32; column++) matrix[32 * column] = row[column];
}
