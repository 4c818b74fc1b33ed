#include "search/cut.hpp"

#include <cmath>

namespace dnnrepro {
namespace {

// The part of one axis that is kept.
struct Stretch {
  int64_t whole = 0;
  int64_t length = 0;
  int64_t start = 0;

  int64_t slack() const { return whole - length; }
};

// The axes that an edit shortens, by tensor and axis.
using Stretches = std::map<std::pair<std::string, size_t>, Stretch>;

Stretches shortened_axes(const Case& c, const Case& smaller) {
  const std::vector<TensorSpec> specs = tensors_of(smaller);
  Stretches axes;
  for (const TensorSpec& spec : tensors_of(c)) {
    const TensorSpec* now = find_tensor(specs, spec.name);
    const Ints& shape = spec.layout.shape();
    if (now == nullptr || is_index(spec.type) || now->layout.shape().size() != shape.size()) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const int64_t length = now->layout.shape()[axis]; length < shape[axis])
        axes[{spec.name, axis}] = {shape[axis], length};
    }
  }
  return axes;
}

// Where the worst wrong element lies along one of the shortened axes.
struct Focus {
  Stretch axis;
  int64_t at;
};

// The first wrong tensor names the failure, so it alone counts.
std::optional<Focus> focus_of(const Result& failure, const Stretches& axes) {
  const TensorCheck* wrong = failure.first_wrong();
  if (wrong == nullptr || wrong->worst.empty()) return std::nullopt;
  const Ints& at = wrong->worst[0].at;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (const auto found = axes.find({wrong->name, axis}); found != axes.end())
      return Focus{found->second, at[axis]};
  }
  return std::nullopt;
}

// Where to cut `other` so that it lines up with `lead`. If one length divides the other (grouped heads),
// scale by the lengths. Otherwise (a convolution), scale by the amounts cut, in which the kernel cancels.
int64_t start_in_proportion(const Stretch& lead, const Stretch& other) {
  const bool whole_ratio = lead.whole % other.whole == 0 || other.whole % lead.whole == 0;
  const int64_t start = whole_ratio ? lead.start * other.whole / lead.whole
                                    : (lead.start * other.slack() + lead.slack() / 2) / lead.slack();
  return std::min(start, other.slack());
}

Stretch stretch_round(const Focus& focus, const Stretches& axes) {
  Stretch lead = focus.axis;
  lead.start = std::clamp<int64_t>(focus.at - lead.length / 2, 0, lead.slack());
  // A start between two of a strided convolution's steps would shift its input against its output.
  for (const auto& [place, other] : axes) {
    const int64_t step = std::max<int64_t>(
        1, std::llround(static_cast<double>(lead.slack()) / static_cast<double>(other.slack())));
    const int64_t aligned = lead.start - lead.start % step;
    if (focus.at < aligned + lead.length) lead.start = aligned;
  }
  return lead;
}

// Drops what comes before `start` from the lists that have an entry for each sample: samples, or steps.
void shift_lists(Case& c, const std::string& key, int64_t start) {
  const std::vector<Param>& params = c.schema->params();
  if (std::ranges::count(params, key, &Param::count_from) > 0) op_of(c).drop_first_samples(c, start);
  for (const Param& param : params) {
    if (param.count_from.empty() || !c.params.contains(param.name)) continue;
    Value& value = c.params.at(param.name);
    auto* list = std::get_if<Ints>(&value);
    if (list != nullptr && param.count_from == key) list->erase(list->begin(), list->begin() + start);
    if (param.cap_from != key) continue;
    const auto shorten = [&](int64_t& length) {
      length = std::max(length - start, std::min<int64_t>(length, 1));
    };
    if (list != nullptr) std::ranges::for_each(*list, shorten);
    if (auto* length = std::get_if<int64_t>(&value)) shorten(*length);
  }
}

