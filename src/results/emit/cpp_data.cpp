#include "results/emit/cpp_data.hpp"

#include <cmath>

#include "base/json.hpp"
#include "model/case/flow.hpp"
#include "model/case/npy.hpp"
#include "model/plan/plan.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostForOneThread = 1 << 26;  // about two seconds of generating

constexpr int64_t kMostLiterals = 16;

// In the order in which they are printed.
// They repeat the arithmetic of case/data.cpp; a test compares the bytes.
const Fields kHelpers{
    {"check", R"(
const char *name(cudnnStatus_t status) { return cudnnGetErrorString(status); }
const char *name(cudaError_t status) { return cudaGetErrorName(status); }
#define CHECK(...) if (auto s = (__VA_ARGS__)) printf("%s: %s\n", name(s), #__VA_ARGS__), exit(1)
)"},
    {"try", "#define OR_NEXT(...) if ((__VA_ARGS__) != CUDNN_STATUS_SUCCESS) continue\n"},
    {"set", R"(#define SET(descriptor, name, type, ...) \
  CHECK(cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, __VA_ARGS__))
)"},
    {"bits", R"(
uint64_t bits(uint64_t key, uint64_t i) {  // SplitMix64
  uint64_t z = key + (i + 1) * 0x9e3779b97f4a7c15;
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
     R"(template <class T> T *gpu(size_t count, const std::vector<T> &values = {}) {  // the rest is NaN
  T *memory;
  CHECK(cudaMalloc((void **)&memory, count * sizeof(T) + 1));
  CHECK(cudaMemset(memory, 0xff, count * sizeof(T)));
  CHECK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}
)"},
    {"host", R"(template <class T, class F> std::vector<T> host(size_t count, F value) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = NARROW(value(i));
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
};

// Where element i lies in memory.
std::string place_of(const Layout& layout) {
  const Ints logical = dense_strides(layout.shape());
  const bool ragged = !layout.starts().empty();
  Strings terms;
  for (size_t axis = ragged ? 1 : 0; axis < logical.size(); ++axis) {
    if (layout.shape()[axis] == 1) continue;
    std::string term = logical[axis] == 1 ? "i" : fmt::format("i / {}", logical[axis]);
    if (ragged || !terms.empty()) term += fmt::format(" % {}", layout.shape()[axis]);
    terms.push_back(layout.strides()[axis] == 1 ? term
                                                : fmt::format("{} * {}", term, layout.strides()[axis]));
  }
  if (ragged) {
    terms.insert(terms.begin(), "start[b]");
    return fmt::format(
        "[start = std::vector<size_t>{{{}}}](size_t i) {{ size_t b = i / {}, at = {}; return at < start[b + "
        "1] ? at : start.back(); }}",
        join(layout.starts()), logical[0], join(terms, " + "));
  }
  return fmt::format("[](size_t i) {{ return {}; }}", join(terms, " + "));
}

}  // namespace

void CppData::use_type(const std::string& name) {
  if (name == "__half") use("cuda_fp16.h");
  if (name == "__nv_bfloat16") use("cuda_bf16.h");
  if (name.starts_with("__nv_fp8")) used_.insert({"cuda_fp8.h", "cuda_fp16.h"});
}

std::string CppData::type_name(DType type) {
  use_type(cpp_type_name(type));
  return cpp_type_name(type);
}

std::string CppData::file_reader(const TensorSpec& spec) {
  const NpyFormat format = NpyFile(spec.data.path, spec.layout.shape()).format();
  const std::string type = format.kind != 'f'
                               ? fmt::format("{}int{}_t", format.kind == 'i' ? "" : "u", 8 * format.size)
                               : type_name(format.size == 2   ? DType::f16
                                           : format.size == 4 ? DType::f32
                                                              : DType::f64);
  used_.insert({"npy", "algorithm"});
  paths_.push_back(files_.literal(spec));
  return fmt::format("[list = read_npy<{}>({}, {}{})](size_t i) {{ return {}(list[{}]); }}", type,
                     paths_.size() - 1, spec.layout.count(), format.big_endian ? ", true" : "",
                     type == "__half" ? "float" : "double",
                     format.layout.is_dense() ? "i" : "(" + place_of(format.layout) + ")(i)");
}

std::string CppData::generator(const TensorSpec& spec) {
  if (files_.loads(spec)) return file_reader(spec);
  const std::string key = fmt::format("{:#x}", data_key(seed_, spec.name));
  const Reals numbers = listed_numbers(spec);
  const double a = numbers.front();
  const double b = numbers.back();
  const auto of_index = [&](const Strings& helpers, const std::string& expression) {
    used_.insert(helpers.begin(), helpers.end());
    return fmt::format("[](size_t i) {{ return {}; }}", expression);
  };
  switch (spec.data.kind) {
    case Data::Kind::normal:
      if (a == 0 && b == 1) return of_index({"bits", "unit", "normal"}, fmt::format("normal({}, i)", key));
      return of_index({"bits", "unit", "normal", "scaled"},
                      fmt::format("scaled({}, {}, normal({}, i))", cpp_real(a), cpp_real(b), key));
    case Data::Kind::uniform:
      return of_index({"bits", "unit", "scaled"},
                      fmt::format("scaled({}, {}, unit({}, i))", cpp_real(a), cpp_real(b - a), key));
    case Data::Kind::integers:
      return of_index({"bits"}, fmt::format("{} + double(bits({}, i) % {})", cpp_real(a), key,
                                            cpp_real(std::max(b - a + 1, 1.0))));
    case Data::Kind::sparse:
      return of_index({"bits"},
                      fmt::format("bits({0}, i) / 2 % {1} != {2} ? {3} : bits({0}, i) % 2 ? -1.0 : 1.0", key,
                                  static_cast<int64_t>(a), static_cast<int64_t>(numbers[1]), cpp_real(b)));
    case Data::Kind::simplex:
      return of_index(
          {"bits", "unit"},
          fmt::format("(1 + unit({0}, i) - unit({0}, i - i % {1} + (i + 1) % {1})) / {1}", key, cpp_real(a)));
    case Data::Kind::constant:
      return fmt::format("[](size_t) {{ return {}; }}", cpp_real(a));
    default:
      return fmt::format("[list = std::vector<double>{{{}}}](size_t i) {{ return list[i{}]; }}",
                         join(map_each(numbers, cpp_real)),
                         spec.data.kind == Data::Kind::cycle ? " % list.size()" : "");
  }
}

