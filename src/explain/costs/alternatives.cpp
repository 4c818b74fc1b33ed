#include "explain/costs/alternatives.hpp"

#include "model/case/print.hpp"
#include "search/edit.hpp"

#include <set>

namespace dnnrepro {
namespace {

constexpr double kMostSeconds = 45;
constexpr size_t kFirstOffers = 10;  // as many as PyTorch's search tries

RunOptions timing_only(RunOptions run) {
  run.timing = TimingMode::quick;
  run.only_times = true;
  run.confirm = false;
  run.jobs = 1;
  return run;
}

Case unpinned(Case c) {
  c.params.erase("engine");
  c.params.erase("knobs");
  return c;
}

// After the heuristics' favourites, each engine gets one turn before any gets another.
void put_likeliest_first(std::vector<Case>& offers) {
  std::set<int64_t> engines;
  size_t place = 0;
  std::vector<Case> later;
  std::erase_if(offers, [&](const Case& offer) {
    const bool is_new = engines.insert(offer.integer("engine")).second;
    const bool waits = place++ >= kFirstOffers && !is_new;
    if (waits) later.push_back(offer);
    return waits;
  });
  append(offers, later);
}

}  // namespace

Alternatives::Alternatives(const RunOptions& run) : timer_(timing_only(run)), checking_(run) {}

std::optional<Way> Alternatives::time(const std::optional<Case>& c, bool backward) {
  if (!c) return {};
  const std::string key = fmt::format("{} {}", inline_form(*c), backward);
  if (ways_.contains(key)) return ways_.at(key);
  if (age_.seconds() > kMostSeconds) return {};
  const Result result = timer_.run(*c);
  if (!result.timing) return ways_[key] = std::nullopt;
  const Timing& timing = *result.timing;
  // A backward call's case may have to run its forward call too.
  const double microseconds = backward && timing.backward_us > 0 ? timing.backward_us : timing.median_us;
  return ways_[key] = Way{*c,
                          microseconds,
                          timing.launch_us,
                          timing.workspace_bytes,
                          result.engines.empty() ? -1 : result.engines.back(),
                          !has_text(result.engine, "nondeterministic")};
}

std::optional<Way> Alternatives::own(const CallKind& kind) { return time(kind.c, kind.backward); }

std::optional<Way> Alternatives::by_heuristic(const CallKind& kind) {
  return time(unpinned(*kind.c), kind.backward);
}

std::optional<Way> Alternatives::in_layout(const CallKind& kind, const std::string& layout) {
  Case c = unpinned(*kind.c);
  c.params["layout"] = layout;
  c.params.erase("strides");
  // PyTorch picks this mode for a batch norm whose channels are last.
  if (c.op() == "batchnorm" && layout == "nhwc" && c.is("mode", "spatial") && !c.is("pass", "inference"))
    c.params["mode"] = std::string("persistent");
  return time(repaired(c), kind.backward);
}

const std::vector<Way>& Alternatives::offered(const CallKind& kind, double seconds) {
  const auto [known, is_new] = offered_.try_emplace(kind.identity);
  if (!is_new || age_.seconds() > kMostSeconds) return known->second;
  const Stopwatch searching;
  Case listing = unpinned(*kind.c);
  listing.params["engine"] = std::string("offered");
  std::vector<Case> offers = timer_.variants_of(listing);
  put_likeliest_first(offers);
  for (Case& offer : offers) {
    offer.id.clear();
    if (searching.seconds() < seconds) append(known->second, time(offer, kind.backward));
  }
  return known->second;
}

bool Alternatives::is_right(const Case& c) { return dnnrepro::is_right(Runner(checking_).run(c).observed); }

SlowEngine Alternatives::smallest(const CallKind& kind, const Way& own, const Way& faster) {
  constexpr double kShareOfRatio = 0.8;
  SlowEngine found{unpinned(own.c), faster.c};
  for (Ints shape = own.c.integers("shape"); (shape[0] /= 2) > 0;) {
    SlowEngine smaller = found;
    smaller.own.params["shape"] = smaller.faster.params["shape"] = shape;
    const std::optional<Way> slow = time(repaired(smaller.own), kind.backward);
    const std::optional<Way> fast = time(repaired(smaller.faster), kind.backward);
    if (!slow || !fast ||
        slow->microseconds / fast->microseconds < kShareOfRatio * own.microseconds / faster.microseconds)
      break;
    found = smaller;
  }
  return found;
}

}  // namespace dnnrepro
