#include "cases.h"

__device__ u32 prmt(u32 a, u32 b, u32 c) {
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}
__device__ u32 bmsk(u32 a, u32 b) {
    asm("bmsk.clamp.b32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
__device__ u32 szext(u32 a, u32 b) {
    asm("szext.clamp.s32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
__device__ u32 bfind(u32 a) {
    asm("bfind.s32 %0, %0;" : "+r"(a));
    return a;
}
__device__ u32 pack(u32 a, u32 b, u32 c) {
#if __CUDA_ARCH__ < 750
    return c << 16 | min(max((int)a, 0), 255) << 8 | min(max((int)b, 0), 255);
#else
    asm("cvt.pack.sat.u8.s32.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#endif
}

KERNEL(words, u32)
CASE(add3, a - b + c)
CASE(multiply_add, a * b - c)
CASE(high_unsigned, __umulhi(a, b))
CASE(high_signed, __mulhi(a, b))
CASE(wide_signed, (s64)(int)a * (int)b + c)
CASE(divide_unsigned, a / (b | 1))
CASE(remainder_signed, (int)a % (int)(b >> 1 | 1))
CASE(divide_by_constant, (int)a / 7)
CASE(logic, (a & ~b) ^ (c | a))
CASE(shift_add, (a << 5) + b)
CASE(shift_right, (int)a >> (b & 31))
CASE(funnel_left, __funnelshift_l(a, b, c))
CASE(funnel_right_clamped, __funnelshift_rc(a, b, c))
CASE(permute, prmt(a, b, c))
CASE(extremes, min((int)a, (int)b) ^ max(b, c))
CASE(absolute, abs((int)a))
CASE(select, ((int)a < (int)b && b >= c) || a == c ? a : b)
CASE(count, __popc(a) + 64 * __clz(b) + 4096 * __ffs(c))
CASE(top_signed_bit, bfind(a))
CASE(reverse, __brev(a))
CASE(field, (int)(a << 9) >> 20)
CASE(mask, bmsk(a & 63, b & 63))
CASE(extend, szext(a, b & 63))
CASE(dot4_signed, __dp4a((int)a, (int)b, (int)c))
CASE(dot4_unsigned, __dp4a(a, b, c))
CASE(dot2_high, __dp2a_hi((int)a, (int)b, (int)c))
CASE(difference, __sad(a, b, c))
CASE(byte_differences, __vabsdiffu4(a, b))
CASE(byte_difference_sum, __vsadu4(a, b))
CASE(pack_bytes, pack(a, b, c))
CASE(max3, __vimax3_s32(a, b, c))
CASE(add_max_relu, __viaddmax_s32_relu(a, b, c))
CASE(half_minimum, __vminu2(a, b))
CASE(half_add, __vadd2(a, b))
CASE(half_subtract, __vsub2(a, b))
CASE(half_add_min, __viaddmin_s16x2(a, b, c))
END

KERNEL(long_words, u64)
CASE(add3, a - b - c)
CASE(negate, -a)
CASE(multiply_add, a * b + c)
CASE(high_unsigned, __umul64hi(a, b))
CASE(high_signed, __mul64hi(a, b))
CASE(divide_unsigned, a / (b | 1))
CASE(shift_add, (a << 7) + b)
CASE(index, a + 8 * (s64)(int)b)
CASE(shift_left, a << (b & 63))
CASE(shift_right, (s64)a >> (b & 63))
CASE(select, (s64)a <= (s64)b || b > c ? a : c)
CASE(any_bits, (a & b) != 0 ? 3 : 5)
CASE(absolute, llabs(a))
END
