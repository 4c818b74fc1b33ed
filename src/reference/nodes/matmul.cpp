
#include <numeric>

#include "base/parallel.hpp"
#include "reference/nodes/declare.hpp"
#include "reference/numeric/engine_noise.hpp"
#include "reference/numeric/product.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// Hopper's fp8 tensor cores keep about 14 bits of their running sums.
constexpr double kFp8SumRoundoff = 0x1p-14;

// One matrix of a tile.
struct Operand2D {
  const double* values;
  const double* variances;  // null if it is exact
  int64_t stride;
};

struct Extent {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// For the elements that take part, each one's square, and its variance with `own` times that square added.
struct Squares {
  Squares(const Operand2D& matrix, int64_t rows, int64_t columns, double own);

  Scratch squares;
  Scratch variances;
};

DNNREPRO_VECTORISED void square_row(const double* values, const double* variances, double own, int64_t count,
                                    double* squares, double* sums) {
  for (int64_t i = 0; i < count; ++i) {
    squares[i] = values[i] * values[i];
    sums[i] = own * squares[i] + (variances != nullptr ? variances[i] : 0);
  }
}

Squares::Squares(const Operand2D& matrix, int64_t rows, int64_t columns, double own)
    : squares(rows * columns), variances(rows * columns) {
  for (int64_t row = 0; row < rows; ++row) {
    square_row(matrix.values + row * matrix.stride,
               matrix.variances != nullptr ? matrix.variances + row * matrix.stride : nullptr, own, columns,
               &squares[row * columns], &variances[row * columns]);
  }
}

// The squared relative error of each row or column.
Reals relative_variances(const Squares& matrix, int64_t rows, int64_t columns, bool of_rows) {
  Reals squares(of_rows ? rows : columns);
  Reals variances(squares.size());
  for (int64_t row = 0; row < rows; ++row) {
    const double* own_squares = &matrix.squares[row * columns];
    const double* own_variances = &matrix.variances[row * columns];
    if (of_rows) {
      squares[row] = std::reduce(own_squares, own_squares + columns);
      variances[row] = std::reduce(own_variances, own_variances + columns);
    } else {
      std::transform(squares.begin(), squares.end(), own_squares, squares.begin(), std::plus());
      std::transform(variances.begin(), variances.end(), own_variances, variances.begin(), std::plus());
    }
  }
  for (size_t i = 0; i < squares.size(); ++i) variances[i] = squares[i] > 0 ? variances[i] / squares[i] : 0;
  return variances;
}

// The product of two matrices, after a change to each of their elements.
template <class Change>
Scratch product_of(const Operand2D& a, const Operand2D& b, const Extent& extent, Change change) {
  const auto changed = [&](const Operand2D& matrix, int64_t rows, int64_t columns) {
    Scratch copy(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i)
      copy[i] = change(matrix.values[i / columns * matrix.stride + i % columns]);
    return copy;
  };
  const auto [rows, depth, columns] = extent;
  const Scratch left = changed(a, rows, depth);
  const Scratch right = changed(b, depth, columns);
  Scratch product(rows * columns, 0);
  multiply_tile(
      {product.data(), columns, {left.data(), depth}, {right.data(), columns}, rows, depth, columns});
  return product;
}

class Matmul : public Computation {
 public:
  explicit Matmul(const NodeContext& context)
      : a_(context["a"]),
        b_(context["b"]),
        full_(context["out"].shape),
        compute_(context.node.compute_type()) {
    for (const char* port : {"rows", "depth", "columns"})
      limits_.push_back(context.node.has(port) ? context[port].values : Reals());
    // Tensor cores take both operands in the narrower one's type, whatever the graph says of the other.
    sources_ = {source_type(context.graph, a_.name), source_type(context.graph, b_.name)};
    narrow_ = std::ranges::max({sources_[0], sources_[1], a_.type, b_.type}, {}, unit_roundoff);
    // Engine 0 multiplies f32 as TF32 on Hopper, though its notes name no tensor cores.
    tf32_ = narrow_ == DType::f32;
    range_ = narrows_to_f16(context.engine, narrow_) ? DType::f16 : narrow_;
    parts_ = context.type_of_parts({narrow_, context["out"].type});
  }

  std::vector<Need> needs(const Box& box) const override {
    return {{a_.name, part_of(a_, box, 1)}, {b_.name, part_of(b_, box, 2)}};
  }

