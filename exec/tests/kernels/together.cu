// Threads and blocks that communicate through memory.
#include <assert.h>
#include <stdio.h>

#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

struct Totals {
    unsigned long long wide;
    double precise;
    float single, shared_single;
    int least;
    unsigned bits, wrapped, shared_count;
    unsigned long long shared_wide;
};

KERNEL atomics(Totals *totals) {
    __shared__ Totals own;
    if (threadIdx.x == 0) own = Totals();
    __syncthreads();
    unsigned i = THREAD;
    atomicAdd(&totals->wide, (unsigned long long)i << 28);
    atomicAdd(&totals->precise, 0.25 * i);
    atomicAdd(&totals->single, 0.5f);
    atomicMin(&totals->least, 100 - (int)i);
    atomicOr(&totals->bits, 1 << i % 20);
    atomicInc(&totals->wrapped, 99);
    atomicAdd(&own.single, 2.0f);
    atomicAdd(&own.wide, 1ull << 31);
    atomicAdd(&own.bits + i % 2, 1);
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(&totals->shared_single, own.single);
        atomicAdd(&totals->shared_wide, own.wide);
        atomicAdd(&totals->shared_count, own.bits);
    }
}

// Every thread takes the lock, so lanes of one warp wait for each other.
KERNEL spinlock(int *lock, volatile int *count) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

// Each block waits for the one after it.
KERNEL relay(volatile int *flags) {
    int last = gridDim.x - 1, seen = 0;
    while (blockIdx.x < last && (seen = flags[blockIdx.x + 1]) == 0) {}
    flags[blockIdx.x] = seen + 1;
}

// Follows links that the launch does not write.
KERNEL chase(const int *next, int *out, int hops) {
    int at = THREAD;
#pragma unroll 1
    for (int n = 0; n < hops; n++) at = next[at];
    out[THREAD] = at;
}

// The addresses of the stores come through shared memory.
KERNEL scatter(const int *to, int *out) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = to[THREAD];
    __syncthreads();
    out[staged[blockDim.x - 1 - threadIdx.x]] = THREAD;
}

// Warp 1 produces and warp 0 consumes, over a named barrier that warp 2 takes no part in.
KERNEL handover(int *out) {
    __shared__ int box[32];
    if (threadIdx.x / 32 == 1) {
        box[threadIdx.x % 32] = threadIdx.x;
        asm volatile("bar.arrive 3, 64;" ::: "memory");
    } else if (threadIdx.x / 32 == 0) {
        asm volatile("bar.sync 3, 64;" ::: "memory");
        out[threadIdx.x] = box[threadIdx.x];
    }
}

KERNEL checked(int n) {
    if (threadIdx.x == 1) printf("n is %d\n", n);
    assert(n != 13);
}
