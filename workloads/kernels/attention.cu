// O = softmax(Q K' / 8) V for heads of 64 features in half precision, in the style of FlashAttention
// (Dao et al., 2022). A block of four warps takes 64 queries, and goes through the keys 64 at a time
// with a running maximum and sum, so that the scores never leave its registers.
// Ampere and Ada use cp.async and mma; Hopper uses TMA and wgmma. The layouts are the same.
#include <cuda_fp16.h>

#include "hopper.h"

constexpr int TILE = 64;
constexpr unsigned TILE_BYTES = TILE * 64 * sizeof(half);
// The scale of the scores, times log2(e).
constexpr float SCALE = 1.44269504f / 8;

struct Tensors {
    const half *__restrict__ data[3];
    const TensorMap *maps[3];
};
enum { Q, K, V };

#if __CUDA_ARCH__ == 900

// A stage holds a tile of K and then one of V. Q comes with the first.
struct Stages {
    unsigned q, barriers;
    __device__ Stages(unsigned memory) : q(memory), barriers(memory + 5 * TILE_BYTES) {
        if (threadIdx.x == 0) barrier_init(barriers, 1), barrier_init(barriers + 8, 1), fence_for_async();
        __syncthreads();
    }
    __device__ void fetch(const Tensors &from, int step, int key_row, int query_row) {
        if (threadIdx.x != 0) return;
        const unsigned barrier = barriers + step % 2 * 8, to = q + (1 + step % 2 * 2) * TILE_BYTES;
        arrive_expecting(barrier, (step == 0 ? 3 : 2) * TILE_BYTES);
        if (step == 0) load_box(q, from.maps[Q], 0, query_row, barrier);
        load_box(to, from.maps[K], 0, key_row, barrier);
        load_box(to + TILE_BYTES, from.maps[V], 0, key_row, barrier);
    }
    __device__ void await(int step) { wait(barriers + step % 2 * 8, step / 2 % 2), __syncthreads(); }
};

__device__ void score(float (&s)[32], unsigned q, unsigned k) {
    begin_products();
    for (int step = 0; step < 4; step++) multiply(s, describe(q + 32 * step), describe(k + 32 * step), step > 0);
    commit_products(), await_products<0>(), pin(s);
}

__device__ void weigh(float (&o)[32], const unsigned (&p)[4][4], unsigned v) {
    pin(o), begin_products();
    for (int step = 0; step < 4; step++) multiply<true>(o, p[step], describe(v + 2048 * step));
    commit_products(), await_products<0>(), pin(o);
}

#else

// Where 16 bytes of a tile's row lie: the swizzle of 128 bytes.
__device__ unsigned place(unsigned row, unsigned piece) { return row * 128 + (piece ^ row % 8) * 16; }

struct Stages {
    unsigned q;
    __device__ Stages(unsigned memory) : q(memory) {}
    __device__ void copy(unsigned to, const half *from, int first_row) {
        for (int row = threadIdx.x / 8, n = 0; n < 4; row += 16, n++)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                         ::"r"(to + place(row, threadIdx.x % 8)), "l"(from + size_t(first_row + row) * 64 + threadIdx.x % 8 * 8) : "memory");
    }
    __device__ void fetch(const Tensors &from, int step, int key_row, int query_row) {
        const unsigned to = q + (1 + step % 2 * 2) * TILE_BYTES;
        if (step == 0) copy(q, from.data[Q], query_row);
        copy(to, from.data[K], key_row), copy(to + TILE_BYTES, from.data[V], key_row);
    }
    __device__ void await(int) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
    }
};

#define LOAD_MATRICES(how, to, from)                                                     \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory")

// Two products of 16x8 sums, side by side.
__device__ void multiply_add(float *sums, const unsigned (&a)[4], const unsigned (&b)[4]) {
    for (int side = 0; side < 2; side++, sums += 4)
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : SUMS_4(sums, 0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * side]), "r"(b[2 * side + 1]));
}

