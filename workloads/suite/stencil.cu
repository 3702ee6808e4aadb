// A step of heat conduction with sources, on 7 points in three dimensions with insulated walls.
// A thread marches through 8 planes, and keeps the plane below and above in registers.
constexpr int PLANES = 8;

__global__ void stencil(const float *__restrict__ heat, const float *__restrict__ power, float *__restrict__ next, int side, int depth) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, first = blockIdx.z * PLANES, plane = side * side;
    const int west = x > 0 ? -1 : 0, east = x < side - 1 ? 1 : 0, south = y > 0 ? -side : 0, north = y < side - 1 ? side : 0;
    int at = first * plane + y * side + x;
    float here = heat[at], below = first > 0 ? heat[at - plane] : here;
#pragma unroll
    for (int z = first; z < first + PLANES; z++, at += plane) {
        const float above = z < depth - 1 ? heat[at + plane] : here;
        const float around = heat[at + west] + heat[at + east] + heat[at + south] + heat[at + north] + below + above;
        next[at] = here + 0.125f * (around - 6 * here) + power[at];
        below = here, here = above;
    }
}
