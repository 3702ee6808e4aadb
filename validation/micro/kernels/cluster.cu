// Barriers, fences, mbarriers, and distributed shared memory.
#include "common.h"
#include "hopper.h"

extern __shared__ __align__(1024) char memory[];

// Times one operation between two readings, after a GPU-wide fence and some preparation.
#define TIMED(name, before, timed, after)                  \
    KERNEL __cluster_dims__(2) name(int repeats, u32 *out) { \
        const u32 barrier = shared_address(memory);        \
        u32 cycles = 0;                                    \
        _Pragma("unroll 1") while (repeats--) {            \
            if (threadIdx.x == 0) barrier_init(barrier, 1); \
            __threadfence(), __syncthreads();              \
            before;                                        \
            const u32 start = tick();                      \
            timed;                                         \
            cycles = tick() - start;                       \
            after;                                         \
        }                                                  \
        report(out, cycles, 0);                            \
    }
#define PTX(text) asm volatile(text ::"r"(barrier) : "memory")
#define RESULT(text) { u32 result; asm volatile("{.reg .b64 token; .reg .pred p; " text "}" : "=r"(result) : "r"(barrier) : "memory"); await(result); }
#define TOKEN "; mov.b64 {_, %0}, token;"
#define OUTCOME "; selp.u32 %0, 1, 0, p;"

TIMED(init, , if (threadIdx.x == 0) barrier_init(barrier + 8, repeats + 1), )
TIMED(arrive_once, , RESULT("mbarrier.arrive.shared.b64 token, [%1]" TOKEN), )
TIMED(arrive_expect_tx, , RESULT("mbarrier.arrive.expect_tx.shared.b64 token, [%1], 16" TOKEN), )
TIMED(test_wait_done, , RESULT("mbarrier.test_wait.parity.shared.b64 p, [%1], 1" OUTCOME), )
TIMED(try_wait_done, , RESULT("mbarrier.try_wait.parity.shared.b64 p, [%1], 1" OUTCOME), )
TIMED(arrive_release, , PTX("barrier.cluster.arrive.release.aligned;"), PTX("barrier.cluster.wait.aligned;"))
TIMED(arrive_relaxed, , PTX("barrier.cluster.arrive.relaxed.aligned;"), PTX("barrier.cluster.wait.aligned;"))
TIMED(wait_all_arrived, PTX("barrier.cluster.arrive.relaxed.aligned;"); __threadfence(), PTX("barrier.cluster.wait.aligned;"), )
TIMED(syncthreads_then_lds, , __syncthreads(); RESULT("ld.volatile.shared.u32 %0, [%1];"), )
TIMED(lds_alone, , RESULT("ld.volatile.shared.u32 %0, [%1];"), )
TIMED(fence_gpu_0, , PTX("fence.acq_rel.gpu;"), )
TIMED(fence_gpu_1, out[32 + threadIdx.x] = repeats, PTX("fence.acq_rel.gpu;"), )

enum Method { ARRIVE_RELAXED, ARRIVE_RELEASE, STORE_ASYNC, CLUSTER_SYNCS };

// Two blocks signal each other in turn.
template <Method METHOD> __device__ void ping_pong(int rounds, u32 *out) {
    const u32 barrier = shared_address(memory), rank = cluster_rank(), other = in_block(barrier, rank ^ 1);
    barrier_init(barrier, 1), sync_cluster();
    const auto signal = [&] {
        if (METHOD == ARRIVE_RELAXED) asm volatile("mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%0];" ::"r"(other) : "memory");
        if (METHOD == ARRIVE_RELEASE) asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(other) : "memory");
        if (METHOD == STORE_ASYNC) asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0 + 16], %0, [%0];" ::"r"(other) : "memory");
    };
    const u32 start = tick();
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (METHOD == CLUSTER_SYNCS) {
            sync_cluster(), sync_cluster();
            continue;
        }
        if (rank == 0) signal();
        if (METHOD == STORE_ASYNC) arrive_expecting(barrier, 4);
        asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra again;}"
                     ::"r"(barrier), "r"(round % 2) : "memory");
        if (METHOD == STORE_ASYNC) await(*reinterpret_cast<volatile u32 *>(memory + 16));
        if (rank == 1) signal();
    }
    report(out, tick() - start, 0);
    sync_cluster();
}

