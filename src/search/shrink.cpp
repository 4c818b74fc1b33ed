#include "search/shrink.hpp"

#include <cmath>
#include <set>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "model/case/npy.hpp"
#include "model/case/print.hpp"
#include "results/check/observed.hpp"
#include "results/check/verdict.hpp"
#include "search/lookalike.hpp"
#include "search/slices.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kLargestTile = 256;
constexpr int kMostTries = 24;
constexpr double kMissChance = 0.01;  // of taking a flaky failure for a pass
constexpr int64_t kMostCycledValues = 1 << 16;
constexpr int64_t kTellingSize = 16;        // a size limit this large is reported before any trait
constexpr int64_t kLeastForLongStep = 128;  // from here, an eighth is tried before a half

// Listed values fit one shape only; a cycle of them fits any.
Case with_cycled_data(Case c, bool files_too) {
  for (const TensorSpec& spec : tensors_of(c)) {
    if (!c.data.contains(spec.name) || spec.layout.count() > kMostCycledValues) continue;
    Data& data = c.data.at(spec.name);
    if (files_too && data.kind == Data::Kind::file)
      data = {Data::Kind::cycle, read_npy(data.path, spec.layout.shape()).values};
    if (data.kind == Data::Kind::values) data.kind = Data::Kind::cycle;
  }
  return c;
}

// One call refuses many things, and only its message tells them apart. The numbers in that may change.
std::string strict_signature(const Result& result) {
  std::string message = result.refused() ? result.failure->message : "";
  std::erase_if(message, [](char c) { return c >= '0' && c <= '9'; });
  return failure_kind(result) + message;
}

// Slicing changes the values, so a NaN could otherwise be traded for any small error in the same tensor.
std::string non_finite_kind(const Result& result) {
  const TensorCheck* wrong = result.first_wrong();
  if (wrong == nullptr || wrong->problem != "non-finite") return {};
  return std::ranges::any_of(wrong->worst, [](const Element& e) { return std::isnan(e.value); })
             ? " NaN"
             : " non-finite";
}

bool has_as_many_samples(const Case& a, const Case& b) {
  return std::ranges::all_of(a.schema->params(), [&](const Param& param) {
    return param.count_from.empty() || a.integer(param.count_from) == b.integer(param.count_from);
  });
}

// A tensor that is not finite, unwritten or overrun is a symptom of its own. Small errors come and go with
// the size.
bool has_new_symptom(const Result& result, const Result& original) {
  return std::ranges::any_of(result.tensors, [&](const TensorCheck& check) {
    const TensorCheck* before = find_by(original.tensors, &TensorCheck::name, check.name);
    return !check.ok() && check.problem != "value" && check.problem != "spread" && before != nullptr &&
           before->ok();
  });
}

// An op's repairs may have taken it further down than the one step that was asked for.
int64_t passing_value(const Case& passing, const Size& size) {
  if (passing.schema->find_param(size.key) == nullptr) return size.value - 1;
  const Ints values = passing.integers(size.key, static_cast<int64_t>(size.entry.value_or(0)) + 1);
  return std::min(size.value - 1, size.entry ? values.at(*size.entry) : std::ranges::max(values));
}

class Shrinker {
 public:
  Shrinker(const Case& c, const Result& failure, const RunCase& run, const ShrinkOptions& options)
      : run_(run),
        options_(options),
        failure_(failure),
        original_sizes_(sizes_of(c)),
        signature_(signature_of(failure)),
        best_{with_cycled_data(as_observed(c, failure).workload(), options.slices.empty()), failure},
        misuse_allowed_(op_of(c).misuse(c)),
        slices_(options.slices) {
    left_behind_.insert(fingerprint(best_.smallest));
  }

