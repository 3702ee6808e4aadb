// The measuring kit: times the kernels of this folder on the first GPU.
//
// Each line of its input is a question, and gets a line with the figure and the SM's clock in MHz.
// Built with -DPROBE, it prints only the GPU's architecture and name.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

static cudaDeviceProp device;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

#ifdef PROBE
int main() {
    check(cudaGetDeviceProperties(&device, 0));
    printf("sm_%d%d %s\n", device.major, device.minor, device.name);
}
#else
#include "bandwidth.cu"
#include "latency.cu"
#include "stream.cu"

static u32 *out;
// A real card needs runs of milliseconds. A simulated one has no noise, and is far slower.
static int effort;

struct Zeros {
    char *start;
    explicit Zeros(size_t bytes) {
        check(cudaMalloc(&start, bytes));
        check(cudaMemset(start, 0, bytes));
    }
    ~Zeros() { cudaFree(start); }
    template <class T> operator T *() const { return reinterpret_cast<T *>(start); }
};

static u32 reported(int word) {
    u32 value;
    check(cudaGetLastError());
    check(cudaMemcpy(&value, out + word, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

// The shortest of a few runs.
template <class Launch> static double seconds(Launch launch) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
    float least = 1e9, milliseconds;
    for (int run = 0; run < (effort > 1 ? 7 : 1); run++) {
        check(cudaEventRecord(start));
        launch();
        check(cudaGetLastError()), check(cudaEventRecord(end)), check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&milliseconds, start, end));
        least = std::min(least, milliseconds);
    }
    cudaEventDestroy(start), cudaEventDestroy(end);
    return least / 1e3;
}

// The seconds of each repeat, from two lengths, which leaves out the cost of launching.
template <class Launch> static double slope(int repeats, Launch launch) {
    launch(repeats);
    const double shorter = seconds([&] { launch(repeats); });
    return (seconds([&] { launch(3 * repeats); }) - shorter) / (2 * repeats);
}

KERNEL compare_clocks(int trips, u32 *out) {
    u64 before, after;
    float x = trips;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(before));
    const u32 start = tick();
    for (int trip = 0; trip < trips; trip++) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
    report(out, tick() - start, x);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(after));
    out[1] = after - before;
}

static double megahertz() {
    compare_clocks<<<1, 1>>>(10000 * effort, out);
    return 1e3 * reported(0) / reported(1);
}

// A random cycle with one link in each line.
static double chase_latency(size_t bytes) {
    // No simulation has the time for laps of a ring that L2 cannot hold. A short one that L2 has lost misses as often.
    const size_t beyond_l2 = 2 * size_t(device.l2CacheSize);
    const bool is_cold = effort == 1 && bytes > beyond_l2;
    if (is_cold) bytes = std::min(bytes, size_t(64) << 20);
    const size_t links = bytes / 128;
    Zeros ring(bytes);
    std::vector<u64> order(links), words(16 * links);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    for (size_t i = 0; i < links; i++) words[16 * order[i]] = u64(ring.start) + 128 * order[(i + 1) % links];
    check(cudaMemcpy(ring.start, words.data(), 8 * words.size(), cudaMemcpyHostToDevice));
    Zeros other(is_cold ? beyond_l2 : 1);
    if (is_cold) check(cudaMemcpy(other.start, std::vector<char>(beyond_l2).data(), beyond_l2, cudaMemcpyHostToDevice));
    const int laps = is_cold ? 0 : bytes <= 512 << 10 ? 6 : 2, trips = 96 * std::min(effort, 32);
    chase_ca<<<1, 1>>>(u64(ring.start), laps * links / 32 + 1, trips, out);
    return reported(0) / (32.0 * trips);
}

// The largest footprint, in KiB, at which a chase is less than half as slow again as in a small one.
static double l1_capacity() {
    const double limit = 1.5 * chase_latency(2 << 10);
    size_t fits = 2, misses = 512;
    while (misses - fits > 1) {
        const size_t middle = (fits + misses) / 2;
        (chase_latency(middle << 10) < limit ? fits : misses) = middle;
    }
    return fits;
}

static double shared_latency() {
    chase_shared<<<1, 1>>>(129, out);
    return reported(0) / (128 * 16.0);
}

