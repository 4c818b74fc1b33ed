#pragma once

#include <optional>

#include "base/text.hpp"

namespace dnnrepro {

// Under ctest each case is a process, and the driver starts only about three contexts a second. So the first
// test starts a server, whose workers run the cases of all. Results stay in its memory, each is handed out
// once, and it ends with that ctest. cmake/CaseTests.cmake.in gives the arguments.

// The exit status, if the arguments are those of such a test, of the server, or of the end of the tests.
std::optional<int> serve_if_under_ctest(const Strings& arguments);

}  // namespace dnnrepro
