// A hash join on unique keys, with open addressing and linear probing. A slot has a key above its
// row plus 1, and is 0 while it is free.
#include "block.h"
#include "mix.h"

__global__ void build(const unsigned *__restrict__ keys, unsigned long long *table, unsigned slots) {
    const unsigned row = global_thread(), key = keys[row];
    const unsigned long long entry = (unsigned long long)key << 32 | row + 1;
    for (unsigned slot = __umulhi(mix(key), slots); atomicCAS(&table[slot], 0, entry) != 0;) slot = slot + 1 < slots ? slot + 1 : 0;
}

// Gives the row with each key, or -1.
__global__ void probe(const unsigned *__restrict__ keys, const unsigned long long *__restrict__ table, int *__restrict__ matches, unsigned slots) {
    const unsigned key = keys[global_thread()];
    unsigned slot = __umulhi(mix(key), slots);
    unsigned long long entry;
    while ((entry = table[slot]) != 0 && entry >> 32 != key) slot = slot + 1 < slots ? slot + 1 : 0;
    matches[global_thread()] = int(entry) - 1;
}