  double cost(const Box& box) const override {
    return static_cast<double>(box.count()) * static_cast<double>(a_.shape.back());
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& operands, bool noisy) const override {
    const size_t rank = full_.size();
    const std::vector<Need> parts = needs(box);
    const SharedTile a = as_multiplied(broadcast(operands[0], parts[0].box.shape), sources_[0], noisy);
    const SharedTile b = as_multiplied(broadcast(operands[1], parts[1].box.shape), sources_[1], noisy);
    const int64_t width = box.shape.back();
    const int64_t size = box.shape[rank - 2] * width;
    // What lies past a sample's lengths is not computed, so it has no value.
    Tile out{box.shape, Scratch(box.count(), 0), noisy ? Scratch(box.count(), INFINITY) : Scratch()};
    for (int64_t first = 0; first < out.count(); first += size) {
      Ints at = coordinates_of(first, box.shape);
      std::ranges::transform(at, box.first, at.begin(), std::plus());
      const Extent extent{limited(0, at[0], at[rank - 2], box.shape[rank - 2]),
                          limited(1, at[0], 0, a_.shape.back()), limited(2, at[0], at[rank - 1], width)};
      if (extent.rows == 0 || extent.columns == 0) continue;
      const Operand2D left = matrix_of(*a, a_, parts[0].box, at);
      const Operand2D right = matrix_of(*b, b_, parts[1].box, at);
      multiply_tile({&out.values[first],
                     width,
                     {left.values, left.stride},
                     {right.values, right.stride},
                     extent.rows,
                     extent.depth,
                     extent.columns});
      if (noisy) set_variances(left, right, extent, &out.values[first], &out.variances[first], width);
      if (parts_)
        add_variances_of_parts(left, right, extent, &out.values[first], &out.variances[first], width);
    }
    return out;
  }

 private:
  // All of the axis that is summed over, which is this far from the end.
  Box part_of(const GraphTensor& operand, const Box& box, size_t summed_from_end) const {
    const size_t summed = full_.size() - summed_from_end;
    Ints sizes = operand.shape;
    sizes[summed] = full_[summed];
    Box part = box.within(sizes, full_);
    part.first[summed] = 0;
    part.shape[summed] = operand.shape[summed];
    return part;
  }

  int64_t limited(size_t which, int64_t sample, int64_t first, int64_t count) const {
    const Reals& lengths = limits_[which];
    return lengths.empty()
               ? count
               : std::clamp<int64_t>(static_cast<int64_t>(lengths[lengths.size() == 1 ? 0 : sample]) - first,
                                     0, count);
  }

  Operand2D matrix_of(const Tile& tile, const GraphTensor& operand, const Box& part, const Ints& at) const {
    const Ints steps = dense_strides(part.shape);
    int64_t offset = 0;
    for (size_t axis = 0; axis + 2 < at.size(); ++axis)
      offset += (at[axis] / (full_[axis] / operand.shape[axis]) - part.first[axis]) * steps[axis];
    return {&tile.values[offset], tile.is_exact() ? nullptr : &tile.variances[offset], part.shape.back()};
  }

  SharedTile as_multiplied(const SharedTile& tile, DType source, bool noisy) const {
    const bool narrowed = is_real(source) && (tf32_ || unit_roundoff(source) < unit_roundoff(narrow_));
    if (!noisy || !narrowed) return tile;
    Tile rounded = copy_of(*tile);
    // Some kernels cut TF32's digits off, which errs twice as far as rounding.
    tf32_ ? rounded.add_rounding(2 * kTf32Roundoff, std::max(smallest_normal(narrow_), smallest_step(range_)),
                                 largest_finite(range_))
          : rounded.add_rounding(narrow_);
    return std::make_shared<Tile>(std::move(rounded));
  }

  void set_variances(const Operand2D& a, const Operand2D& b, const Extent& extent, const double* values,
                     double* variances, int64_t width) const {
    const auto [rows, depth, columns] = extent;
    // As for a convolution: rounding wanders along the sum, and tensor cores also shrink it with each term.
    const auto terms = static_cast<double>(depth);
    const double roundoff = unit_roundoff(compute_);
    const double fp8 =
        size_of(narrow_) == 1 && is_real(narrow_) ? kFp8SumRoundoff * std::sqrt(1 + terms / 32) : 0;
    const double wandering = roundoff * (1 + 0.6 * std::sqrt(terms) + terms / 32) + fp8;
    const double growing = roundoff * (std::sqrt(terms) / 2 + terms / 12) + fp8;
    const Squares left(a, rows, depth, wandering * wandering);
    const Squares right(b, depth, columns, 0);
    multiply_tile({variances,
                   width,
                   {left.variances.data(), depth},
                   {right.squares.data(), columns},
                   rows,
                   depth,
                   columns});
    const Scratch from_right(b.variances != nullptr ? rows * columns : 0);
    if (!from_right.empty())
      multiply_tile({from_right.data(),
                     columns,
                     {left.squares.data(), depth},
                     {right.variances.data(), columns},
                     rows,
                     depth,
                     columns});
    const Reals of_row = relative_variances(left, rows, depth, true);
    const Reals of_column =
        from_right.empty() ? Reals(columns) : relative_variances(right, depth, columns, false);
    const DType sums_in = range_ != narrow_ ? range_ : compute_;
    const double largest = is_real(compute_) ? largest_finite(sums_in) / 4 : INFINITY;
    const double underflow =
        is_real(compute_) ? std::pow(terms * smallest_normal(accumulator_of(compute_)), 2) : 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const double value = values[row * width + column];
        double& variance = variances[row * width + column];
        const bool overflows = variance > std::pow(wandering * largest, 2) || std::abs(value) > largest;
        variance +=
            value * value *
                (kSharedError * kSharedError * (of_row[row] + of_column[column]) + growing * growing) +
            underflow + (from_right.empty() ? 0 : from_right[row * columns + column]) +
            (overflows ? INFINITY : 0);
      }
    }
  }

  void add_variances_of_parts(const Operand2D& a, const Operand2D& b, const Extent& extent,
                              const double* values, double* variances, int64_t width) const {
    const Scratch magnitudes = product_of(a, b, extent, [](double v) { return std::abs(v); });
    const Scratch squares = product_of(a, b, extent, [](double v) { return v * v; });
    const Scratch terms = product_of(a, b, extent, [](double v) { return v != 0 ? 1 : 0; });
    for (int64_t i = 0; i < extent.rows * extent.columns; ++i) {
      const int64_t at = i / extent.columns * width + i % extent.columns;
      const Sum sum{values[at], magnitudes[i], squares[i], static_cast<int64_t>(terms[i])};
      variances[at] += std::pow(sum.noise_of_parts(*parts_), 2);
    }
  }

  GraphTensor a_;
  GraphTensor b_;
  Ints full_;
  DType compute_;
  std::vector<Reals> limits_;  // of each sample's rows, depth and columns
  std::array<DType, 2> sources_{};
  DType narrow_{};
  DType range_ = DType::f32;  // of the operands as they are multiplied
  bool tf32_ = false;
  std::optional<DType> parts_;
};

