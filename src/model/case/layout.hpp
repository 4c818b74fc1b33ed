#pragma once

#include "base/text.hpp"

namespace dnnrepro {

// These throw InputError past 2^56, so that sums of byte counts cannot overflow either.
int64_t checked_product(int64_t a, int64_t b);
int64_t element_count(const Ints& shape);

Ints dense_strides(const Ints& shape);
Ints channels_last_strides(const Ints& shape);
// The axes from the outermost in memory to the innermost.
Ints memory_order(const Ints& shape, const Ints& strides);
Ints strides_in_order(const Ints& shape, const Ints& order);
// Whether two sets of strides put every element in the same place.
bool same_places(const Ints& shape, const Ints& a, const Ints& b);
// Keeps the strides' order, and widens them until no two elements share memory.
Ints without_overlap(const Ints& shape, Ints strides);
Ints padded_with_ones(Ints shape, size_t rank);
Ints coordinates_of(int64_t index, const Ints& shape);

// Where each element of a tensor lies in memory. An index counts elements in logical (row-major) order.
class Layout {
 public:
  static constexpr int64_t kAbsent = -1;

  // Elements from some index on that lie `stride` apart, or that are all absent.
  struct Run {
    int64_t offset;
    int64_t stride;
    int64_t length;
  };

  Layout() = default;
  explicit Layout(const Ints& shape) : Layout(shape, dense_strides(shape)) {}
  Layout(Ints shape, Ints strides);
  // [time, batch, width] without the steps past each of the descending lengths.
  static Layout packed(const Ints& shape, const Ints& lengths);
  // Sample b lies from starts[b] to starts[b + 1], whatever its stride says. What does not fit there is
  // absent.
  static Layout ragged(Ints shape, Ints strides, Ints starts);

  const Ints& starts() const { return starts_; }  // empty unless it is packed or ragged
  bool is_packed() const { return packed_; }
  bool is_ragged() const { return !starts_.empty() && !packed_; }
  const Ints& shape() const { return shape_; }
  const Ints& strides() const { return strides_; }
  int64_t count() const { return count_; }
  int64_t extent() const { return extent_; }  // elements of memory, gaps included
  bool is_dense() const;
  bool may_overlap() const;
  Layout without_broadcast() const;  // with one element along each axis whose stride is 0

  Run run_at(int64_t index) const;
  int64_t offset_of(int64_t index) const { return run_at(index).offset; }
  // Calls visit(run, how many elements came before it) for the runs that make up a stretch of elements.
  template <class Visit>
  void each_run(int64_t first, int64_t count, Visit visit) const {
    for (int64_t done = 0; done < count;) {
      Run run = run_at(first + done);
      run.length = std::min(run.length, count - done);
      visit(run, done);
      done += run.length;
    }
  }
  // The element at or just before a place in memory.
  int64_t index_near(int64_t offset) const;

 private:
  Run strided_run_at(int64_t index) const;

  struct Axis {
    int64_t size;
    int64_t stride;
  };

  Ints shape_;
  Ints strides_;
  std::vector<Axis> merged_;  // innermost first, with neighbours joined wherever memory allows
  Ints starts_;               // of each sample, or of each time step if it is packed; then the end
  bool packed_ = false;
  int64_t count_ = 0;
  int64_t extent_ = 0;
};

}  // namespace dnnrepro