static double device_attribute(const std::string &name) {
    const std::map<std::string, std::pair<cudaDeviceAttr, double>> all = {
        {"sms", {cudaDevAttrMultiProcessorCount, 1}}, {"l2_size", {cudaDevAttrL2CacheSize, 1024}},
        {"dram_bus", {cudaDevAttrGlobalMemoryBusWidth, 1}}, {"dram_clock", {cudaDevAttrMemoryClockRate, 1000}}};
    int value;
    check(cudaDeviceGetAttribute(&value, all.at(name).first, 0));
    return value / all.at(name).second;
}

static double reread_bandwidth(size_t footprint) {
    const std::map<int, decltype(&reread_pairs_512)> unrolled = {
        {128, reread_pairs_128_1}, {256, reread_pairs_256_1}, {512, reread_pairs_512_1}, {1024, reread_pairs_512_2},
        {2048, reread_pairs_512_4}, {4096, reread_pairs_512_8}, {8192, reread_pairs_512_16}};
    // A simulated run reads only the start of each half of a large buffer.
    const size_t bytes = effort > 1 ? footprint : std::min(footprint, size_t(512) << 10);
    const int n = bytes / 8, sms = device.multiProcessorCount;
    const auto kernel = unrolled.count(n) ? unrolled.at(n) : reread_pairs_512;
    Zeros data(footprint);
    const auto launch = [&](int repeats) { kernel<<<sms, std::min(n, 512)>>>(data, n, footprint / 8, repeats, 0, out); };
    return bytes * sms / slope(std::max<size_t>(1, effort * (128 << 10) / bytes), launch) / 1e9;
}

// Unused shared memory limits the blocks on each SM.
static double stream_bandwidth(const std::string &name, int threads, int per_sm) {
    const std::map<std::string, std::pair<decltype(&stream_init), int>> all = {
        {"init", {stream_init, 1}}, {"read", {stream_read, 1}}, {"scale", {stream_scale, 2}},
        {"triad", {stream_triad, 4}}, {"3pt", {stream_3pt, 2}}, {"5pt", {stream_5pt, 2}}};
    const auto kernel = all.at(name).first;
    const int shared = device.sharedMemPerMultiprocessor / (per_sm + 1) + 1024, wave = per_sm * device.multiProcessorCount;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
    // On a real card each array of the shorter run has 256 MiB, which no L2 holds.
    const int waves = effort > 1 ? (32 << 20) / (wave * threads) : 2;
    const size_t each = size_t(5) * waves * wave * threads + 64;
    Zeros data(4 * 8 * each);
    double *a = static_cast<double *>(data) + 32;
    const auto launch = [&](int count) {
        kernel<<<count * wave, threads, shared>>>(a, a + each, a + 2 * each, a + 3 * each, u64(count) * wave * threads, false, out);
        // Each launch of a simulated run gets lines that none before it has touched.
        if (effort == 1) a += count * wave * threads;
    };
    return 8.0 * all.at(name).second * wave * threads / slope(waves, launch) / 1e9;
}

static double load_seconds(const std::string &type, int stride) {
    Zeros data(1 << 20);
    const auto launch = [&](int trips) {
        if (type == "float") strided_float<<<1, 1024>>>(data, stride, trips, 0, out);
        else strided_double<<<1, 1024>>>(data, stride, trips, 0, out);
    };
    return slope(16 * effort, launch) / (32 * 8);
}

int main() {
    check(cudaGetDeviceProperties(&device, 0));
    effort = strncmp(device.name, "cyclewarp", 9) == 0 ? 1 : 256;
    Zeros room(64 << 10);
    out = room;
    // This brings a real card to its clock.
    for (int run = 1; run < effort; run++) megahertz();
    std::string quantity, name;
    for (size_t first, second; std::cin >> quantity >> name >> first >> second;) {
        const double clock = megahertz();
        const double figure = quantity == "chase_latency"      ? chase_latency(first)
                              : quantity == "l1_capacity"      ? l1_capacity()
                              : quantity == "load_latency"     ? shared_latency()
                              : quantity == "device_attribute" ? device_attribute(name)
                              : quantity == "reread_bandwidth" ? reread_bandwidth(first)
                              : quantity == "stream_bandwidth" ? stream_bandwidth(name, first, second)
                                                               : load_seconds(name, first) * clock * 1e6;
        printf("%.6g %.0f\n", figure, clock);
        fflush(stdout);
    }
}
#endif