  Shrunk search() {
    try {
      measure_flakiness();
      if (slicing()) reduce_files();
      for (bool smaller = true; smaller;) {
        boundaries_.clear();
        smaller = remove_traits();
        smaller = remove_parts() || smaller;
        smaller = lower_sizes() || smaller;
        smaller = (slicing() && replace_files()) || smaller;
      }
    } catch (const Interrupted&) {
      best_.complete = false;
    }
    if (flakiness_.first > 0) std::tie(best_.result.runs, best_.result.failed_runs) = flakiness_;
    const auto less_telling = [&](const Boundary& a, const Boundary& b) { return weight(a) < weight(b); };
    if (!boundaries_.empty()) best_.boundary = *std::ranges::max_element(boundaries_, less_telling);
    if (const Size* size = best_.boundary ? std::get_if<Size>(&best_.boundary->cause) : nullptr)
      best_.rule =
          find_size_rule(size->value, passing_value(best_.boundary->passing, *size), original_value(*size),
                         [&](int64_t value) { return fails_with(*size, value); });
    slices_.keep_only({&best_.smallest, best_.boundary ? &best_.boundary->passing : &best_.smallest});
    return best_;
  }

 private:
  using Cause = std::optional<std::variant<Trait, Size>>;

  bool slicing() const { return !options_.slices.empty() && !tensors_from_files(best_.smallest).empty(); }

  std::string signature_of(const Result& result) const {
    return strict_signature(result) + (options_.slices.empty() ? "" : non_finite_kind(result));
  }

  double weight(const Boundary& boundary) const {
    if (const auto* size = std::get_if<Size>(&boundary.cause)) return static_cast<double>(size->value);
    // If removing an option removes other traits too, it is less sure that the option is the cause.
    const auto lost = std::ssize(traits_of(best_.smallest)) - std::ssize(traits_of(boundary.passing));
    const auto kind = std::get<Trait>(boundary.cause).kind;
    return kTellingSize - 0.1 * (1 + static_cast<int>(kind)) -
           (kind == Trait::Kind::option ? 0.01 * static_cast<double>(lost) : 0);
  }

  Result run(const Case& c) {
    if (watch_.seconds() > options_.seconds) throw Interrupted{};
    ++best_.probes;
    return run_(c);
  }

  void measure_flakiness() {
    int runs = 1;
    int failures = 1;
    // If any rerun does not fail the same way, run more often to estimate how often it fails.
    for (; runs <= (failures == runs ? options_.confirmations : kMostTries / 2); ++runs) {
      const Result result = run(best_.smallest);
      if (signature_of(result) != signature_) continue;
      ++failures;
      best_.result = result;
    }
    if (failures == runs) return;
    flakiness_ = {runs, failures};
    const double misses = 1 - static_cast<double>(failures) / (runs + 1);
    best_.tries = std::min(kMostTries, static_cast<int>(std::ceil(std::log(kMissChance) / std::log(misses))));
  }

  const Result& probe(const Case& c) {
    const std::string key = fingerprint(c);
    if (const auto seen = probed_.find(key); seen != probed_.end()) return seen->second;
    Result result = run(c);
    for (int tries = 1; tries < best_.tries && ran_without_fault(result.observed); ++tries) result = run(c);
    return probed_[key] = std::move(result);
  }

  // A smaller case may lie where a second defect shows too, and the workarounds for the first then fail.
  bool fails_alike(const Result& result) const {
    return signature_of(result) == signature_ && !result.blames_environment() &&
           !has_new_symptom(result, failure_);
  }

  int64_t original_value(const Size& size) const {
    const Size* same = find_by(original_sizes_, &Size::name, size.name());
    return same != nullptr ? same->value : size.value;
  }

  // A file fits one shape only, and a hang is not worth repeating.
  std::optional<bool> fails_with(const Size& size, int64_t value) {
    if (!tensors_from_files(best_.smallest).empty() || failure_.observed == Verdict::hang)
      return std::nullopt;
    const std::optional<Case> other = with_size(best_.smallest, size, value);
    const std::vector<Size> sizes = other ? sizes_of(*other) : std::vector<Size>();
    const Size* taken = find_by(sizes, &Size::name, size.name());
    if (!other || taken == nullptr || taken->value != value ||
        (!misuse_allowed_ && op_of(*other).misuse(*other)))
      return std::nullopt;
    try {
      const Result& result = probe(*other);
      return is_right(result.observed) || fails_alike(result) ? std::optional(fails_alike(result))
                                                              : std::nullopt;
    } catch (const Interrupted&) {
      return std::nullopt;
    }
  }

