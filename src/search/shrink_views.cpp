#include <nlohmann/json.hpp>

#include "model/case/print.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostValuesNamed = 4;

// Empty if the field has no word for what the size counts.
std::string counted_things(const Size& size) {
  static const std::map<std::string, std::string> kPlurals{
      {"time", "time steps"}, {"q_len", "queries"},   {"kv_len", "keys"},   {"heads", "heads"},
      {"classes", "classes"}, {"filters", "filters"}, {"layers", "layers"}, {"groups", "groups"}};
  return kPlurals.contains(size.key) ? kPlurals.at(size.key) : "";
}

// "64 keys", "a batch of 64" or "shape[1] 64".
std::string size_in_words(const Size& size, const std::string& number) {
  if (size.key == "batch") return "a batch of " + number;
  return counted_things(size).empty() ? size.name() + " " + number : number + " " + counted_things(size);
}

// "63, 65 and 128"
std::string first_few(Ints values) {
  values.resize(std::min(values.size(), kMostValuesNamed));
  Strings words = map_each(values, with_commas);
  if (words.size() < 2) return join(words);
  const std::string last = words.back();
  words.pop_back();
  return join(words) + " and " + last;
}

std::string size_sentence(const Size& size, const SizeRule& rule) {
  const std::string failing = first_few(rule.tried_values(true));
  const std::string passing = first_few(rule.tried_values(false));
  if (rule.kind == SizeRule::Kind::periodic)
    return fmt::format("fails when {} is {}: it fails with {}, and passes with {}", size_name_in_words(size),
                       rule.condition(), failing, passing);
  if (rule.kind == SizeRule::Kind::from)
    return fmt::format("fails with {} or more, and passes with {}",
                       size_in_words(size, with_commas(size.value)), passing);
  return fmt::format(
      "fails with {}, and passes with {}{}", size_in_words(size, failing), passing,
      rule.tried.upper_bound(size.value) == rule.tried.end() ? "; nothing larger could be tried" : "");
}

}  // namespace

std::string size_name_in_words(const Size& size) {
  if (size.key == "batch") return "the batch";
  return counted_things(size).empty() ? size.name() : "the number of " + counted_things(size);
}

std::string Shrunk::sentence() const {
  if (!boundary)
    return complete ? "fails with no passing neighbour; nothing smaller fails the same way"
                    : "stopped early, so a smaller case may fail too";
  if (const auto* size = std::get_if<Size>(&boundary->cause)) return size_sentence(*size, rule);
  const auto& trait = std::get<Trait>(boundary->cause);
  return fmt::format("fails with {}, and passes {}", trait.text,
                     trait.kind == Trait::Kind::zero ? "with 1" : "without that");
}

std::string shrunk_text(const Shrunk& shrunk) {
  std::string text = fmt::format("smallest: {}\n          {}: {}\n", inline_form(shrunk.smallest),
                                 name_of(shrunk.result.observed), printable(shrunk.result.reason));
  if (!shrunk.result.engine.empty()) text += fmt::format("          {}\n", shrunk.result.engine);
  if (shrunk.boundary) text += fmt::format("passes:   {}\n", inline_form(shrunk.boundary->passing));
  if (shrunk.tries > 1)
    text += fmt::format("The failure comes and goes, so a case had to pass {} times to count as passing.\n",
                        shrunk.tries);
  if (shrunk.boundary && !shrunk.complete)
    text += "The search stopped early, so a smaller case may fail too.\n";
  return text + shrunk.sentence() + "\n";
}

Json shrunk_json(const Shrunk& shrunk) {
  return {{"case", case_json(shrunk.smallest)},
          {"verdict", name_of(shrunk.result.observed)},
          {"reason", shrunk.result.reason},
          {"engine", shrunk.result.engine},
          {"passing_neighbour", shrunk.boundary ? case_json(shrunk.boundary->passing) : Json()},
          {"summary", shrunk.sentence()},
          {"failing_sizes", shrunk.rule.tried_values(true)},
          {"passing_sizes", shrunk.rule.tried_values(false)},
          {"probes", shrunk.probes},
          {"flaky", shrunk.tries > 1},
          {"complete", shrunk.complete}};
}

}  // namespace dnnrepro