// Where an op needs its longest sample to fill the tensor, the tensor must shrink and not the sample grow.
std::optional<Case> capped_to_its_samples(Case c, const Size& size, int64_t most) {
  std::optional<Case> smaller = capped(c, size, most);
  for (const Param& param : c.schema->params()) {
    if (!smaller || param.count_from != size.key || param.cap_from.empty() || !c.params.contains(param.name))
      continue;
    Ints kept = c.integers(param.name, most);
    kept.resize(std::min<size_t>(kept.size(), most));
    if (kept.empty() || smaller->integers(param.name, most) == kept) continue;
    c.params[param.cap_from] = std::ranges::max(kept);
    smaller = capped(c, size, most);
  }
  return smaller;
}

// One size of a case, lowered.
class Cutter {
 public:
  Cutter(const Case& c, Size size, int64_t most)
      : bare_(without_files(c)), size_(std::move(size)), most_(most) {
    if (const std::optional<Case> smaller = capped(bare_, size_, most_))
      axes_ = shortened_axes(bare_, *smaller);
  }

  const Stretches& axes() const { return axes_; }

  std::optional<Cut> from_front() const {
    return cut([](const Stretch&) { return 0; });
  }
  std::optional<Cut> from_back() const { return cut(&Stretch::slack); }
  std::optional<Cut> round(const Focus& focus) const {
    const Stretch lead = stretch_round(focus, axes_);
    return cut([&](const Stretch& axis) { return start_in_proportion(lead, axis); });
  }

 private:
  std::optional<Cut> cut(const std::function<int64_t(const Stretch&)>& start_of) const {
    Case shifted = bare_;
    const bool counts =
        bare_.params.contains(size_.key) && std::holds_alternative<int64_t>(bare_.params.at(size_.key));
    if (counts && bare_.integer(size_.key) > most_) {
      if (const int64_t start = start_of({bare_.integer(size_.key), most_}); start > 0)
        shift_lists(shifted, size_.key, start);
    }
    std::optional<Case> smaller = capped_to_its_samples(shifted, size_, most_);
    if (!smaller) return std::nullopt;
    Cut made{std::move(*smaller)};
    for (const auto& [place, axis] : axes_) {
      Ints& start = made.starts[place.first];
      start.resize(place.second + 1);
      start.back() = start_of(axis);
    }
    return made;
  }

  Case bare_;
  Size size_;
  int64_t most_;
  Stretches axes_;
};

int64_t elements_in(const Case& c, const Strings& tensors) {
  int64_t elements = 0;
  for (const TensorSpec& spec : tensors_of(c))
    elements += contains(tensors, spec.name) ? spec.layout.count() : 0;
  return elements;
}

}  // namespace

Case without_files(Case c) {
  for (const std::string& name : tensors_from_files(c)) c.data.erase(name);
  return c;
}

Strings tensors_from_files(const Case& c) {
  Strings names;
  for (const auto& [name, data] : c.data) {
    if (data.kind == Data::Kind::file) names.push_back(name);
  }
  return names;
}

std::vector<Cut> cuts_of(const Case& c, const Result& failure, const Size& size, int64_t most) {
  const Cutter cutter(c, size, most);
  std::vector<Cut> cuts;
  const std::optional<Focus> focus = focus_of(failure, cutter.axes());
  append(cuts, focus ? cutter.round(*focus) : cutter.from_front());
  if (!focus && !cutter.axes().empty()) append(cuts, cutter.from_back());
  return cuts;
}

std::optional<Cut> cut_after_failure(const Case& c, const Result& failure, const Size& size) {
  const std::optional<Focus> focus = focus_of(failure, Cutter(c, size, size.least).axes());
  if (!focus) return std::nullopt;
  const int64_t most = ((focus->at + 1) * size.value + focus->axis.whole - 1) / focus->axis.whole;
  return most < size.value ? Cutter(c, size, most).from_front() : std::nullopt;
}

std::vector<Size> sizes_by_saving(const Case& c) {
  const Strings files = tensors_from_files(c);
  const int64_t elements = elements_in(c, files);
  std::multimap<int64_t, Size> by_elements_left;
  for (const Size& size : sizes_of(c)) {
    const std::optional<Case> least = capped(without_files(c), size, size.least);
    if (const int64_t left = least ? elements_in(*least, files) : elements; left < elements)
      by_elements_left.emplace(left, size);
  }
  return map_each(by_elements_left, [](const auto& keyed) { return keyed.second; });
}

}  // namespace dnnrepro
