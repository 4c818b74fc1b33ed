#include "results/emit/cpp_data.hpp"

#include <cmath>

#include "base/json.hpp"
#include "base/pattern.hpp"
#include "model/case/npy.hpp"
#include "model/plan/plan.hpp"
#include "results/emit/cpp_helpers.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostForOneThread = 1 << 26;  // about two seconds of generating

constexpr int64_t kMostLiterals = 16;

// An expression for where element i lies in memory, or if it is ragged, within its sample.
std::string offset_of(const Layout& layout) {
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
  return terms.empty() ? "0" : join(terms, " + ");
}

// A function that gives where element i lies in memory.
std::string place_of(const Layout& layout) {
  if (layout.starts().empty()) return fmt::format("[](size_t i) {{ return {}; }}", offset_of(layout));
  return fmt::format(
      "[start = std::vector<size_t>{{{}}}](size_t i) {{ size_t b = i / {}, at = start[b] + {}; return at < "
      "start[b + "
      "1] ? at : start.back(); }}",
      join(layout.starts()), dense_strides(layout.shape())[0], offset_of(layout));
}

// For a layout that only orders its axes in another way: the one that leads from memory back to the elements.
std::optional<Layout> inverse_of(const Layout& layout) {
  if (!layout.starts().empty() || layout.may_overlap() || layout.extent() != layout.count()) return {};
  Ints axes = counting_up(std::ssize(layout.shape()));
  std::ranges::stable_sort(axes, std::greater(), [&](int64_t axis) { return layout.strides()[axis]; });
  const Ints logical = dense_strides(layout.shape());
  return Layout(map_each(axes, [&](int64_t axis) { return layout.shape()[axis]; }),
                map_each(axes, [&](int64_t axis) { return logical[axis]; }));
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

std::string CppData::by_name(const std::string& constant) {
  const auto later = first_match(constant, R"((\w+)\((\d+) /\* (\w+) \*/\))");
  if (!later) return constant;
  later_constants_[later->groups[2]] = fmt::format("{}({})", later->groups[0], later->groups[1]);
  return later->groups[2];
}

void CppData::use_engine_search(const std::vector<TensorSpec>& tensors, bool tensor_cores) {
  use("plan_for");
  tensor_cores_ = tensor_cores;
  // No engine narrows any other type.
  const auto is_f32 = [](const TensorSpec& spec) { return spec.is_input() && spec.type == DType::f32; };
  if (!tensor_cores || std::ranges::any_of(tensors, is_f32)) use("unwanted");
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
  // A fused multiply-add would change a double's last bit, which shows in no narrower type.
  const auto scaled = [&](Strings helpers, double factor, const std::string& draw) {
    if (is_short() && spec.type != DType::f64)
      return of_index(helpers, fmt::format("{} + {} * {}", cpp_real(a), cpp_real(factor), draw));
    helpers.emplace_back("scaled");
    return of_index(helpers, fmt::format("scaled({}, {}, {})", cpp_real(a), cpp_real(factor), draw));
  };
  switch (spec.data.kind) {
    case Data::Kind::normal:
      if (a == 0 && b == 1) return of_index({"bits", "unit", "normal"}, fmt::format("normal({}, i)", key));
      return scaled({"bits", "unit", "normal"}, b, fmt::format("normal({}, i)", key));
    case Data::Kind::uniform:
      return scaled({"bits", "unit"}, b - a, fmt::format("unit({}, i)", key));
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
  std::string values =
      fmt::format("host<{}>({}, {})", type_name(spec.type), spec.layout.count(), generator(spec));
  if (spec.layout.is_dense()) return values;
  if (const std::optional<Layout> back = inverse_of(spec.layout)) {
    const std::string_view start = "(size_t i) { ";
    const size_t at = values.find(start);  // a constant has no index
    return at == std::string::npos
               ? values
               : values.insert(at + start.size(), fmt::format("i = {}; ", offset_of(*back)));
  }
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
  used.insert({"check", "cudnn.h", "cmath", "cstdio", "vector"});
  if (!used.contains("descriptors")) used.insert("cstdlib");  // CUDA's headers include it too
  if (used.contains("written")) used.insert("cstring");
  std::string text;
  for (const char* header : {"cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h", "cudnn.h", "unistd.h", "algorithm",
                             "cmath", "csignal", "cstdio", "cstdlib", "cstring", "thread", "vector"}) {
    if (used.contains(header)) text += fmt::format("#include <{}>\n", header);
  }
  if (is_short())
    text += used.contains("descriptors") ? "using std::vector; using Ints = vector<int64_t>;\n"
                                         : "using std::vector;\n";
  for (const auto& [name, value] : later_constants_) text += fmt::format("#define {} {}\n", name, value);
  std::string helpers;
  for (const auto& [helper, definition] : cpp_helpers()) helpers += used.contains(helper) ? definition : "";
  text = is_short() ? replace_all(text + spelled(helpers), "\n\n", "\n") : text + helpers;
  text = replace_all(text, "IF_WANTED", used.contains("unwanted") ? "!is_unwanted(configs[i]) && " : "");
  text = replace_all(text, "WHY_UNWANTED", tensor_cores_ ? "as in PyTorch" : "TF32 is not allowed");
  text = replace_all(
      text, "UNWANTED_NOTES",
      fmt::format("notes[count] == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS{}",
                  tensor_cores_ ? "" : " ||\n        notes[count] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE"));
  // 16-bit numbers are reached through float, which cannot hold every offset or seed.
  const bool halves = used.contains("cuda_fp16.h") || used.contains("cuda_bf16.h");
  text = replace_all(text, "NARROW(value(i))",
                     halves ? "sizeof(T) < 4 ? T(float(value(i))) : T(value(i))" : "T(value(i))");
  text = replace_all(text, "WIDEN(stored)", halves ? "float(stored)" : "stored");
  return replace_all(text, "PATHS", join(paths_));
}

}  // namespace dnnrepro
