#pragma once

#include "base/json.hpp"
#include "base/process.hpp"
#include "model/case/yaml.hpp"
#include "results/knowledge/release.hpp"

namespace dnnrepro {

// A workaround as an edit of a case. In YAML: `without: KEY`, `with: KEY=WORD`, or `cap: SIZE` or `pad: SIZE`
// with `to: NUMBER`.
struct CaseChange {
  enum class Kind { reset, word, cap, pad };

  Kind kind;
  std::string key;  // a parameter, an entry of one such as "shape[0]", or "offset"
  std::string word{};
  int64_t number = 0;  // the most, or the multiple to round up to
};

// Something that a user can change. In YAML: a text, or {in: FRAMEWORK, action: TEXT, ...}.
struct Workaround {
  std::string action{};
  std::string
      framework{};  // "PyTorch", "JAX", "TensorFlow", "ONNX Runtime" or "TransformerEngine"; empty for any
  std::optional<Release> versions{};  // of the framework, if only some have it; the action then says which

  // How to try it without editing the program, if that can be done:
  Variables variables{};
  std::string python{};  // a statement to run once the framework is imported; see explain/trial_python.cpp
  std::optional<Version> cudnn{};  // another release to run it on

  std::optional<CaseChange> change{};
  std::string on_cases{};  // what the failing cases did with that change
  std::optional<bool> helps_original{};

  std::optional<bool> verified{};  // nothing if it was not tried, or if the run proved nothing
  std::string seen{};              // in that run
  std::string cost{};
  std::optional<double> speedup{};  // where two runs did the same work

  std::string text() const;  // the action, with what trying it showed
  bool can_be_tried() const { return !variables.empty() || !python.empty(); }
};

Json workaround_json(const Workaround& workaround);
std::vector<Workaround> read_workarounds(const YamlNode& list);

// Those for one framework, or with none named all of them, each then saying which it is for. A `version`
// leaves out those that it lacks.
std::vector<Workaround> workarounds_in(std::vector<Workaround> all, std::string_view framework,
                                       const std::optional<Release>& version = {});
Strings workaround_texts(const std::vector<Workaround>& all, std::string_view framework,
                         const std::optional<Release>& version = {});

// The switches that keep an op away from cuDNN, narrowest first.
std::vector<Workaround> switches_for(std::string_view op);

}  // namespace dnnrepro
