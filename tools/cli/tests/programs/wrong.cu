// Goes wrong in the way that its argument names, after a launch that works.
#include <string>

#include "check.h"

__global__ void store(int *to) { *to = 1; }
__global__ void fetch(cudaTextureObject_t texture, int *to) { *to = tex1Dfetch<int>(texture, 0); }

int main(int, char **arguments) {
    std::string way = arguments[1];
    int *value = on_device(std::vector<int>(1));
    OK(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    store<<<1, 1>>>(value);
    CHECK(on_host(value, 1)[0] == 1);
    cudaGraph_t graph;
    if (way == "call") puts(cudaGetErrorName(cudaGraphCreate(&graph, 0)));
    if (way == "instruction") fetch<<<1, 1>>>(0, value);
    if (way == "address") store<<<1, 1>>>(value + (1 << 28));
    if (way == "abort") abort();
    OK(cudaDeviceSynchronize());
    puts("passed");
    return way == "status" ? 7 : 0;
}
