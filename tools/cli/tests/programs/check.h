// What the test programs share. Each prints "passed" as its last line.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(condition)                                           \
    do {                                                           \
        if (!(condition)) {                                        \
            printf("line %d: not so: %s\n", __LINE__, #condition); \
            exit(3);                                               \
        }                                                          \
    } while (0)
#define OK(call) CHECK((call) == cudaSuccess)

template <class T> T *on_device(const std::vector<T> &values) {
    T *pointer;
    OK(cudaMalloc(&pointer, values.size() * sizeof(T)));
    OK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return pointer;
}

template <class T> std::vector<T> on_host(const T *pointer, size_t count) {
    std::vector<T> values(count);
    OK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}
