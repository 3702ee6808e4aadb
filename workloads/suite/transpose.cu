// Transposes a square matrix through tiles of shared memory, whose padding avoids bank conflicts.
__global__ void transpose(const float *__restrict__ in, float *__restrict__ out, int n) {
    __shared__ float tile[32][33];
    const int x = threadIdx.x, y = threadIdx.y;
    for (int row = 0; row < 32; row += 8) tile[y + row][x] = in[(blockIdx.y * 32 + y + row) * n + blockIdx.x * 32 + x];
    __syncthreads();
    for (int row = 0; row < 32; row += 8) out[(blockIdx.x * 32 + y + row) * n + blockIdx.y * 32 + x] = tile[x][y + row];
}
