#include "results/emit/cpp_helpers.hpp"

namespace dnnrepro {
namespace {

// The generators repeat the arithmetic of case/data.cpp; a test compares the bytes.
const Fields kHelpers{
    {"check", R"(
auto name(cudnnStatus_t s) { return cudnnGetErrorString(s); } auto name(cudaError_t s) { return cudaGetErrorName(s); }
#define CHECK(...) if (auto s = (__VA_ARGS__)) printf("%s: %s\n", name(s), #__VA_ARGS__), exit(1)
)"},
    {"try", "#define OR_NEXT(...) if ((__VA_ARGS__) != CUDNN_STATUS_SUCCESS) continue\n"},
    {"bits", R"(
uint64_t bits(uint64_t key, uint64_t i) {
  uint64_t z = key + (i + 1) * 0x9e3779b97f4a7c15;  // SplitMix64
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9, z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}
)"},
    {"unit", "double unit(uint64_t key, uint64_t i) { return (bits(key, i) >> 11) * 0x1p-53; }\n"},
    {"normal", R"(double normal(uint64_t key, uint64_t i) {
  return (__builtin_popcountll(bits(key, 2 * i)) - 32.5 + unit(key, 2 * i + 1)) * 0.24935149047701483;
}
)"},
    {"scaled",
     "double scaled(double a, double b, double r) { volatile double unfused = b * r; return a + unfused; "
     "}\n"},
    {"npy", R"(
const char *data_files[] = {PATHS};
template <class T> std::vector<T> read_npy(int which, long count, bool big_endian = false) {
  std::vector<T> values(count);
  FILE *file = fopen(data_files[which], "rb");  // the numbers end the file
  if (!file || fseek(file, -count * sizeof(T), SEEK_END) || !fread(&values[0], count * sizeof(T), 1, file))
    printf("cannot read %s\n", data_files[which]), exit(2);
  for (long i = 0; big_endian && i < count; ++i) std::reverse((char *)&values[i], (char *)(&values[i] + 1));
  return fclose(file), values;
}
)"},
    {"device", R"(
template <class T = char> T *device(size_t count, int fill = 0xff) {  // 0xff bytes are NaN
  void *memory;
  CHECK(cudaMalloc(&memory, count * sizeof(T) + 1));
  CHECK(cudaMemset(memory, fill, count * sizeof(T)));
  return (T *)memory;
}
)"},
    {"guarded", R"(
template <class T = char> T *device(size_t count, int fill = 0xff) {  // between guard bands of 0xff bytes
  char *memory;
  CHECK(cudaMalloc((void **)&memory, count * sizeof(T) + 8192));
  CHECK(cudaMemset(memory, 0xff, count * sizeof(T) + 8192));
  CHECK(cudaMemset(memory + 4096, fill, count * sizeof(T)));
  return (T *)(memory + 4096);
}
)"},
    {"gpu",
     R"(template <class T> T *gpu(size_t size, const std::vector<T> &values = {}) {  // the rest is NaN
  T *at;
  CHECK(cudaMalloc((void **)&at, size * sizeof(T) + 1));
  CHECK(cudaMemset(at, 0xff, size * sizeof(T)));
  CHECK(cudaMemcpy(at, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return at;
}
)"},
    {"host", R"(template <class T, class F> std::vector<T> host(size_t count, F value) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) { values[i] = NARROW(value(i)); }
  return values;
}
)"},
    {"threaded_host", R"(template <class T, class F> std::vector<T> host(size_t count, F value) {
  std::vector<T> values(count);
  std::vector<std::thread> threads;
  for (size_t t = 0; t < 16; ++t)
    threads.emplace_back([&, t] {
      for (size_t i = count * t / 16; i < count * (t + 1) / 16; ++i) values[i] = NARROW(value(i));
    });
  for (auto &thread : threads) thread.join();
  return values;
}
)"},
    {"laid_out",
     R"(template <class T, class P> std::vector<T> laid_out(const std::vector<T> &values, size_t size, P place) {
  std::vector<T> memory(size + 1);  // the last takes the elements that are not stored
  for (size_t i = 0; i < values.size(); ++i) memory[place(i)] = values[i];
  return memory.pop_back(), memory;
}
)"},
    {"upload", R"(template <class T> T *upload(const std::vector<T> &values) {
  T *memory = device<T>(values.size());
  CHECK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}
)"},
    {"shifted_upload", R"(template <class T> T *upload(const std::vector<T> &values, size_t offset = 0) {
  T *memory = device<T>(offset + values.size()) + offset;
  CHECK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}
)"},
    {"descriptors", R"(#define SET(name, type, ...) [&](void *to_) { vector values_{__VA_ARGS__}; \
  CHECK(cudnnBackendSetAttribute(to_, CUDNN_ATTR_##name, CUDNN_TYPE_##type, values_.size(), values_.data())); }
#define INTS(name, ...) SET(name, INT64, Ints{__VA_ARGS__})
#define DESC(name, ...) SET(name, BACKEND_DESCRIPTOR, __VA_ARGS__)
#define GET(d, name, type, ...) CHECK(cudnnBackendGetAttribute(d, CUDNN_ATTR_##name, CUDNN_TYPE_##type, __VA_ARGS__))
template <class... S> void *start(cudnnBackendDescriptorType_t kind, S... settings) {
  void *made;
  CHECK(cudnnBackendCreateDescriptor(kind, &made));
  return (settings(made), ...), made;
}
#define MAKE(k, ...) start(CUDNN_BACKEND_##k##_DESCRIPTOR, __VA_ARGS__, [](void *d) { CHECK(cudnnBackendFinalize(d)); })
)"},
    {"address", R"(#define ADDRESS(name, at) \
  [&](void *to_) { CHECK(cudnnBackendSetAttribute(to_, CUDNN_ATTR_##name, CUDNN_TYPE_VOID_PTR, 1, at)); }
)"},
    // These two choose as EngineSearch::first_that_works does.
    {"unwanted", R"(bool is_unwanted(void *config) {
  void *engine = start(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  int64_t count;
  int notes[16];
  GET(config, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &count, &engine);
  GET(engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, 16, &count, notes);  // WHY_UNWANTED
  while (count-- > 0) { if (UNWANTED_NOTES) return true; }
  return false;
}
)"},
    {"plan_for", R"(void *plan_for(cudnnHandle_t handle, void *graph) {
  void *configs[32];
  int64_t count;
  cudnnStatus_t last{};
  for (auto mode : {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK}) {  // the first engine that works
    for (void *&config : configs) config = start(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    void *list = MAKE(ENGINEHEUR, DESC(ENGINEHEUR_OPERATION_GRAPH, graph), SET(ENGINEHEUR_MODE, HEUR_MODE, mode));
    GET(list, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 32, &count, configs);
    for (int i = 0; i < count && i < 32; ++i) {
      void *plan = start(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, SET(EXECUTION_PLAN_HANDLE, HANDLE, handle),
            DESC(EXECUTION_PLAN_ENGINE_CONFIG, configs[i]));
      if (IF_WANTED(last = cudnnBackendFinalize(plan)) == CUDNN_STATUS_SUCCESS) return plan;
    }
  }
  printf("%s: no engine takes the graph\n", name(last ? last : CUDNN_STATUS_NOT_SUPPORTED)), exit(1);
}
)"},
    {"written",
     R"(template <class T> bool is_written(T value, uint64_t poison = -1) { return memcmp(&value, &poison, sizeof value); }
)"},
    {"expect", R"(
int wrong = 0;
struct Expected { long long at; double value, limit; };
template <class T> void expect(const char *label, const T *tensor, std::vector<Expected> elements) {
  for (auto [at, value, limit] : elements) {
    T stored;
    CHECK(cudaMemcpy(&stored, tensor + at, sizeof stored, cudaMemcpyDefault));
    double got = WIDEN(stored);
    if (got == value || std::abs(got - value) <= limit || (std::isnan(got) && std::isnan(value))) continue;
    wrong = printf("%s[%lld] is %.9g, expected %.9g (limit %.2g)\n", label, at, got, value, limit) > 0;
  }
}
)"},
    {"expect_or_overflow",
     R"(// A sum that may overflow on its way must be written, and be right if it is finite.
template <class T> void expect_or_overflow(const char *label, const T *tensor, std::vector<Expected> elements) {
  for (Expected element : elements) {
    T stored;
    CHECK(cudaMemcpy(&stored, tensor + element.at, sizeof stored, cudaMemcpyDefault));
    if (std::isfinite(WIDEN(stored)) || !is_written(stored)) expect(label, tensor, {element});
  }
}
)"},
};

}  // namespace

const Fields& cpp_helpers() { return kHelpers; }

}  // namespace dnnrepro
