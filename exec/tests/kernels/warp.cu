// Lanes that exchange values, diverge and meet again.
#include "cases.h"

#define ALL 0xffffffffu

__device__ __noinline__ u32 fibonacci(u32 n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ u32 twice(u32 x) { return 2 * x; }
__device__ __noinline__ u32 flipped(u32 x) { return ~x; }
__device__ u32 (*functions[2])(u32) = {twice, flipped};
__constant__ u32 primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__device__ u32 collatz(u32 n) {
    u32 steps = 0;
#pragma unroll 1
    for (; n > 1; steps++) {
        if (n == 40) break;
        n = n % 2 ? 3 * n + 1 : n / 2;
    }
    return steps;
}

__device__ u32 choose(u32 a, u32 b, u32 c) {
    switch (a % 8) {
    case 0: return b / 3;
    case 1: return b * c;
    case 2: return __popc(b);
    case 3: return b >> (c & 7);
    case 4: return b % 1000;
    case 5: return __brev(c);
    default: return 9;
    }
}

__device__ u32 on_the_stack(u32 a, u32 b) {
    volatile unsigned char bytes[8];
    for (int n = 0; n < 8; n++) bytes[n] = a >> n;
    return bytes[b % 8];
}

// The pointer is to shared, local or global memory, depending on the lane.
__device__ __noinline__ u32 bump(u32 *place) { return ++*place; }
__device__ u32 anywhere(u32 a, u32 b, u32 *global) {
    __shared__ u32 shared[256];
    u32 local = b + 1;
    shared[threadIdx.x] = b + 2, *global = b + 3;
    return bump(a % 3 == 0 ? &local : a % 3 == 1 ? &shared[threadIdx.x] : global);
}

__device__ __noinline__ u32 peek(const u32 *place) { return *place; }

__device__ u32 reduce_max(u32 a) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL, a);
#else
    for (int n = 1; n < 32; n *= 2) a = max(a, __shfl_xor_sync(ALL, a, n));
    return a;
#endif
}

__device__ u32 among_the_odd(u32 a, u32 b) {
    u32 odd = __ballot_sync(ALL, a % 2);
    return a % 2 ? __shfl_sync(odd, b, __ffs(odd) - 1) : 0;
}

KERNEL(lanes, u32)
CASE(index, __shfl_sync(ALL, a, b, 16))
CASE(up, __shfl_up_sync(ALL, a, 3, 8))
CASE(down, __shfl_down_sync(ALL, a, 5))
CASE(butterfly, __shfl_xor_sync(ALL, a, 9))
CASE(ballot, __ballot_sync(ALL, a > b))
CASE(votes, __any_sync(ALL, a % 32 == 7) + 2 * __all_sync(ALL, a % 32 != 9))
CASE(match, __match_any_sync(ALL, a % 4))
CASE(reduce, reduce_max(a))
CASE(among_the_odd, among_the_odd(a, b))
CASE(block_count, __syncthreads_count(a > b))
CASE(block_any, __syncthreads_or(a % 256 == 7) != 0)
END

KERNEL(paths, u32)
CASE(loop, collatz(a % 100))
CASE(reconverged, __activemask())
CASE(jump_table, choose(a, b, c))
CASE(recursion, fibonacci(a % 8))
CASE(function_pointer, functions[a % 2](b))
CASE(constant_table, primes[a % 8])
CASE(generic_constant, peek(a % 2 ? &primes[b % 8] : (const u32 *)in))
CASE(stack, on_the_stack(a, b))
CASE(generic, anywhere(a, b, (u32 *)out))
END
