#include "results/compare/odd_equipment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/version.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

// Drivers keep slightly different amounts for themselves, and a row of memory may be retired.
constexpr double kLeastShareOfMemory = 0.98;

template <class Value>
class Tally {
 public:
  void add(const Value& value) { ++counts_[value]; }
  Value commonest() const {
    const auto rank = [](const auto& entry) { return std::pair(entry.second, entry.first); };
    return std::ranges::max_element(counts_, {}, rank)->first;
  }

 private:
  std::map<Value, int> counts_;
};

// Ordered by version.
using VersionText = std::pair<Version, std::string>;

VersionText version_text(const std::string& text) { return {Version::parse(text).value_or(Version()), text}; }

std::string model_of(const Environment& node) { return node.gpus.empty() ? "" : node.gpus[0].name; }

// What a node should have.
struct Equipment {
  size_t gpus = 0;
  std::map<std::string, int64_t> memory{};  // by model
};

// `whose` leads the standard's amount: "its peers have".
Strings shortfalls(const Environment& node, const Equipment& standard, const char* whose) {
  Strings found;
  if (node.gpus.size() < standard.gpus)
    found.push_back(
        fmt::format("it has {}, and {} {}", counted(std::ssize(node.gpus), "GPU"), whose, standard.gpus));
  Ints smaller;
  std::string amounts;
  for (const Gpu& gpu : node.gpus) {
    const auto usual =
        static_cast<double>(standard.memory.contains(gpu.name) ? standard.memory.at(gpu.name) : 0);
    const auto own = static_cast<double>(gpu.total_bytes);
    if (own >= kLeastShareOfMemory * usual) continue;
    if (smaller.empty())
      amounts = fmt::format("{} of memory, and {} {}", human_bytes(own), whose, human_bytes(usual));
    smaller.push_back(gpu.index);
  }
  if (!smaller.empty())
    found.push_back(
        fmt::format("{}: {}", smaller.size() == node.gpus.size() ? "each GPU" : gpus_text(smaller), amounts));
  return found;
}

}  // namespace

std::vector<Strings> odd_equipment(const std::vector<const Environment*>& nodes) {
  std::map<std::string, Tally<size_t>> counts;
  std::map<std::string, Tally<int64_t>> memories;
  Tally<VersionText> drivers;
  Tally<VersionText> cudnns;
  for (const Environment* node : nodes) {
    counts[model_of(*node)].add(node->gpus.size());
    for (const Gpu& gpu : node->gpus) memories[gpu.name].add(gpu.total_bytes);
    if (!node->driver.empty()) drivers.add(version_text(node->driver));
    if (!node->cudnn.empty()) cudnns.add(version_text(node->cudnn));
  }
  Equipment standard;
  for (const auto& [model, tally] : memories) standard.memory[model] = tally.commonest();
  std::vector<Strings> all;
  for (const Environment* node : nodes) {
    standard.gpus = counts[model_of(*node)].commonest();
    Strings& found = all.emplace_back(shortfalls(*node, standard, "its peers have"));
    const auto check = [&](const char* name, const std::string& own, const Tally<VersionText>& peers) {
      if (!own.empty() && own != peers.commonest().second)
        found.push_back(
            fmt::format("it has {} {}, and its peers have {}", name, own, peers.commonest().second));
    };
    check("driver", node->driver, drivers);
    check("cuDNN", node->cudnn, cudnns);
  }
  return all;
}

Strings lost_equipment(const Environment& before, const Environment& after) {
  Equipment had{before.gpus.size()};
  for (const Gpu& gpu : before.gpus) {
    int64_t& least = had.memory.try_emplace(gpu.name, gpu.total_bytes).first->second;
    least = std::min(least, gpu.total_bytes);
  }
  return shortfalls(after, had, "it had");
}

}  // namespace dnnrepro
