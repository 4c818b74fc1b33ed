#pragma once

#include "base/json.hpp"
#include "model/case/schema.hpp"

namespace dnnrepro {

// A JSON Schema (draft 7) of case files, for editors. It knows the spellings that `show` prints, and leaves
// the rules between parameters to the loader.
Json json_schema(const Schemas& schemas);

}  // namespace dnnrepro
