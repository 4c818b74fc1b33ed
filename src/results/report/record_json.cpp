#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <variant>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/json_reader.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxRecordBytes = size_t{256} << 20;

// JSON text held in a string.
struct Embedded {
  std::string& text;
};

// Each type lists its fields once, for both directions.
template <class Visit>
void each_field(Gpu& g, Visit&& f) {
  f("index", g.index), f("name", g.name), f("pci", g.pci), f("compute_capability", g.compute_capability),
      f("total_bytes", g.total_bytes), f("free_bytes", g.free_bytes);
}
template <class Visit>
void each_field(Environment& e, Visit&& f) {
  f("host", e.host), f("os", e.os), f("gpus", e.gpus), f("driver", e.driver), f("driver_cuda", e.driver_cuda);
  f("cudnn", e.cudnn), f("cudnn_cuda", e.cudnn_cuda), f("cudnn_max_capability", e.cudnn_max_capability),
      f("cudnn_folder", e.cudnn_folder), f("cudnn_origin", e.cudnn_origin);
  f("libraries", e.libraries), f("other_cudnns", e.other_cudnns), f("variables", e.variables),
      f("stand_in", e.stand_in);
}
template <class Visit>
void each_field(Failure& failure, Visit&& f) {
  f("call", failure.call), f("status", failure.status), f("message", failure.message);
}
template <class Visit>
void each_field(Element& e, Visit&& f) {
  f("index", e.index), f("at", e.at), f("value", e.value), f("expected", e.expected), f("limit", e.limit);
}
template <class Visit>
void each_field(WrongMap& m, Visit&& f) {
  f("shape", m.shape), f("row_axes", m.row_axes), f("cells", m.cells), f("lowest", m.lowest),
      f("highest", m.highest);
}
template <class Visit>
void each_field(TensorCheck& t, Visit&& f) {
  f("name", t.name), f("error", t.error), f("limit", t.limit), f("problem", t.problem),
      f("elements", t.elements), f("checked", t.checked), f("wrong", t.wrong), f("sampled", t.sampled),
      f("vacuous", t.vacuous), f("worst", t.worst);
  f("unchecked", t.unchecked), f("unknowable", t.unknowable), f("excused", t.excused), f("engine", t.engine);
  f("map", t.map), f("imprecise", t.imprecise);
}
template <class Visit>
void each_field(Timing& t, Visit&& f) {
  f("median_us", t.median_us), f("spread", t.spread), f("forward_us", t.forward_us),
      f("backward_us", t.backward_us), f("first_call_us", t.first_call_us), f("launch_us", t.launch_us);
  f("gb_per_s", t.gb_per_s), f("tflop_per_s", t.tflop_per_s), f("workspace_bytes", t.workspace_bytes),
      f("careful", t.careful), f("cold_l2", t.cold_l2), f("queued_ahead", t.queued_ahead);
  f("copy_gb_per_s", t.copy_gb_per_s), f("samples_us", t.samples_us), f("disturbances", t.disturbances);
}
template <class Visit>
void each_field(Result& r, Visit&& f) {
  Embedded workload{r.case_json};
  f("id", r.id), f("title", r.title), f("op", r.op), f("dtype", r.dtype), f("gpu", r.gpu),
      f("fingerprint", r.fingerprint), f("case", workload), f("inline", r.inline_case), f("rerun", r.rerun);
  f("verdict", r.verdict), f("observed", r.observed), f("reason", r.reason), f("cause", r.cause),
      f("failure", r.failure), f("tensors", r.tensors), f("timing", r.timing);
  f("engine", r.engine), f("engines", r.engines), f("notes", r.notes), f("advice", r.advice),
      f("runs", r.runs), f("failed_runs", r.failed_runs), f("variants", r.variants);
}
template <class Visit>
void each_field(Record& r, Visit&& f) {
  f("command", r.command), f("version", r.version), f("started", r.started), f("seconds", r.seconds),
      f("strict", r.strict), f("interrupted", r.interrupted), f("environment", r.environment),
      f("results", r.results);
}

// A record as its file holds it.
struct RecordFile {
  std::optional<double> format;
  std::optional<std::vector<Result>> results;
  Record record;
};
template <class Visit>
void each_field(RecordFile& file, Visit&& f) {
  each_field(file.record, f);
  f("format", file.format), f("results", file.results);  // of two fields with one name, the later is read
}

template <class T>
concept HasFields = requires(T& value) {
  each_field(value, [](const char*, auto&) {});
};
template <class T>
concept IsOptional = requires(T& value) {
  value.has_value();
};
template <class T>
concept IsList = std::is_same_v<T, std::vector<typename T::value_type>>;

template <class T>
Json written(T& value) {
  Json json;
  if constexpr (std::is_same_v<T, double>) {
    json = json_real(value);
  } else if constexpr (std::is_same_v<T, Verdict>) {
    json = name_of(value);
  } else if constexpr (std::is_same_v<T, Embedded>) {
    json = value.text.empty() ? Json::object() : Json::parse(value.text);
  } else if constexpr (IsOptional<T>) {
    if (value) json = written(*value);
  } else if constexpr (IsList<T>) {
    json = Json::array();
    for (auto& item : value) json.push_back(written(item));
  } else if constexpr (HasFields<T>) {
    each_field(value, [&](const char* name, auto& field) {
      if (Json item = written(field); !item.is_null()) json[name] = std::move(item);
    });
  } else {
    json = value;
  }
  return json;
}

template <class T>
JsonPlace place_of(T& value);

template <class T>
T scalar_as(const JsonScalar& value, const char* wanted) {
  if (!std::holds_alternative<T>(value)) reject("needs {}", wanted);
  return std::get<T>(value);
}

