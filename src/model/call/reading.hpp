#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/call/call.hpp"
#include "model/case/layout.hpp"
#include "model/case/param.hpp"

namespace dnnrepro {

using Params = std::map<std::string, Value>;

// How a call of a running program relates to its case's tensors.
struct LiveTensors {
  std::map<std::string, Argument::Pointer> places{};  // of those that the call was given
  Strings carried{};  // inputs that matter, which only an earlier call of the same case was given
  // Addresses that such calls share; by default those of the inputs that are no gradients.
  std::vector<uint64_t> links{};
  Strings masks{};           // those in which -inf is an ordinary value
  Params params{};           // parameters that are the program's data, and so are in no captured case
  std::string inexact{};     // why the case computes something other than the call, if it does
  std::string misplaced{};   // a pointer that breaks cuDNN's contract, which some machines forgive
  bool backward = false;     // it computes gradients, though neither its name nor a tensor called dy says so
  bool accumulates = false;  // it adds to its outputs
  bool padded = false;       // some elements may never be written or read
  bool varies = false;       // an equal description may make another case, so each call is read
};

// What one call says about a case. Readings with the same op and `params` join into one case.
struct CallReading {
  std::string op{};
  std::string name{};  // the function, as the caller wrote it
  // Which share of the case it computes. An op with other parts than "forward" and "backward" joins them
  // itself.
  std::string part = "forward";
  Params params{};
  Params details{};                            // parameters that only some of a case's calls state
  std::map<std::string, bool> null_tensors{};  // optional tensors, and whether each was null
  std::map<std::string, int64_t> offsets{};
  std::optional<int64_t> engine{};
  Params engine_params{};  // what a case that pins the engine needs beside its number
  Strings notes{};         // sentences on what was assumed
  std::optional<LiveTensors> live{};

  // For an assumption after which the case's results are not the call's.
  void assume_otherwise(const std::string& assumption);
};

// What all the calls of one case did, beyond its parameters.
struct JoinedCalls {
  Strings parts{};
  Strings null_tensors{};
  bool ran_engines = false;
  std::optional<int64_t> failed_engine{};  // if set, `parts` holds only the part that failed
};

// A call that no case can stand for.
struct UncoveredCall {
  std::string reason;
};

// A call whose data breaks cuDNN's contract, such as "labels[3] is 40, and there are 37 classes".
struct BrokenContract {
  std::string op;
  std::string how;
};

// A tensor that a case can hold: it has a type that cases have, and at least one element.
struct TensorArgument {
  std::string dtype;
  Ints shape;
  Ints strides;

  // From a tensor, filter or graph tensor descriptor. Throws UncoveredCall for any other tensor.
  explicit TensorArgument(const Argument& descriptor);
  bool has_strides(const Ints& other_strides) const { return same_places(shape, strides, other_strides); }
};

using Spellings = std::initializer_list<std::pair<std::string_view, const char*>>;

// Our word for an enumerator. These throw UncoveredCall for one that is not listed.
std::string translate(std::string_view enumerator, Spellings spellings);
inline std::string translate(const Argument& argument, Spellings spellings) {
  return translate(argument.enumerator(), spellings);
}
std::string translate_dtype(std::string_view enumerator);

// Sets `layout` from tensors that should share one.
void read_layout(CallReading& reading, const std::vector<const TensorArgument*>& tensors);
// Keeps a pointer's distance from 16-byte alignment, on which cuDNN's choice of kernel depends.
void read_offset(CallReading& reading, const std::string& tensor, const Argument* pointer);
// These note where the program asked for something that a case does not vary.
void check_compute_type(CallReading& reading, const Argument& compute_type);
void check_scaling(CallReading& reading, const Argument& alpha, const Argument& beta);
// Starts a reading, which has `live` if the call is a running program's.
CallReading reading_of(const Call& call, std::string op, std::string part = "forward");
// Takes pairs of a case's tensor and the argument that points to it. Does nothing for a log, or for null.
void place_tensors(CallReading& reading, const Call& call,
                   std::initializer_list<std::pair<const char*, const char*>> arguments);
// Nothing if they cannot be read.
std::optional<Ints> read_int32s(const Call& call, const Argument& pointer, int64_t count);
// Throws BrokenContract for the first that lies outside the range.
void require_within(const CallReading& reading, const Ints& numbers, std::string_view name, int64_t least,
                    int64_t most, std::string_view rule);
// `count` lengths from a list that may be cut off or missing; one number if they are all equal.
Value read_lengths(CallReading& reading, const Argument* list, int64_t count, int64_t fallback,
                   std::string_view what);

}  // namespace dnnrepro
