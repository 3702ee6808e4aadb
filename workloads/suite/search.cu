// For each query, the position of the first sorted key that is not less: a thread's binary search.
#include "block.h"

__global__ void search(const int *__restrict__ keys, const int *__restrict__ queries, int *__restrict__ positions, int count) {
    const int query = queries[global_thread()];
    int low = 0, high = count;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (keys[middle] < query) low = middle + 1;
        else high = middle;
    }
    positions[global_thread()] = low;
}
