// Counts the objects that a square touches, in a hierarchy of bounding boxes. Each thread walks the
// tree with a stack in local memory, as in Karras, "Thinking Parallel", 2012. Node n has the children
// 2n and 2n + 1, and a box is its lowest x and y and then its highest.
#include "block.h"

__global__ void collide(const int4 *__restrict__ boxes, const int2 *__restrict__ corners, int *__restrict__ counts, int leaves, int side) {
    const int2 corner = corners[global_thread()];
    const auto touches = [=](int4 box) { return box.x <= corner.x + side && corner.x <= box.z && box.y <= corner.y + side && corner.y <= box.w; };
    int stack[32], depth = 0, count = 0;
    for (int node = 1;;) {
        const bool left = touches(boxes[2 * node]), right = touches(boxes[2 * node + 1]), is_last = 2 * node >= leaves;
        if (is_last) count += left + right;
        if (!is_last && (left || right)) {
            if (left && right) stack[depth++] = 2 * node + 1;
            node = 2 * node + !left;
        } else if (depth > 0) {
            node = stack[--depth];
        } else {
            break;
        }
    }
    counts[global_thread()] = count;
}
