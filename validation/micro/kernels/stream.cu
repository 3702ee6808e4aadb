// Streaming kernels with one double for each thread.
#include "common.h"

// The two branches on `never` stand for the original's use of its unused shared memory.
#define STREAM(name, body)                                                                                              \
    KERNEL stream_##name(double *a, const double *__restrict__ b, const double *__restrict__ c,                         \
                         const double *__restrict__ d, u64 n, bool never, u32 *) {                                      \
        extern __shared__ double spoiler[];                                                                             \
        const u64 i = threadIdx.x + blockIdx.x * u64(blockDim.x);                                                       \
        if (i >= n) return;                                                                                             \
        if (never) spoiler[threadIdx.x] = b[threadIdx.x];                                                               \
        body;                                                                                                           \
        if (never) a[i] = spoiler[i];                                                                                   \
    }

STREAM(init, a[i] = 0.23)
STREAM(read, const double value = b[i]; if (value == 123.0) a[i] = value)
STREAM(scale, a[i] = 1.2 * b[i])
STREAM(triad, a[i] = b[i] * d[i] + c[i])
STREAM(3pt, a[i] = 0.5 * b[i - 1] - b[i] + 0.5 * b[i + 1])
STREAM(5pt, a[i] = 0.25 * b[i - 2] + 0.25 * b[i - 1] - b[i] + 0.5 * b[i + 1] + 0.5 * b[i + 2])

KERNEL scale(double *a, const double *__restrict__ b, int n, u32 *) {
    const int i = threadIdx.x + blockIdx.x * blockDim.x;
    if (i < n) a[i] = 0.25 * b[i];
}

KERNEL empty(u32 *) {}
