#include "stand_in/job.hpp"

#include "base/clock.hpp"
#include "ops/op.hpp"
#include "stand_in/device.hpp"
#include "stand_in/faults.hpp"

namespace dnnrepro::stand_in {

Job::Job(const char* call_name, Case decoded) : call(call_name), c(std::move(decoded)) { normalise(c); }

void Job::bind(const std::map<std::string, const void*>& pointers, const Strings& on_host) {
  for (const TensorSpec& spec : tensors_of(c)) {
    if (!pointers.contains(spec.name)) {
      if (spec.is_input()) inputs.emplace(spec.name, Tensor(spec.type, spec.layout));
      continue;
    }
    void* memory =
        const_cast<void*>(pointers.at(spec.name));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    if (spec.bytes() > 0 && !contains(on_host, spec.name) && !is_device_memory(memory, spec.bytes()))
      strayed = true;
    (spec.is_input() ? inputs : outputs).emplace(spec.name, Tensor(spec.type, spec.layout, memory));
  }
}

Case case_for(const char* op, DType type, std::map<std::string, Value> params) {
  params["dtype"] = std::string(name_of(type));
  return {&op_named(op), std::move(params)};
}

Outputs by_reference(const Case& c, const Tensors& inputs) {
  const std::vector<TensorSpec> specs = tensors_of(c);
  Outputs outputs;
  for (const Expected& expected : op_of(c).reference(c, inputs, nullptr)) {
    Reals noise(find_tensor(specs, expected.name)->layout.count());
    Output& output = outputs[expected.name];
    output.values.resize(noise.size());
    expected.fill(0, output.values, noise);
    if (!contains(noise, Expected::kUntouched)) continue;
    for (const double each : noise) output.left_alone.push_back(each == Expected::kUntouched);
  }
  return outputs;
}

void alter_input(Job& job, const std::string& name, const std::function<void(Reals&)>& change) {
  Tensor& input = job.inputs.at(name);
  Reals values = input.values();
  change(values);
  input = Tensor(input.type(), input.layout());
  input.write(0, values);
}

void run(Job job) {
  if (context_error() != 0) throw Refusal{"EXECUTION_FAILED_CUDART", "the context is dead"};
  if (is_capturing()) return record([job] { run(job); });
  if (job.strayed) return kill_context();
  const Stopwatch watch;
  const Tensors callers_inputs = job.inputs;
  if (!job.evaluate) job.evaluate = [](const Job& self) { return by_reference(self.c, self.inputs); };
  const std::vector<Fault> faults = strike(job);
  Outputs outputs = evaluate_with_mistakes(job);
  spoil_values(faults, job, outputs);
  for (const auto& [name, tensor] : job.outputs) {
    const Output& output = outputs.at(name);
    if (output.left_alone.empty()) tensor.write(0, output.values);
    for (int64_t i = 0; i < std::ssize(output.left_alone); ++i) {
      if (!output.left_alone[i]) tensor.set(i, output.values[i]);
    }
  }
  spoil_memory(faults, job, callers_inputs);
  double microseconds = settings().fixed_us > 0 ? settings().fixed_us : 1e6 * watch.seconds();
  for (const Fault& fault : faults) microseconds *= 1 + fault.percent / 100;
  spend_microseconds(microseconds);
}

}  // namespace dnnrepro::stand_in
