#include "ops/rnn/network.hpp"

#include <cfloat>
#include <cmath>
#include <deque>
#include <numeric>

#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "ops/rnn/cells.hpp"
#include "ops/rnn/dropout.hpp"

namespace dnnrepro {
namespace {

// Row-major. Its pages are first touched on many threads,
// which matters more than the arithmetic on large ones.
class Matrix {
 public:
  Matrix() = default;
  Matrix(int64_t rows, int64_t columns) : rows_(rows), columns_(columns), values_(rows * columns) {
    in_pieces([&](int64_t, std::span<double> piece) { std::fill(piece.begin(), piece.end(), 0.0); });
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  std::span<double> row(int64_t index) const {
    return {values_.data() + index * columns_, static_cast<size_t>(columns_)};
  }
  std::span<double> all() const { return values_.all(); }
  MatrixView view(int64_t first_row = 0) const { return {values_.data() + first_row * columns_, columns_}; }
  MatrixView transposed() const { return {values_.data(), columns_, true}; }

  template <class Visit>
  void in_pieces(Visit visit) const {
    parallel_for(rows_ * columns_, grain_for(1),
                 [&](int64_t first, int64_t last) { visit(first, all().subspan(first, last - first)); });
  }

 private:
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  Untouched<double> values_;
};

void copy_row(std::span<const double> from, std::span<double> to) {
  std::copy(from.begin(), from.end(), to.begin());
}
void add_row(std::span<const double> from, std::span<double> to) {
  for (size_t j = 0; j < from.size(); ++j) to[j] += from[j];
}

// A product is rounded before its bias is added, so it counts even where the bias cancels it.
void add_sizes(std::span<const double> products, std::span<const double> biases, std::span<double> sizes) {
  for (size_t j = 0; j < sizes.size(); ++j)
    sizes[j] += std::max(std::abs(products[j]), std::abs(products[j] + biases[j]));
}

double peak_of(std::span<const double> values) {
  double peak = 0;
  for (const double value : values)
    peak = std::abs(value) <= DBL_MAX ? std::max(peak, std::abs(value)) : peak;
  return peak;
}

Reals row_norms(const Matrix& matrix) {
  Reals norms(matrix.rows());
  parallel_each(matrix.rows(), grain_for(matrix.columns()), [&](int64_t i) {
    const std::span<const double> row = matrix.row(i);
    norms[i] = std::sqrt(std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0));
  });
  return norms;
}

// What all runs share. Sequences are [time * batch, width], and states [runs * batch, width].
struct Network {
  const Tensors& inputs;
  const Arithmetic& arithmetic;
  RnnShape s;
  Cells cells;
  Ints lengths;
  double dropout_scale;

  Matrix load(const std::string& name, int64_t rows, int64_t columns) const {
    Matrix matrix(rows, columns);
    if (const auto found = inputs.find(name); found != inputs.end()) {
      matrix.in_pieces([&](int64_t first, std::span<double> piece) { found->second.read(first, piece); });
    }
    return matrix;
  }

  Matrix load_sequence(const std::string& name, int64_t width) const {
    Matrix matrix = load(name, s.time * s.batch, width);
    for (int64_t row = 0; row < matrix.rows(); ++row) {
      if (row / s.batch >= lengths[row % s.batch]) std::fill_n(matrix.row(row).begin(), width, 0.0);
    }
    return matrix;
  }

  // What one direction of `layer` gets of the output below it, or gives back of that output's gradient.
  Matrix through_dropout(int64_t layer, int64_t direction, const Matrix& matrix) const {
    const auto mask = inputs.find(mask_name(layer - 1, direction));
    Matrix result(matrix.rows(), matrix.columns());
    result.in_pieces([&](int64_t first, std::span<double> piece) {
      const std::span<const double> values = matrix.all().subspan(first, piece.size());
      if (mask == inputs.end()) return copy_row(values, piece);
      mask->second.read(first, piece);
      for (size_t j = 0; j < piece.size(); ++j) piece[j] *= values[j] * dropout_scale;
      arithmetic.store(piece);
    });
    return result;
  }

