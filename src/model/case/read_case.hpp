#pragma once

#include "base/files.hpp"
#include "model/case/schema.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {

// One case from a map without `matrix`. Data files are relative to `folder`. Throws LineError.
Case read_case(const YamlNode& map, const Schemas& schemas, const fs::path& folder);

// The reverse of case_json(). Throws InputError.
Case case_from_json(const Json& value, const Schemas& schemas);

// The keys that every op takes beside its parameters.
const Strings& common_keys();

}  // namespace dnnrepro
