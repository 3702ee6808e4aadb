// Kernels whose steps depend on their timing. The argument chooses one that never ends.
#include "check.h"

__device__ volatile int flag;
__device__ int lock, guarded;
__device__ unsigned counter, tries;

__global__ void wait_for_flag(int waiter, int value) {
    if (blockIdx.x != waiter) flag = value;
    else while (flag != value) {}
}

__global__ void add_by_swapping() {
    for (unsigned seen = counter, old = seen + 1; seen != old; atomicAdd(&tries, 1)) {
        old = seen;
        seen = atomicCAS(&counter, old, old + 1);
    }
}

__global__ void add_under_lock() {
    while (atomicCAS(&lock, 0, 1) != 0) __nanosleep(100);
    __threadfence();
    *static_cast<volatile int *>(&guarded) += 1;
    __threadfence();
    atomicExch(&lock, 0);
}

// A block that looks too seldom misses the count of four, and waits for ever.
__global__ void meet_twice(volatile int *count) {
    atomicAdd(const_cast<int *>(count), 1);
    while (*count != 4) {}
    if (blockIdx.x == 0) __threadfence(), __threadfence(), __threadfence(), atomicAdd(const_cast<int *>(count), 1);
    while (*count != 5) {}
}

__global__ void sum(const int *words, int *total) { atomicAdd(total, words[blockIdx.x * blockDim.x + threadIdx.x]); }

template <class T> static T value_of(const T &symbol) {
    T value;
    cudaMemcpyFromSymbol(&value, symbol, sizeof value);
    return value;
}

int main(int count, char **) {
    if (count > 1) wait_for_flag<<<1, 1>>>(0, 9);
    for (int value = 1; value <= 3; value++) wait_for_flag<<<2, 1>>>(value % 2, value);
    add_by_swapping<<<16, 1>>>();
    add_under_lock<<<16, 1>>>();

    int *on_device, *pinned;
    cudaMalloc(&on_device, 1 << 16), cudaMallocHost(&pinned, 1 << 16);
    sum<<<64, 256>>>(on_device, on_device);
    sum<<<64, 256>>>(pinned, on_device);
    cudaMemset(on_device, 0, 4);
    meet_twice<<<4, 1>>>(on_device);
    printf("tries: %u\n", value_of(tries));
    puts(value_of(counter) == 16 && value_of(guarded) == 16 ? "passed" : "failed");
}