class MatmulKind : public NodeKind {
 public:
  MatmulKind()
      : NodeKind(
            {"matmul",
             NAMED(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR),
             NodeKind::Part{NAMED(CUDNN_BACKEND_MATMUL_DESCRIPTOR), ATTR(OPERATION_MATMUL_DESC)},
             {{"a", kIn, ATTR(OPERATION_MATMUL_ADESC), "matA", "aDesc"},
              {"b", kIn, ATTR(OPERATION_MATMUL_BDESC), "matB", "bDesc"},
              {"rows", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC), "mOverride", "", DType::i32},
              {"columns", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC), "nOverride", "", DType::i32},
              {"depth", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC), "kOverride", "", DType::i32},
              {"out", kOut, ATTR(OPERATION_MATMUL_CDESC), "matC", "cDesc"}},
             {compute(ATTR(MATMUL_COMP_TYPE))},
             // What lies past the lengths is never compared.
             {{"paddingDataType", ""}, {"paddingValue", ""}}}) {}

  // A leading axis may also divide the other's, as the heads of grouped-query attention do.
  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    const GraphTensor& a = graph[node["a"]];
    const GraphTensor& b = graph[node["b"]];
    require_same_rank(a, b);
    const size_t rank = a.shape.size();
    if (rank < 2 || a.shape[rank - 1] != b.shape[rank - 2])
      reject("the last axis of {} must match the last but one of {}", described(a), described(b));
    Ints shape = a.shape;
    shape.back() = b.shape.back();
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      shape[axis] = std::max(a.shape[axis], b.shape[axis]);
      if (shape[axis] % std::min(a.shape[axis], b.shape[axis]) != 0)
        reject("{} and {} do not broadcast on axis {}", described(a), described(b), axis);
    }
    return shape;
  }

  void check(const Graph& graph, const Node& node) const override {
    require_lengths(graph, node, {"rows", "columns", "depth"});
  }

  std::optional<int64_t> longest(const Graph& graph, const Node& node,
                                 const std::string& port) const override {
    if (port != "rows" && port != "depth" && port != "columns") return std::nullopt;
    return graph[node[port == "columns" ? "b" : "a"]].shape.end()[port == "rows" ? -2 : -1];
  }

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<Matmul>(context);
  }

  Cost cost(const Graph& graph, const Node& node) const override {
    const GraphTensor& out = graph[node["out"]];
    const auto rows = static_cast<double>(out.shape.end()[-2]);
    const auto columns = static_cast<double>(out.shape.back());
    const auto depth = static_cast<double>(graph[node["a"]].shape.back());
    // A tile takes a whole matrix of b, and rows of a and of the output until they are about as large.
    return {.terms = depth,
            .products = static_cast<double>(out.count()) * depth,
            .tile_elements = depth * columns + std::min(depth * columns, rows * (depth + columns))};
  }

  int64_t axis_meaning(const Graph& graph, const Node& node, const std::string& port,
                       int64_t axis) const override {
    const int64_t from_end = std::ssize(graph[node[port]].shape) - axis;
    return (port == "a" && from_end == 1) || (port == "b" && from_end == 2) ? kSummedAxis : axis;
  }
};

}  // namespace

Kinds matmul_kinds() { return {std::make_shared<MatmulKind>()}; }

}  // namespace dnnrepro
