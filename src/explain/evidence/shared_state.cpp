#include "explain/evidence/shared_state.hpp"

#include "base/host.hpp"
#include "doctor/machine/nvidia_smi.hpp"
#include "model/case/npy.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {

namespace {

constexpr std::array<std::pair<const char*, const char*>, 4> kFrameworkFiles{
    {{"/libtorch_cuda", "PyTorch"},
     {"/xla_cuda_plugin", "JAX"},
     {"/libtensorflow", "TensorFlow"},
     {"/libonnxruntime_providers_cuda", "ONNX Runtime"}}};

}  // namespace

std::string python_at(const fs::path& program, const fs::path& folder) {
  if (!program.filename().native().starts_with("python")) return "";
  return program.has_parent_path() ? folder / program : program;
}

void SharedState::note_library(const fs::path& file, const std::string& python) {
  const std::lock_guard lock(mutex_);
  for (const auto& [part, framework] : kFrameworkFiles) {
    if (has_text(file.native(), part) && frameworks_.emplace(framework).second) python_ = python;
  }
  if (!has_text(file.native(), "cudnn")) return;
  for (const YamlNode::Pointer& node : knowledge_file("endings").find("unwatched_files")->value->items) {
    const KnowledgeRow row(*node, {"file", "what"});
    if (has_text(file.native(), row.text("file"))) unwatched_.insert(row.text("what"));
  }
  const std::string name = file.filename();
  if (!name.starts_with("libcudnn") || contains(libraries_, file.string())) return;
  if (name.starts_with("libcudnn.so")) library_ = file;
  libraries_.push_back(file);
}

void SharedState::look_at_libraries(int64_t process, double seconds_between) {
  const auto [last, is_new] = looked_.try_emplace(process);
  if (!is_new && last->second.seconds() < seconds_between) return;
  const fs::path folder = fmt::format("/proc/{}", process);
  const std::string arguments = try_read_file(folder / "cmdline").value_or("");
  const std::string python = python_at(arguments.substr(0, arguments.find('\0')), real_path(folder / "cwd"));
  for (const std::string& line : split(try_read_file(folder / "maps").value_or(""), '\n')) {
    if (has_text(line, "/") && !line.ends_with("(deleted)"))
      note_library(line.substr(line.find('/')), python);
  }
  last->second = Stopwatch();
}

Strings SharedState::memory_holders(const Gpu& gpu) {
  if (!since_asking_for_holders_ || since_asking_for_holders_->seconds() > 5) {
    memory_holders_ = smi_memory_holders(gpu);
    since_asking_for_holders_.emplace();
  }
  return memory_holders_;
}

void SharedState::import_calls(const CallKind& kind, int64_t place, const CallOutcome& outcome) {
  if (options.checks || (outcome.repeats == 0 && !outcome.failure && !outcome.last_before_crash)) return;
  const std::lock_guard lock(mutex_);
  importer_.take_watched(kind.call.function, kind.read, place, outcome);
}

Reservation SharedState::reserve_evidence(int64_t bytes) const {
  const auto used = evidence_bytes_;
  static const int64_t most = total_host_memory() / 8;
  const bool fits = (*used += bytes) <= most;
  const Reservation reservation(used.get(), [used, bytes](void*) { *used -= bytes; });
  return fits ? reservation : nullptr;
}

bool SharedState::claim_sample(const CallKind& kind) {
  const std::lock_guard lock(mutex_);
  if (options.tensor_budget == 0 ||
      !sampled_parts_.emplace(kind.workload, kind.read.call->part + kind.call.function).second)
    return false;
  int64_t bytes = 0;
  std::set<std::pair<size_t, std::string>> added;
  for (const PlacedTensor& tensor : kind.tensors) {
    if (!tensor.spec.is_input() || sampled_tensors_.contains({kind.workload, tensor.spec.name})) continue;
    bytes += npy_size(Tensor(tensor.spec.type, tensor.spec.layout, nullptr));
    added.emplace(kind.workload, tensor.spec.name);
  }
  if (added.empty() || sample_bytes_ + bytes > options.tensor_budget) return false;
  sample_bytes_ += bytes;
  sampled_tensors_.merge(added);
  return true;
}

void SharedState::add_sample(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  Snapshot& sample =
      samples_.try_emplace(folding_key(*snapshot.kind->read.call), Snapshot{snapshot.kind}).first->second;
  const std::vector<TensorSpec> specs = tensors_of(*snapshot.kind->c);
  // Copied, so that tensors that an earlier call gave take no room twice.
  for (const auto& [name, tensor] : snapshot.tensors) {
    if (sample.tensors.contains(name) || !find_tensor(specs, name)->is_input()) continue;
    const Tensor& copy = sample.tensors.emplace(name, Tensor(tensor.type(), tensor.layout())).first->second;
    std::copy_n(tensor.memory(), tensor.layout().extent() * size_of(tensor.type()), copy.memory());
  }
}

void SharedState::fill_in(Captured& captured) {
  const std::lock_guard lock(mutex_);
  captured.log = importer_.finish(captured.ending.failed || captured.end.status != 0);
  captured.python = python_;
  if (frameworks_.size() == 1) captured.framework = *frameworks_.begin();
  captured.unwatched = {unwatched_.begin(), unwatched_.end()};
  captured.library = library_;
  captured.libraries = libraries_;
  captured.samples = std::move(samples_);
}

}  // namespace dnnrepro
