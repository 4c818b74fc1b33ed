#include <cstdlib>
#include <nlohmann/json.hpp>

#include "doctor/views.hpp"

// Any bytes are diagnosed without an error, every finding has a fix, and none of the text steers a terminal.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  const Examination examination = examine_text({reinterpret_cast<const char*>(data), size});
  for (const Finding& finding : examination.findings) {
    if (finding.code.empty() || finding.message.empty() || finding.fix.empty()) std::abort();
  }
  for (const unsigned char byte : examination_text(examination)) {
    if (byte < ' ' && byte != '\n') std::abort();
  }
  if (!Json::accept(json_text(examination_json(examination)))) std::abort();
  return 0;
}