std::optional<std::string> CppData::literal_values(const TensorSpec& spec) {
  // fp8 has no implicit conversion.
  if (!is_short() || files_.loads(spec) || (is_real(spec.type) && size_of(spec.type) == 1)) return {};
  const std::string type = type_name(spec.type);
  const auto literal = [&](double number) {
    // An integer would be ambiguous for the 16-bit types.
    const std::string text = cpp_real(number);
    return size_of(spec.type) == 2 && text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0"
                                                                                                 : text;
  };
  const Data::Kind kind = spec.data.kind;

  if (kind == Data::Kind::constant || (spec.data.is_drawn() && any_values_)) {
    const Reals& n = spec.data.numbers;
    TensorSpec one = input_spec(spec.name, spec.type, Layout({1}));
    one.data = {Data::Kind::constant,
                {kind == Data::Kind::normal                                  ? n[0] + n[1]
                 : kind == Data::Kind::uniform                               ? (n[0] + 3 * n[1]) / 4
                 : kind == Data::Kind::simplex || kind == Data::Kind::sparse ? 1 / n[0]
                                                                             : n[0]}};
    return fmt::format("std::vector<{}>({}, {})", type, spec.layout.extent(),
                       literal(stored_numbers(one, 0)[0]));
  }
  if (spec.layout.extent() > kMostLiterals) return {};
  return fmt::format("std::vector<{}>{{{}}}", type, join(map_each(stored_numbers(spec, seed_), literal)));
}

std::string CppData::host_values(const TensorSpec& spec) {
  if (const std::optional<std::string> literal = literal_values(spec)) return *literal;
  use("host");
  if (spec.layout.count() > kMostForOneThread) used_.insert({"threaded_host", "thread"});
  const std::string values =
      fmt::format("host<{}>({}, {})", type_name(spec.type), spec.layout.count(), generator(spec));
  if (spec.layout.is_dense()) return values;
  use("laid_out");
  return fmt::format("laid_out({}, {}, {})", values, spec.layout.extent(), place_of(spec.layout));
}

std::string CppData::allocation(const TensorSpec& spec, int64_t offset, bool on_host) {
  const std::string type = type_name(spec.type);
  const int64_t extent = spec.layout.extent();
  if (!spec.is_input()) {
    const char* helper = has_one_helper() ? "gpu" : "device";
    use(helper);
    return offset == 0 ? fmt::format("{}<{}>({})", helper, type, extent)
                       : fmt::format("{0}<{1}>({2} + {3}) + {2}", helper, type, offset, extent);
  }
  const std::string values = host_values(spec);
  if (on_host) return values;
  if (has_one_helper() && offset == 0) {
    use("gpu");
    const std::string listing = fmt::format("std::vector<{}>{{", type);
    return values.starts_with(listing)
               ? fmt::format("gpu<{}>({}, {})", type, extent, values.substr(listing.size() - 1))
               : fmt::format("gpu({}, {})", extent, values);
  }
  used_.insert({"device", offset == 0 ? "upload" : "shifted_upload"});
  return offset == 0 ? fmt::format("upload({})", values) : fmt::format("upload({}, {})", values, offset);
}

std::string CppData::raw_allocation(const std::string& bytes, bool zeroed) {
  use(has_one_helper() ? "gpu" : "device");
  if (!has_one_helper()) return fmt::format("device({}{})", bytes, zeroed ? ", 0" : "");
  return zeroed ? fmt::format("gpu({0}, std::vector<char>({0}))", bytes)
                : fmt::format("gpu<char>({})", bytes);
}

std::string CppData::prelude() const {
  std::set<std::string> used = used_;
  if (used.contains("guarded")) used.erase("device");
  if (used.contains("threaded_host")) used.erase("host");
  if (used.contains("shifted_upload")) used.erase("upload");
  used.insert({"check", "cudnn.h", "cmath", "cstdio", "cstdlib", "vector"});
  std::string text;
  for (const char* header : {"cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h", "cudnn.h", "unistd.h", "algorithm",
                             "cmath", "csignal", "cstdio", "cstdlib", "thread", "vector"}) {
    if (used.contains(header)) text += fmt::format("#include <{}>\n", header);
  }
  for (const auto& [helper, definition] : kHelpers) text += used.contains(helper) ? definition : "";
  if (is_short())
    text =
        replace_all(replace_all(spelled(text), "\n\n", "\n"), "<vector>\n", "<vector>\nusing std::vector;\n");
  // 16-bit numbers are reached through float, which cannot hold every offset or seed.
  const bool halves = used.contains("cuda_fp16.h") || used.contains("cuda_bf16.h");
  text = replace_all(text, "NARROW(value(i))",
                     halves ? "sizeof(T) < 4 ? T(float(value(i))) : T(value(i))" : "T(value(i))");
  text = replace_all(text, "WIDEN(stored)", halves ? "float(stored)" : "stored");
  return replace_all(text, "PATHS", join(paths_));
}

}  // namespace dnnrepro
