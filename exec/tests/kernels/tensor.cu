// One matrix instruction for each kernel. Lane l has its fragments at a[4l], b[4l] and c[4l].
#define KERNEL extern "C" __global__ void

#define MMA(name, form, d_list, a_list, b_list, type, kind)                                      \
    KERNEL name(const type *a, const type *b, type *c) {                                         \
        a += 4 * threadIdx.x, b += 4 * threadIdx.x, c += 4 * threadIdx.x;                        \
        asm("mma.sync.aligned." form " " d_list ", " a_list ", " b_list ", " d_list ";"          \
            : "+" kind(c[0]), "+" kind(c[1]), "+" kind(c[2]), "+" kind(c[3])                     \
            : kind(a[0]), kind(a[1]), kind(a[2]), kind(a[3]), kind(b[0]), kind(b[1]));           \
    }
#define WORDS(name, form, d, a, b) MMA(name, form, d, a, b, unsigned, "r")
#define D2 "{%0,%1}"
#define D4 "{%0,%1,%2,%3}"
#define A1 "{%4}"
#define A2 "{%4,%5}"
#define A4 "{%4,%5,%6,%7}"
#define B1 "{%8}"
#define B2 "{%8,%9}"

WORDS(m16k8_f16_f32, "m16n8k8.row.col.f32.f16.f16.f32", D4, A2, B1)
WORDS(m8k16_s8_s32, "m8n8k16.row.col.s32.s8.s8.s32", D2, A1, B1)
WORDS(m8k32_s4_s32, "m8n8k32.row.col.s32.s4.s4.s32", D2, A1, B1)
#if __CUDA_ARCH__ >= 800
WORDS(m16k16_f16_f32, "m16n8k16.row.col.f32.f16.f16.f32", D4, A4, B2)
WORDS(m16k16_f16_f16, "m16n8k16.row.col.f16.f16.f16.f16", D2, A4, B2)
WORDS(m16k16_bf16_f32, "m16n8k16.row.col.f32.bf16.bf16.f32", D4, A4, B2)
WORDS(m16k8_tf32_f32, "m16n8k8.row.col.f32.tf32.tf32.f32", D4, A4, B2)
WORDS(m16k32_u8_s32, "m16n8k32.row.col.satfinite.s32.u8.u8.s32", D4, A4, B2)
MMA(m8k4_f64_f64, "m8n8k4.row.col.f64.f64.f64.f64", D2, A1, B1, double, "d")
#endif
#if __CUDA_ARCH__ >= 890
WORDS(m16k32_e4m3_f32, "m16n8k32.row.col.f32.e4m3.e4m3.f32", D4, A4, B2)
#endif
#if __CUDA_ARCH__ >= 1200
WORDS(m16k32_e2m1_f32, "m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32", D4, A4, B2)
WORDS(m16k32_e2m3_f32, "m16n8k32.row.col.kind::f8f6f4.f32.e2m3.e2m3.f32", D4, A4, B2)
WORDS(m16k32_e3m2_f16, "m16n8k32.row.col.kind::f8f6f4.f16.e3m2.e3m2.f16", D2, A4, B2)
#endif

// Copies 32 rows of 16 bytes to shared memory, the last two cut short, and loads them as four
// matrices: as they are, transposed, and one transposed in registers.
KERNEL matrices(const uint4 *in, unsigned *out) {
    __shared__ uint4 rows[32];
    unsigned lane = threadIdx.x, row = __cvta_generic_to_shared(&rows[lane]);
    unsigned bytes = lane < 30 ? 16 : lane == 30 ? 6 : 0;
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 "cp.async.commit_group; cp.async.wait_group 0;"
                 :: "r"(row), "l"(in + lane), "r"(bytes) : "memory");
#else
    rows[lane] = in[lane];
    for (unsigned n = bytes; n < 16; n++) ((char *)&rows[lane])[n] = 0;
#endif
    __syncthreads();
    out += 9 * lane;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3]) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(out[4]), "=r"(out[5]), "=r"(out[6]), "=r"(out[7]) : "r"(row));
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(out[8]) : "r"(out[0]));
}
