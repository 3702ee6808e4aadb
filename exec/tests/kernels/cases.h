// Kernels for the differential tests. Each thread takes three inputs, and each CASE stores one
// result for them. tests/suite has a reference for every case, by name.
#include <stdint.h>
#include <string.h>

typedef unsigned u32;
typedef unsigned long long u64;
typedef long long s64;

template <class To, class From> __device__ To bits(From from) {
    To to = To();
    memcpy(&to, &from, sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
    return to;
}

template <class T> __device__ void store(u64 *place, T value) { *(T *)place = value; }

#define THREADS 1024
#define KERNEL(name, type)                                                                       \
    extern "C" __global__ void name(const u64 *in, u64 *out) {                                   \
        const u32 i = blockIdx.x * blockDim.x + threadIdx.x;                                     \
        in += 3 * i, out += i;                                                                   \
        const type a = bits<type>(in[0]), b = bits<type>(in[1]), c = bits<type>(in[2]);
#define CASE(name, ...) store(out, __VA_ARGS__), out += THREADS;
#define END }