  // Moves to the candidate if it fails the same way. A pass is noted as a boundary, if the cause is given.
  bool take(const std::optional<Case>& candidate, const Cause& cause = {}) {
    if (!candidate || left_behind_.contains(fingerprint(*candidate))) return false;
    if (!misuse_allowed_ && op_of(*candidate).misuse(*candidate)) return false;
    const Result& result = probe(*candidate);
    if (is_right(result.observed) && cause) boundaries_.push_back({*candidate, *cause});
    if (!fails_alike(result)) return false;
    best_.smallest = *candidate;
    best_.result = result;
    left_behind_.insert(fingerprint(*candidate));
    boundaries_.clear();
    if (options_.on_smaller) options_.on_smaller(*candidate);
    return true;
  }

  bool take_first(const std::vector<Case>& candidates) {
    return std::ranges::any_of(candidates, [&](const Case& candidate) { return take(candidate); });
  }

  bool take_cut(const Cut& cut, const Cause& cause = {}) {
    std::vector<const Case*> needed{&best_.smallest};
    for (const Boundary& boundary : boundaries_) needed.push_back(&boundary.passing);
    slices_.keep_only(needed);
    std::optional<Case> candidate;
    try {
      candidate = slices_.with_files(best_.smallest, cut);
    } catch (const InputError&) {
      best_.complete = false;  // the disk is full, and a smaller slice may still fit
    }
    return take(candidate, cause);
  }

  bool take_capped(const Size& size, int64_t most, const Cause& cause = {}) {
    if (!slicing()) return take(capped(best_.smallest, size, most), cause);
    return std::ranges::any_of(cuts_of(best_.smallest, best_.result, size, most),
                               [&](const Cut& cut) { return take_cut(cut, cause); });
  }

  bool take_without(const Trait& trait) {
    if (!contains(traits_of(best_.smallest), trait)) return false;
    if (!slicing() || trait.kind == Trait::Kind::data) return take(without(best_.smallest, trait), trait);
    const std::optional<Case> plainer = without(without_files(best_.smallest), trait);
    return plainer && take_cut({*plainer}, trait);
  }

  // A probe may take seconds and the search may be cut short, so the steps that gain most come first.
  void reduce_files() {
    if (take(without_files(best_.smallest))) return;
    // A pinned engine may refuse the smaller shapes.
    for (const Trait& trait : traits_of(best_.smallest)) {
      if (trait.kind == Trait::Kind::option && (trait.key == "engine" || trait.key == "knobs"))
        take_without(trait);
    }
    for (const Size& size : sizes_by_saving(best_.smallest)) {
      const std::vector<Cut> cuts = cuts_of(best_.smallest, best_.result, size, size.least);
      if (!cuts.empty()) take_cut(cuts.front());
    }
    for (const Size& size : sizes_by_saving(best_.smallest)) narrow(size.name());
    replace_files();
  }

  // Divides a size by 8, then by 2, while the case still fails. lower() finds the exact boundary later.
  void narrow(const std::string& name) {
    const auto present = [&] {
      const std::vector<Size> sizes = sizes_of(best_.smallest);
      const auto found = std::ranges::find(sizes, name, &Size::name);
      return found != sizes.end() && found->value > found->least ? std::optional(*found) : std::nullopt;
    };
    const auto divide = [&](int64_t parts, int64_t from) {
      const std::optional<Size> size = present();
      return size && size->value >= from &&
             take_capped(*size, std::max(size->least, (size->value + parts - 1) / parts));
    };
    bool narrowed = false;
    while (divide(8, kLeastForLongStep)) narrowed = true;
    while (divide(2, 2)) narrowed = true;
    const std::optional<Size> size = present();
    if (narrowed || !size) return;
    if (const std::optional<Cut> cut = cut_after_failure(best_.smallest, best_.result, *size)) take_cut(*cut);
  }

