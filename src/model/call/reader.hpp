#pragma once

#include <string_view>
#include <vector>

#include "model/call/call.hpp"
#include "model/call/reading.hpp"

namespace dnnrepro {

// How an op reads the calls of one cuDNN function.
struct CallReader {
  enum class Role {
    compute,
    preparation,  // gives a case only if it fails; the call is kept for later readers
    context,      // the call is only kept
    detail,       // no call of its own: its reading replaces that of the one just before
  };

  std::string_view function;
  Role role;
  CallReading (*read)(const Call&) = nullptr;  // throws IncompleteCall or UncoveredCall
  std::string_view first_argument_type{};      // if set, calls with another type there are not read
  bool warning_is_refusal = false;             // the function has no fallback to warn about
  std::string_view forgets{};                  // kept calls whose function starts with this no longer apply
  std::string_view internal_name{};            // if cuDNN reports the function under another name
  std::string_view inner_call{};               // a public function that cuDNN itself calls on the way
  std::string_view detail_of{};                // for a detail, the function that it is about
  // The reading follows from the arguments alone, and of a pointer only its alignment counts. A source may
  // then reuse the reading of an equal call.
  bool reusable = false;
};

using CallReaders = std::vector<CallReader>;

}  // namespace dnnrepro
