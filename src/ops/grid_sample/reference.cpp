#include <cmath>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "ops/grid_sample/footprint.hpp"
#include "ops/grid_sample/grid_sample.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// The values and noise of one output.
struct SampledOutput {
  explicit SampledOutput(int64_t count) : values(count), noise(count) {}

  // A kernel may multiply an infinity by a weight of 0, or leave it out, so only finite sums are known.
  void set(int64_t index, const Reals& terms, DType accumulator, double weights_noise, bool knowable) {
    Sum sum;
    sum.add(terms);
    values[index] = sum.value();
    noise[index] = knowable && std::isfinite(sum.value()) && !sum.may_overflow(accumulator)
                       ? sum.noise(accumulator, static_cast<double>(terms.size())) + weights_noise
                       : Expected::kUnknowable;
  }

  Expected expected(const char* name) && {
    return Expected::stored(name, std::move(values), std::move(noise));
  }

  Reals values;
  Reals noise;
};

class GridSampler {
 public:
  GridSampler(const GridSampleParams& p, const Tensors& inputs)
      : p_(p),
        channels_(p.x[1]),
        accumulator_(accumulator_of(p.dtype)),
        x_(inputs.at("x").values()),
        dy_(p.backward ? inputs.at("dy").values() : Reals()) {
    const Reals grid = inputs.at("grid").values();
    const double roundoff = unit_roundoff(accumulator_);
    points_.reserve(grid.size() / 2);
    for (size_t i = 0; i < grid.size(); i += 2)
      points_.push_back({Footprint(grid[i], p.x[3], roundoff), Footprint(grid[i + 1], p.x[2], roundoff)});
  }

  Expected output() const {
    SampledOutput y(element_count(p_.y));
    parallel_for(std::ssize(y.values), grain_for(200), [&](int64_t first, int64_t last) {
      Reals terms;
      for (int64_t i = first; i < last; ++i) {
        const int64_t plane = i / p_.points();
        const Point& point = points_[plane / channels_ * p_.points() + i % p_.points()];
        double weights_noise = 0;
        terms.clear();
        for_pixels_of(point, [&](int64_t pixel, double weight, double weight_noise) {
          terms.push_back(weight * x_[plane * p_.pixels() + pixel]);
          weights_noise += weight_noise * std::abs(x_[plane * p_.pixels() + pixel]);
        });
        y.set(i, terms, accumulator_, weights_noise, !point.is_lost());
      }
    });
    return std::move(y).expected("y");
  }

  Expected image_gradient() const {
    SampledOutput dx(element_count(p_.x));
    const auto image_cost = 200 * static_cast<double>(channels_ * (p_.pixels() + p_.points()));
    parallel_each(p_.x[0], grain_for(image_cost), [&](int64_t image) { add_image_gradient(image, dx); });
    return std::move(dx).expected("dx");
  }

  Expected grid_gradient() const {
    SampledOutput dgrid(element_count(p_.grid));
    parallel_for(std::ssize(points_), grain_for(100 * static_cast<double>(channels_ + 4)),
                 [&](int64_t first, int64_t last) {
                   Reals terms;
                   for (int64_t number = first; number < last; ++number) {
                     for (const bool horizontal : {true, false}) add_slope(number, horizontal, terms, dgrid);
                   }
                 });
    return std::move(dgrid).expected("dgrid");
  }

 private:
  struct Point {
    Footprint columns;
    Footprint rows;

    bool is_lost() const { return columns.is_lost() || rows.is_lost(); }
  };

  struct Share {
    int64_t point;
    double weight;
    double weight_noise;
  };

  template <class Visit>
  void for_pixels_of(const Point& point, Visit visit) const {
    for (const Footprint::Tap& row : point.rows.taps()) {
      for (const Footprint::Tap& column : point.columns.taps()) {
        visit(row.pixel * p_.x[3] + column.pixel, row.weight * column.weight,
              point.rows.weight_noise() * column.weight +
                  point.columns.weight_noise() * (row.weight + point.rows.weight_noise()));
      }
    }
  }

  // Points add to dx atomically, which rounds to its type each time. A lost point may add anywhere.
  void add_image_gradient(int64_t image, SampledOutput& dx) const {
    std::vector<std::vector<Share>> shares(p_.pixels());
    bool knowable = true;
    for (int64_t number = 0; number < p_.points(); ++number) {
      const Point& point = points_[image * p_.points() + number];
      knowable = knowable && !point.is_lost();
      for_pixels_of(point, [&](int64_t pixel, double weight, double weight_noise) {
        shares[pixel].push_back({number, weight, weight_noise});
      });
    }
    Reals terms;
    for (int64_t plane = image * channels_; plane < (image + 1) * channels_; ++plane) {
      for (int64_t pixel = 0; pixel < p_.pixels(); ++pixel) {
        double weights_noise = 0;
        terms.clear();
        for (const Share& share : shares[pixel]) {
          terms.push_back(share.weight * dy_[plane * p_.points() + share.point]);
          weights_noise += share.weight_noise * std::abs(dy_[plane * p_.points() + share.point]);
        }
        dx.set(plane * p_.pixels() + pixel, terms, p_.dtype, weights_noise, knowable);
      }
    }
  }

  // One coordinate's gradient. The channels' parts may meet in dgrid itself, and so round to its type.
  void add_slope(int64_t number, bool horizontal, Reals& terms, SampledOutput& dgrid) const {
    const Point& point = points_[number];
    const Footprint& along = horizontal ? point.columns : point.rows;
    const Footprint& across = horizontal ? point.rows : point.columns;
    const int64_t first_plane = number / p_.points() * channels_;
    const auto dy_of = [&](int64_t plane) { return dy_[plane * p_.points() + number % p_.points()]; };
    bool knowable = !point.is_lost() && !along.is_on_edge();
    for (int64_t plane = first_plane; plane < first_plane + channels_; ++plane)
      knowable = knowable && std::isfinite(dy_of(plane));
    double weights_noise = 0;
    terms.clear();
    for (const Footprint::Tap& line : across.taps()) {
      double line_slope = 0;
      for (const Footprint::Tap& tap : along.taps()) {
        const int64_t pixel =
            horizontal ? line.pixel * p_.x[3] + tap.pixel : tap.pixel * p_.x[3] + line.pixel;
        for (int64_t plane = first_plane; plane < first_plane + channels_; ++plane) {
          const double slope = tap.slope * x_[plane * p_.pixels() + pixel] * dy_of(plane);
          terms.push_back(line.weight * slope);
          line_slope += slope;
        }
      }
      weights_noise += across.weight_noise() * std::abs(line_slope);
    }
    dgrid.set(2 * number + (horizontal ? 0 : 1), terms, p_.dtype, weights_noise, knowable);
  }

  const GridSampleParams& p_;
  int64_t channels_;
  DType accumulator_;
  Reals x_;
  Reals dy_;
  std::vector<Point> points_;
};

}  // namespace

Reference GridSampleOp::reference(const Case& c, const Tensors& inputs,
                                  const Readbacks* /*readbacks*/) const {
  const GridSampleParams p(c);
  const GridSampler sampler(p, inputs);
  if (!p.backward) return {sampler.output()};
  return {sampler.output(), sampler.image_gradient(), sampler.grid_gradient()};
}

}  // namespace dnnrepro
