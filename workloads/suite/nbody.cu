// The pull of all bodies on each other, after Nyland et al., GPU Gems 3, chapter 31. A block takes
// 32 bodies, and each of its 4 warps a quarter of every tile of the others. `w` is the mass.
constexpr int WARPS = 4, TILE = 32 * WARPS;

__global__ void __launch_bounds__(TILE) nbody(const float4 *__restrict__ bodies, float4 *__restrict__ pulls, int count, float softening) {
    __shared__ float4 tile[WARPS][32];
    const int lane = threadIdx.x, warp = threadIdx.y;
    const float4 body = bodies[blockIdx.x * 32 + lane];
    float4 pull = {};
    for (int first = 0; first < count; first += TILE) {
        tile[warp][lane] = bodies[first + warp * 32 + lane];
        __syncwarp();
#pragma unroll 16
        for (int at = 0; at < 32; at++) {
            const float4 other = tile[warp][at];
            const float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
            float inverse;
            asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(softening + x * x + y * y + z * z));
            const float strength = other.w * inverse * inverse * inverse;
            pull.x += x * strength, pull.y += y * strength, pull.z += z * strength;
        }
        __syncwarp();
    }
    tile[warp][lane] = pull;
    __syncthreads();
    if (warp > 0) return;
    for (int other = 1; other < WARPS; other++)
        pull.x += tile[other][lane].x, pull.y += tile[other][lane].y, pull.z += tile[other][lane].z;
    pulls[blockIdx.x * 32 + lane] = pull;
}
