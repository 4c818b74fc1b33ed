#include "sample.hpp"

#include <deque>
#include <istream>
#include <nlohmann/json.hpp>

#include "model/case/print.hpp"
#include "model/case/read_case.hpp"
#include "run/supervisor.hpp"

namespace dnnrepro::sharpness {

void take_samples(const std::vector<Case>& cases, const RunOptions& options, const SampleSink& sink) {
  WorkerSupervisor supervisor(options);
  if (const std::optional<Result> obstacle = supervisor.obstacle()) reject("{}", obstacle->reason);
  for (std::deque<Case> waiting(cases.begin(), cases.end()); !waiting.empty(); waiting.pop_front()) {
    const Case& c = waiting.front();
    const std::vector<TensorSpec> specs = tensors_of(c);
    const Arena arena(specs);
    for (const TensorSpec& spec : specs) {
      if (spec.is_input()) fill(arena.tensors().at(spec.name), spec.data, data_key(c.seed(), spec.name));
    }
    const Reply reply = supervisor.execute({json_text(case_json(c), -1)}, arena, false).reply;
    const std::vector<Case> variants = op_of(c).variants(c, reply.readbacks);
    for (const Case& variant : variants) waiting.emplace_back(variant).title = c.title;
    if (variants.empty() && !reply.result.failure) sink({c, reply.readbacks, arena.tensors()});
  }
}

void write_sample(std::ostream& file, const Sample& sample) {
  const Case& c = sample.c;
  file << json_text(
              {{"id", c.id}, {"title", c.title}, {"case", case_json(c)}, {"readbacks", sample.readbacks}}, -1)
       << '\n';
  for (const TensorSpec& spec : tensors_of(c)) {
    if (!spec.is_input())
      file.write(reinterpret_cast<const char*>(sample.tensors.at(spec.name).memory()), spec.bytes());
  }
}

void read_samples(std::istream& file, const SampleSink& sink) {
  for (std::string line; std::getline(file, line);) {
    const Json heading = Json::parse(line);
    Sample sample{
        case_from_json(heading.at("case"), all_ops()), heading.at("readbacks").get<Readbacks>(), {}};
    sample.c.id = heading.at("id");
    sample.c.title = heading.at("title");
    sample.tensors = generate_inputs(sample.c);
    for (const TensorSpec& spec : tensors_of(sample.c)) {
      if (spec.is_input()) continue;
      const Tensor& output = sample.tensors.emplace(spec.name, Tensor(spec.type, spec.layout)).first->second;
      if (!file.read(reinterpret_cast<char*>(output.memory()), spec.bytes()))
        reject("the samples are cut off");
    }
    sink(sample);
  }
}

}  // namespace dnnrepro::sharpness
