#pragma once

#include "ops/op.hpp"

namespace dnnrepro {

// Changes to a case that follow from its op's parameter declarations alone.

// After any change: brings the parameters that depend on others back in line.
// Nothing if no valid case results.
std::optional<Case> repaired(Case c);

// Something out of the ordinary about a case, other than its sizes.
struct Trait {
  enum class Kind { zero, data, offset, ragged, option };
  Kind kind;
  std::string key;   // a parameter or a tensor
  std::string text;  // "algo: nondeterministic"; equal for cases that are alike in this way

  auto operator<=>(const Trait&) const = default;
};

std::vector<Trait> traits_of(const Case& c);
std::optional<Case> without(Case c, const Trait& trait);

// A number that can be made smaller: a parameter, one entry of it, or the largest of a per-sample list.
struct Size {
  std::string key;
  std::optional<size_t> entry;
  int64_t value;
  int64_t least;

  std::string name() const;
};

std::vector<Size> sizes_of(const Case& c);
std::optional<Case> with_size(Case c, const Size& size, int64_t value);
std::optional<Case> capped(Case c, const Size& size, int64_t most);
// For a size that is no parameter, such as a graph's shared dimension.
std::optional<Case> with_tree_size(Case c, const std::string& key, int64_t value);

// The case with fewer samples, axes or data values, or without its backward pass.
std::vector<Case> with_parts_removed(const Case& c);

// Whether `c` has every trait of `minimal`, and is no smaller in any size.
bool covers(const Case& minimal, const Case& c);

}  // namespace dnnrepro
