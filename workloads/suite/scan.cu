// Inclusive prefix sums in one pass, by Merrill and Garland's decoupled look-back (2016).
// A block takes the next tile of 4,096 values. A tile's status has a state above a sum.
#include "block.h"

constexpr int QUADS = 4;
enum State { EMPTY, AGGREGATE, PREFIX };
using Status = volatile unsigned long long;

__device__ void publish(Status &status, State state, int sum) { status = (unsigned long long)state << 32 | unsigned(sum); }

// The first warp reads 32 statuses at a time, back to the nearest that has a whole prefix.
__device__ int look_back(Status *statuses, int tile) {
    int prefix = 0;
    for (int other = tile - 1 - threadIdx.x;; other -= 32) {
        unsigned long long status;
        do status = other < 0 ? (unsigned long long)PREFIX << 32 : statuses[other];
        while (__any_sync(ALL_LANES, status >> 32 == EMPTY));
        const unsigned whole = __ballot_sync(ALL_LANES, status >> 32 == PREFIX);
        prefix += warp_sum(whole == 0 || threadIdx.x < __ffs(whole) ? int(status) : 0);
        if (whole) return prefix;
    }
}

__global__ void scan(const int4 *__restrict__ values, int4 *__restrict__ sums, unsigned long long *statuses, int *next_tile) {
    __shared__ int tile, prefix;
    if (threadIdx.x == 0) tile = atomicAdd(next_tile, 1);
    __syncthreads();
    const size_t first = size_t(tile) * QUADS * THREADS + threadIdx.x;
    int4 held[QUADS];
    for (int quad = 0; quad < QUADS; quad++) held[quad] = values[first + quad * THREADS];
    int before[QUADS], aggregate = 0;
#pragma unroll
    for (int quad = 0; quad < QUADS; quad++) {
        int4 &four = held[quad];
        four.y += four.x, four.z += four.y, four.w += four.z;
        int total;
        before[quad] = aggregate + block_exclusive_sum(four.w, total);
        aggregate += total;
    }
    if (threadIdx.x < 32) {
        if (threadIdx.x == 0) publish(statuses[tile], AGGREGATE, aggregate);
        const int found = look_back(statuses, tile);
        if (threadIdx.x == 0) publish(statuses[tile], PREFIX, found + aggregate), prefix = found;
    }
    __syncthreads();
    for (int quad = 0; quad < QUADS; quad++) {
        const int base = prefix + before[quad];
        sums[first + quad * THREADS] = {base + held[quad].x, base + held[quad].y, base + held[quad].z, base + held[quad].w};
    }
}
