// Needleman and Wunsch's scores for pairs of sequences. A launch fills one diagonal of 32x32 tiles.
// In a tile each lane has a column, and runs one row behind the lane on its left.
constexpr int MATCH = 2, MISMATCH = -1, GAP = -2;

__global__ void __launch_bounds__(32)
align(const unsigned char *__restrict__ down, const unsigned char *__restrict__ across, int *scores, int length, int diagonal) {
    __shared__ int tile[32][32], left_edge[32], letters[32];
    const int lane = threadIdx.x, top = 32 * blockIdx.x, left = 32 * diagonal - top;
    if (left < 0 || left >= length) return;
    scores += size_t(blockIdx.y) * length * length;
    const auto score = [=](int row, int column) {
        return row < 0 || column < 0 ? GAP * (row + column + 2) : scores[row * length + column];
    };
    const int letter = across[blockIdx.y * length + left + lane];
    letters[lane] = down[blockIdx.y * length + top + lane];
    left_edge[lane] = score(top + lane, left - 1);
    int above = score(top - 1, left + lane), corner = score(top - 1, left + lane - 1);
    __syncwarp();
#pragma unroll 1
    for (int row = -lane; row < 63 - lane; row++) {
        int beside = __shfl_up_sync(~0u, above, 1);
        if (row < 0 || row >= 32) continue;
        if (lane == 0) beside = left_edge[row];
        above = max(corner + (letters[row] == letter ? MATCH : MISMATCH), max(above, beside) + GAP);
        tile[row][lane] = above, corner = beside;
    }
    for (int row = 0; row < 32; row++) scores[(top + row) * length + left + lane] = tile[row][lane];
}
