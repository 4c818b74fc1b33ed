#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace dnnrepro {

using Strings = std::vector<std::string>;
using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

// The range's size if it lacks the item.
template <class Range, class Item>
int64_t position_of(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) - std::begin(range);
}

// Null if no item passes the test.
template <class Range, class Test>
auto* first_where(Range& range, Test test) {
  const auto found = std::find_if(std::begin(range), std::end(range), test);
  return found == std::end(range) ? nullptr : &*found;
}

// The first item whose member equals the key; null if there is none.
template <class Range, class Member, class Key>
auto* find_by(Range& range, Member member, const Key& key) {
  return first_where(range, [&](const auto& item) { return std::invoke(member, item) == key; });
}

template <class Range>
bool all_equal(const Range& range) {
  return std::adjacent_find(std::begin(range), std::end(range), std::not_equal_to()) == std::end(range);
}

// A list of what a function, or a member, gives for each item.
template <class Range, class Function>
auto map_each(const Range& range, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(range)))>> results;
  for (const auto& item : range) results.push_back(std::invoke(function, item));
  return results;
}

template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

template <class Item>
void append(std::vector<Item>& list, std::optional<Item> item) {
  if (item) list.push_back(std::move(*item));
}

inline Ints counting_up(int64_t count, int64_t first = 0) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace dnnrepro
