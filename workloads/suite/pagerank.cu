// PageRank with a damping of 0.85. Ranks start at 1.
#include "graph.h"

// Finds what each vertex gives to each neighbour, and resets its rank.
__global__ void share(const int *__restrict__ offsets, float *ranks, float *shares, int vertices) {
    const int vertex = global_thread();
    if (vertex >= vertices) return;
    shares[vertex] = __fdividef(0.85f * ranks[vertex], max(1, offsets[vertex + 1] - offsets[vertex]));
    ranks[vertex] = 0.15f;
}

// For skewed degrees: each edge adds to its target.
__global__ void push(const int *offsets, const int *__restrict__ neighbours, const float *__restrict__ shares, float *ranks, int vertices) {
    ByBlock::advance(offsets, vertices, [](int at) { return at; },
                     [=](int from, int edge) { atomicAdd(&ranks[neighbours[edge]], shares[from]); });
}

// For low degrees: each vertex sums over its neighbours.
__global__ void pull(const int *__restrict__ offsets, const int *__restrict__ neighbours, const float *__restrict__ shares, float *ranks, int vertices) {
    const int vertex = global_thread();
    if (vertex >= vertices) return;
    float rank = ranks[vertex];
#pragma unroll 1
    for (int edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) rank += shares[neighbours[edge]];
    ranks[vertex] = rank;
}
