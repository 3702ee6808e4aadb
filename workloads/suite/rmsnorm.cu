// Adds a layer's output to the residual stream, and normalises the sum by its root mean square.
// A block takes a token of 4,096 features in half precision.
#include "block.h"
#include "halves.h"

constexpr int FEATURES = 4096, PIECES = FEATURES / 8 / THREADS;

__global__ void add_rmsnorm(const Halves *__restrict__ in, Halves *residual, const Halves *__restrict__ gains, Halves *__restrict__ out) {
    const size_t first = size_t(blockIdx.x) * PIECES * THREADS + threadIdx.x;
    float sums[PIECES][8], squares = 0;
    for (int piece = 0; piece < PIECES; piece++) {
        const Halves a = Halves::load(in + first + piece * THREADS), b = Halves::load(residual + first + piece * THREADS);
        for (int at = 0; at < 8; at++) sums[piece][at] = a[at] + b[at], squares += sums[piece][at] * sums[piece][at];
    }
    const float scale = rsqrtf(block_sum(squares) / FEATURES + 1e-5f);
    for (int piece = 0; piece < PIECES; piece++) {
        Halves::store(residual + first + piece * THREADS, sums[piece]);
        const Halves gain = Halves::load(gains + piece * THREADS + threadIdx.x);
        for (int at = 0; at < 8; at++) sums[piece][at] *= scale * gain[at];
        Halves::store(out + first + piece * THREADS, sums[piece]);
    }
}
