#pragma once

#include "model/call/call.hpp"

namespace dnnrepro {

// The body of a watcher's report, as the fields of the result. Never fails: a damaged value becomes
// Argument::Unknown, and a damaged header ends the fields.
Argument decode_fields(std::string_view body);

// The first call among the fields; any others become its earlier calls.
Call call_in(Argument body);

}  // namespace dnnrepro