KERNEL __cluster_dims__(2) remote_arrive_relaxed(int rounds, u32 *out) { ping_pong<ARRIVE_RELAXED>(rounds, out); }
KERNEL __cluster_dims__(2) remote_arrive_release(int rounds, u32 *out) { ping_pong<ARRIVE_RELEASE>(rounds, out); }
KERNEL __cluster_dims__(2) st_async_mbarrier(int rounds, u32 *out) { ping_pong<STORE_ASYNC>(rounds, out); }
KERNEL __cluster_dims__(2) two_cluster_syncs(int rounds, u32 *out) { ping_pong<CLUSTER_SYNCS>(rounds, out); }

// One block at a time follows a chain through the shared memory of each block in turn.
KERNEL peer_chase(u32 blocks, int hops, u32 *out) {
    u32 *own = reinterpret_cast<u32 *>(memory);
    for (int i = 0; i < hops; i++) own[i] = i + 1;
#pragma unroll 1
    for (u32 pair = 0; pair < blocks * blocks; pair++) {
        sync_cluster();
        if (pair / blocks != cluster_rank()) continue;
        const u32 peer = in_block(shared_address(own), pair % blocks), start = tick();
        u32 i = 0;
#pragma unroll 16
        for (int hop = 0; hop < hops; hop++) asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(i) : "r"(peer + 4 * i) : "memory");
        await(i);
        report(out, tick() - start, 0);
    }
    sync_cluster();
}

constexpr u32 TILE_BYTES = 96 << 10;
enum Move { LOAD, STORE, BULK_COPY };

// The first so many ranks move a tile to or from the next rank.
template <Move MOVE> __device__ void ring(u32 blocks, u32 movers, int passes, u32 *out) {
    const u32 rank = cluster_rank(), barrier = shared_address(memory), tile = barrier + 1024, next = (rank + 1) % blocks;
    if (threadIdx.x == 0) barrier_init(barrier, 1);
    sync_cluster();
    u32 folded = 0;
#pragma unroll 1
    for (int pass = 0; pass < passes && rank < movers; pass++) {
        if (MOVE == BULK_COPY && threadIdx.x == 0) {
            arrive_expecting(barrier, TILE_BYTES);
            for (u32 offset = 0; offset < TILE_BYTES; offset += 16 << 10)
                asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 16384, [%2];"
                             ::"r"(in_block(tile + TILE_BYTES + offset, next)), "r"(tile + offset), "r"(in_block(barrier, next)) : "memory");
            wait(barrier, pass % 2);
        }
        if (MOVE == BULK_COPY) sync_cluster();
        for (u32 offset = 0; offset < TILE_BYTES && MOVE != BULK_COPY; offset += 16 << 10) {
            const u32 address = in_block(tile + offset + 16 * threadIdx.x, next);
            uint4 data = {};
            if (MOVE == LOAD) asm volatile("ld.volatile.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(data.x), "=r"(data.y), "=r"(data.z), "=r"(data.w) : "r"(address));
            else asm volatile("st.shared::cluster.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(address), "r"(pass));
            folded ^= data.x ^ data.y ^ data.z ^ data.w;
        }
    }
    sync_cluster();
    if (folded == 1) report(out, 0, folded);
}

KERNEL ring_ld(u32 blocks, u32 movers, int passes, u32 *out) { ring<LOAD>(blocks, movers, passes, out); }
KERNEL ring_st(u32 blocks, u32 movers, int passes, u32 *out) { ring<STORE>(blocks, movers, passes, out); }
KERNEL ring_bulk_copy(u32 blocks, u32 movers, int passes, u32 *out) { ring<BULK_COPY>(blocks, movers, passes, out); }

// Its first warp stays for so many round trips to L2.
KERNEL linger(int fences, u32 *) {
#pragma unroll 1
    while (threadIdx.x < 32 && fences--) __threadfence();
}
