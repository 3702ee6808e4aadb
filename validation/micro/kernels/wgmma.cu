// One warpgroup repeats wgmma on one accumulator.
#include "common.h"
#include "hopper.h"

enum Style { EACH_GROUP_WAITS, ONE_GROUP, TIMED_GROUPS };

template <int N, bool IN_REGISTERS, int PER_TRIP, Style STYLE> __device__ void repeat(int trips, u64 a, u64 b, u32 *out) {
    float sums[N / 2] = {};
    const u32 fragment[4] = {out[threadIdx.x], out[threadIdx.x + 128], out[threadIdx.x + 256], out[threadIdx.x + 384]};
    u32 start = STYLE == TIMED_GROUPS ? 0 : tick(), cycles = 0;
    if (STYLE == ONE_GROUP) begin_products();
#pragma unroll STYLE == EACH_GROUP_WAITS ? 4 : 1
    for (int trip = 0; trip < trips; trip++) {
        if (STYLE == TIMED_GROUPS) start = tick();
        if (STYLE != ONE_GROUP) begin_products();
#pragma unroll
        for (int i = 0; i < PER_TRIP; i++) IN_REGISTERS ? multiply<false>(sums, fragment, b) : multiply(sums, a, b, true);
        if (STYLE != ONE_GROUP) commit_products(), await_products<STYLE == EACH_GROUP_WAITS>();
        if (STYLE == TIMED_GROUPS) cycles = tick() - start;
    }
    if (STYLE == ONE_GROUP) commit_products();
    await_products<0>(), pin(sums);
    report(out, STYLE == TIMED_GROUPS ? cycles : tick() - start, sums[0]);
}

#define VARIANT(name, ...) KERNEL name(int trips, u64 a, u64 b, u32 *out) { repeat<__VA_ARGS__>(trips, a, b, out); }
#define WIDTH(N)                                            \
    VARIANT(shared_1_##N, N, false, 1, EACH_GROUP_WAITS)    \
    VARIANT(shared_4_##N, N, false, 4, EACH_GROUP_WAITS)    \
    VARIANT(register_1_##N, N, true, 1, EACH_GROUP_WAITS)   \
    VARIANT(register_4_##N, N, true, 4, EACH_GROUP_WAITS)   \
    VARIANT(shared_all_##N, N, false, 8, ONE_GROUP)         \
    VARIANT(single_##N, N, false, 1, TIMED_GROUPS)          \
    VARIANT(chain_##N, N, false, 32, TIMED_GROUPS)

WIDTH(8) WIDTH(16) WIDTH(32) WIDTH(64) WIDTH(128) WIDTH(256)
