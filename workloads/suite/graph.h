// The edges of a frontier, in a graph of compressed rows.
#include "block.h"

// For low degrees: a thread takes a vertex. `vertex_at` gives the frontier's vertices.
struct ByThread {
    template <class Vertex, class Visit>
    __device__ static void advance(const int *__restrict__ offsets, int count, Vertex vertex_at, Visit visit) {
        for (int at = global_thread(); at < count; at += gridDim.x * THREADS) {
            const int vertex = vertex_at(at), end = offsets[vertex + 1];
#pragma unroll 1
            for (int edge = offsets[vertex]; edge < end; edge++) visit(vertex, edge);
        }
    }
};

// For skewed degrees: a block takes 256 vertices and deals their edges out evenly, as in
// Davidson et al., "Work-efficient parallel GPU methods for single-source shortest paths", 2014.
struct ByBlock {
    template <class Vertex, class Visit>
    __device__ static void advance(const int *__restrict__ offsets, int count, Vertex vertex_at, Visit visit) {
        __shared__ int vertices[THREADS], first_edges[THREADS], edges_before[THREADS];
        for (int first = blockIdx.x * THREADS; first < count; first += gridDim.x * THREADS) {
            int degree = 0, edges;
            if (first + threadIdx.x < count) {
                const int vertex = vertices[threadIdx.x] = vertex_at(first + threadIdx.x);
                first_edges[threadIdx.x] = offsets[vertex];
                degree = offsets[vertex + 1] - offsets[vertex];
            }
            edges_before[threadIdx.x] = block_exclusive_sum(degree, edges);
            __syncthreads();
#pragma unroll 1
            for (int edge = threadIdx.x; edge < edges; edge += THREADS) {
                int owner = 0;
                for (int step = THREADS / 2; step > 0; step /= 2)
                    if (edges_before[owner + step] <= edge) owner += step;
                visit(vertices[owner], first_edges[owner] + edge - edges_before[owner]);
            }
            __syncthreads();
        }
    }
};

// Scatters the sources over the graph, marks each with `mark`, and makes them the first frontier.
__global__ void place_sources(int *marks, int mark, int *frontier, int *counts, int sources, int vertices) {
    const unsigned source = global_thread();
    if (source >= sources) return;
    frontier[source] = source * 2654435761u % vertices;
    marks[frontier[source]] = mark;
    if (source == 0) counts[0] = sources;
}
