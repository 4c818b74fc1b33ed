// Finds the masks that cuDNN draws between layers. They depend on the seed and the shapes, not on the data,
// so runs of the same case with chosen weights show them.
#include "ops/rnn/dropout.hpp"

#include <cstring>
#include <set>

#include "ops/rnn/network.hpp"
#include "ops/rnn/relay.hpp"
#include "ops/rnn/survey.hpp"

namespace dnnrepro {
namespace {

constexpr const char* kReason = "why_no_masks";  // a hidden input that holds text

// Each element is read this often, by runs with other data, and the readings must agree.
constexpr int kReadings = 2;
// On a busy GPU a run draws another mask now and then. What it showed is read again, this many times at most.
constexpr int kMostDisagreements = 8;
// Two layers take three runs, and each further layer about twenty; both directions take four times that.
// A large case gets fewer. In bytes, not
// seconds, so that a case is checked the same way on every machine.
constexpr double kMostRuns = 256;
constexpr double kLeastRuns = 4 * kReadings + 1;
constexpr double kBytesForAllRuns = 16e9;
// By Chernoff's bound, an honest mask's rate is this surprising once in e^21, or 10^9, times.
constexpr double kMostSurprise = 21;
// A layer rounds its weights, products, gates, state and masked output: about eight times, and twice is safe.
constexpr double kRoundingsPerLayer = 16;

struct Unreadable {
  std::string reason;
};

class MaskReader {
 public:
  MaskReader(const Case& c, const ProbeRun& probe) : case_(c), probe_(probe) {
    const Ints lengths = c.integers("lengths", s_.batch);
    for (int64_t row = 0; row < s_.time * s_.batch; ++row) {
      if (row / s_.batch < lengths[row % s_.batch]) rows_.push_back(row);
    }
    for (int64_t run = 0; run + s_.directions < s_.runs(); ++run) {
      masks_.emplace(mask_name(run / s_.directions, run % s_.directions),
                     Tensor(DType::boolean, Layout({s_.time, s_.batch, width_})));
    }
  }

  // Throws Unreadable. Each mask is seen through the later ones, so the last comes first.
  Tensors read() {
    if (!relay_.works()) throw Unreadable{"the clip hides it from a probe"};
    int64_t fewest_runs = 1;
    for (int64_t later = 0; later + 1 < s_.layers; ++later)
      fewest_runs += s_.directions * kReadings * width_ / groups_that_survive(later);
    require_runs(probability_ < 1 ? fewest_runs : 1);
    for (int64_t direction = 0; direction < s_.directions && probability_ < 1; ++direction) {
      turn_to(direction);
      for (int64_t layer = s_.layers - 2; layer >= 0; --layer) {
        read_mask(layer);
        check_rate(layer);
      }
    }
    if (!scale_fits() && !scale_fits())
      throw Unreadable{"a probe's output does not fit factors of 0 and 1 / (1 - dropout)"};
    return masks_;
  }

 private:
  // Only the units of one direction relay the lights, so that only their masks are in the way.
  void turn_to(int64_t direction) {
    units_ = counting_up(s_.output, direction * s_.output);
    kept_.clear();
    for (int64_t layer = 0; layer + 1 < s_.layers; ++layer)
      kept_.push_back(reinterpret_cast<int8_t*>(masks_.at(mask_name(layer, direction)).memory()));
  }

  void require_runs(int64_t count) const {
    if (static_cast<double>(count) > runs_left_) throw Unreadable{"finding it would take too many runs"};
  }

  Tensor y_after(const std::function<void(const Tensors&)>& wire) {
    require_runs(1);
    --runs_left_;
    const std::optional<Tensors> outputs = probe_(case_, wire);
    if (!outputs) throw Unreadable{"a run that probed for it failed"};
    return outputs->at("y");
  }

  // The most groups such that all of one's rows usually get through this many masks.
  int64_t groups_that_survive(int64_t masks) const {
    if (masks == 0 || probability_ >= 1) return s_.output;
    const double size =
        std::log(2 * static_cast<double>(masks * std::ssize(rows_)) + 1) / -std::log(probability_);
    return std::max<int64_t>(1, s_.output / std::max<int64_t>(1, static_cast<int64_t>(std::ceil(size))));
  }

  Groups random_groups(int64_t count) {
    Ints units = units_;
    for (int64_t i = s_.output - 1; i > 0; --i) std::swap(units[i], units[random_.between(0, i)]);
    Groups groups(count);
    // A few times the size that survives is plenty, and a larger group only costs more weights.
    const int64_t used = std::min(s_.output, 2 * count * (s_.output / groups_that_survive(s_.layers - 1)));
    for (int64_t i = 0; i < used; ++i) groups[i % count].push_back(units[i]);
    return groups;
  }

  bool gets_through(int64_t first_layer, int64_t row, const Ints& group) const {
    return std::all_of(kept_.begin() + first_layer, kept_.end(), [&](const int8_t* kept) {
      return std::ranges::any_of(group, [&](int64_t unit) { return kept[row * width_ + unit] != 0; });
    });
  }

  void read_mask(int64_t layer) {
    Ints pending = counting_up(width_);  // columns, in the order of their turns
    if (!std::ranges::all_of(rows_, [&](int64_t row) { return gets_through(layer + 1, row, units_); }))
      throw Unreadable{"a later layer drops the whole of a step, which hides it from a probe"};
    std::vector<int8_t> readings(s_.time * s_.batch * width_);
    while (!pending.empty()) {
      const int64_t count = std::min(std::ssize(pending), groups_that_survive(s_.layers - 2 - layer));
      const Ints columns(pending.begin(), pending.begin() + count);
      pending.erase(pending.begin(), pending.begin() + count);
      read_columns(layer, columns, readings);
      std::ranges::copy_if(columns, std::back_inserter(pending), [&](int64_t column) {
        return std::ranges::any_of(rows_,
                                   [&](int64_t row) { return readings[row * width_ + column] < kReadings; });
      });
    }
  }

