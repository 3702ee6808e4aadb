// One level of a breadth-first search with a queue. A vertex of level 0 is unvisited.
#include "graph.h"

template <class Mapping>
__device__ void expand(const int *offsets, const int *__restrict__ neighbours, int *levels,
                       const int *__restrict__ frontier, int *next, int *counts, int level) {
    Mapping::advance(offsets, counts[level - 1], [=](int at) { return frontier[at]; }, [=](int, int edge) {
        const int to = neighbours[edge];
        if (levels[to] == 0 && atomicCAS(&levels[to], 0, level + 1) == 0) next[atomicAdd(&counts[level], 1)] = to;
    });
}

__global__ void bfs_by_thread(const int *offsets, const int *neighbours, int *levels, const int *frontier, int *next, int *counts, int level) {
    expand<ByThread>(offsets, neighbours, levels, frontier, next, counts, level);
}

__global__ void bfs_by_block(const int *offsets, const int *neighbours, int *levels, const int *frontier, int *next, int *counts, int level) {
    expand<ByBlock>(offsets, neighbours, levels, frontier, next, counts, level);
}
