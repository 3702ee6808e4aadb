// Pointer chases.
#include "common.h"

template <bool PAST_L1> __device__ u64 hop(u64 at) {
    if (PAST_L1) asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at));
    else asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
    return at;
}

// Reads the clock before each of two stretches, in trips of 32 hops, and at the end.
template <bool PAST_L1> __device__ void chase(u64 at, int untimed, int timed, u32 *out) {
    u32 start;
#pragma unroll 1
    for (int stretch = 0, trips = untimed; stretch < 2; stretch++, trips = timed) {
        start = tick();
#pragma unroll 1
        for (; trips > 0; trips--)
#pragma unroll
            for (int i = 0; i < 32; i++) at = hop<PAST_L1>(at);
    }
    report(out, tick() - start, at);
}

KERNEL chase_ca(u64 at, int untimed, int timed, u32 *out) { chase<false>(at, untimed, timed, out); }
KERNEL chase_cg(u64 at, int untimed, int timed, u32 *out) { chase<true>(at, untimed, timed, out); }

// Brings a chain into L2 in the chain's own order, a block's worth of hops at a time. The chain is
// x * factor + increment within `mask`, without the values from `count` on.
KERNEL visit_chain(const char *base, u32 spacing, u32 count, u32 mask, u32 factor, u32 increment, int steps, u32 *out) {
    u32 x = 0, leap = 1, leap_increment = 0, sum = 0;
    for (u32 i = 0; i < blockDim.x; i++) {
        if (i < threadIdx.x) x = x * factor + increment;
        leap *= factor, leap_increment = leap_increment * factor + increment;
    }
#pragma unroll 1
    for (int step = 0; step < steps; step++, x = x * leap + leap_increment) {
        if ((x & mask) < count) sum += __ldca(reinterpret_cast<const u32 *>(base + u64(x & mask) * spacing));
        __syncthreads();
    }
    if (sum == 1) report(out, 0, sum);
}

// Each word holds the shared address of the next.
KERNEL chase_shared(int trips, u32 *out) {
    __shared__ u32 words[32];
    u32 at = __cvta_generic_to_shared(words), start;
    for (int i = 0; i < 32; i++) words[i] = at + (i + 1) % 32 * 4;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        if (trip == 1) start = tick();
        for (int i = 0; i < 16; i++) asm volatile("ld.shared.u32 %0, [%0];" : "+r"(at)::"memory");
    }
    report(out, tick() - start, at);
}

// Each holds the index of the next.
KERNEL chase_shared_indices(int trips, u32 *out) {
    __shared__ u64 indices[32];
    for (int i = 0; i < 32; i++) indices[i] = (i + trips) % 32;
    u64 at = 0;
    u32 start;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        if (trip == 1) start = tick();
        for (int i = 0; i < 16; i++) at = indices[at];
    }
    report(out, tick() - start, at);
}
