// One warp applies an operation to some independent values in a loop that is not unrolled.
#include "common.h"

#define LOOP(op, T, ILP, result)                                  \
    KERNEL op##_##ILP(int trips, u32 *out) {                      \
        T values[ILP], sum = 0;                                   \
        for (int i = 0; i < ILP; i++) values[i] = reinterpret_cast<T *>(out)[i]; \
        const u32 start = tick();                                 \
        _Pragma("unroll 1") for (int trip = 0; trip < trips; trip++) \
            _Pragma("unroll") for (T &x : values) x = result;     \
        const u32 cycles = tick() - start;                        \
        for (T x : values) sum += x;                              \
        report(out, cycles, sum);                                 \
    }
#define EACH(op, T, result) \
    LOOP(op, T, 1, result) LOOP(op, T, 2, result) LOOP(op, T, 4, result) LOOP(op, T, 8, result) \
    LOOP(op, T, 16, result) LOOP(op, T, 32, result) LOOP(op, T, 64, result) LOOP(op, T, 128, result)

EACH(fadd, float, x + 1)
EACH(fmul, float, x * 1.0000001f)
EACH(fma, float, fmaf(x, 1.0000001f, 0.0001f))
EACH(imul, int, x * 13)
