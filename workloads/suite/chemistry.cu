// The rates of 48 species in 1,024 reactions, as the straight-line code that combustion codes generate
// from a mechanism. A thread takes a cell. Its values outnumber its registers, so some are spilled.
#include <utility>

#include "mix.h"

constexpr unsigned SPECIES = 48, REACTIONS = 1024, FAMILY = 32;

// A + B -> C + D, at a rate of Arrhenius's form.
template <unsigned R> __device__ __forceinline__ void react(const float *amounts, float *rates, float log_heat, float cold) {
    constexpr unsigned A = mix(8 * R) % SPECIES, B = mix(8 * R + 1) % SPECIES, C = mix(8 * R + 2) % SPECIES, D = mix(8 * R + 3) % SPECIES;
    constexpr float EXPONENT = fraction(8 * R + 4), ACTIVATION = fraction(8 * R + 5);
    float constant;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(constant) : "f"(EXPONENT * log_heat - ACTIVATION * cold));
    const float rate = constant * amounts[A] * amounts[B];
    rates[A] -= rate, rates[B] -= rate, rates[C] += rate, rates[D] += rate;
}

// A family of reactions is frozen below its own temperature.
template <unsigned F, unsigned... R>
__device__ __forceinline__ void react_family(const float *amounts, float *rates, float heat, std::integer_sequence<unsigned, R...>) {
    if (heat > 0.5f + F / 32.f) (react<F * FAMILY + R>(amounts, rates, __log2f(heat), __fdividef(1, heat)), ...);
}

template <unsigned... F>
__device__ __forceinline__ void react_all(const float *amounts, float *rates, float heat, std::integer_sequence<unsigned, F...>) {
    (react_family<F>(amounts, rates, heat, std::make_integer_sequence<unsigned, FAMILY>()), ...);
}

__global__ void __launch_bounds__(128, 5)
chemistry(const float *__restrict__ temperatures, const float *__restrict__ concentrations, float *__restrict__ out, int cells) {
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    float amounts[SPECIES], rates[SPECIES] = {};
#pragma unroll
    for (int species = 0; species < SPECIES; species++) amounts[species] = concentrations[species * cells + cell];
    react_all(amounts, rates, temperatures[cell], std::make_integer_sequence<unsigned, REACTIONS / FAMILY>());
#pragma unroll
    for (int species = 0; species < SPECIES; species++) out[species * cells + cell] = rates[species];
}
