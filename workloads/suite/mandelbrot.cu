// Escape times around the Mandelbrot set. Neighbouring pixels leave the loop at different times.
// Every rounding is spelled out, so that the counts are the same everywhere.
__global__ void mandelbrot(int *times, int side, int most) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    const float step = __fdiv_rn(0.25f, side), real = fmaf(column, step, -0.875f), imaginary = fmaf(row, step, 0.125f);
    float x = 0, y = 0;
    int time = 0;
#pragma unroll 1
    for (; time < most && fmaf(x, x, __fmul_rn(y, y)) < 4; time++) {
        const float next = fmaf(x, x, fmaf(-y, y, real));
        y = fmaf(2 * x, y, imaginary), x = next;
    }
    times[row * side + column] = time;
}
