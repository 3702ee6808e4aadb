// Chains of dependent instructions: DPX, and mma.
#include "common.h"

// For Hopper the compiler would unroll all of the loop, which makes megabytes of listing.
#if __CUDA_ARCH__ >= 900
#define UNROLL _Pragma("unroll 128")
#else
#define UNROLL
#endif

#define DPX(op, T, ARGUMENTS)                                                          \
    template <bool IS_CHAIN> __device__ void op(const T *x, const T *y, u32 *out) {    \
        T p = x[threadIdx.x], q = y[threadIdx.x] + 1, r = p + 2, s = q, t = p, u = q;  \
        __syncthreads();                                                               \
        const u32 start = tick();                                                      \
        UNROLL for (int trip = 0; trip < 1024; trip++) {                                \
            p = __##op ARGUMENTS(p, q, r);                                             \
            if (IS_CHAIN) continue;                                                    \
            q = __##op ARGUMENTS(q, r, s), r = __##op ARGUMENTS(r, s, t), s = __##op ARGUMENTS(s, t, u); \
        }                                                                              \
        __syncthreads();                                                               \
        report(out, tick() - start, p + q + r + s);                                    \
    }                                                                                  \
    KERNEL chain_##op(const T *x, const T *y, u32 *out) { op<true>(x, y, out); }       \
    KERNEL block_##op(const T *x, const T *y, u32 *out) { op<false>(x, y, out); }
#define TWO(a, b, c) (a, b)
#define THREE(a, b, c) (a, b, c)

namespace dpx {
DPX(vimax3_s32_relu, int, THREE) DPX(vimax_s32_relu, int, TWO)
#if __CUDA_ARCH__ >= 900
DPX(viaddmax_s16x2, u32, THREE) DPX(viaddmax_s16x2_relu, u32, THREE) DPX(vimax3_s16x2, u32, THREE)
DPX(vimax3_s16x2_relu, u32, THREE) DPX(vimax_s16x2_relu, u32, TWO)
#else
DPX(viaddmax_s32, int, THREE) DPX(viaddmax_s32_relu, int, THREE) DPX(viaddmax_u32, u32, THREE) DPX(vimax3_s32, int, THREE)
#endif
}

// Each warp repeats so many independent mma.
#define MMA(name, CHAINS, form, C, A, B)                                               \
    KERNEL name##_##CHAINS(int trips, u32 *out) {                                      \
        u32 sums[CHAINS][4], x = out[8], start;                                        \
        for (int i = 0; i < 4 * CHAINS; i++) sums[i / 4][i % 4] = out[16 + i];         \
        _Pragma("unroll 1") for (int trip = 0; trip < trips; trip++) {                 \
            if (trip == 1) start = tick();                                             \
            _Pragma("unroll") for (int i = 0; i < 32; i++) {                           \
                u32 *d = sums[i % CHAINS];                                             \
                asm volatile("mma.sync.aligned." form " " C ", " A ", " B ", " C ";"   \
                             : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "r"(x)); \
            }                                                                          \
        }                                                                              \
        for (auto &d : sums) x ^= d[0];                                                \
        report(out, tick() - start, x);                                                \
    }
#define BOTH(name, ...) MMA(name, 1, __VA_ARGS__) MMA(name, 4, __VA_ARGS__)
BOTH(m16n8k16_f16, "m16n8k16.row.col.f16.f16.f16.f16", "{%0, %1}", "{%4, %4, %4, %4}", "{%4, %4}")
BOTH(m16n8k32_s8, "m16n8k32.row.col.s32.s8.s8.s32", "{%0, %1, %2, %3}", "{%4, %4, %4, %4}", "{%4, %4}")
