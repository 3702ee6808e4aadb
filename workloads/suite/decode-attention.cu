// One new token attends to cached keys and values, in heads of 128 features. As in Flash-Decoding
// (Dao et al., 2023), a block takes 128 tokens of a head, and a second kernel merges the parts.
#include "block.h"
#include "halves.h"

constexpr int FEATURES = 128, LANES = FEATURES / 8, TOKENS = 128, GROUPS = FEATURES / LANES;

// Sixteen lanes share a token. `statistics` gets the part's greatest score and the sum of its weights.
__global__ void __launch_bounds__(FEATURES)
attend(const Halves *__restrict__ q, const Halves *__restrict__ k, const Halves *__restrict__ v, float *__restrict__ parts,
       float2 *__restrict__ statistics) {
    __shared__ float scores[TOKENS], sums[GROUPS][FEATURES];
    const int lane = threadIdx.x % LANES, group = threadIdx.x / LANES, part = blockIdx.y * gridDim.x + blockIdx.x;
    const size_t first = size_t(part) * TOKENS * LANES + threadIdx.x;
    const Halves query = Halves::load(q + blockIdx.y * LANES + lane);
#pragma unroll 4
    for (int step = 0; step < TOKENS / GROUPS; step++) {
        const Halves key = Halves::load(k + first + step * FEATURES);
        float score = 0;
        for (int at = 0; at < 8; at++) score += query[at] * key[at];
        score = warp_sum<LANES>(score);
        if (lane == 0) scores[step * GROUPS + group] = score * 0.0883883476f;
    }
    __syncthreads();
    float most = -INFINITY, total = 0, sum[8] = {};
    for (int token = threadIdx.x % 32; token < TOKENS; token += 32) most = fmaxf(most, scores[token]);
    most = warp_max(most);
    for (int token = threadIdx.x % 32; token < TOKENS; token += 32) total += __expf(scores[token] - most);
    total = warp_sum(total);
#pragma unroll 4
    for (int step = 0; step < TOKENS / GROUPS; step++) {
        const Halves value = Halves::load(v + first + step * FEATURES);
        const float weight = __expf(scores[step * GROUPS + group] - most);
        for (int at = 0; at < 8; at++) sum[at] += weight * value[at];
    }
    for (int at = 0; at < 8; at++) sums[group][lane * 8 + at] = sum[at];
    __syncthreads();
    float feature = 0;
    for (int other = 0; other < GROUPS; other++) feature += sums[other][threadIdx.x];
    parts[part * FEATURES + threadIdx.x] = feature;
    if (threadIdx.x == 0) statistics[part] = {most, total};
}

__global__ void merge(const float *__restrict__ parts, const float2 *__restrict__ statistics, float *__restrict__ out, int count) {
    const int first = blockIdx.x * count;
    float most = -INFINITY, total = 0, sum = 0;
    for (int part = first; part < first + count; part++) most = fmaxf(most, statistics[part].x);
    for (int part = first; part < first + count; part++) {
        const float weight = __expf(statistics[part].x - most);
        total += weight * statistics[part].y, sum += weight * parts[part * FEATURES + threadIdx.x];
    }
    out[global_thread()] = __fdividef(sum, total);
}
