// One round of Bellman and Ford's shortest paths, over the vertices whose distance has just fallen.
// `queued` has the last round that put a vertex into the queue, so that no round does so twice.
#include "graph.h"

struct Graph {
    const int *__restrict__ offsets, *__restrict__ neighbours, *__restrict__ weights;
};

template <class Mapping>
__device__ void relax(Graph graph, int *distances, int *queued, const int *__restrict__ frontier, int *next, int *counts, int round) {
    Mapping::advance(graph.offsets, counts[round - 1], [=](int at) { return frontier[at]; }, [=](int from, int edge) {
        const int to = graph.neighbours[edge], distance = distances[from] + graph.weights[edge];
        if (distance < distances[to] && distance < atomicMin(&distances[to], distance) && atomicExch(&queued[to], round) != round)
            next[atomicAdd(&counts[round], 1)] = to;
    });
}

__global__ void sssp_by_thread(Graph graph, int *distances, int *queued, const int *frontier, int *next, int *counts, int round) {
    relax<ByThread>(graph, distances, queued, frontier, next, counts, round);
}

__global__ void sssp_by_block(Graph graph, int *distances, int *queued, const int *frontier, int *next, int *counts, int round) {
    relax<ByBlock>(graph, distances, queued, frontier, next, counts, round);
}
