// An uber-shader: each run of 8 pixels has one of 128 materials, and each material has code of its own,
// a procedural texture of 16 waves. So warps diverge, and jump about in a large kernel.
#include <utility>

#include "mix.h"

constexpr unsigned WAVES = 16;

template <unsigned W> __device__ __forceinline__ float wave(float u, float v) {
    constexpr float ACROSS = fraction(4 * W), DOWN = fraction(4 * W + 1), HEIGHT = fraction(4 * W + 2);
    return HEIGHT * __sinf(ACROSS * u + DOWN * v);
}

template <unsigned M, unsigned... W> __device__ __forceinline__ float texture(float u, float v, std::integer_sequence<unsigned, W...>) {
    return (wave<M * WAVES + W>(u, v) + ...);
}

#define MATERIAL(m) case m: shade = texture<m>(at.x, at.y, std::make_integer_sequence<unsigned, WAVES>()); break;
#define FOUR(m) MATERIAL(m) MATERIAL(m + 1) MATERIAL(m + 2) MATERIAL(m + 3)
#define SIXTEEN(m) FOUR(m) FOUR(m + 4) FOUR(m + 8) FOUR(m + 12)

__global__ void shader(const int *__restrict__ materials, const float2 *__restrict__ coordinates, float *__restrict__ shades) {
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    const float2 at = coordinates[pixel];
    float shade = 0;
    switch (materials[pixel / 8]) { SIXTEEN(0) SIXTEEN(16) SIXTEEN(32) SIXTEEN(48) SIXTEEN(64) SIXTEEN(80) SIXTEEN(96) SIXTEEN(112) }
    shades[pixel] = shade;
}
