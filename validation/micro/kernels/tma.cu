// Latency, issue rate and throughput of TMA copies into shared memory.
#include <cuda/barrier>

#include "common.h"
#include "hopper.h"

extern __shared__ __align__(1024) char memory[];

// The barrier comes first, and the data 1 KiB later.
__device__ u32 set_up(u32 arrivals) {
    const u32 barrier = shared_address(memory);
    if (threadIdx.x == 0) barrier_init(barrier, arrivals), fence_for_async();
    __syncthreads();
    return barrier;
}

__device__ void expect_arrive_wait(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    reinterpret_cast<cuda::barrier<cuda::thread_scope_block> *>(memory)->arrive_and_wait();
}

enum Form { BULK, TOKEN, TEST_WAIT, TENSOR_1D, TENSOR_2D, CP_ASYNC };

// Each line starts with the address of the next one, and then that line's number.
template <Form FORM> __device__ void chase(const TensorMap *map, ulonglong2 next, int hops, u32 *out) {
    const u32 barrier = set_up(1), slot = barrier + 1024, start = tick();
#pragma unroll 2
    for (int hop = 0; hop < hops; hop++) {
        const int line = next.y;
        if (FORM != TOKEN && FORM != CP_ASYNC) arrive_expecting(barrier, FORM == TENSOR_2D ? 64 : 16);
        if (FORM == TENSOR_1D)
            asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];"
                         ::"r"(slot), "l"(map), "r"(line * 32), "r"(barrier) : "memory");
        else if (FORM == TENSOR_2D) load_box(slot, map, 0, line * 4, barrier);
        else if (FORM == CP_ASYNC) asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(slot), "l"(next.x) : "memory");
        else load_bytes(slot, reinterpret_cast<void *>(next.x), 16, barrier);

        if (FORM == TOKEN) expect_arrive_wait(barrier, 16);
        else if (FORM == TEST_WAIT)
            asm volatile("{.reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(barrier), "r"(hop % 2) : "memory");
        else if (FORM != CP_ASYNC) wait(barrier, hop % 2);
        next = *reinterpret_cast<ulonglong2 *>(memory + 1024);
    }
    report(out, tick() - start, next.x);
}

#define CHASE(name, FORM) \
    KERNEL chase_##name(const TensorMap *map, u64 first, u64 line, int hops, u32 *out) { chase<FORM>(map, {first, line}, hops, out); }
CHASE(bulk, BULK) CHASE(token, TOKEN) CHASE(bulk_test_wait, TEST_WAIT) CHASE(tensor1d, TENSOR_1D) CHASE(tensor2d, TENSOR_2D)
CHASE(cp_async, CP_ASYNC)

// These repeat their copies `step` further on each time, and the last time counts.
KERNEL one_copy(const char *from, u32 bytes, u32 step, int repeats, u32 *out) {
    const u32 barrier = set_up(1);
#pragma unroll 1
    for (int repeat = 0; repeat < repeats; repeat++, from += step) {
        arrive_expecting(barrier, bytes);
        const u32 start = tick();
        load_bytes(barrier + 1024, from, bytes, barrier);
        wait(barrier, repeat % 2);
        report(out, tick() - start, 0);
    }
}

KERNEL one_box(const TensorMap *map, u32 bytes, int step, int repeats, u32 *out) {
    const u32 barrier = set_up(1);
#pragma unroll 1
    for (int repeat = 0; repeat < repeats; repeat++) {
        arrive_expecting(barrier, bytes);
        const u32 start = tick();
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 0, 0}], [%3];"
                     ::"r"(barrier + 1024), "l"(map), "r"(repeat * step), "r"(barrier) : "memory");
        wait(barrier, repeat % 2);
        report(out, tick() - start, 0);
    }
}

// The first lane of each warp issues so many copies of 4 KiB, and reads the clock after each.
template <int COPIES> __device__ void batch(const char *from, u32 step, int repeats, u32 *out) {
    const u32 warps = blockDim.x / 32, warp = __shfl_sync(~0u, threadIdx.x / 32, 0), barrier = set_up(1);
#pragma unroll 1
    for (int repeat = 0; repeat < repeats; repeat++, from += step) {
        if (threadIdx.x == 0) arrive_expecting(barrier, COPIES * warps * 4096);
        __syncthreads();
        if (elect()) {
            u32 readings = tick();
#pragma unroll
            for (int copy = 0; copy < COPIES; copy++) {
                const u32 offset = (copy * warps + warp) * 4096;
                load_bytes(barrier + 1024 + offset, from + offset, 4096, barrier);
                readings ^= tick();
            }
            wait(barrier, repeat % 2);
            report(out, tick(), readings);
        }
        __syncthreads();
    }
}

#define BATCH(COPIES) KERNEL batch_##COPIES(const char *from, u32 step, int repeats, u32 *out) { batch<COPIES>(from, step, repeats, out); }
BATCH(1) BATCH(2) BATCH(4) BATCH(8) BATCH(16) BATCH(32)

// Eight rounds of 128 KiB, each on a barrier of its own.
KERNEL mebibyte(const char *from, u32 bytes, u32 step, int repeats, u32 *out) {
    const u32 barriers = shared_address(memory);
    if (!elect()) return;
    for (int round = 0; round < 8; round++) barrier_init(barriers + 8 * round, 1);
#pragma unroll 1
    for (int repeat = 0; repeat < repeats; repeat++, from += step) {
        const u32 start = tick();
#pragma unroll 1
        for (u32 round = 0; round < 8; round++) {
            arrive_expecting(barriers + 8 * round, 128 << 10);
#pragma unroll 4
            for (u32 offset = 0; offset < 128 << 10; offset += bytes) {
                load_bytes(barriers + 1024 + offset, from + (round << 17) + offset, bytes, barriers + 8 * round);
                await(tick());
            }
        }
        for (int round = 0; round < 8; round++) wait(barriers + 8 * round, repeat % 2);
        report(out, tick() - start, 0);
    }
}

// A block of one thread with one copy in flight. Tile j goes to block j modulo their number.
template <bool IS_TENSOR> __device__ void stream(const char *from, u32 bytes, uint3 box, int tiles, u32 *out) {
    const u32 barrier = set_up(1);
    u32 readings = 0;
#pragma unroll 1
    for (u32 tile = blockIdx.x; tile < tiles * gridDim.x; tile += gridDim.x) {
        if (IS_TENSOR) load_box(barrier + 1024, reinterpret_cast<const TensorMap *>(from), tile % box.z * box.x, tile / box.z * box.y, barrier);
        else load_bytes(barrier + 1024, from + u64(tile) * bytes, bytes, barrier);
        expect_arrive_wait(barrier, bytes);
        readings ^= tick();
    }
    report(out, readings, 0);
}

KERNEL stream_bulk(const char *from, u32 bytes, int tiles, u32 *out) { stream<false>(from, bytes, {}, tiles, out); }
KERNEL stream_boxes(const char *map, u32 width, u32 height, u32 per_row, int tiles, u32 *out) {
    stream<true>(map, 4 * width * height, {width, height, per_row}, tiles, out);
}
