// The routing around a mixture of 32 experts: choose two for each token, gather each expert's tokens,
// and combine the two rows of each token with the experts' biases. Tokens have 2,048 features.
#include "block.h"
#include "halves.h"

constexpr int CHOSEN = 2;

// A warp takes a token, and a lane an expert. `rows` gets the token's place among its expert's.
__global__ void route(const float *__restrict__ logits, int *__restrict__ experts, float *__restrict__ gates, int *__restrict__ rows, int *loads) {
    const int token = global_thread() / 32, lane = threadIdx.x % 32;
    float logit = logits[global_thread()], best[CHOSEN];
    int choice = -1;
    for (int rank = 0; rank < CHOSEN; rank++) {
        best[rank] = warp_max(logit);
        if (lane == __ffs(__ballot_sync(ALL_LANES, logit == best[rank])) - 1) choice = rank, logit = -INFINITY;
    }
    if (choice < 0) return;
    const float first_gate = __fdividef(1, 1 + __expf(best[1] - best[0]));
    experts[token * CHOSEN + choice] = lane;
    gates[token * CHOSEN + choice] = choice == 0 ? first_gate : 1 - first_gate;
    rows[token * CHOSEN + choice] = atomicAdd(&loads[lane], 1);
}

// Where an expert's rows start.
__device__ int first_row(const int *loads, int expert) { return warp_sum(threadIdx.x % 32 < expert ? loads[threadIdx.x % 32] : 0); }

// A block takes a token, here and below.
__global__ void dispatch(const Halves *__restrict__ tokens, const int *__restrict__ experts, const int *__restrict__ rows,
                         const int *__restrict__ loads, Halves *__restrict__ gathered) {
    const uint4 piece = reinterpret_cast<const uint4 *>(tokens)[global_thread()];
    for (int choice = 0; choice < CHOSEN; choice++) {
        const int at = blockIdx.x * CHOSEN + choice;
        reinterpret_cast<uint4 *>(gathered)[size_t(first_row(loads, experts[at]) + rows[at]) * THREADS + threadIdx.x] = piece;
    }
}

__global__ void combine(const Halves *__restrict__ gathered, const Halves *__restrict__ biases, const int *__restrict__ experts,
                        const float *__restrict__ gates, const int *__restrict__ rows, const int *__restrict__ loads, Halves *__restrict__ out) {
    float sum[8] = {};
    for (int choice = 0; choice < CHOSEN; choice++) {
        const int at = blockIdx.x * CHOSEN + choice, expert = experts[at];
        const Halves row = Halves::load(gathered + size_t(first_row(loads, expert) + rows[at]) * THREADS + threadIdx.x);
        const Halves bias = Halves::load(biases + expert * THREADS + threadIdx.x);
        for (int feature = 0; feature < 8; feature++) sum[feature] += gates[at] * (row[feature] + bias[feature]);
    }
    Halves::store(out + global_thread(), sum);
}
