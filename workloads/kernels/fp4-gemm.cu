// C = A B' with block-scaled 4-bit floats (NVFP4), on the tensor cores of sm_120. A is m x k and B
// is n x k, two E2M1 values to a byte. Each 16 values along k share one E4M3 scale. C is in single
// precision. A block makes a 128x128 tile of C, and each of its 8 warps 64x32 of that. Slices of 128
// along k go through two buffers of shared memory.

constexpr int TILE = 128, SLICE = 128, STAGES = 2;

// One slice of one matrix: for each row, 64 bytes of values and 8 scales.
struct __align__(128) Slice {
    unsigned char values[TILE * SLICE / 2];
    uint2 scales[TILE];
};

// Where 16 bytes of a slice's row lie. The swizzle puts the 8 rows of a matrix on different banks.
__device__ unsigned place(unsigned row, unsigned piece) { return row * 64 + (piece ^ row / 2 % 4) * 16; }

__device__ unsigned in_shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void load_matrices(unsigned (&to)[4], const void *from) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(in_shared(from)) : "memory");
}

// 16x8 sums, over 64 along k. Of each four lanes, the first two give the scales of a row of A and of
// the row 8 below it, and the first those of a column of B.
__device__ void multiply_add(float (&sum)[4], const unsigned (&a)[4], const unsigned *b, unsigned a_scales,
                             unsigned b_scales) {
    asm("mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, %10, {0, 0}, %11, {0, 0};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(a_scales), "r"(b_scales));
}

// Starts to copy a slice of 128 rows.
__device__ void fetch(Slice &to, const unsigned char *values, const unsigned char *scales, int slice, int k) {
    const unsigned thread = threadIdx.x;
    for (unsigned row = thread / 4; row < TILE; row += 64) {
        const unsigned char *from = values + size_t(row) * (k / 2) + slice * (SLICE / 2) + thread % 4 * 16;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :: "r"(in_shared(to.values + place(row, thread % 4))), "l"(from) : "memory");
    }
    if (thread < TILE) {
        const unsigned char *from = scales + size_t(thread) * (k / 16) + slice * (SLICE / 16);
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" :: "r"(in_shared(to.scales + thread)), "l"(from) : "memory");
    }
}

__global__ void __launch_bounds__(256, 2)
fp4_gemm(const unsigned char *a, const unsigned char *a_scales, const unsigned char *b, const unsigned char *b_scales,
         float *__restrict__ c, int n, int k) {
    __shared__ Slice of_a[STAGES], of_b[STAGES];
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const unsigned warp_row = warp / 4 * 64, warp_column = warp % 4 * 32;
    const size_t first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE;
    const int slices = k / SLICE;
    const auto fetch_both = [&](int slice) {
        fetch(of_a[slice % STAGES], a + first_row * (k / 2), a_scales + first_row * (k / 16), slice, k);
        fetch(of_b[slice % STAGES], b + first_column * (k / 2), b_scales + first_column * (k / 16), slice, k);
    };
    fetch_both(0);

    float sum[4][4][4] = {};
#pragma unroll 1
    for (int slice = 0; slice < slices; slice++) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
        if (slice + 1 < slices) fetch_both(slice + 1);
        const Slice &left = of_a[slice % STAGES], &right = of_b[slice % STAGES];
        uint2 x_scales[4], y_scales[4];
        for (int i = 0; i < 4; i++) x_scales[i] = left.scales[warp_row + i * 16 + lane % 2 * 8 + lane / 4];
        for (int j = 0; j < 4; j++) y_scales[j] = right.scales[warp_column + j * 8 + lane / 4];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const unsigned a_rows = place(warp_row + lane % 16, 2 * half + lane / 16);
            const unsigned b_rows = place(warp_column + lane / 16 * 8 + lane % 8, 2 * half + lane / 8 % 2);
            unsigned x[4][4], y[2][4];
            for (int i = 0; i < 4; i++) load_matrices(x[i], left.values + a_rows + i * 16 * 64);
            for (int j = 0; j < 2; j++) load_matrices(y[j], right.values + b_rows + j * 16 * 64);
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    multiply_add(sum[i][j], x[i], &y[j / 2][j % 2 * 2], half ? x_scales[i].y : x_scales[i].x,
                                 half ? y_scales[j].y : y_scales[j].x);
        }
    }

    c += (first_row + warp_row + lane / 4) * n + first_column + warp_column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const float *pair = &sum[i / 2][j][i % 2 * 2];
            *reinterpret_cast<float2 *>(c + size_t(i * 8) * n + j * 8) = make_float2(pair[0], pair[1]);
        }
}
