#include "search/causes.hpp"

#include <set>

#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kSizeOfADefect = 1 << 14;  // a built-in case is this large only if the size is the point

using Causes = std::set<std::string>;

// A defect shows in both 16-bit types alike, and misalignment on several tensors.
std::string cause_of(const Trait& trait) {
  if (trait.key == "dtype" && trait.text.ends_with("16")) return "16 bits";
  return trait.kind == Trait::Kind::offset ? "an offset" : trait.text;
}

Causes causes_in(const Case& c) {
  Causes causes;
  for (const Trait& trait : traits_of(c)) causes.insert(cause_of(trait));
  return causes;
}

// Leaves out what a built-in case may have by chance: its data, uneven lengths, and its required choices.
Causes essential_causes_in(const Case& c) {
  Causes causes;
  for (const Trait& trait : traits_of(c)) {
    const bool incidental = trait.kind == Trait::Kind::ragged || trait.text.starts_with("its own data") ||
                            (trait.kind == Trait::Kind::option && c.schema->param(trait.key).required());
    if (!incidental) causes.insert(cause_of(trait));
  }
  return causes;
}

const Size* deciding_size(const Shrunk& shrunk) {
  return shrunk.boundary ? std::get_if<Size>(&shrunk.boundary->cause) : nullptr;
}

// Whether `known` was written for this very defect. Having its cause is not enough: a new, broader defect
// would make `known` fail too.
bool is_there_for(const Case& known, const Shrunk& shrunk) {
  const Causes ours = causes_in(shrunk.smallest);
  const Causes theirs = essential_causes_in(known);
  // A defect that needs special data cannot be behind a failure that needs none.
  const KnownProblem* problem = known_problem_shown_by(known.id);
  if (problem != nullptr && problem->needs_data && shrunk.smallest.data.empty()) return false;
  if (!shrunk.boundary) return !ours.empty() && ours == theirs;
  const std::vector<Size> sizes = sizes_of(known);  // a graph of single elements has none
  const Size largest = sizes.empty() ? Size() : std::ranges::max(sizes, {}, &Size::value);
  if (const Size* size = deciding_size(shrunk)) {
    const bool about_size = ours.empty() || largest.value >= kSizeOfADefect;
    const bool same_boundary = largest.key == size->key && largest.value <= 2 * size->value;
    return ours == theirs && has_cause_of(shrunk, known) && (same_boundary || !about_size);
  }
  return largest.value < kSizeOfADefect &&
         theirs.contains(cause_of(std::get<Trait>(shrunk.boundary->cause))) &&
         std::ranges::includes(ours, theirs);
}

}  // namespace

std::string identity_of(const Shrunk& shrunk) {
  const Causes causes = causes_in(shrunk.smallest);
  const Size* size = deciding_size(shrunk);
  return fmt::format(
      "{} {} {}", shrunk.smallest.op(), failure_kind(shrunk.result),
      causes.empty() && size != nullptr ? size->key : join(Strings(causes.begin(), causes.end())));
}

bool has_cause_of(const Shrunk& shrunk, const Case& c) {
  const Causes ours = causes_in(shrunk.smallest);
  const Size* size = deciding_size(shrunk);
  if (!shrunk.boundary || shrunk.smallest.schema != c.schema) return covers(shrunk.smallest, c);
  return std::ranges::includes(causes_in(c), ours) &&
         (size == nullptr || std::ranges::any_of(sizes_of(c), [&](const Size& s) {
            return s.key == size->key && s.value >= size->value;
          }));
}

std::optional<Case> without_trigger(Case c, const Shrunk& shrunk) {
  if (!shrunk.boundary) return std::nullopt;
  if (const auto* trait = std::get_if<Trait>(&shrunk.boundary->cause)) {
    if (trait->kind == Trait::Kind::offset) c.offsets.clear();
    return without(c, *trait);
  }
  Size size = std::get<Size>(shrunk.boundary->cause);
  size.entry.reset();
  return capped(c, size, size.value - 1);
}

const Case* find_in_corpus(const Shrunk& shrunk, const std::vector<Case>& corpus,
                           const std::function<bool(const Case&)>& alike) {
  return first_where(corpus, [&](const Case& other) {
    return other.schema == shrunk.smallest.schema && alike(other) && is_there_for(other, shrunk);
  });
}

}  // namespace dnnrepro
