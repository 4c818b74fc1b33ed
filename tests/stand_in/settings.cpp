#include "stand_in/settings.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/json.hpp"

namespace dnnrepro::stand_in {
namespace {

Fault read_fault(const Json& rule) {
  Fault fault{.action = rule.at("do"),
              .status = rule.value("status", "EXECUTION_FAILED"),
              .tensor = rule.value("tensor", ""),
              .mark = rule.value("mark", ""),
              .percent = rule.value("percent", 0.0),
              .every = rule.value("every", 1),
              .until = rule.value("until", INT_MAX)};
  if (rule.contains("if_input")) {
    fault.trigger = rule["if_input"].at("tensor");
    fault.below = rule["if_input"].at("below");
  }
  const Json when = rule.value("when", Json::object());
  for (const auto& [key, value] : when.items()) {
    if (value.is_object()) {
      fault.when[key] = {.from = value.value("from", 0.0),
                         .modulo = value.value("modulo", 1),
                         .remainder = value.value("is", 0)};
    } else {
      fault.when[key].text = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return fault;
}

Settings read_settings() {
  const Json file = Json::parse(try_read_file(settings_path()).value_or("{}"));
  const size_t total_mib = file.value("total_mib", size_t{16384});
  Settings read{.version = Version::parse(file.value("version", "9.19.0")).value_or(Version()),
                .gpus = file.value("gpus", 1),
                .gpu_name = file.value("gpu_name", "Stand-in GPU"),
                .capability = file.value("capability", 90),
                .total_bytes = total_mib << 20,
                .free_bytes = file.value("free_mib", total_mib) << 20,
                .init_error = file.value("init_error", 0),
                .create_status = file.value("create_status", ""),
                .exclusive = file.value("exclusive", false),
                .context_seconds = file.value("context_seconds", 0.0),
                .compile_seconds = file.value("compile_seconds", 0.0),
                .offers = file.value("offers", size_t{3}),
                .fixed_us = file.value("fixed_us", 0.0),
                .keeps_first_pointers = file.value("keeps_first_pointers", false),
                .unknown_key = file.value("unknown_key", ""),
                .engine_notes = file.value("engine_notes", Ints())};
  for (const Json& rule : file.value("faults", Json::array())) read.faults.push_back(read_fault(rule));
  return read;
}

}  // namespace

std::string settings_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&read_settings), &self);
  return fs::path(self.dli_fname).parent_path() / "stand-in.json";
}

Settings& settings() {
  static Settings read = read_settings();
  return read;
}

}  // namespace dnnrepro::stand_in
