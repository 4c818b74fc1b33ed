#include "search/changes.hpp"

#include "base/interrupt.hpp"
#include "base/scratch_folder.hpp"
#include "model/case/print.hpp"
#include "search/slices.hpp"

namespace dnnrepro {
namespace {

using Kind = CaseChange::Kind;

// Empty for data and for most options: changing those would change what the program computes.
std::string advice_against(const Trait& trait, const Case& passing) {
  if (trait.kind == Trait::Kind::offset) return "Copy each misaligned tensor to an allocation of its own.";
  if (trait.kind == Trait::Kind::zero) return fmt::format("Leave out the samples with {}.", trait.text);
  if (trait.kind != Trait::Kind::option) return {};
  if (trait.key == "dtype") return fmt::format("Run this op in {}.", name_of(passing.dtype()));
  if (trait.key == "algo") return fmt::format("Choose the algorithm `{}`.", passing.word("algo"));
  if (trait.key == "layout" && passing.is("layout", "nchw")) return "Put the channels first in memory.";
  if (trait.key == "layout" && passing.is("layout", "bhsd"))
    return "Make the tensors contiguous, heads before positions.";
  if (trait.key == "strides") return "Make the tensors contiguous.";
  if (trait.key == "ragged") return "Use padded tensors in place of ragged ones.";
  if (trait.key == "post_padding")
    return "Pad the input yourself, and give the convolution equal padding on both sides.";
  return {};
}

std::optional<Case> reset(std::optional<Case> c, const std::string& key) {
  for (const Trait& trait : traits_of(c.value())) {
    const bool is_meant =
        trait.kind == Trait::Kind::offset
            ? key == "offset"
            : trait.key == key && (trait.kind == Trait::Kind::option || trait.kind == Trait::Kind::zero);
    if (c && is_meant && contains(traits_of(*c), trait)) c = without(*c, trait);
  }
  return c;
}

// The lengths that a size bounds keep its old value, which masks the padding.
std::optional<Case> padded(Case c, const Size& size, int64_t multiple) {
  for (const Param& param : c.schema->params()) {
    if (param.cap_from == size.key && !c.params.contains(param.name)) c.params[param.name] = size.value;
  }
  return with_size(std::move(c), size, (size.value + multiple - 1) / multiple * multiple);
}

std::optional<Case> changed(const Case& c, const CaseChange& change, Slices& slices) {
  std::optional<Case> result = without_files(c.workload());
  const std::vector<Size> sizes = sizes_of(c);
  const Size* size = find_by(sizes, &Size::name, change.key);
  if (change.kind == Kind::reset) result = reset(result, change.key);
  if (change.kind == Kind::word) {
    result->params[change.key] = change.word;
    result = repaired(*result);
  }
  if (change.kind == Kind::cap)
    result = size != nullptr ? capped(*result, *size, change.number) : std::nullopt;
  if (change.kind != Kind::pad) return result ? slices.with_files(c, {*result}) : std::nullopt;
  if (size != nullptr && size->value % change.number == 0) return c.workload();
  result->data.clear();
  result = size != nullptr ? padded(*result, *size, change.number) : std::nullopt;
  return result ? std::optional(slices.with_zeros_added(c, *result)) : std::nullopt;
}

// Nothing if it could not be tried.
std::optional<bool> helps(const CaseChange& change, const Case& c, const RunCase& run) {
  try {
    ScratchFolder folder;
    Slices slices(folder.path());
    const std::optional<Case> other = changed(c, change, slices);
    if (!other) return std::nullopt;
    const Result result = run(*other);
    if (says_nothing(result.observed) || result.blames_environment()) return std::nullopt;
    return is_right(result.observed);
  } catch (const InputError&) {  // the disk is full
    return std::nullopt;
  } catch (const Interrupted&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Workaround> change_that_passes(const Shrunk& shrunk) {
  if (!shrunk.boundary) return {};
  if (const auto* trait = std::get_if<Trait>(&shrunk.boundary->cause)) {
    const std::string action = advice_against(*trait, shrunk.boundary->passing);
    if (action.empty()) return {};
    return Workaround{
        .action = action,
        .change = CaseChange{Kind::reset, trait->kind == Trait::Kind::offset ? "offset" : trait->key}};
  }
  const Size& size = std::get<Size>(shrunk.boundary->cause);
  const SizeRule& rule = shrunk.rule;
  if (rule.kind == SizeRule::Kind::periodic &&
      (rule.period - rule.first % rule.period) % rule.period >= rule.length)
    return Workaround{
        .action = fmt::format("Pad {} to a multiple of {}.", size_name_in_words(size), rule.period),
        .change = CaseChange{Kind::pad, size.name(), {}, rule.period}};
  // A wrong result may come back at other sizes, so only a bad status gives a bound.
  if (!shrunk.result.failure || rule.kind == SizeRule::Kind::periodic) return {};
  return Workaround{
      .action = fmt::format("Keep {} below {}, by splitting the work.", size.name(), with_commas(size.value)),
      .change = CaseChange{Kind::cap, size.name(), {}, size.value - 1}};
}

std::vector<Workaround> tried_on_cases(std::vector<Workaround> all, const Case& original,
                                       const Result& failure, const std::optional<Shrunk>& shrunk,
                                       const RunCase& run) {
  if (failure.observed == Verdict::hang) return all;  // one that does not help would hang the GPU again
  const bool is_flaky = failure.runs_to_fail() > 1 || (shrunk && shrunk->tries > 1);
  const RunCase surely = [&](const Case& c) { return is_flaky ? run_until_failure(c, run) : run(c); };
  std::vector<Workaround> hopeful;
  std::vector<Workaround> useless;
  for (Workaround& each : all) {
    Strings outcomes;
    const auto try_on = [&](const Case& c, const char* name) {
      const std::optional<bool> passes = each.change ? helps(*each.change, c, surely) : std::nullopt;
      if (passes) outcomes.push_back(fmt::format("{} {} with it", name, *passes ? "passes" : "still FAILS"));
      return passes;
    };
    each.helps_original = try_on(original, shrunk ? "the original call" : "the case");
    if (shrunk) try_on(shrunk->smallest, "the smallest case");
    each.on_cases = join(outcomes, "; ");
    (each.helps_original == false ? useless : hopeful).push_back(std::move(each));
  }
  append(hopeful, useless);
  return hopeful;
}

}  // namespace dnnrepro
