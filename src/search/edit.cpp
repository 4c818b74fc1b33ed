#include "search/edit.hpp"

#include <cmath>

namespace dnnrepro {
namespace {

bool is_whole(const Value& value) {
  return std::holds_alternative<int64_t>(value) || std::holds_alternative<Ints>(value);
}

// An empty label or sequence is a special case, not a simple one.
bool zero_is_special(const Param& param) { return !param.count_from.empty(); }

template <class Change>
void change_numbers(Value& value, Change change) {
  if (auto* number = std::get_if<int64_t>(&value)) change(*number);
  if (auto* list = std::get_if<Ints>(&value)) std::ranges::for_each(*list, change);
}

void fit_to_others(Case& c, const Param& param) {
  const auto given = c.params.find(param.name);
  if (given == c.params.end()) return;
  if (auto* list = std::get_if<Ints>(&given->second); list != nullptr && !param.count_from.empty())
    list->resize(c.integer(param.count_from), list->empty() ? 1 : list->back());
  if (param.cap_from.empty()) return;
  change_numbers(given->second, [cap = c.integer(param.cap_from)](int64_t& n) { n = std::min(n, cap); });
}

std::string data_class(const Data& data) {
  if (data.kind == Data::Kind::file) return "its own data";
  const auto any = [&](auto holds) { return std::ranges::any_of(data.numbers, holds); };
  if (any([](double v) { return std::isnan(v); })) return "NaN";
  if (any([](double v) { return std::isinf(v); })) return "infinite values";
  if (any([](double v) { return std::abs(v) > 30; })) return "large values";
  if (!any([](double v) { return v != 0; })) return "zeros";
  return any([](double v) { return std::abs(v) > 0.01; }) ? "its own data" : "tiny values";
}

void add_param_traits(const Case& c, const Param& param, std::vector<Trait>& traits) {
  const Value& value = c.params.at(param.name);
  if (zero_is_special(param) && contains(c.integers(param.name), 0))
    traits.push_back({Trait::Kind::zero, param.name, "a 0 in " + param.name});
  if (!param.count_from.empty() && std::holds_alternative<Ints>(value))
    traits.push_back({Trait::Kind::ragged, param.name, "unequal " + param.name});
  if (param.name == "seed" || (param.name == "pass" && c.is("pass", "forward"))) return;
  if (param.required() && (param.choices.empty() || c.is(param.name, param.choices.front()))) return;
  const bool by_value = param.type == Param::Type::word || param.type == Param::Type::boolean ||
                        (param.is_name && param.type == Param::Type::integer);
  traits.push_back(
      {Trait::Kind::option, param.name,
       by_value ? fmt::format("{}: {}", param.name, value_text(value)) : "its own " + param.name});
}

template <class List>
List without_range(List list, size_t first, size_t count) {
  list.erase(list.begin() + first, list.begin() + first + count);
  return list;
}

// Halves, and then single entries of a short list.
std::vector<std::pair<size_t, size_t>> ranges_to_remove(size_t size) {
  std::vector<std::pair<size_t, size_t>> ranges;
  if (size > 3) ranges = {{size / 2, size - size / 2}, {0, size / 2}};
  for (size_t i = size; size <= 8 && i-- > 0;) ranges.emplace_back(i, 1);
  return ranges;
}

void remove_from_list(const Case& c, const Param& param, std::vector<Case>& fewer) {
  const Value& value = c.params.at(param.name);
  if (const auto* words = std::get_if<Strings>(&value)) {
    for (const auto& [first, count] : ranges_to_remove(words->size()))
      fewer.emplace_back(c).params[param.name] = without_range(*words, first, count);
  }
  const auto* list = std::get_if<Ints>(&value);
  const bool one_per_axis = param.broadcasts && param.count_from.empty();  // its length follows the shape
  if (list == nullptr || one_per_axis) return;
  for (const auto& [first, count] : ranges_to_remove(list->size())) {
    if (list->size() - count < std::max<size_t>(param.shortest, 1)) continue;
    Case& smaller = fewer.emplace_back(c);
    smaller.params[param.name] = without_range(*list, first, count);
    if (param.count_from.empty()) continue;
    smaller.params[param.count_from] = static_cast<int64_t>(list->size() - count);
    for (auto& [name, sibling] : smaller.params) {
      const auto* theirs = std::get_if<Ints>(&sibling);
      if (theirs != nullptr && name != param.name && c.schema->param(name).count_from == param.count_from)
        sibling = without_range(*theirs, first, count);
    }
  }
}

void remove_from_data(const Case& c, const std::string& name, std::vector<Case>& fewer) {
  const Reals& numbers = c.data.at(name).numbers;
  if (c.data.at(name).kind != Data::Kind::cycle) return;
  for (const auto& [first, count] : ranges_to_remove(numbers.size())) {
    if (count < numbers.size())
      fewer.emplace_back(c).data[name] = {
          numbers.size() - count == 1 ? Data::Kind::constant : Data::Kind::cycle,
          without_range(numbers, first, count)};
  }
}

}  // namespace

std::optional<Case> repaired(Case c) {
  try {
    for (const Param& param : c.schema->params()) fit_to_others(c, param);
    op_of(c).repair(c);
    c.schema->validate(c);
    forget_absent_tensors(c);
    normalise(c);
    return c;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<Trait> traits_of(const Case& c) {
  std::vector<Trait> traits;
  for (const auto& [name, value] : c.params) add_param_traits(c, c.schema->param(name), traits);
  for (const auto& [name, data] : c.data)
    traits.push_back({Trait::Kind::data, name, fmt::format("{} in {}", data_class(data), name)});
  for (const auto& [name, elements] : c.offsets)
    traits.push_back({Trait::Kind::offset, name, "an offset on " + name});
  std::ranges::sort(traits);
  return traits;
}

std::optional<Case> without(Case c, const Trait& trait) {
  switch (trait.kind) {
    case Trait::Kind::zero:
      change_numbers(c.params.at(trait.key), [](int64_t& n) { n = std::max<int64_t>(n, 1); });
      break;
    case Trait::Kind::ragged:
      c.params[trait.key] = std::ranges::max(c.integers(trait.key));
      break;
    case Trait::Kind::data:
      c.data.erase(trait.key);
      break;
    case Trait::Kind::offset:
      c.offsets.erase(trait.key);
      break;
    case Trait::Kind::option:
      c.params.erase(trait.key);
      if (const Param& param = c.schema->param(trait.key); param.required())
        c.params[trait.key] = param.choices.front();
  }
  return repaired(std::move(c));
}

std::string Size::name() const { return entry ? fmt::format("{}[{}]", key, *entry) : key; }

std::vector<Size> sizes_of(const Case& c) {
  std::vector<Size> sizes;
  for (const Param& param : c.schema->params()) {
    if (param.is_name || !c.params.contains(param.name) || !is_whole(c.params.at(param.name))) continue;
    const Ints numbers = c.integers(param.name);
    const auto least = static_cast<int64_t>(std::max(param.low, zero_is_special(param) ? 1.0 : 0.0));
    if (std::holds_alternative<int64_t>(c.params.at(param.name)) || !param.count_from.empty()) {
      sizes.push_back({param.name, std::nullopt, std::ranges::max(numbers), least});
    } else {
      for (size_t i = 0; i < numbers.size(); ++i) sizes.push_back({param.name, i, numbers[i], least});
    }
  }
  for (const auto& [name, value] : op_of(c).tree_sizes(c)) sizes.push_back({name, std::nullopt, value, 1});
  return sizes;
}

std::optional<Case> with_tree_size(Case c, const std::string& key, int64_t value) {
  try {
    op_of(c).resize(c, key, value);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return repaired(std::move(c));
}

std::optional<Case> with_size(Case c, const Size& size, int64_t value) {
  if (value < 1 || value > INT32_MAX) return std::nullopt;
  if (c.schema->find_param(size.key) == nullptr) return with_tree_size(std::move(c), size.key, value);
  Value& parameter = c.params.at(size.key);
  if (auto* list = std::get_if<Ints>(&parameter); list != nullptr && size.entry) {
    (*list)[*size.entry] = value;
  } else {
    parameter = value;
  }
  return repaired(std::move(c));
}

std::optional<Case> capped(Case c, const Size& size, int64_t most) {
  if (c.schema->find_param(size.key) == nullptr) {
    for (const auto& [key, value] : op_of(c).tree_sizes(c))
      most = key == size.key ? std::min(most, value) : most;
    return with_tree_size(std::move(c), size.key, most);
  }
  if (!c.params.contains(size.key)) return std::nullopt;
  size_t entry = 0;
  change_numbers(c.params.at(size.key), [&](int64_t& n) {
    if (size.entry.value_or(entry) == entry) n = std::min(n, most);
    ++entry;
  });
  return repaired(std::move(c));
}

std::vector<Case> with_parts_removed(const Case& c) {
  std::vector<Case> fewer = op_of(c).with_fewer_parts(c);
  if (c.is("pass", "backward")) fewer.emplace_back(c).params["pass"] = std::string("forward");
  if (c.seed() != 0) fewer.emplace_back(c).params.erase("seed");
  for (const auto& [name, value] : c.params) remove_from_list(c, c.schema->param(name), fewer);
  for (const auto& [name, data] : c.data) remove_from_data(c, name, fewer);
  std::vector<Case> valid;
  for (Case& candidate : fewer) append(valid, repaired(std::move(candidate)));
  return valid;
}

bool covers(const Case& minimal, const Case& c) {
  if (minimal.schema != c.schema || !op_of(c).has_parts_of(c, minimal)) return false;
  const std::vector<Trait> needed = traits_of(minimal);
  const std::vector<Trait> present = traits_of(c);
  if (!std::includes(present.begin(), present.end(), needed.begin(), needed.end())) return false;
  const auto descending = [](const Case& of) {
    std::map<std::string, Ints> values;
    for (const Size& size : sizes_of(of)) {
      if (size.value > size.least) values[size.key].push_back(size.value);
    }
    for (auto& [key, list] : values) std::sort(list.rbegin(), list.rend());
    return values;
  };
  auto theirs = descending(c);
  for (const auto& [key, least] : descending(minimal)) {
    if (theirs[key].size() < least.size() ||
        !std::equal(least.begin(), least.end(), theirs[key].begin(), std::less_equal()))
      return false;
  }
  return true;
}

}  // namespace dnnrepro
