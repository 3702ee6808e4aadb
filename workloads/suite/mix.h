// A hash of 32 bits, with the constants of MurmurHash3's last step. Generated code takes its
// coefficients from it as it is compiled.
__host__ __device__ constexpr unsigned mix(unsigned x) {
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

// From 0 to below 1.
__host__ __device__ constexpr float fraction(unsigned x) { return mix(x) % 256 / 256.f; }
