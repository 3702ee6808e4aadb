// What Blackwell compiles to instructions of its own.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include "../cases.h"

#define PTX(type, kind, text, ...)                                                               \
    [&] {                                                                                        \
        type result;                                                                             \
        asm(text : "=" kind(result) : __VA_ARGS__);                                              \
        return result;                                                                           \
    }()
#define SHORT(text, ...) PTX(unsigned short, "h", text, __VA_ARGS__)

KERNEL(pairs, u64)
CASE(add_large, a + 0x123456789aull)
CASE(add_negative, a - 5)
CASE(least_signed, min((s64)a, (s64)b))
CASE(most_unsigned, max(a, b))
CASE(at_most_large, min(a, 0x80000000ull))
CASE(below_large, a < 0xfedcba9876ull ? b : 0x80000001ull)
CASE(carries, (u64)(((unsigned __int128)a << 64 | b) + c >> 64))
CASE(byte_sums, __vadd4(a, b))
CASE(byte_differences, __vsub4(a, b))
CASE(least_bytes, __vminu4(a, b))
CASE(most_signed_bytes, __vmaxs4(a, b))
CASE(two_fmas, PTX(u64, "l", "fma.rn.f32x2 %0, %1, %2, %3;", "l"(a), "l"(b), "l"(c)))
CASE(two_sums, PTX(u64, "l", "sub.rn.f32x2 %0, %1, %2;", "l"(a << 32 | a >> 32), "l"(b)))
CASE(two_products, PTX(u64, "l", "mul.rn.f32x2 %0, %1, %2;", "l"(a), "l"((u32)b * 0x100000001)))
END

KERNEL(narrow, float)
CASE(to_e2m1, __nv_fp4x2_e2m1(make_float2(a, b)).__x)
CASE(to_e2m3, __nv_fp6x2_e2m3(make_float2(a, b)).__x)
CASE(to_e3m2, __nv_fp6x2_e3m2(make_float2(a, b)).__x)
CASE(four_to_e2m1, __nv_fp4x4_e2m1(make_float4(a, b, c, -a)).__x)
CASE(eight_to_e2m1, PTX(u32, "r", "{ .reg .b8 x, y, z; cvt.rn.satfinite.e2m1x2.f32 x, %2, %1; cvt.rn.satfinite.e2m1x2.f32 y, %3, %2;"
                      "cvt.rn.satfinite.e2m1x2.f32 z, %1, %3; mov.b32 %0, {x, y, z, x}; }", "f"(a), "f"(b), "f"(c)))
CASE(rectified_e4m3, SHORT("cvt.rn.satfinite.relu.e4m3x2.f32 %0, %1, %2;", "f"(b), "f"(a)))
CASE(from_e2m1, __nv_cvt_fp4x2_to_halfraw2(bits<u32>(a) >> 16, __NV_E2M1))
CASE(from_e2m3, __nv_cvt_fp6x2_to_halfraw2(bits<u32>(a) & 0x3f3f, __NV_E2M3))
CASE(from_e3m2, __nv_cvt_fp6x2_to_halfraw2(bits<u32>(a) & 0x3f3f, __NV_E3M2))
CASE(to_scale_up, SHORT("cvt.rp.satfinite.ue8m0x2.f32 %0, %1, %2;", "f"(b), "f"(a)))
CASE(to_scale_down, SHORT("cvt.rz.ue8m0x2.f32 %0, %1, %2;", "f"(b), "f"(a)))
CASE(from_scale, PTX(u32, "r", "cvt.rn.bf16x2.ue8m0x2 %0, %1;", "h"(bits<unsigned short>(a))))
CASE(finite_halves, PTX(u32, "r", "cvt.rn.satfinite.f16x2.f32 %0, %1, %2;", "f"(b), "f"(a)))
CASE(to_tf32, PTX(float, "f", "cvt.rn.tf32.f32 %0, %1;", "f"(a)))
CASE(most_of_three, PTX(float, "f", "max.f32 %0, %1, %2, %3;", "f"(a), "f"(b), "f"(c)))
CASE(uniform, a * fmaxf(fmaf(blockIdx.x, 1.5f, -2.0f) * gridDim.x + 0.25f, floorf(blockDim.x / 512.0f)))
CASE(uniform_choice, (int)(blockIdx.x * 0.75f) + (blockIdx.x * 0.5f > 1.0f ? gridDim.x * 2.0f : 0.5f))
END

// Copies 32 bytes for each lane, with their first and last word swapped.
extern "C" __global__ void wide(const u64 *in, u64 *out) {
    u64 a, b, c, d;
    asm volatile("ld.global.v4.u64 {%0, %1, %2, %3}, [%4];"
                 : "=l"(a), "=l"(b), "=l"(c), "=l"(d) : "l"(in + 4 * threadIdx.x));
    asm volatile("st.global.v4.u64 [%4], {%0, %1, %2, %3};"
                 :: "l"(d), "l"(b), "l"(c), "l"(a), "l"(out + 4 * threadIdx.x));
}

// Spreads 16 rows of sixteen narrow floats, packed at the start of 16 bytes, to one in each byte.
extern "C" __global__ void unpacked(const uint4 *in, u32 *out) {
    __shared__ uint4 rows[32];
    rows[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    const u32 row = __cvta_generic_to_shared(&rows[threadIdx.x]);
    out += 4 * threadIdx.x;
    asm volatile("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b4x16_p64 {%0, %1}, [%2];"
                 : "=r"(out[0]), "=r"(out[1]) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b6x16_p32 {%0, %1}, [%2];"
                 : "=r"(out[2]), "=r"(out[3]) : "r"(row));
}

#if __CUDA_ARCH__ >= 1200
// Block-scaled products. Lane l has its fragments at a[4l], b[4l] and c[4l], and the scales of A and
// of B at scales[2l]. The name gives k, the scales for each row, their type, and which bytes and
// which lanes hold those of A and of B.
#define SCALED(name, form, a_from, b_from)                                                       \
    extern "C" __global__ void name(const u32 *a, const u32 *b, float *c, const u32 *scales) {   \
        a += 4 * threadIdx.x, b += 4 * threadIdx.x, c += 4 * threadIdx.x, scales += 2 * threadIdx.x; \
        asm("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}, "   \
            "%10, " a_from ", %11, " b_from ";"                                                  \
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                     \
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(scales[0]),  \
              "r"(scales[1]));                                                                   \
    }
SCALED(scaled_32_1_ue8m0_3_1_2_2,
       "m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0", "{3, 1}", "{2, 2}")
SCALED(scaled_64_2_ue8m0_2_0_0_3,
       "m16n8k64.row.col.kind::mxf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0", "{2, 0}", "{0, 3}")
SCALED(scaled_64_4_ue4m3_0_1_0_1,
       "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3", "{0, 1}", "{0, 1}")
#else
// The greatest magnitude in a warp, which only sm_100 has an instruction for.
extern "C" __global__ void greatest(const float *in, float *out) {
    out[threadIdx.x] = PTX(float, "f", "redux.sync.max.abs.NaN.f32 %0, %1, -1;", "f"(in[threadIdx.x]));
}
#endif
