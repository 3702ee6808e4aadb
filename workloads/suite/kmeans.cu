// A step of Lloyd's k-means, for 16 clusters of points with 16 features from 0 to 255. The features
// are stored by dimension. Centres are rounded down to whole numbers, so that every sum is exact.
#include "block.h"

constexpr int CLUSTERS = 16, DIMENSIONS = 16;
static_assert(CLUSTERS * DIMENSIONS == THREADS);

__global__ void assign(const float *__restrict__ points, const float *__restrict__ centres, int *__restrict__ labels,
                       int *sums, int *sizes, int count) {
    __shared__ __align__(16) float near[CLUSTERS][DIMENSIONS];
    __shared__ int block_sums[DIMENSIONS][CLUSTERS], block_sizes[CLUSTERS];
    const int cluster = threadIdx.x / DIMENSIONS, dimension = threadIdx.x % DIMENSIONS;
    near[cluster][dimension] = centres[threadIdx.x];
    block_sums[dimension][cluster] = 0, block_sizes[cluster] = 0;
    float point[DIMENSIONS], least = INFINITY;
    for (int at = 0; at < DIMENSIONS; at++) point[at] = points[size_t(at) * count + global_thread()];
    __syncthreads();
    int label = 0;
#pragma unroll 4
    for (int other = 0; other < CLUSTERS; other++) {
        float distance = 0;
        for (int at = 0; at < DIMENSIONS; at++) distance += (point[at] - near[other][at]) * (point[at] - near[other][at]);
        if (distance < least) least = distance, label = other;
    }
    labels[global_thread()] = label;
    atomicAdd(&block_sizes[label], 1);
    for (int at = 0; at < DIMENSIONS; at++) atomicAdd(&block_sums[at][label], int(point[at]));
    __syncthreads();
    atomicAdd(&sums[threadIdx.x], block_sums[dimension][cluster]);
    if (dimension == 0) atomicAdd(&sizes[cluster], block_sizes[cluster]);
}

// One block moves the centres, and clears the sums.
__global__ void move(float *centres, int *sums, int *sizes) {
    const int size = sizes[threadIdx.x / DIMENSIONS];
    if (size > 0) centres[threadIdx.x] = sums[threadIdx.x] / size;
    __syncthreads();
    sums[threadIdx.x] = 0, sizes[threadIdx.x / DIMENSIONS] = 0;
}
