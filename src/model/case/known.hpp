#pragma once

#include <optional>

#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

struct YamlNode;

// Coordinates along one axis, both ends included.
struct AxisRange {
  int64_t first = 0;
  int64_t last = INT64_MAX;

  bool operator==(const AxisRange&) const = default;
};

// One way in which a known defect shows. Empty fields match anything.
struct Symptom {
  Strings tensors;
  std::vector<AxisRange> at{};
  Strings kinds{};                // as TensorCheck::problem; empty stands for any wrong value
  Reals values{};                 // what a wrong element holds
  std::optional<double> error{};  // its greatest distance from the right value
  Ints engines{};

  bool operator==(const Symptom&) const = default;

  // Whether it covers this kind of problem in this tensor, wherever that lies and however large it is.
  bool covers(const std::string& tensor, const std::string& kind, std::optional<int64_t> engine) const;
  bool covers_element(const Ints& coordinates, double value, double expected) const;
};

// The signature of a failure that a case is known to show. Empty fields match anything.
struct Known {
  std::string verdict;  // wrong, error, crash or hang
  Strings tensors{};    // no other tensor may be wrong; with symptoms, those that they name
  std::string call{};
  std::string status{};
  Strings seen{};  // cuDNN versions; for readers only
  std::optional<Version> fixed_in{};
  std::optional<Version> since{};
  Ints engines{};
  std::vector<Symptom> symptoms{};  // if there are any, each wrong element must show one

  bool operator==(const Known&) const = default;

  bool applies_to(Version cudnn) const {
    return (!since || cudnn >= *since) && (!fixed_in || cudnn < *fixed_in);
  }
};

// Throws InputError.
Known read_known(const YamlNode& node);
std::string known_text(const Known& known);

}  // namespace dnnrepro
