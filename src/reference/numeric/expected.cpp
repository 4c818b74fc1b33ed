#include "reference/numeric/expected.hpp"

#include <array>
#include <stdexcept>

#include "base/parallel.hpp"

namespace dnnrepro {

Expected Expected::stored(std::string name, Reals values, Reals noise) {
  const auto held = std::make_shared<const std::pair<Reals, Reals>>(std::move(values), std::move(noise));
  return {std::move(name), [held](int64_t first, std::span<double> values_out, std::span<double> noise_out) {
            std::copy_n(held->first.begin() + first, values_out.size(), values_out.begin());
            if (held->second.size() == held->first.size()) {
              std::copy_n(held->second.begin() + first, noise_out.size(), noise_out.begin());
            } else {  // one number for all
              std::ranges::fill(noise_out, held->second.at(0));
            }
          }};
}

Untouched<double> Expected::values(int64_t count) const {
  Untouched<double> all(count);
  prefault(all.data(), all.all().size_bytes());
  parallel_for(count, grain_for(operations_per_element), [&](int64_t first, int64_t last) {
    std::array<double, 2048> noise{};
    for (; first < last; first += std::ssize(noise)) {
      const auto length = static_cast<size_t>(std::min(std::ssize(noise), last - first));
      fill(first, {all.data() + first, length}, {noise.data(), length});
    }
  });
  return all;
}

const Expected& find_expected(const Reference& reference, std::string_view name) {
  if (const Expected* expected = find_by(reference, &Expected::name, name)) return *expected;
  throw std::logic_error("the reference has no " + std::string(name));
}

}  // namespace dnnrepro