__device__ void score(float (&s)[32], unsigned q, unsigned k) {
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (float &sum : s) sum = 0;
#pragma unroll
    for (int step = 0; step < 4; step++) {
        unsigned a[4], b[4];
        LOAD_MATRICES("", a, q + place(warp * 16 + lane % 16, 2 * step + lane / 16));
        for (int part = 0; part < 4; part++) {
            LOAD_MATRICES("", b, k + place(part * 16 + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2));
            multiply_add(&s[8 * part], a, b);
        }
    }
}

__device__ void weigh(float (&o)[32], const unsigned (&p)[4][4], unsigned v) {
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int step = 0; step < 4; step++)
        for (int part = 0; part < 4; part++) {
            unsigned b[4];
            LOAD_MATRICES(".trans", b, v + place(step * 16 + lane % 16, 2 * part + lane / 16));
            multiply_add(&o[8 * part], p[step], b);
        }
}

#endif

__device__ float power_of_two(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// Sum i of a thread is in the upper of its two rows if i / 2 is even. Four lanes share a row.
__global__ void __launch_bounds__(128)
attention(const half *q, const half *k, const half *v, const __grid_constant__ TensorMap q_map,
          const __grid_constant__ TensorMap k_map, const __grid_constant__ TensorMap v_map, float *out, int tokens) {
    __shared__ __align__(1024) char memory[5 * TILE_BYTES + 16];
    const Tensors tensors = {{q, k, v}, {&q_map, &k_map, &v_map}};
    const int first_key = blockIdx.y * tokens, first_query = first_key + blockIdx.x * TILE;
    Stages stages(shared_address(memory));
    stages.fetch(tensors, 0, first_key, first_query);

    float o[32] = {}, most[2] = {-INFINITY, -INFINITY}, total[2] = {};
#pragma unroll 1
    for (int step = 0; step < tokens / TILE; step++) {
        stages.await(step);
        if (step + 1 < tokens / TILE) stages.fetch(tensors, step + 1, first_key + (step + 1) * TILE, 0);
        const unsigned keys = stages.q + (1 + step % 2 * 2) * TILE_BYTES;
        float s[32], before[2] = {most[0], most[1]}, shrink[2];
        score(s, stages.q, keys);

        for (int i = 0; i < 32; i++) most[i / 2 % 2] = fmaxf(most[i / 2 % 2], s[i]);
        for (int row = 0; row < 2; row++) {
            for (int apart = 1; apart < 4; apart *= 2) most[row] = fmaxf(most[row], __shfl_xor_sync(~0u, most[row], apart));
            shrink[row] = power_of_two((before[row] - most[row]) * SCALE);
            total[row] *= shrink[row];
        }
        unsigned p[4][4];
#pragma unroll
        for (int i = 0; i < 32; i += 2) {
            const int row = i / 2 % 2;
            const float x = power_of_two(s[i] * SCALE - most[row] * SCALE), y = power_of_two(s[i + 1] * SCALE - most[row] * SCALE);
            const half2 pair = __floats2half2_rn(x, y);
            p[i / 8][i / 2 % 4] = *reinterpret_cast<const unsigned *>(&pair);
            total[row] += x + y, o[i] *= shrink[row], o[i + 1] *= shrink[row];
        }
        weigh(o, p, keys + TILE_BYTES);
    }

    out += size_t(first_query + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * 64 + threadIdx.x % 4 * 2;
    for (int row = 0; row < 2; row++) {
        for (int apart = 1; apart < 4; apart *= 2) total[row] += __shfl_xor_sync(~0u, total[row], apart);
        const float share = __fdividef(1, total[row]);
        for (int part = 0; part < 8; part++)
            *reinterpret_cast<float2 *>(out + row * 8 * 64 + part * 8) = make_float2(o[4 * part + 2 * row] * share, o[4 * part + 2 * row + 1] * share);
    }
}
