// What `compare` reads: a record if it opens with a brace, and otherwise a host list. Either is refused with
// an InputError, or is written and read again unchanged.
#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "explain/blame/redact.hpp"
#include "results/compare/host_list.hpp"
#include "results/compare/views.hpp"

namespace dnnrepro {
namespace {

void check_host_list(std::string_view text) {
  const Strings hosts = hosts_in(text);
  const Strings again = hosts_in(host_list_of(hosts));
  if (std::set(hosts.begin(), hosts.end()) != std::set(again.begin(), again.end())) std::abort();
}

void check_record(std::string_view text) {
  const Record record = parse_record(text);
  const std::string written = json_text(record_json(record));
  if (json_text(record_json(parse_record(written))) != written) std::abort();
  // It throws if masking has broken a case's JSON.
  record_json(Redactor("/home/someuser", {"someuser"}, "node7").record(record));
  const Comparison comparison = compare_records({{"a", record}, {"b", record}}, true);
  comparison_text(comparison);
  junit_xml(comparison);
}

}  // namespace
}  // namespace dnnrepro

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    text.starts_with('{') ? check_record(text) : check_host_list(text);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
