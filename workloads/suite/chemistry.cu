// The rates of 72 species in 512 reactions, as the straight-line code that combustion codes generate
// from a mechanism. A thread takes a cell. Its values outnumber its registers, so some are spilled.
#include <utility>

#include "mix.h"

constexpr unsigned SPECIES = 72, REACTIONS = 512;

// A + B -> C + D, at a rate of Arrhenius's form.
template <unsigned R> __device__ __forceinline__ void react(const float *amounts, float *rates, float log_heat, float cold) {
    constexpr unsigned A = mix(8 * R) % SPECIES, B = mix(8 * R + 1) % SPECIES, C = mix(8 * R + 2) % SPECIES, D = mix(8 * R + 3) % SPECIES;
    constexpr float EXPONENT = fraction(8 * R + 4), ACTIVATION = fraction(8 * R + 5);
    float constant;
    asm volatile("ex2.approx.ftz.f32 %0, %1;" : "=f"(constant) : "f"(EXPONENT * log_heat - ACTIVATION * cold));
    const float rate = constant * amounts[A] * amounts[B];
    rates[A] -= rate, rates[B] -= rate, rates[C] += rate, rates[D] += rate;
}

template <unsigned... R>
__device__ __forceinline__ void react_all(const float *amounts, float *rates, float log_heat, float cold, std::integer_sequence<unsigned, R...>) {
    (react<R>(amounts, rates, log_heat, cold), ...);
}

__global__ void __launch_bounds__(128, 3)
chemistry(const float *__restrict__ temperatures, const float *__restrict__ concentrations, float *__restrict__ out, int cells) {
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    float amounts[SPECIES], rates[SPECIES] = {};
#pragma unroll
    for (int species = 0; species < SPECIES; species++) amounts[species] = concentrations[species * cells + cell];
    react_all(amounts, rates, __log2f(temperatures[cell]), __fdividef(1, temperatures[cell]), std::make_integer_sequence<unsigned, REACTIONS>());
#pragma unroll
    for (int species = 0; species < SPECIES; species++) out[species * cells + cell] = rates[species];
}
