// Sums 64 decision trees of depth 6 that are compiled to branches, as model compilers emit them.
// A thread takes a sample of 16 features, which are stored by feature.
#include <utility>

#include "mix.h"

constexpr unsigned TREES = 64, LEAVES = 64, FEATURES = 16;

// Node n has the children 2n and 2n + 1.
template <unsigned T, unsigned N = 1> __device__ __forceinline__ void descend(const float *sample, float &sum) {
    constexpr unsigned NODE = 2 * (T * 2 * LEAVES + N), FEATURE = mix(NODE) % FEATURES;
    constexpr float VALUE = fraction(NODE + 1);
    if constexpr (N >= LEAVES) sum += VALUE;
    else if (sample[FEATURE] < VALUE) descend<T, 2 * N>(sample, sum);
    else descend<T, 2 * N + 1>(sample, sum);
}

template <unsigned... T> __device__ __forceinline__ void vote(const float *sample, float &sum, std::integer_sequence<unsigned, T...>) {
    (descend<T>(sample, sum), ...);
}

__global__ void forest(const float *__restrict__ samples, float *__restrict__ scores, int count) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    float sample[FEATURES], sum = 0;
    for (int feature = 0; feature < FEATURES; feature++) sample[feature] = samples[feature * count + at];
    vote(sample, sum, std::make_integer_sequence<unsigned, TREES>());
    scores[at] = sum;
}
