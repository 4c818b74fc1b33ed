#pragma once

#include "model/call/reader.hpp"

namespace dnnrepro {

// For a function that asks about a call or searches for its algorithm, and is given all its shapes: a reader
// that takes it for that call. Null for any other function.
const CallReader* query_reader_for(std::string_view function);

}  // namespace dnnrepro
