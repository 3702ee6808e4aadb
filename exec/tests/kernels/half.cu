#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "cases.h"

KERNEL(halves, half2)
CASE(add, __hsub2(__habs2(a), b))
CASE(multiply, __hmul2(a, __high2half2(b)))
CASE(fma, __hfma2(a, b, c))
CASE(fma_saturated, __hfma2_sat(a, b, c))
CASE(complex, __hcmadd(a, b, c))
CASE(constants, __hadd2(a, __floats2half2_rn(1.5f, -3.0f)))
CASE(maximum, __hmax2(a, b))
CASE(set, __hlt2(a, b))
CASE(set_mask, __hgeu2_mask(a, b))
CASE(both, __hble2(a, b) ? 3 : 5)
CASE(widen, __high2float(a))
CASE(narrow, __floats2half2_rn(bits<float>(a), bits<float>(b)))
CASE(narrow_down, __half2half2(__float2half_rd(bits<float>(a))))
CASE(to_e5m2, __nv_fp8x2_e5m2(a).__x)
CASE(singles_to_e4m3, __nv_fp8x2_e4m3(__half22float2(a)).__x)
CASE(from_e4m3, half2(bits<__nv_fp8x2_e4m3>(a)))
CASE(to_int, __half2int_rz(__high2half(a)))
CASE(from_int, __half2half2(__short2half_rn(bits<short>(a))))
END

KERNEL(bfloats, nv_bfloat162)
CASE(add, __hadd2(a, b))
CASE(multiply, __hmul2(a, b))
CASE(maximum, __hmax2(a, b))
CASE(narrow, __floats2bfloat162_rn(bits<float>(a), bits<float>(b)))
END
