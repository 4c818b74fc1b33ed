#pragma once

#include <cudnn.h>

#include <stdexcept>

#include "model/call/reading.hpp"
#include "model/plan/operand.hpp"

namespace dnnrepro {

// A parameter's words, each with cuDNN's constant for it. The first is the default. The parameter's
// declaration, the plan and the reader of calls all go by the one table.
template <class Constant>
using Constants = std::vector<std::pair<std::string, Constant>>;

template <class Constant>
Strings words_of(const Constants<Constant>& table) {
  return map_each(table, [](const auto& row) { return row.first; });
}

template <class Constant>
const Constant& constant_for(const Constants<Constant>& table, const std::string& word) {
  const auto* row = first_where(table, [&](const auto& each) { return each.first == word; });
  if (row == nullptr) throw std::logic_error("no cuDNN constant for " + word);
  return row->second;
}

// Throws UncoveredCall for a constant that is not listed.
template <class Constant>
std::string translate(const Argument& argument, const Constants<Constant>& table) {
  const auto* row =
      first_where(table, [&](const auto& each) { return each.second.text == argument.enumerator(); });
  return row != nullptr ? row->first : translate(argument, Spellings());
}

inline const Constants<Arg<cudnnNanPropagation_t>> kNanOptions{{"propagate", NAMED(CUDNN_PROPAGATE_NAN)},
                                                               {"ignore", NAMED(CUDNN_NOT_PROPAGATE_NAN)}};
inline const Constants<Arg<cudnnReduceTensorOp_t>> kReductions{
    {"sum", NAMED(CUDNN_REDUCE_TENSOR_ADD)},
    {"mean", NAMED(CUDNN_REDUCE_TENSOR_AVG)},
    {"min", NAMED(CUDNN_REDUCE_TENSOR_MIN)},
    {"max", NAMED(CUDNN_REDUCE_TENSOR_MAX)},
    {"amax", NAMED(CUDNN_REDUCE_TENSOR_AMAX)},
    {"prod", NAMED(CUDNN_REDUCE_TENSOR_MUL)},
    {"prod_nonzero", NAMED(CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS)},
    {"norm1", NAMED(CUDNN_REDUCE_TENSOR_NORM1)},
    {"norm2", NAMED(CUDNN_REDUCE_TENSOR_NORM2)}};

}  // namespace dnnrepro
