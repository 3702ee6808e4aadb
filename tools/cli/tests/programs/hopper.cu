// A cluster launch, and a tensor map that the program encodes.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/ptx>

#include "check.h"

__global__ void ask_neighbour(int *values) {
    __shared__ int own;
    auto cluster = cooperative_groups::this_cluster();
    own = 10 * blockIdx.x;
    cluster.sync();
    values[blockIdx.x] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
    cluster.sync();
}

__global__ void copy_tile(const __grid_constant__ CUtensorMap map, int *tile) {
    namespace ptx = cuda::ptx;
    __shared__ alignas(128) int staged[32];
    __shared__ uint64_t arrived;
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(&arrived, 1);
        ptx::fence_proxy_async();
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, 128);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, staged, &map, {8, 2}, &arrived);
    }
    __syncthreads();
    while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) {}
    tile[threadIdx.x] = staged[threadIdx.x];
}

int main() {
    std::vector<int> rising(256);
    for (int i = 0; i < 256; i++) rising[i] = i;
    int *matrix = on_device(rising), *values = on_device(rising), clusters;

    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t launch = {4, 32, 0, nullptr, &pairs, 1};
    OK(cudaOccupancyMaxActiveClusters(&clusters, ask_neighbour, &launch));
    CHECK(clusters > 0);
    OK(cudaLaunchKernelEx(&launch, ask_neighbour, values));
    CHECK(on_host(values, 4) == std::vector<int>({10, 0, 30, 20}));

    decltype(cuTensorMapEncodeTiled) *encode;
    OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
    CUtensorMap map;
    cuuint64_t sizes[] = {16, 16}, strides[] = {64};
    cuuint32_t box[] = {8, 4}, steps[] = {1, 1};
    CHECK(encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                 CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
    copy_tile<<<1, 32>>>(map, values);
    auto tile = on_host(values, 32);
    for (int i = 0; i < 32; i++) CHECK(tile[i] == 16 * (2 + i / 8) + 8 + i % 8);
    puts("passed");
}