  bool replace_files() {
    const auto left = [&] { return tensors_from_files(best_.smallest); };
    const Strings before = left();
    for (const Trait& trait : traits_of(best_.smallest)) {
      if (trait.kind == Trait::Kind::data && contains(before, trait.key)) take_without(trait);
    }
    take_first(with_two_constants(best_.smallest));
    for (const std::string& name : before) {
      if (contains(left(), name) && take_first(with_lookalike(best_.smallest, name)))
        take_first(with_two_constants(best_.smallest));
    }
    return left() != before;
  }

  bool remove_traits() {
    bool any = false;
    for (const Trait& trait : traits_of(best_.smallest)) any = take_without(trait) || any;
    return any;
  }

  bool remove_parts() {
    const auto remove_one = [&] {
      if (!slicing()) return take_first(with_parts_removed(best_.smallest));
      // Keep the number of samples: this cut would not know which ones to take out of the files.
      return std::ranges::any_of(with_parts_removed(without_files(best_.smallest)), [&](const Case& fewer) {
        return has_as_many_samples(fewer, best_.smallest) && take_cut({fewer});
      });
    };
    bool any = false;
    while (remove_one()) any = true;
    return any;
  }

  bool lower_sizes() {
    bool any = false;
    for (size_t i = 0; i < sizes_of(best_.smallest).size(); ++i)
      any = lower(sizes_of(best_.smallest)[i]) || any;
    return any;
  }

  bool lower(const Size& size) {
    const auto fails_at = [&](int64_t value) { return take_capped(size, value); };
    int64_t passes = size.least;
    for (; passes < std::min(size.least + 3, size.value - 1); ++passes) {
      if (fails_at(passes)) return true;
    }
    --passes;
    if (size.value <= size.least) return false;
    // Try size / 2 and size - 2 first: a failure that depends on alignment may vanish at size - 1.
    int64_t fails = size.value;
    for (const int64_t value : {size.value / 2, size.value - 2}) {
      if (fails == size.value && value > passes) (fails_at(value) ? fails : passes) = value;
    }
    if (fails == size.value && !take_capped(size, --fails, size)) {
      // A failure in a partly filled last tile comes back when whole tiles are taken away.
      for (int64_t tile = 16; tile < std::min<int64_t>(size.value, kLargestTile + 1); tile *= 2) {
        if (size.value % tile >= tile / 2 && fails_at(size.value % tile)) return true;
      }
      return false;
    }
    while (fails - passes > 1) {
      const int64_t middle = passes + (fails - passes) / 2;
      (fails_at(middle) ? fails : passes) = middle;
    }
    return true;
  }

  const RunCase& run_;
  const ShrinkOptions& options_;
  const Result& failure_;
  std::vector<Size> original_sizes_;
  std::string signature_;
  Shrunk best_;
  bool misuse_allowed_;
  Slices slices_;
  std::pair<int, int> flakiness_;  // runs and failures, if the two differ
  Stopwatch watch_;
  std::map<std::string, Result> probed_;  // by fingerprint
  std::set<std::string> left_behind_;     // an op's repairs could otherwise lead back to one of these
  std::vector<Boundary> boundaries_;      // of the present case
};

}  // namespace

std::string failure_kind(const Result& result) {
  if (!result.failure) return result.signature();
  Result plain{.observed = result.observed, .failure = result.failure};
  plain.failure->status = underlying_status(*result.failure);
  return replace_all(plain.signature(), "_v8", "");
}

Result run_until_failure(const Case& c, const RunCase& run) {
  Result result = run(c);
  for (int runs = 1; runs < kMostTries / 2 && ran_without_fault(result.observed); ++runs) result = run(c);
  return result;
}

bool needs_slices(const Case& c) {
  return std::ranges::any_of(tensors_of(c), [](const TensorSpec& spec) {
    return spec.data.kind == Data::Kind::file && spec.layout.count() > kMostCycledValues;
  });
}

Shrunk shrink(const Case& c, const Result& failure, const RunCase& run, const ShrinkOptions& options) {
  return Shrinker(c, failure, run, options).search();
}

}  // namespace dnnrepro
