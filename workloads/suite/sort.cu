// One pass of a radix sort, over 8 bits: count, scan and scatter. A block takes 2,048 keys, and has
// a thread for each digit.
#include "block.h"

constexpr int ITEMS = 8, TILE = THREADS * ITEMS, DIGITS = 256;

__global__ void count_digits(const unsigned *__restrict__ keys, int *__restrict__ counts, int shift) {
    __shared__ int bins[DIGITS];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int item = 0; item < ITEMS; item++) atomicAdd(&bins[(keys[blockIdx.x * TILE + item * THREADS + threadIdx.x] >> shift) % DIGITS], 1);
    __syncthreads();
    counts[threadIdx.x * gridDim.x + blockIdx.x] = bins[threadIdx.x];
}

// A block turns one digit's counts into the number of such keys in the tiles before.
__global__ void scan_counts(int *counts, int *totals, int tiles) {
    int before = 0;
    for (int first = 0; first < tiles; first += THREADS) {
        int *count = first + threadIdx.x < tiles ? &counts[blockIdx.x * tiles + first + threadIdx.x] : nullptr, total;
        const int sum = before + block_exclusive_sum(count ? *count : 0, total);
        if (count) *count = sum;
        before += total;
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = before;
}

// Sorts the tile in shared memory first, so that the keys of a digit leave together.
__global__ void scatter(const unsigned *__restrict__ keys, unsigned *__restrict__ sorted, const int *__restrict__ counts,
                        const int *__restrict__ totals, int shift) {
    __shared__ int starts[WARPS][DIGITS], destinations[DIGITS];
    __shared__ unsigned tile[TILE];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int other = 0; other < WARPS; other++) starts[other][threadIdx.x] = 0;
    unsigned held[ITEMS];
    for (int item = 0; item < ITEMS; item++) held[item] = keys[blockIdx.x * TILE + (warp * ITEMS + item) * 32 + lane];
    __syncthreads();

    int ranks[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const unsigned digit = (held[item] >> shift) % DIGITS, peers = __match_any_sync(ALL_LANES, digit);
        ranks[item] = starts[warp][digit] + __popc(peers & ((1u << lane) - 1));
        __syncwarp();
        if (peers >> lane == 1) starts[warp][digit] = ranks[item] + 1;
        __syncwarp();
    }
    __syncthreads();

    int in_tile = 0, total;
    for (int other = 0; other < WARPS; other++) in_tile += starts[other][threadIdx.x];
    int start = block_exclusive_sum(in_tile, total);
    destinations[threadIdx.x] = block_exclusive_sum(totals[threadIdx.x], total) + counts[threadIdx.x * gridDim.x + blockIdx.x] - start;
    for (int other = 0; other < WARPS; other++) {
        const int count = starts[other][threadIdx.x];
        starts[other][threadIdx.x] = start, start += count;
    }
    __syncthreads();
    for (int item = 0; item < ITEMS; item++) tile[starts[warp][(held[item] >> shift) % DIGITS] + ranks[item]] = held[item];
    __syncthreads();
    for (int item = 0; item < ITEMS; item++) {
        const int at = item * THREADS + threadIdx.x;
        sorted[destinations[(tile[at] >> shift) % DIGITS] + at] = tile[at];
    }
}
