// c = a * b for n by n matrices. A block of 256 threads makes a 64 by 64 tile, 4 by 4 per thread.
extern "C" __global__ void sgemm(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[16][64], b_tile[16][64];
    const int t = threadIdx.x, row = t / 16 * 4, column = t % 16 * 4;
    a += (blockIdx.y * 64 + t / 4) * n + t % 4 * 4;
    b += t / 16 * n + blockIdx.x * 64 + column;
    float sums[4][4] = {};
    for (int k = 0; k < n; k += 16, a += 16, b += 16 * n) {
        const float4 part = *(const float4 *)a;
        for (int j = 0; j < 4; j++) a_tile[t % 4 * 4 + j][t / 4] = (&part.x)[j];
        *(float4 *)&b_tile[t / 16][column] = *(const float4 *)b;
        __syncthreads();
#pragma unroll 4
        for (int step = 0; step < 16; step++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] = fmaf(a_tile[step][row + i], b_tile[step][column + j], sums[i][j]);
        __syncthreads();
    }
    c += (blockIdx.y * 64 + row) * n + blockIdx.x * 64 + column;
    for (int i = 0; i < 4; i++) *(float4 *)(c + i * n) = *(float4 *)sums[i];
}
