// Sums and scans over a warp, and over a block of 256 threads.
constexpr int THREADS = 256, WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = ~0u;

__device__ inline int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Each group of LANES lanes gets its sum.
template <int LANES = 32, class T> __device__ T warp_sum(T value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2) value += __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
}

__device__ inline float warp_max(float value) {
    for (int apart = 16; apart > 0; apart /= 2) value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, apart));
    return value;
}

// Every thread gets the sum. A barrier must come between two calls.
__device__ inline float block_sum(float value) {
    __shared__ float sums[WARPS];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum<WARPS>(sums[threadIdx.x % WARPS]);
}

// The sum of the values of the threads before this one.
__device__ inline int block_exclusive_sum(int value, int &total) {
    __shared__ int sums[WARPS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int inclusive = value;
    for (int apart = 1; apart < 32; apart *= 2) {
        const int before = __shfl_up_sync(ALL_LANES, inclusive, apart);
        if (lane >= apart) inclusive += before;
    }
    if (lane == 31) sums[warp] = inclusive;
    __syncthreads();
    int exclusive = inclusive - value;
    total = 0;
    for (int other = 0; other < WARPS; other++) {
        if (other < warp) exclusive += sums[other];
        total += sums[other];
    }
    __syncthreads();
    return exclusive;
}
