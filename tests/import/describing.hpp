#pragma once

#include <gtest/gtest.h>

#include "model/plan/plan.hpp"
#include "run/gpu/cudnn_library.hpp"

namespace dnnrepro::test {

// Between them, these use each kind of node and each option of attention.
inline const std::string kGraphCases = R"(
op: attention
batch: 2
heads: 4
q_len: 64
kv_len: 96
head_size: 32
matrix: {mask: [none, causal, causal_bottom_right], window: [0, 16], kv_lengths: [none, 50], dropout: [0, 0.25]}
---
{op: attention, batch: 2, heads: 4, q_len: 64, kv_len: 96, head_size: 32, dropout: 0.25,
 matrix: {form: [composite, unified], softmax_nodes: [false, true], mask: [none, causal_bottom_right]}}
---
{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 64, kv_len: 96, head_size: 32, v_head_size: 64, ragged: true}
---
{op: attention, batch: 2, heads: 4, q_len: 64, kv_len: 96, head_size: 32, bias: [1, 4, 64, 96], bias_gradient: true}
---
{op: attention, batch: 2, heads: 4, q_len: 64, kv_len: 96, head_size: 32, form: unified, q_lengths: 9, layout: bshd}
---
{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 64, kv_len: 96, head_size: 32, sink: true, kv_lengths: 50,
 matrix: {dtype: [bf16, fp8_e4m3], softmax_nodes: [false, true]}}
---
{op: conv, shape: [2, 4, 9, 9], filters: 6, kernel: [3, 2], groups: 2, padding: [1, 0], post_padding: [2, 1],
 stride: [2, 1], dilation: [1, 2], dtype: f16, compute: f16, strides: {x: [400, 100, 10, 1]}}
---
{op: graph, tensors: {x: [2, 4, 8, 8], w: [4, 4, 3, 3], s: [1, 4, 1, 1], q: [1, 4, 1, 1]},
 nodes: [{op: conv, x: x, weight: w, out: c, mode: flipped, alpha: 2},
 {op: relu, a: c, out: y, lower_clip: 0.5, upper_clip: 6, slope: 0.25}, {op: statistics, x: y, out: s, squares: q}]}
---
{op: graph, tensors: {x: [2, 4, 8, 8], dy: [2, 4, 8, 8]}, nodes: [{op: elu, a: x, out: e, elu_alpha: 0.5},
 {op: softplus, a: e, out: s, softplus_beta: 2}, {op: tanh_backward, x: s, dy: dy, out: dx}]}
---
{op: graph, tensors: {x: [2, 4, 8, 8]}, nodes: [{op: swish, a: x, out: y, swish_beta: 2}]}
---
{op: graph, tensors: {x: {shape: [2, 8, 8, 8], layout: nhwc}},
 nodes: [{op: resample, x: x, out: y, mode: max, fill: minus_infinity, window: 3, stride: 2, post_padding: 1}]}
---
{op: graph, tensors: {dy: {shape: [2, 8, 4, 4], layout: nhwc}, dx: {shape: [2, 8, 8, 8], layout: nhwc}},
 nodes: [{op: resample_backward, dy: dy, out: dx, mode: average, window: 2, stride: 2}]}
---
{op: graph, tensors: {x: [2, 8, 4, 4], g: [1, 8, 1, 1], b: [1, 8, 1, 1], m: [1, 8, 1, 1], v: [1, 8, 1, 1]},
 nodes: [{op: norm, mode: batch, x: x, scale: g, bias: b, epsilon: 1e-5, momentum: 0.1, running_mean: m,
 running_var: v, out: y, mean: mean, inv_std: inv_std, new_running_mean: m2, new_running_var: v2}]}
---
{op: graph, tensors: {x: [4, 8, 1, 1], dy: [4, 8, 1, 1], g: [1, 8, 1, 1], m: [4, 1, 1, 1], s: [4, 1, 1, 1]},
 nodes: [{op: norm_backward, mode: layer, x: x, dy: dy, scale: g, mean: m, inv_std: s, out: dx, dscale: dg, dbias: db}]}
)";

// Makes a plan's calls, which must need no GPU. Shows the bytes of its variables before it destroys them.
inline void make_calls(const Plan& plan, const Cudnn& cudnn,
                       const std::function<void(const Strings&)>& inspect = {}) {
  std::vector<std::string> storage;
  for (const Variable& variable : plan.variables()) {
    storage.push_back(variable.initial_bytes);
    storage.back().resize(variable.element_size * std::max<size_t>(variable.length, 1));
  }
  const auto value_of = [&](const Operand& operand) {
    if (operand.variable == Operand::kNone) return operand.constant;
    const char* place = storage[operand.variable].data();
    RawArgument word = to_raw(place);
    if (!operand.address) std::memcpy(&word, place, sizeof word);
    return word + operand.constant;
  };
  for (const Step& step : plan.steps()) {
    std::vector<RawArgument> words;
    if (const auto* gather = std::get_if<Gather>(&step.action)) {
      std::ranges::transform(gather->pointers, std::back_inserter(words), value_of);
      std::memcpy(storage[gather->array].data(), words.data(), words.size() * sizeof(RawArgument));
    } else if (const auto* call = std::get_if<CallStep>(&step.action)) {
      std::ranges::transform(call->arguments, std::back_inserter(words), value_of);
      EXPECT_EQ(call->invoke(cudnn.function(call->function), words.data()), 0) << call->arguments[0].text;
    }
  }
  if (inspect) inspect(storage);
  for (auto step = plan.steps().rbegin(); step != plan.steps().rend(); ++step) {
    const auto* call = std::get_if<CallStep>(&step->action);
    if (call == nullptr || !call->undo) continue;
    const RawArgument descriptor = value_of(call->undo->arguments.at(0));
    call->undo->invoke(cudnn.function(call->undo->function), &descriptor);
  }
}

}  // namespace dnnrepro::test
