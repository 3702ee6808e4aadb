// Eight numbers of half precision: one access of 16 bytes.
#include <cuda_fp16.h>

struct __align__(16) Halves {
    half2 pairs[4];

    __device__ static Halves load(const Halves *from) {
        Halves loaded;
        reinterpret_cast<uint4 &>(loaded) = *reinterpret_cast<const uint4 *>(from);
        return loaded;
    }
    __device__ static void store(Halves *to, const float (&values)[8]) {
        Halves rounded;
        for (int pair = 0; pair < 4; pair++) rounded.pairs[pair] = __floats2half2_rn(values[2 * pair], values[2 * pair + 1]);
        *reinterpret_cast<uint4 *>(to) = reinterpret_cast<uint4 &>(rounded);
    }
    __device__ float operator[](int at) const { return at % 2 ? __high2float(pairs[at / 2]) : __low2float(pairs[at / 2]); }
};
