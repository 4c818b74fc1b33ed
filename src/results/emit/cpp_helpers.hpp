#pragma once

#include "model/case/flow.hpp"

namespace dnnrepro {

// The functions and macros that an emitted C++ program may define, by name, in the order in which they are
// printed. CppData::prelude() fills in the words that stand for what differs between programs.
const Fields& cpp_helpers();

}  // namespace dnnrepro
