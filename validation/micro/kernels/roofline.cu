// Two loads and a chain of multiply-adds for each position, two positions at a time.
//
// The original's machine code is not published. Its rate is above what four reads from one bank in
// each pair of FFMA allow (measured: sassdoc-banks), so this is written to compile to three and three.
#include "common.h"

template <int FMAS> __device__ void roofline(const float *__restrict__ a, const float *__restrict__ b, int trips, u32 *out) {
    const u64 first = threadIdx.x + blockIdx.x * 256ull * 4000;
    float sum = 0;
    a += first, b += first;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        const float x = a[512 * trip], y = b[512 * trip];
        float v = x - y;
        const float x2 = a[512 * trip + 256], y2 = b[512 * trip + 256];
        float v2 = x2 - y2;
#pragma unroll
        for (int i = 0; i < FMAS; i++) v = v * x - y, v2 = v2 * x2 - y2;
        sum += v + v2;
    }
    if (sum == 1233) report(out, 0, sum);
}

#define WITH(FMAS) KERNEL roofline_##FMAS(const float *a, const float *b, int trips, u32 *out) { roofline<FMAS>(a, b, trips, out); }
WITH(0) WITH(8) WITH(16) WITH(24) WITH(32) WITH(40) WITH(48) WITH(64) WITH(96) WITH(128) WITH(2) WITH(4) WITH(1) WITH(56)
WITH(160) WITH(256) WITH(384) WITH(512)
#if __CUDA_ARCH__ == 800
WITH(184)
#else
WITH(192)
#endif
#if __CUDA_ARCH__ == 900
WITH(408)
#endif
