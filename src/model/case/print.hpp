#pragma once

#include "base/json.hpp"
#include "model/case/case.hpp"

namespace dnnrepro {

enum class Defaults { omit, fill };

// A whole case file.
std::string case_yaml(const Case& c, Defaults defaults = Defaults::omit);
// The workload on one line, seed included: "{op: reduce, shape: [8, 4], axes: [1], seed: 0}".
std::string inline_form(const Case& c);
// The workload as a JSON object, which is also a valid case. Parameters at their default are left out.
Json case_json(const Case& c);

// A hash of what differs from the defaults, and of the data files' bytes.
std::string fingerprint(const Case& c);
// "ctc/1a2b3c4d", for a case that has no name.
std::string generated_id(const Case& c);

// "8.0, 9.0"
std::string capabilities_text(const Ints& capabilities);

}  // namespace dnnrepro
