// Conjugate gradients for a matrix in ELLPACK form with 7 entries a row. The scalars stay on the GPU:
// `norms` has r.r before each step, and `curvatures` has p.Ap of each.
#include "block.h"

constexpr int WIDTH = 7;

__device__ void add_to(float *total, float value) {
    value = block_sum(value);
    if (threadIdx.x == 0) atomicAdd(total, value);
}

// The new direction p, and r.r at the first step.
__global__ void turn(const float *__restrict__ r, float *p, float *norms, int step) {
    const int row = global_thread();
    if (step == 0) add_to(norms, r[row] * r[row]);
    p[row] = step == 0 ? r[row] : r[row] + __fdividef(norms[step], norms[step - 1]) * p[row];
}

__global__ void multiply(const int *__restrict__ columns, const float *__restrict__ values, const float *__restrict__ p,
                         float *__restrict__ ap, float *curvatures, int rows, int step) {
    const int row = global_thread();
    float sum = 0;
    for (int entry = 0; entry < WIDTH; entry++) sum += values[entry * rows + row] * p[columns[entry * rows + row]];
    ap[row] = sum;
    add_to(&curvatures[step], sum * p[row]);
}

__global__ void descend(const float *__restrict__ p, const float *__restrict__ ap, float *x, float *r, float *norms,
                        const float *__restrict__ curvatures, int step) {
    const int row = global_thread();
    const float length = __fdividef(norms[step], curvatures[step]), residual = r[row] - length * ap[row];
    x[row] += length * p[row];
    r[row] = residual;
    add_to(&norms[step + 1], residual * residual);
}
