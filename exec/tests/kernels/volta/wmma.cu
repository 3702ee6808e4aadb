// Volta's tensor cores: C += A B for 16 by 16 matrices, in each layout and type that `wmma` has.
#include <mma.h>
using namespace nvcuda::wmma;

template <class A, class B, class Sum> __device__ void product(const half *a, const half *b, Sum *c) {
    fragment<matrix_a, 16, 16, 16, half, A> left;
    fragment<matrix_b, 16, 16, 16, half, B> right;
    fragment<accumulator, 16, 16, 16, Sum> sums;
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, b, 16);
    load_matrix_sync(sums, c, 16, mem_row_major);
    mma_sync(sums, left, right, sums);
    store_matrix_sync(c, sums, 16, mem_row_major);
}

#define PRODUCT(a_order, b_order, Sum)                                                           \
    extern "C" __global__ void a_order##_##b_order##_##Sum(const half *a, const half *b, Sum *c) { \
        product<a_order##_major, b_order##_major>(a, b, c);                                      \
    }
PRODUCT(row, col, float)
PRODUCT(col, row, float)
PRODUCT(row, row, half)
PRODUCT(col, col, half)

// Sums that come in half precision and leave in single precision.
extern "C" __global__ void row_col_mixed(const half *a, const half *b, float *c) {
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, half> before;
    fragment<accumulator, 16, 16, 16, float> after;
    __shared__ __align__(32) half staged[256];
    for (int n = threadIdx.x; n < 256; n += 32) staged[n] = c[n];
    __syncwarp();
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, b, 16);
    load_matrix_sync(before, staged, 16, mem_row_major);
    mma_sync(after, left, right, before);
    store_matrix_sync(c, after, 16, mem_row_major);
}
