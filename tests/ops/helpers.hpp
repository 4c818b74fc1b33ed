#pragma once

#include <string>

#include "import/importer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "support/checked.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {

inline std::string recorded_log(const std::string& name) {
  return read_file(source_folder() / "tests/import/logs" / name, 1 << 20);
}

// The cases that a recorded log gives, then whatever it left uncovered.
inline Strings imported_forms(const std::string& log_name) {
  const Imported log = import_text(recorded_log(log_name));
  Strings forms;
  for (const ImportedCase& found : log.cases) forms.push_back(inline_form(found.c));
  for (const auto& [call, count] : log.uncovered) forms.push_back(call);
  return forms;
}

inline Strings forms_of(const std::string& yaml) {
  Strings forms;
  for (const Case& c : parse_cases(yaml, all_ops())) forms.push_back(inline_form(c));
  return forms;
}

// With every element of one output multiplied by a factor.
inline Verdict verdict_when_scaled(const std::string& yaml, const std::string& output, double factor) {
  const Checked checked(yaml);
  Reals values = checked.tensors.at(output).values();
  for (double& value : values) value *= factor;
  checked.tensors.at(output).write(0, values);
  return checked.verdict();
}

}  // namespace dnnrepro::test
