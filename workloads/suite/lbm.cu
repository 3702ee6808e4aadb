// A step of lattice Boltzmann flow (D2Q9, BGK collisions) on a torus. Each cell pulls from its
// neighbours, and each direction has an array of its own.
__global__ void lbm(const float *__restrict__ cells, float *__restrict__ next, int width, int height, float omega) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, plane = width * height;
    const int columns[3] = {x + 1 < width ? x + 1 : 0, x, x > 0 ? x - 1 : width - 1};
    const int rows[3] = {y + 1 < height ? y + 1 : 0, y, y > 0 ? y - 1 : height - 1};
    float f[9], density = 0, u = 0, v = 0;
#pragma unroll
    for (int way = 0; way < 9; way++) {
        f[way] = cells[way * plane + rows[way / 3] * width + columns[way % 3]];
        density += f[way], u += (way % 3 - 1) * f[way], v += (way / 3 - 1) * f[way];
    }
    u = __fdividef(u, density), v = __fdividef(v, density);
    const float still = 1 - 1.5f * (u * u + v * v);
#pragma unroll
    for (int way = 0; way < 9; way++) {
        const float weight = way == 4 ? 4.f / 9 : way % 2 ? 1.f / 9 : 1.f / 36, along = (way % 3 - 1) * u + (way / 3 - 1) * v;
        const float equilibrium = weight * density * (still + along * (3 + 4.5f * along));
        next[way * plane + y * width + x] = f[way] + omega * (equilibrium - f[way]);
    }
}