  Matrix as_operand(Matrix matrix) const {
    matrix.in_pieces([&](int64_t, std::span<double> piece) { arithmetic.as_operand(piece); });
    return matrix;
  }

  void multiply_into(const Matrix& out, MatrixView left, MatrixView right, int64_t depth) const {
    arithmetic.product({out.all().data(), out.columns(), left, right, out.rows(), depth, out.columns()});
  }

  Reals product(MatrixView left, MatrixView right, int64_t rows, int64_t depth, int64_t columns) const {
    Reals out = zeros(rows * columns);
    arithmetic.product({out.data(), columns, left, right, rows, depth, columns});
    return out;
  }

  template <class Visit>
  void each_direction(Visit visit) const {
    parallel_each(s.directions, s.hidden < 64 ? 2 : 1, visit);
  }

  // Visits (sequence, row) for each sequence that is still running at time t.
  template <class Visit>
  void each_running(int64_t t, double operations, Visit visit) const {
    parallel_each(s.batch, grain_for(operations), [&](int64_t n) {
      if (t < lengths[n]) visit(n, t * s.batch + n);
    });
  }
};

// One direction of one layer.
class Run {
 public:
  Run(const Network& network, int64_t number) : net_(network), s_(network.s), number_(number) {}

  // Advances this run's rows of h and c, and writes its columns of y.
  void forward(const Matrix& x, const Matrix& h, const Matrix& c, const Matrix& y) {
    net_.multiply_into(gates_, x.view(), input_weight_.transposed(), x.columns());
    const Matrix input_bias = net_.load("bias_ih" + suffix_, 1, width_);
    const Matrix recurrent_bias = net_.load("bias_hh" + suffix_, 1, width_);
    const Matrix recurrent(s_.batch, width_);
    const Matrix projected(s_.batch, s_.output);
    const bool watches_gates = net_.arithmetic.gate_roundoff() > 0;
    if (watches_gates)
      std::tie(input_norms_, recurrent_norms_) =
          std::pair(row_norms(input_weight_), row_norms(recurrent_weight_));
    for (int64_t step = 0; step < s_.time; ++step) {
      stop_if_interrupted();
      const int64_t t = time_at(step);
      net_.each_running(t, 0, [&](int64_t n, int64_t row) {
        copy_row(h.row(state_row(n)), h_before_.row(row));
        copy_row(c.row(state_row(n)), c_before_.row(row));
        net_.arithmetic.as_operand(h_before_.row(row));
      });
      net_.multiply_into(recurrent, h_before_.view(t * s_.batch), recurrent_weight_.transposed(), s_.output);
      net_.each_running(t, cell_cost(), [&](int64_t n, int64_t row) {
        if (s_.cell == Cell::relu) {
          add_sizes(gates_.row(row), input_bias.all(), memory_.row(row));
          add_sizes(recurrent.row(n), recurrent_bias.all(), memory_.row(row));
        }
        add_row(input_bias.all(), gates_.row(row));
        add_row(recurrent_bias.all(), recurrent.row(n));
        if (watches_gates && gate_may_flip(row, peak_of(x.row(row)), recurrent.row(n)))
          net_.arithmetic.gate_may_flip(n);
        net_.cells.forward(cell_step(row), recurrent.row(n), out_.row(row));
        copy_row(memory_.row(row), c.row(state_row(n)));
        if (s_.projects()) net_.arithmetic.as_operand(out_.row(row));
      });
      if (s_.projects())
        net_.multiply_into(projected, out_.view(t * s_.batch), projection_.transposed(), s_.hidden);
      net_.each_running(t, 0, [&](int64_t n, int64_t row) {
        copy_row(s_.projects() ? projected.row(n) : out_.row(row), h.row(state_row(n)));
        copy_row(h.row(state_row(n)), own_columns(y, row));
      });
    }
  }

