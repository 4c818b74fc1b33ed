#pragma once

#include <gmock/gmock.h>

#include "model/case/load.hpp"
#include "model/case/npy.hpp"
#include "ops/op.hpp"
#include "results/emit/emit.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {

// A case's emitted program, compiled against NVIDIA's headers and linked with the stand-in.
class Snippet {
 public:
  explicit Snippet(Strings arguments) {
    arguments.insert(arguments.begin(), "emit");
    source_ = run_dnnrepro(arguments).out;
    build();
  }
  Snippet(const Case& c, const FileNames& names) : source_(cpp_program(c, std::nullopt, names)) { build(); }

  void build() const {
    folder_.write("repro.cpp", source_);
    const std::string libraries = build_folder() / "stand-in";
    const Finished compiled = compile(
        CUDNN_HEADERS, {"-o", folder_ / "repro", libraries + "/libcudnn.so.9", libraries + "/libcudart.so.13",
                        "-Wl,-rpath-link," + libraries, "-Wl,--allow-shlib-undefined"});
    EXPECT_EQ(compiled.status, 0) << compiled.err;
  }

  Finished compile(const std::string& cudnn_headers, const Strings& more) const {
    Strings command{"c++",      "-std=c++17", "-Wall",
                    "-Werror",  "-isystem",   cudnn_headers,
                    "-isystem", CUDA_HEADERS, folder_ / "repro.cpp"};
    command.insert(command.end(), more.begin(), more.end());
    return run_process(command, {}, 300);
  }

  Finished run(const std::string& settings = "{}") const {
    const StandIn stand_in(settings);
    return run_process({folder_ / "repro"}, {{"LD_LIBRARY_PATH", stand_in.folder()}}, 300);
  }

  const std::string& source() const { return source_; }

 private:
  TempFolder folder_;
  std::string source_;
};

// Between them: every op, type, layout, kind of data, and kind of step in a plan.
inline const Strings kCoveringSample{
    "{op: ctc, time: 9, batch: 2, classes: 6, label_lengths: [3, 1], input_lengths: [9, 5]}",
    "{op: ctc, time: 5, batch: 2, classes: 4, label_lengths: 2, labels: [1, 2, 3, 3], api: device, input: "
    "probabilities, dtype: f64}",
    "{op: rnn, cell: lstm, time: 4, batch: 3, input_size: 3, hidden_size: 5, projection: 2, layers: 2, "
    "bidirectional: true, lengths: [4, 2, 1], layout: packed, clip: [-1, 1], math: fma}",
    "{op: rnn, cell: gru, time: 3, batch: 2, input_size: 3, hidden_size: 4, lengths: [3, 2], layout: "
    "batch_major, bias: input, omit: [hx], dtype: bf16}",
    "{op: batchnorm, shape: [4, 4, 3, 2], layout: nhwc, fuse: add_relu, mode: persistent, dtype: f16}",
    "{op: batchnorm, shape: [5, 3], api: plain, offset: {x: 1, y: 2}, data: {x: {normal: [3, 0.1]}}}",
    "{op: reduce, shape: [3, 5], axes: [1], strides: [1, 4], function: max, indices: true, beta: 0.5, data: "
    "{y0: {cycle: [1, -2]}}}",
    "{op: softmax, shape: [2, 5, 3], algo: log, layout: nhwc}",
    "{op: pool, shape: [1, 2, 5, 6], window: [3, 2], stride: 2, padding: [1, 0]}",
    "{op: add, shape: [2, 3, 4, 5], beta: 0.5}",
    "{op: attention, batch: 1, heads: 1, q_len: 3, kv_len: 5, head_size: 8, page_size: 2, plan_sizes: [2, 8, "
    "8], form: unified, pass: forward}",
    "{op: grid_sample, shape: [2, 2, 4, 5], output: 3}",
    "{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 5, kv_len: 7, head_size: 8, mask: causal, bias: "
    "[1, 4, 5, 7], bias_gradient: true}",
    "{op: attention, batch: 2, heads: 2, q_len: 5, kv_len: 7, head_size: 8, ragged: true, q_lengths: [3, 5], "
    "kv_lengths: [7, 2], form: unified, dtype: f16}",
    "{op: graph, tensors: {int: {shape: [1, 3, 4], dtype: fp8}, handle: {shape: [1, 4, 2], dtype: i8}}, "
    "nodes: [{op: matmul, a: int, b: handle, out: s}, {op: mul, a: s, b: 0.5, out: y}]}",
    "{op: conv, shape: [2, 4, 7], filters: 6, kernel: 3, groups: 2, stride: 2, layout: nhwc, math: fma}"};

inline Case with_files(const std::string& yaml, const std::map<std::string, std::string>& paths) {
  Case c = parse_cases(yaml, all_ops()).at(0);
  const Tensors inputs = generate_inputs(c);
  for (const auto& [name, path] : paths) {
    write_npy(path, inputs.at(name));
    c.data[name] = {Data::Kind::file, {}, path};
  }
  return c;
}

}  // namespace dnnrepro::test
