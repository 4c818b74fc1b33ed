#include <cstdlib>

#include "import/importer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"

// Any bytes import without an error, and every case that comes out loads again as itself.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  const Imported log = import_text({reinterpret_cast<const char*>(data), size});
  import_summary(log);
  for (const ImportedCase& found : log.cases) {
    const std::vector<Case> loaded = parse_cases(case_yaml(found.c), all_ops());
    if (loaded.size() != 1 || inline_form(loaded[0]) != inline_form(found.c)) std::abort();
  }
  return 0;
}
