#include "stand_in/faults.hpp"

#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>

#include "base/hash.hpp"
#include "model/case/schema.hpp"
#include "stand_in/device.hpp"

namespace dnnrepro::stand_in {
namespace {

constexpr int64_t kTile = 4;
constexpr uint64_t kPartialSums = 64;

bool holds(const std::string& key, const Condition& condition, const Job& job) {
  if (key == "op") return condition.text == job.c.op();
  if (key == "call") return condition.text == job.call;
  if (key == "gpu") return condition.text == std::to_string(current_gpu());
  if (job.c.schema->find_param(key) == nullptr) return false;
  const Value value = job.c.value(key);
  const bool is_whole = std::holds_alternative<int64_t>(value) || std::holds_alternative<Ints>(value);
  if (!is_whole) return condition.text == value_text(value);
  const Ints numbers = job.c.integers(key);
  return std::any_of(numbers.begin(), numbers.end(), [&](int64_t number) {
    return condition.text.empty() ? static_cast<double>(number) >= condition.from &&
                                        number % condition.modulo == condition.remainder
                                  : condition.text == std::to_string(number);
  });
}

// Null if this call does not write the rule's tensor.
const Tensors::value_type* target_of(const Fault& fault, const Job& job) {
  for (const TensorSpec& spec : tensors_of(job.c)) {
    const auto output = job.outputs.find(spec.name);
    if (output != job.outputs.end() && (fault.tensor.empty() || fault.tensor == spec.name)) return &*output;
  }
  // A graph's case may not list all that the call writes.
  const auto named = job.outputs.find(fault.tensor);
  return named == job.outputs.end() ? nullptr : &*named;
}

// Attention's graphs take some inputs transposed.
std::optional<Tensor> input_named(const std::string& name, const Job& job) {
  if (job.inputs.contains(name)) return job.inputs.at(name);
  if (job.c.op() == "attention" && job.inputs.contains(name + "t"))
    return job.inputs.at(name + "t").permuted({0, 1, 3, 2});
  return std::nullopt;
}

// The place of the first value that `if_input` asks for. Empty if the rule has no such key.
std::optional<Ints> trigger_place(const Fault& fault, const Job& job) {
  if (fault.trigger.empty()) return Ints();
  const std::optional<Tensor> input = input_named(fault.trigger, job);
  if (!input) return std::nullopt;
  const Reals values = input->values();
  const auto found = std::ranges::find_if(values, [&](double value) { return value < fault.below; });
  if (found == values.end()) return std::nullopt;
  return coordinates_of(found - values.begin(), input->shape());
}

int64_t clamped_index(Ints place, const Ints& shape) {
  place.resize(shape.size());
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + std::min(place[axis], shape[axis] - 1);
  return index;
}

double to_tf32(double value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(value)) + 0x1000) & ~0x1fffU);
}

// Splits the linear input into parts, and adds up what each gives in an f16 accumulator.
Outputs accumulate_in_half(const Job& job) {
  Outputs total;
  for (uint64_t part = 0; part < kPartialSums; ++part) {
    Job partial = job;
    alter_input(partial, job.linear_in, [&](Reals& values) {
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = random_bits(0, i) % kPartialSums == part ? values[i] : 0;
    });
    for (const auto& [name, output] : job.evaluate(partial)) {
      Reals& sums = total[name].values;
      sums.resize(output.values.size());
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = round_to(DType::f16, sums[i] + output.values[i]);
    }
  }
  return total;
}

}  // namespace

std::vector<Fault> strike(Job& job) {
  std::vector<Fault> struck;
  for (Fault& fault : settings().faults) {
    const bool matches = std::all_of(fault.when.begin(), fault.when.end(), [&](const auto& entry) {
      return holds(entry.first, entry.second, job);
    });
    const std::optional<Ints> place = matches ? trigger_place(fault, job) : std::nullopt;
    if (!place || ++fault.matches % fault.every != 0 || fault.matches > fault.until) continue;
    if (!fault.mark.empty()) std::ofstream(fault.mark) << job.call;
    if (fault.action == "fail") throw Refusal{fault.status, "a planted fault"};
    if (fault.action == "crash") std::raise(SIGSEGV);
    if (fault.action == "illegal_address") kill_context();
    while (fault.action == "hang") pause();
    job.mistakes.push_back(fault.action);
    struck.emplace_back(fault).triggered_at = *place;
  }
  return struck;
}

Outputs evaluate_with_mistakes(Job& job) {
  for (const auto& [name, input] : job.inputs) {
    if (job.makes("tf32") && input.type() == DType::f32)
      alter_input(job, name, [](Reals& values) {
        std::transform(values.begin(), values.end(), values.begin(), to_tf32);
      });
  }
  if (job.linear_in.empty()) return job.evaluate(job);
  if (job.makes("drop_last")) alter_input(job, job.linear_in, [](Reals& values) { values.back() = 0; });
  return job.makes("half_accumulate") ? accumulate_in_half(job) : job.evaluate(job);
}

void spoil_values(const std::vector<Fault>& faults, const Job& job, Outputs& outputs) {
  for (const Fault& fault : faults) {
    const auto* target = target_of(fault, job);
    if (target == nullptr) continue;
    Output& output = outputs.at(target->first);
    const Layout& layout = target->second.layout();
    double& last = output.values[layout.index_near(layout.extent() - 1)];
    if (fault.action == "corrupt") last += 1 + 2 * std::abs(last);
    if (fault.action == "nan")
      (fault.trigger.empty() ? last : output.values[clamped_index(fault.triggered_at, layout.shape())]) = NAN;
    if (fault.action == "zero_first") output.values.front() = 0;
    for (double& value : fault.action == "scale" ? std::span(output.values) : std::span<double>())
      value *= 1 + fault.percent / 100;
    if (fault.action != "unwritten_tile") continue;
    output.left_alone.resize(output.values.size());
    std::fill_n(output.left_alone.rbegin(), std::min(kTile, std::ssize(output.values)), true);
  }
}

void spoil_memory(const std::vector<Fault>& faults, const Job& job, const Tensors& callers_inputs) {
  for (const Fault& fault : faults) {
    if (fault.action == "change_input" || fault.action == "change_input_end") {
      const auto input = callers_inputs.find(fault.tensor.empty() ? "x" : fault.tensor);
      if (input == callers_inputs.end()) continue;
      const int64_t index = fault.action == "change_input" ? 0 : input->second.count() - 1;
      input->second.set(index, 1 + 2 * std::abs(input->second.at(index)));
    }
    const auto* target = target_of(fault, job);
    if (target == nullptr) continue;
    const Tensor& tensor = target->second;
    const int64_t size = size_of(tensor.type());
    if (fault.action == "jitter") tensor.memory()[(tensor.layout().extent() - 1) * size] ^= std::byte{1};
    if (fault.action == "overrun")
      std::fill_n(tensor.memory() + tensor.layout().extent() * size, size, std::byte{0});
  }
}

}  // namespace dnnrepro::stand_in