  void read_columns(int64_t layer, const Ints& columns, std::vector<int8_t>& readings) {
    const Groups groups = random_groups(std::ssize(columns));
    const Tensor y = y_after([&](const Tensors& tensors) {
      relay_.wire(tensors, layer, columns, groups, 1 + random_.fraction());
    });
    Reals values(width_);
    std::set<int64_t> disputed;
    for (const int64_t row : rows_) {
      y.read(row * width_, values);
      for (size_t i = 0; i < groups.size(); ++i) {
        const std::optional<bool> lit = relay_.is_lit(values[groups[i][0]]);
        if (!lit) throw Unreadable{"a probe's output was neither that of a kept value nor of a dropped one"};
        const bool visible = gets_through(layer + 1, row, groups[i]);
        const int64_t index = row * width_ + columns[i];
        if (visible ? readings[index] > 0 && *lit != (kept_[layer][index] != 0) : *lit)
          disputed.insert(columns[i]);
        if (!visible) continue;
        kept_[layer][index] = *lit ? 1 : 0;
        if (readings[index] < kReadings) ++readings[index];
      }
    }
    if (!disputed.empty() && ++disagreements_ > kMostDisagreements)
      throw Unreadable{"two probes found different masks"};
    for (const int64_t column : disputed) {
      for (const int64_t row : rows_) readings[row * width_ + column] = 0;
    }
  }

  void check_rate(int64_t layer) const {
    const int8_t* kept = kept_[layer];
    double dropped = 0;
    bool same_at_each_step = true;
    for (const int64_t row : rows_) {
      const std::span values(kept + row * width_, width_);
      dropped += static_cast<double>(std::ranges::count(values, 0));
      same_at_each_step =
          same_at_each_step && std::equal(values.begin(), values.end(), kept + row % s_.batch * width_);
    }
    const auto count = static_cast<double>(std::ssize(rows_) * width_);
    const double rate = dropped / count;
    // Nothing promises a new draw at each step.
    const bool shared = same_at_each_step && rate > 0 && rate < 1;
    const auto term = [](double seen, double wanted) {
      return seen > 0 ? seen * std::log(seen / wanted) : 0;
    };
    const double draws = shared ? count / static_cast<double>(s_.time) : count;
    if (draws * (term(rate, probability_) + term(1 - rate, 1 - probability_)) > kMostSurprise) {
      throw Unreadable{
          fmt::format("a probe found {:.3g}% dropped after layer {}, which `dropout: {}` cannot give",
                      100 * rate, layer, case_.real("dropout"))};
    }
  }

  // A run of another kind, in which all masks act at once, must give what the reference does with them.
  bool scale_fits() {
    Groups groups;
    for (int64_t direction = 0; direction < s_.directions; ++direction) {
      turn_to(direction);
      append(groups, random_groups(groups_that_survive(s_.layers - 2)));
    }
    Case forward = case_;
    forward.params["pass"] = std::string("forward");
    Reals expected;
    const Tensor y = y_after([&](const Tensors& tensors) {
      relay_.wire_averages(tensors, groups);
      Tensors inputs = masks_;
      inputs.insert(tensors.begin(), tensors.end());
      expected = std::move(run_network(forward, inputs, Arithmetic()).at("y"));
    });
    const RnnPrecision precision(case_);
    // Lower precision is for the case's own check to find, so TF32 passes here in every type.
    const double roundoff = std::max(precision.largest_error(), kTf32Roundoff);
    const double limit = kRoundingsPerLayer * static_cast<double>(s_.layers) *
                         (roundoff * std::max(std::ranges::max(expected), -std::ranges::min(expected)) +
                          precision.activation_error + smallest_step(DType::f16));
    Reals values(width_);
    for (const int64_t row : rows_) {
      y.read(row * width_, values);
      for (int64_t j = 0; j < width_; ++j) {
        if (!(std::abs(values[j] - expected[row * width_ + j]) <= limit)) return false;
      }
    }
    return true;
  }

  const Case& case_;
  const ProbeRun& probe_;
  RnnShape s_{case_};
  Relay relay_{case_};
  double probability_ = static_cast<float>(case_.real("dropout"));
  int64_t width_ = s_.directions * s_.output;
  double runs_left_ = std::clamp(kBytesForAllRuns / tensor_bytes(case_), kLeastRuns, kMostRuns);
  Random random_{0};
  int disagreements_ = 0;
  Ints rows_;  // those of [time, batch] that are not padding
  Tensors masks_;
  // Of the direction that is being read:
  Ints units_;
  std::vector<int8_t*> kept_;  // the masks' memory, by layer
};

}  // namespace

Tensors RnnOp::hidden_inputs(const Case& c, const ProbeRun& probe) const {
  if (!RnnShape(c).drops) return {};
  try {
    return MaskReader(c, probe).read();
  } catch (const Unreadable& unreadable) {
    const Tensor text(DType::i8, Layout({std::ssize(unreadable.reason)}));
    std::memcpy(text.memory(), unreadable.reason.data(), unreadable.reason.size());
    return {{kReason, text}};
  }
}

std::string why_masks_are_unknown(const Tensors& inputs) {
  const auto text = inputs.find(kReason);
  if (text == inputs.end()) return "";
  return {reinterpret_cast<const char*>(text->second.memory()), static_cast<size_t>(text->second.count())};
}

}  // namespace dnnrepro