  // Takes this run's rows of dh and dc back to the start, and returns its share of dx.
  Matrix backward(const Matrix& x, const Matrix& dy, const Matrix& dh, const Matrix& dc,
                  std::map<std::string, Reals>& outputs) {
    const Matrix drecurrent(rows_, width_);
    const Matrix dstate(rows_, s_.output);
    const Matrix dout(s_.batch, s_.hidden);
    const Matrix dh_before(s_.batch, s_.output);
    for (int64_t step = s_.time - 1; step >= 0; --step) {
      stop_if_interrupted();
      const int64_t t = time_at(step);
      net_.each_running(t, 0, [&](int64_t n, int64_t row) {
        copy_row(own_columns(dy, row), dstate.row(row));
        add_row(dh.row(state_row(n)), dstate.row(row));
        if (s_.projects()) net_.arithmetic.as_operand(dstate.row(row));
        if (!s_.projects()) copy_row(dstate.row(row), dout.row(n));
      });
      if (s_.projects()) net_.multiply_into(dout, dstate.view(t * s_.batch), projection_.view(), s_.output);
      net_.each_running(t, cell_cost() / 2, [&](int64_t n, int64_t row) {
        net_.cells.backward(cell_step(row), dout.row(n), dc.row(state_row(n)), drecurrent.row(row));
        net_.arithmetic.as_operand(gates_.row(row));
        net_.arithmetic.as_operand(drecurrent.row(row));
      });
      net_.multiply_into(dh_before, drecurrent.view(t * s_.batch), recurrent_weight_.view(), width_);
      net_.each_running(t, 0, [&](int64_t n, int64_t) {
        copy_row(dh_before.row(n), dh.row(state_row(n)));
        if (s_.cell == Cell::gru) add_row(dout.row(n), dh.row(state_row(n)));
      });
    }
    Matrix share(rows_, x.columns());
    net_.multiply_into(share, gates_.view(), input_weight_.view(), width_);

    const Reals ones(rows_, 1.0);
    outputs["dweight_ih" + suffix_] = net_.product(gates_.transposed(), x.view(), width_, rows_, x.columns());
    outputs["dweight_hh" + suffix_] =
        net_.product(drecurrent.transposed(), h_before_.view(), width_, rows_, s_.output);
    outputs["dbias_ih" + suffix_] = net_.product({ones.data(), rows_}, gates_.view(), 1, rows_, width_);
    outputs["dbias_hh" + suffix_] = net_.product({ones.data(), rows_}, drecurrent.view(), 1, rows_, width_);
    if (s_.projects())
      outputs["dweight_hr" + suffix_] =
          net_.product(dstate.transposed(), out_.view(), s_.output, rows_, s_.hidden);
    return share;
  }

 private:
  int64_t time_at(int64_t step) const { return number_ % s_.directions == 0 ? step : s_.time - 1 - step; }
  int64_t state_row(int64_t sequence) const { return number_ * s_.batch + sequence; }
  double cell_cost() const { return 16 * static_cast<double>(width_); }

  // Whether some gate's input is made of terms so large that rounding them can carry it across the sigmoid's
  // slope, which is about 4 wide on each side.
  bool gate_may_flip(int64_t row, double peak_of_x, std::span<const double> recurrent) const {
    const double peak_of_h = peak_of(h_before_.row(row));
    const double roundoff = net_.arithmetic.gate_roundoff();
    for (int64_t j = 0; j < width_; ++j) {
      const double input = gates_.row(row)[j];
      const double error = roundoff * std::max({peak_of_x * input_norms_[j], peak_of_h * recurrent_norms_[j],
                                                std::abs(input), std::abs(recurrent[j])});
      if (!(error > 1)) continue;
      // A GRU's reset gate lets any share of the recurrent part into its third gate.
      const bool partly = s_.cell == Cell::gru && j >= 2 * s_.hidden;
      const double whole = input + recurrent[j];
      const double distance = !partly             ? std::abs(whole)
                              : input * whole < 0 ? 0
                                                  : std::min(std::abs(input), std::abs(whole));
      if (distance < 4 + 4 * error) return true;
    }
    return false;
  }

