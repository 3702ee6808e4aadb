// TMA, mbarriers and clusters. tests/suite/tma.rs and clusters.rs have the references.
#include "../../../launch/kernels/hopper.h"

typedef unsigned u32;
#define KERNEL extern "C" __global__ void

extern __shared__ __align__(1024) u32 words[];

// The barrier lies 1 KiB before the data.
__device__ u32 set_up(u32 arrivals) {
    const u32 barrier = shared_address(words);
    if (threadIdx.x == 0) barrier_init(barrier, arrivals), fence_for_async();
    __syncthreads();
    return barrier;
}

#define COORDINATES "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4])
#define MOVE(AXES, LIST)                                                                                                    \
    if (axes == AXES) {                                                                                                     \
        asm volatile("cp.async.bulk.prefetch.tensor." #AXES "d.L2.global [%5, {" LIST "}];" ::COORDINATES, "l"(from));       \
        asm volatile("cp.async.bulk.tensor." #AXES "d.shared::cluster.global.mbarrier::complete_tx::bytes [%5], [%6, {" LIST \
                     "}], [%7];" ::COORDINATES, "r"(data), "l"(from), "r"(barrier) : "memory");                             \
        wait(barrier, 0);                                                                                                   \
        asm volatile("cp.async.bulk.tensor." #AXES "d.global.shared::cta.bulk_group [%5, {" LIST "}], [%6];"                \
                     ::COORDINATES, "l"(to), "r"(data) : "memory");                                                         \
        asm volatile("cp.reduce.async.bulk.tensor." #AXES "d.global.shared::cta.add.bulk_group [%5, {" LIST "}], [%6];"     \
                     ::COORDINATES, "l"(to), "r"(data) : "memory");                                                         \
    }

// Loads a box, stores it to another tensor and adds it there once more, and shows shared memory.
KERNEL move_box(const TensorMap *from, const TensorMap *to, const int *at, int axes, u32 bytes, u32 *image) {
    const u32 barrier = set_up(1), data = barrier + 1024;
    asm volatile("prefetch.tensormap [%0];" ::"l"(from));
    arrive_expecting(barrier, bytes);
    MOVE(1, "%0") MOVE(2, "%0, %1") MOVE(3, "%0, %1, %2") MOVE(4, "%0, %1, %2, %3") MOVE(5, "%0, %1, %2, %3, %4")
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(image), "r"(data), "r"(bytes) : "memory");
    commit_stores(), await_stores();
}

#define REPLACE(field, ...) asm volatile("tensormap.replace.tile." field ::"l"(map), __VA_ARGS__ : "memory")

// Describes rows of words as the driver would.
KERNEL build_map(TensorMap *map, const u32 *tensor, u32 width, u32 height) {
    REPLACE("global_address.global.b1024.b64 [%0], %1;", "l"(tensor));
    REPLACE("rank.global.b1024.b32 [%0], %1;", "r"(1));
    REPLACE("elemtype.global.b1024.b32 [%0], %1;", "n"(2));
    REPLACE("swizzle_mode.global.b1024.b32 [%0], %1;", "n"(2));
    REPLACE("global_dim.global.b1024.b32 [%0], 0, %1;", "r"(width));
    REPLACE("global_dim.global.b1024.b32 [%0], 1, %1;", "r"(height));
    REPLACE("global_stride.global.b1024.b64 [%0], 0, %1;", "l"(4ull * width));
    REPLACE("box_dim.global.b1024.b32 [%0], 0, %1;", "r"(16));
    REPLACE("box_dim.global.b1024.b32 [%0], 1, %1;", "r"(6));
    REPLACE("element_stride.global.b1024.b32 [%0], 1, %1;", "r"(3));
}

// Each thread copies a word, and reads its neighbour's once all copies have arrived.
KERNEL copies_arrive(const u32 *in, u32 *out) {
    const u32 barrier = set_up(2 * blockDim.x), data = barrier + 1024;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.shared.b64 [%2];"
                 "cp.async.mbarrier.arrive.noinc.shared.b64 [%2];"
                 ::"r"(data + 4 * threadIdx.x), "l"(in + threadIdx.x), "r"(barrier) : "memory");
    arrive(barrier), wait(barrier, 0);
    out[threadIdx.x] = words[256 + (threadIdx.x + 1) % blockDim.x];
}

// A test that must fail, and then a wait for another lane of the same warp.
KERNEL peek(u32 *out) {
    const u32 barrier = set_up(1);
    asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                 : "=r"(out[threadIdx.x]) : "r"(barrier) : "memory");
    __syncwarp();
    if (threadIdx.x == 0) wait(barrier, 0), out[0] += words[256];
    if (threadIdx.x == 1) words[256] = 70, arrive(barrier);
}

// Announces more bytes than come.
KERNEL starve(const u32 *in) {
    const u32 barrier = set_up(2);
    if (threadIdx.x == 0) arrive_expecting(barrier, 96), load_bytes(barrier + 1024, in, 32, barrier);
    wait(barrier, 0);
}

// Each block ends with: four words by multicast; four from the block before it, by a copy; that
// block's rank, by an asynchronous store; the sum of all ranks, twice over; the next block's place
// in the grid; and its own cluster's.
KERNEL exchange(const u32 *in, u32 *out) {
    u32 blocks, cluster_y, *own = words + 256;
    asm("mov.u32 %0, %%cluster_nctarank; mov.u32 %1, %%clusterid.y;" : "=r"(blocks), "=r"(cluster_y));
    const u32 barrier = set_up(1), data = barrier + 1024, rank = cluster_rank(), next = (rank + 1) % blocks;
    const u32 place = blockIdx.y * gridDim.x + blockIdx.x, first = in_block(data, 0);
    for (u32 i = 0; i < 20; i++) own[i] = i < 16 ? 0 : 100 * place + i;
    arrive_expecting(barrier, 36 + 4 * blocks), fence_for_async(), sync_cluster();

    if (rank == 1)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 16, [%2], %3;"
                     ::"r"(data), "l"(in), "r"(barrier), "h"((unsigned short)((1 << blocks) - 1)) : "memory");
    asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];"
                 "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0 + 16], %3, [%2];"
                 ::"r"(in_block(data + 16, next)), "r"(data + 64), "r"(in_block(barrier, next)), "r"(rank) : "memory");
    for (u32 to = 0; to < blocks; to++)
        asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];"
                     ::"r"(in_block(data + 36, to)), "r"(rank), "r"(in_block(barrier, to)) : "memory");
    asm volatile("red.shared::cluster.add.u32 [%0 + 60], %1;" ::"r"(first), "r"(rank) : "memory");
    wait(barrier, 0), sync_cluster();
    asm volatile("ld.shared::cluster.u32 %0, [%2 + 60]; ld.shared::cluster.u32 %1, [%3 + 64];"
                 : "=&r"(own[10]), "=r"(own[11]) : "r"(first), "r"(in_block(data, next)) : "memory");
    own[12] = cluster_y;
    for (u32 i = 0; i < 13; i++) out[13 * place + i] = own[i];
    sync_cluster();
}
