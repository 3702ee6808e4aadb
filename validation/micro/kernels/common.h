// What all microbenchmarks share. Each kernel's last argument takes its clock readings and results,
// which keeps the compiler from dropping either.
#pragma once

#define KERNEL extern "C" __global__ void

using u32 = unsigned;
using u64 = unsigned long long;

__device__ inline u32 tick() {
    u64 now;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
    return now;
}

// Makes what follows wait for a value.
__device__ inline void await(u32 value) {
    __shared__ u32 sink;
    *static_cast<volatile u32 *>(&sink) = value;
}

template <class T> __device__ inline void report(u32 *out, u32 cycles, T result) {
    out[0] = cycles;
    *reinterpret_cast<T *>(out + 4) = result;
}