  CellStep cell_step(int64_t row) const {
    return {gates_.row(row), memory_.row(row), h_before_.row(row), c_before_.row(row),
            (number_ * rows_ + row) * s_.hidden};
  }
  std::span<double> own_columns(const Matrix& y, int64_t row) const {
    return y.row(row).subspan(number_ % s_.directions * s_.output, s_.output);
  }

  const Network& net_;
  const RnnShape& s_;
  int64_t number_;
  std::string suffix_ = s_.suffix(number_);
  int64_t rows_ = s_.time * s_.batch;
  int64_t width_ = s_.gates * s_.hidden;
  Matrix input_weight_ = net_.as_operand(net_.load("weight_ih" + suffix_, width_, s_.input_width(number_)));
  Matrix recurrent_weight_ = net_.as_operand(net_.load("weight_hh" + suffix_, width_, s_.output));
  Matrix projection_ =
      s_.projects() ? net_.as_operand(net_.load("weight_hr" + suffix_, s_.output, s_.hidden)) : Matrix();
  Reals input_norms_;
  Reals recurrent_norms_;
  Matrix gates_{rows_, width_};
  Matrix memory_{rows_, s_.hidden};
  Matrix out_{rows_, s_.hidden};
  Matrix h_before_{rows_, s_.output};
  Matrix c_before_{rows_, s_.hidden};
};

}  // namespace

std::map<std::string, Reals> run_network(const Case& c, const Tensors& inputs, const Arithmetic& arithmetic) {
  const Network net{inputs,
                    arithmetic,
                    RnnShape(c),
                    Cells(c, arithmetic),
                    c.integers("lengths", c.integer("batch")),
                    arithmetic.dropout_scale(scale_of_kept(c))};
  const RnnShape& s = net.s;
  const int64_t states = s.runs() * s.batch;
  std::map<std::string, Reals> outputs;
  const auto keep = [&](const char* name, const Matrix& matrix) {
    const std::span<double> kept = outputs[name] = zeros(std::ssize(matrix.all()));
    matrix.in_pieces([&](int64_t first, std::span<double> piece) { copy_row(piece, kept.subspan(first)); });
  };

  const Matrix h = net.load("hx", states, s.output);
  const Matrix cell = net.load("cx", states, s.hidden);
  std::vector<Matrix> run_inputs;
  std::deque<Run> runs;
  Matrix flowing = net.load_sequence("x", s.input_size);
  for (int64_t layer = 0; layer < s.layers; ++layer) {
    for (int64_t direction = 0; direction < s.directions; ++direction) {
      run_inputs.push_back(net.as_operand(net.through_dropout(layer, direction, flowing)));
      runs.emplace_back(net, layer * s.directions + direction);
    }
    flowing = Matrix(s.time * s.batch, s.directions * s.output);
    net.each_direction([&](int64_t direction) {
      const int64_t run = layer * s.directions + direction;
      runs[run].forward(run_inputs[run], h, cell, flowing);
    });
  }
  keep("y", flowing);
  keep("hy", h);
  keep("cy", cell);
  if (!s.backward) return outputs;

  const Matrix dh = net.load("dhy", states, s.output);
  const Matrix dcell = net.load("dcy", states, s.hidden);
  flowing = net.load_sequence("dy", s.directions * s.output);
  for (int64_t layer = s.layers - 1; layer >= 0; --layer) {
    std::vector<Matrix> shares(s.directions);
    std::vector<std::map<std::string, Reals>> gradients(s.directions);
    net.each_direction([&](int64_t direction) {
      const int64_t run = layer * s.directions + direction;
      shares[direction] = net.through_dropout(
          layer, direction, runs[run].backward(run_inputs[run], flowing, dh, dcell, gradients[direction]));
    });
    for (auto& named : gradients) outputs.merge(named);
    flowing = std::move(shares[0]);
    if (s.directions == 1) continue;
    flowing.in_pieces([&](int64_t first, std::span<double> piece) {
      add_row(shares[1].all().subspan(first, piece.size()), piece);
    });
  }
  keep("dx", flowing);
  keep("dhx", dh);
  keep("dcx", dcell);
  return outputs;
}

}  // namespace dnnrepro
