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

// On a tie, the largest.
template <class Value>
Value commonest(const std::map<Value, int>& counts) {
  return std::ranges::max_element(counts, {},
                                  [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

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
  std::map<std::string, std::map<size_t, int>> counts;
  std::map<std::string, std::map<int64_t, int>> memories;
  for (const Environment* node : nodes) {
    ++counts[model_of(*node)][node->gpus.size()];
    for (const Gpu& gpu : node->gpus) ++memories[gpu.name][gpu.total_bytes];
  }
  Equipment standard;
  for (const auto& [model, sizes] : memories) standard.memory[model] = commonest(sizes);
  std::vector<Strings> all;
  for (const Environment* node : nodes) {
    standard.gpus = commonest(counts[model_of(*node)]);
    all.push_back(shortfalls(*node, standard, "its peers have"));
  }
  for (const auto& [name, field] :
       {std::pair{"driver", &Environment::driver}, {"cuDNN", &Environment::cudnn}}) {
    std::map<std::pair<std::optional<Version>, std::string>, int> versions;
    for (const Environment* node : nodes)
      versions[{Version::parse(node->*field), node->*field}] += int{!(node->*field).empty()};
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::string usual = commonest(versions).second;
      if (const std::string& own = nodes[i]->*field; !own.empty() && own != usual)
        all[i].push_back(fmt::format("it has {} {}, and its peers have {}", name, own, usual));
    }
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
