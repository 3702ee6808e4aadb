// Bandwidth of shared memory, L1, L2 and DRAM.
#include "common.h"

// Every block reads the same floats again and again. `zero` keeps the loads within the loop.
template <int THREADS, int UNROLL, bool HAS_PAIRS> __device__ void reread(const float *data, int n, int apart, int repeats, int zero, u32 *out) {
    float sum = 0;
    data += threadIdx.x;
    if constexpr (UNROLL < 32) {
#pragma unroll 32 / UNROLL
        for (int repeat = 0; repeat < repeats; repeat++, data += zero) {
            for (int i = 0; i < UNROLL; i++) sum += HAS_PAIRS ? data[i * THREADS] * data[i * THREADS + UNROLL * THREADS] : data[i * THREADS];
            sum *= 1.3f;
        }
    } else {
#pragma unroll 1
        for (int repeat = 0; repeat < repeats; repeat++, data += zero) {
            const float *second = data + apart;
#pragma unroll 16
            for (int i = 0; i < n; i += THREADS) sum += HAS_PAIRS ? data[i] * second[i] : data[i];
            sum *= 1.3f;
        }
    }
    if (sum == 1233) report(out, 0, sum);
}

#define REREAD(name, ...) \
    KERNEL name(const float *data, int n, int apart, int repeats, int zero, u32 *out) { reread<__VA_ARGS__>(data, n, apart, repeats, zero, out); }
REREAD(reread_pairs_128_1, 128, 1, true) REREAD(reread_pairs_256_1, 256, 1, true) REREAD(reread_pairs_512_1, 512, 1, true)
REREAD(reread_pairs_512_2, 512, 2, true) REREAD(reread_pairs_512_4, 512, 4, true) REREAD(reread_pairs_512, 512, 32, true)
REREAD(reread_pairs_512_8, 512, 8, true) REREAD(reread_pairs_512_16, 512, 16, true) REREAD(reread_256_16, 256, 16, false)
REREAD(reread_256_1, 256, 1, false) REREAD(reread_256_2, 256, 2, false) REREAD(reread_256_4, 256, 4, false) REREAD(reread_256, 256, 32, false)

// Block b reads the 512 KiB that it shares with every block a multiple of `shares` away.
KERNEL read_share(const double *data, u32 shares, u32 *out) {
    double sum = 0;
#pragma unroll 8
    for (u32 step = 0; step < 32; step++) {
        const double *pair = data + 2048 * u64(shares * step + blockIdx.x % shares) + threadIdx.x;
        sum += pair[0] * pair[1024];
    }
    if (sum == 1233) report(out, 0, sum);
}

// Each warp takes its own pieces of 2 KiB, with four accesses of 16 bytes in flight in each thread.
// Piece p of so many further arrays, `pieces` apart, is read too, or written.
template <int READS, int WRITES> __device__ void sweep(uint4 *data, u32 pieces, int passes, u32 *out) {
    const u32 warps = gridDim.x * blockDim.x / 32, warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    uint4 folded[4] = {};
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++)
#pragma unroll 1
        for (u32 piece = warp % pieces; piece < pieces; piece += warps)
#pragma unroll
            for (int array = 0; array < READS + WRITES; array++)
                for (int i = 0; i < 4; i++) {
                    uint4 *at = data + (u64(array) * pieces + piece) * 128 + i * 32 + threadIdx.x % 32, &own = folded[i];
                    const uint4 value = array < READS ? __ldcg(at) : uint4{};
                    own.x ^= value.x ^ value.y, own.y ^= value.z ^ value.w;
                    if (array >= READS) __stcg(at, own);
                }
    u32 all = 0;
    for (const uint4 &own : folded) all ^= own.x ^ own.y;
    if (all == 1233) report(out, 0, all);
}

#define SWEEP(name, ...) KERNEL sweep_##name(uint4 *data, u32 pieces, int passes, u32 *out) { sweep<__VA_ARGS__>(data, pieces, passes, out); }
SWEEP(read, 1, 0) SWEEP(write, 0, 1) SWEEP(5r1w, 5, 1) SWEEP(1r1w, 1, 1)

// One block goes round 64 KiB with eight independent loads in each step.
template <class T, bool IS_SHARED> __device__ void go_round(const T *data, int steps, u32 *out) {
    extern __shared__ __align__(16) char memory[];
    constexpr u32 ELEMENTS = (64 << 10) / sizeof(T), APART = ELEMENTS / 8;
    const T *base = IS_SHARED ? reinterpret_cast<T *>(memory) : data;
    u32 folded = 0;
#pragma unroll 2
    for (u32 step = 0, at = threadIdx.x; step < steps; step++, at += blockDim.x)
        for (int i = 0; i < 8; i++) {
            const T value = base[at % APART + i * APART];
            for (int word = 0; word < sizeof(T) / 4; word++) folded ^= reinterpret_cast<const u32 *>(&value)[word];
        }
    if (folded == 1233) report(out, 0, folded);
}

#define ROUND(name, T, ...) KERNEL name(const T *data, int steps, u32 *out) { go_round<T, __VA_ARGS__>(data, steps, out); }
ROUND(shared_read_4, u32, true) ROUND(shared_read_16, uint4, true) ROUND(l1_read_4, u32, false) ROUND(l1_read_16, uint4, false)

// Neighbouring warps read the same lines, one step apart.
KERNEL read_sliding(const float4 *data, int steps, u32 *out) {
    float4 sum = {};
    data += blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 4
    for (int step = 0; step < steps; step++) {
        const float4 value = __ldcg(data + 32 * step);
        sum.x += value.x, sum.y += value.y, sum.z += value.z, sum.w += value.w;
    }
    if (sum.x + sum.y + sum.z + sum.w == 1233) report(out, 0, sum.x);
}

// Loads that hit in L1, with a stride between the lanes.
template <class T> __device__ void strided(const T *data, int stride, int trips, int zero, u32 *out) {
    T sum = 0;
    data += threadIdx.x % 64 * stride;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++, data += zero)
        for (int i = 0; i < 32; i += 8) sum += data[i] * data[i + 4];
    if (sum == 1233) report(out, 0, sum);
}

KERNEL strided_float(const float *data, int stride, int trips, int zero, u32 *out) { strided(data, stride, trips, zero, out); }
KERNEL strided_double(const double *data, int stride, int trips, int zero, u32 *out) { strided(data, stride, trips, zero, out); }
