#pragma once

// Only the declarations: include <nlohmann/json.hpp> where values are built or read.
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace dnnrepro {

using Json = nlohmann::ordered_json;

// Never throws: invalid UTF-8 is replaced. An indent of -1 gives one line.
std::string json_text(const Json& value, int indent = 1);

// JSON has no NaN or infinity, so those travel as YAML spells them: ".nan", ".inf", "-.inf".
Json json_real(double value);
double real_from_json(const Json& value);

// The shortest text that YAML reads back as the same number.
std::string real_text(double value);

}  // namespace dnnrepro
