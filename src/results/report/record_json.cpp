#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxRecordBytes = size_t{256} << 20;
constexpr int kMaxJsonDepth = 32;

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
  f("call", failure.call), f("status", failure.status), f("message", failure.message),
      f("graph", failure.graph);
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
  f("map", t.map), f("imprecise", t.imprecise), f("hash", t.hash);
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
  f("weight", r.weight);
}
template <class Visit>
void each_field(Record& r, Visit&& f) {
  f("command", r.command), f("version", r.version), f("started", r.started), f("seconds", r.seconds),
      f("strict", r.strict), f("interrupted", r.interrupted), f("environment", r.environment),
      f("results", r.results);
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

// An ordered_map copies all that it holds each time it grows, which makes reading a fleet half as slow again.
template <class Key, class Item, class... Rest>
struct ReservedMap : nlohmann::ordered_map<Key, Item, Rest...> {
  using nlohmann::ordered_map<Key, Item, Rest...>::ordered_map;
  ReservedMap() { this->reserve(24); }  // a result's fields
};
using ParsedJson = nlohmann::basic_json<ReservedMap>;

ParsedJson parsed_json(std::string_view text) try {
  // Copying and printing a value recurse. Brackets within texts do not count.
  int depth = 0;
  bool in_text = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_text = !in_text;
    if (!in_text) depth += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
    if (depth > kMaxJsonDepth) reject("it is nested more than {} deep", kMaxJsonDepth);
  }
  return ParsedJson::parse(text);
} catch (const ParsedJson::exception& error) {
  throw InputError(error.what());
}

// A member that is null counts as absent.
bool has_member(const ParsedJson& json, std::string_view name) {
  const auto member = json.find(name);
  return member != json.end() && !member->is_null();
}

// Throws InputError, with the keys that lead to the bad value.
template <class T>
void read_into(T& value, const ParsedJson& json) {
  const auto need = [](bool holds, const char* wanted) {
    if (!holds) reject("needs {}", wanted);
  };
  if constexpr (std::is_same_v<T, double>) {
    need(json.is_number() || json == ".nan" || json == ".inf" || json == "-.inf", "a number");
    value = json.is_number() ? json.get<double>() : real_from_json(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, bool>) {
    need(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    need(json.is_number(), "a whole number");
    const bool fits = json.is_number_float()
                          ? std::abs(json.get<double>()) < std::ldexp(1, std::numeric_limits<T>::digits)
                      : json.is_number_unsigned() ? std::in_range<T>(json.get<uint64_t>())
                                                  : std::in_range<T>(json.get<int64_t>());
    if (!fits) reject("{} is out of range", json.dump());
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    need(json.is_string(), "text");
    value = json.get_ref<const std::string&>();
  } else if constexpr (std::is_same_v<T, Verdict>) {
    need(json.is_string(), "a verdict");
    const auto found = std::ranges::find(verdict_names(), json.get_ref<const std::string&>());
    if (found == verdict_names().end()) reject("{} is not a verdict", json.dump());
    value = static_cast<Verdict>(found - verdict_names().begin());
  } else if constexpr (std::is_same_v<T, Embedded>) {
    value.text = json.dump();
  } else if constexpr (IsOptional<T>) {
    read_into(*(value = typename T::value_type()), json);
  } else if constexpr (IsList<T>) {
    need(json.is_array(), "a list");
    value.reserve(json.size());
    for (const ParsedJson& item : json) read_into(value.emplace_back(), item);
  } else {
    need(json.is_object(), "an object");
    const auto read_member = [&](std::string_view name, auto& field) {
      const auto member = json.find(name);
      try {
        if (member != json.end() && !member->is_null()) read_into(field, *member);
      } catch (const InputError& error) {
        reject("{}: {}", name, error.what());
      }
    };
    if constexpr (HasFields<T>) {
      each_field(value, read_member);
    } else {
      for (const auto& member : json.items()) read_member(member.key(), value[member.key()]);
    }
  }
  if constexpr (std::is_same_v<T, Result>) {
    if (!has_member(json, "verdict")) reject("a result needs an id and a verdict");
    if (!has_member(json, "observed")) value.observed = value.verdict;
  }
}

template <class T>
T read_as(const ParsedJson& json) {
  T value;
  read_into(value, json);
  return value;
}

}  // namespace

Json record_json(Record record) {
  Json json{{"format", kRecordFormat}};
  json.update(written(record));
  return json;
}

Json result_json(Result result) { return written(result); }
Json environment_json(Environment environment) { return written(environment); }
Result result_from_json(const Json& value) { return read_as<Result>(parsed_json(json_text(value, -1))); }
Environment environment_from_json(const Json& value) {
  return read_as<Environment>(parsed_json(json_text(value, -1)));
}

Record parse_record(std::string_view text) {
  const ParsedJson json = parsed_json(text);
  if (!has_member(json, "format") || !has_member(json, "results"))
    reject("it has no `format` and `results`; `run --json FILE` writes one that has");
  if (json["format"] != kRecordFormat)
    reject("this dnnrepro reads format {}; the file needs a newer one", kRecordFormat);
  auto record = read_as<Record>(json);
  if (std::ranges::any_of(record.results, [](const Result& result) { return result.id.empty(); }))
    reject("results: a result needs an id and a verdict");
  return record;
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