double real_of(const JsonScalar& value) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  const auto* text = std::get_if<std::string_view>(&value);
  if (text != nullptr && contains(Strings{".nan", ".inf", "-.inf"}, *text)) return real_from_json(*text);
  return scalar_as<double>(value, "a number");
}

template <class T>
T whole_of(const JsonScalar& value) {
  constexpr double kLargestExact = 0x1p53;
  const auto* real = std::get_if<double>(&value);
  const int64_t whole = real != nullptr && std::abs(*real) <= kLargestExact
                            ? static_cast<int64_t>(*real)
                            : scalar_as<int64_t>(value, "a whole number");
  if (!std::in_range<T>(whole)) reject("{} is out of range", whole);
  return static_cast<T>(whole);
}

Verdict verdict_of(const JsonScalar& value) {
  const auto name = scalar_as<std::string_view>(value, "a verdict");
  const auto found = std::ranges::find(verdict_names(), name);
  if (found == verdict_names().end()) reject("\"{}\" is not a verdict", name);
  return static_cast<Verdict>(found - verdict_names().begin());
}

// What a result holds until its own verdict is read.
constexpr auto kVerdictNotRead = static_cast<Verdict>(-1);

template <class T>
class TargetOf final : public JsonTarget {
 public:
  void set(void* variable, const JsonScalar& scalar) const override {
    T& value = *static_cast<T*>(variable);
    if constexpr (std::is_same_v<T, double>) {
      value = real_of(scalar);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = scalar_as<bool>(scalar, kWanted);
    } else if constexpr (std::is_integral_v<T>) {
      value = whole_of<T>(scalar);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = scalar_as<std::string_view>(scalar, kWanted);
    } else if constexpr (std::is_same_v<T, Verdict>) {
      value = verdict_of(scalar);
    } else if constexpr (IsOptional<T>) {
      const JsonPlace inner = place_of((value = typename T::value_type()).value());
      inner.target->set(inner.variable, scalar);
    } else {
      reject("needs {}", kWanted);
    }
  }

  JsonPlace open(void* variable, bool is_object) const override {
    T& value = *static_cast<T*>(variable);
    if constexpr (IsOptional<T>) {
      const JsonPlace inner = place_of((value = typename T::value_type()).value());
      return inner.target->open(inner.variable, is_object);
    } else {
      if (is_object ? !kIsObject : !IsList<T>) reject("needs {}", kWanted);
      if constexpr (IsList<T>) value.clear();
      if constexpr (std::is_same_v<T, Result>) value.verdict = value.observed = kVerdictNotRead;
      return {variable, this};
    }
  }

  JsonPlace member(void* variable, std::string_view key) const override {
    JsonPlace place;
    if constexpr (HasFields<T>) {
      each_field(*static_cast<T*>(variable), [&](std::string_view name, auto& field) {
        if (name == key) place = place_of(field);
      });
    } else if constexpr (kIsObject) {
      place = place_of((*static_cast<T*>(variable))[std::string(key)]);
    }
    return place;
  }

  JsonPlace item(void* variable) const override {
    if constexpr (IsList<T>) return place_of(static_cast<T*>(variable)->emplace_back());
    return {};
  }

  void close(void* variable) const override {
    if constexpr (std::is_same_v<T, Result>) {
      Result& result = *static_cast<Result*>(variable);
      if (result.verdict == kVerdictNotRead) reject("a result needs an id and a verdict");
      if (result.observed == kVerdictNotRead) result.observed = result.verdict;
    }
  }

 private:
  static constexpr bool kIsObject = HasFields<T> || std::is_same_v<T, std::map<std::string, std::string>>;
  static constexpr const char* kWanted = kIsObject                 ? "an object"
                                         : IsList<T>               ? "a list"
                                         : std::is_same_v<T, bool> ? "true or false"
                                         : std::is_arithmetic_v<T> ? "a number"
                                                                   : "text";
};

template <class T>
JsonPlace place_of(T& value) {
  if constexpr (std::is_same_v<T, Embedded>) {
    return verbatim_json(value.text);
  } else {
    static const TargetOf<T> target;
    return {&value, &target};
  }
}

template <class T>
T read_as(const Json& json) {
  T value;
  if (const std::string complaint = read_json(json_text(json, -1), place_of(value)); !complaint.empty())
    throw InputError(complaint);
  return value;
}

template <class T>
Json copy_written(T value) {
  return written(value);
}

}  // namespace

Json record_json(const Record& record) {
  Json json{{"format", kRecordFormat}};
  json.update(copy_written(record));
  return json;
}

Json result_json(const Result& result) { return copy_written(result); }
Json environment_json(const Environment& environment) { return copy_written(environment); }
Result result_from_json(const Json& value) { return read_as<Result>(value); }
Environment environment_from_json(const Json& value) { return read_as<Environment>(value); }

Record parse_record(std::string_view text) {
  RecordFile file;
  const std::string complaint = read_json(text, place_of(file));
  if (!file.format || !file.results)
    reject("it has no `format` and `results`; `run --json FILE` writes one that has");
  if (file.format != kRecordFormat)
    reject("this dnnrepro reads format {}; the file needs a newer one", kRecordFormat);
  if (!complaint.empty()) throw InputError(complaint);
  if (std::ranges::any_of(*file.results, [](const Result& result) { return result.id.empty(); }))
    reject("results: a result needs an id and a verdict");
  file.record.results = std::move(*file.results);
  return std::move(file.record);
}

Record read_record(const fs::path& path) {
  const std::string bytes = read_file(path, kMaxRecordBytes);
  try {
    return parse_record(TextDecoder().decode(bytes));
  } catch (const InputError& error) {
    reject("{} is not a usable results file: {}", path.string(), printable(error.what()));
  }
}

}  // namespace dnnrepro
