#include "explain/evidence/conversation.hpp"

#include "base/host.hpp"
#include "doctor/machine/nvidia_smi.hpp"
#include "explain/evidence/decode.hpp"
#include "import/parse_call.hpp"
#include "model/case/status.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

using watcher::Command;
using watcher::Report;

constexpr uint64_t kMaxReportBytes = uint64_t{256} << 20;  // a plan's JSON holds its kernels
constexpr int64_t kMaxValueBytes = 64 << 20;
constexpr int64_t kMappingBoundary = 64 << 10;  // the largest size of a page

int64_t mapped_bytes(const TensorSpec& spec) {
  return (spec.bytes() + kMappingBoundary - 1) / kMappingBoundary * kMappingBoundary;
}

std::optional<LoggedFailure> failure_in(const Argument& body) {
  if (body.find("status") == nullptr) return {};
  return LoggedFailure{"", replace_all(printable(body["status"].enumerator()), kStatusPrefix, ""),
                       printable(trim(body["message"].text().substr(0, 300)))};
}

bool holds_only_zeros(const Tensor& tensor) {
  const std::span bytes(tensor.memory(), tensor.layout().extent() * size_of(tensor.type()));
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

}  // namespace

void Conversation::serve() {
  try {
    while (true) {
      const Message report = receive();
      if (report.kind == Report::Kind::hello) {
        send(take_hello(report));
      } else if (process_ == nullptr) {
        return;
      } else if (report.kind == Report::Kind::source) {
        Strings lines;
        for (const Argument& line : report.body.fields) lines.push_back(line.text());
        process_->name_source(report.number, std::move(lines));
      } else if (report.kind == Report::Kind::call) {
        send(take_call(report));
      } else if (report.kind == Report::Kind::outcome) {
        take_outcome(report);
        send({});
      } else {
        report_failure(report, {.kind = Incident::Kind::failed,
                                .subject = read_call(call_in(report.body), report),
                                .failure = failure_in(report.body)});
        send({});
      }
    }
  } catch (const HungUp&) {  // NOLINT(bugprone-empty-catch): that is how every conversation ends
  } catch (const IncompleteCall&) {
    fmt::print(stderr, "dnnrepro: process {} goes on unwatched: it sent a damaged report\n", process_id_);
  } catch (const std::exception& error) {
    fmt::print(stderr, "dnnrepro: process {} goes on unwatched: {}\n", process_id_, error.what());
  }
}

Conversation::Message Conversation::receive() const {
  const auto fill = [&](void* data, size_t bytes) {
    if (!watcher::receive_all(socket_, data, bytes)) throw HungUp{};
  };
  Report report;
  fill(&report, sizeof report);
  if (report.body_bytes > kMaxReportBytes || report.pointer_count > kMaxReportBytes / sizeof(uint64_t))
    throw HungUp{};
  std::vector<uint64_t> addresses(report.pointer_count);
  fill(addresses.data(), addresses.size() * sizeof(uint64_t));
  std::string body(report.body_bytes, '\0');
  fill(body.data(), body.size());
  return {report, {std::move(addresses)}, decode_fields(body)};
}

void Conversation::send(const Command& command) const {
  if (!watcher::send_all(socket_, &command, sizeof command)) throw HungUp{};
}

std::optional<Argument> Conversation::ask(const Command& command) const {
  send(command);
  Message answer = receive();
  return answer.gpu_error == 0 ? std::optional(std::move(answer.body)) : std::nullopt;
}

bool Conversation::read(const Argument::Pointer& from, int64_t bytes, const SharedMemory& to,
                        int64_t offset) const {
  const bool on_gpu = from.memory == Argument::Pointer::Memory::gpu;
  return ask({on_gpu ? Command::Kind::read_device : Command::Kind::read_host, from.address,
              static_cast<uint64_t>(bytes), static_cast<uint64_t>(offset), to.path()})
      .has_value();
}

std::optional<std::string> Conversation::read_value(const Argument::Pointer& from, int64_t bytes) const {
  const std::shared_ptr<SharedMemory> memory =
      bytes > 0 && bytes <= kMaxValueBytes ? SharedMemory::make(bytes) : nullptr;
  if (memory == nullptr || !read(from, bytes, *memory, 0)) return {};
  return std::string(reinterpret_cast<const char*>(memory->data()), bytes);
}

bool Conversation::read_tensors(Snapshot& snapshot, bool outputs) const {
  std::vector<PlacedTensor> wanted = snapshot.kind->tensors;
  std::erase_if(wanted, [&](const PlacedTensor& tensor) {
    return tensor.written != outputs || (!shared_.options.checks && !tensor.spec.is_input());
  });
  int64_t bytes = 0;
  for (const PlacedTensor& tensor : wanted) bytes += mapped_bytes(tensor.spec);
  if (bytes == 0) return true;
  const std::shared_ptr<SharedMemory> memory = SharedMemory::make(bytes);
  if (memory == nullptr) return false;
  snapshot.storage.push_back(memory);
  int64_t offset = 0;
  for (const PlacedTensor& tensor : wanted) {
    if (!read(tensor.pointer, tensor.spec.bytes(), *memory, offset)) return false;
    snapshot.tensors.insert_or_assign(tensor.spec.name,
                                      Tensor(tensor.spec.type, tensor.spec.layout, memory->data() + offset));
    offset += mapped_bytes(tensor.spec);
  }
  memory->close_path();
  return true;
}

Command Conversation::take_hello(const Message& report) {
  const std::shared_ptr<SharedMemory> trace = SharedMemory::make(sizeof(watcher::TraceBuffer));
  if (trace == nullptr) throw HungUp{};
  const Argument* visible = report.body.find("visibleDevices");
  process_ = std::make_shared<WatchedProcess>(
      shared_, report.number,
      CallHistory{process_id_, visible != nullptr ? std::optional(visible->text()) : std::nullopt, trace});
  on_hello_(process_);
  shared_.look_at_libraries(process_id_, 0);
  shared_.with_importer([&](Importer& importer) { importer.note_version(Version::of_cudnn(report.number)); });
  return {.path = trace->path()};
}

void Conversation::add_details(Call& call) const {
  const Argument* number = call.arguments.find("planNumber");
  if (number == nullptr && call.arguments.find("weightSpaceSize") == nullptr) return;
  const int64_t plan = number != nullptr && number->holds<int64_t>() ? number->integer() : 0;
  std::optional<Call> details = process_->plan_details(plan);
  if (!details) {
    details = call_in(ask({Command::Kind::describe}).value_or(Argument{}));
    keep_only_the_graph(*details);
    if (plan != 0) process_->keep_plan_details(plan, *details);
  }
  std::ranges::move(details->arguments.fields, std::back_inserter(call.arguments.fields));
}

std::shared_ptr<const CallKind> Conversation::read_call(Call call, const Message& report) const {
  CallKind kind =
      read_kind(std::move(call), report.pointers,
                [&](const Argument::Pointer& from, int64_t bytes) { return read_value(from, bytes); });
  kind.cudnn = Version::of_cudnn(process_->cudnn());
  return std::make_shared<const CallKind>(std::move(kind));
}

Command Conversation::take_call(const Message& report) {
  Call call = call_in(report.body);
  add_details(call);
  WatchedProcess::Decision decision = process_->decide(read_call(std::move(call), report), report);
  shared_.look_at_libraries(process_id_, 0.25);
  snapshot_ = std::move(decision.snapshot);
  if (snapshot_ == nullptr) return {.policy = decision.policy};
  shared_.checker.wait_for_room();
  if (snapshot_->kind->live()->accumulates && shared_.options.checks) {
    Snapshot before{snapshot_->kind};
    const auto is_clear = [](const auto& entry) { return holds_only_zeros(entry.second); };
    if (!read_tensors(before, true) || !std::ranges::all_of(before.tensors, is_clear))
      snapshot_->lacks = "it adds to what its outputs held";
  }
  if (!read_tensors(*snapshot_, false)) snapshot_ = nullptr;
  if (shared_.options.checks) {
    process_->begin_call(report, snapshot_);
  } else if (snapshot_ != nullptr) {
    shared_.add_sample(*std::exchange(snapshot_, nullptr));
  }
  return {.policy = decision.policy};
}

void Conversation::take_outcome(const Message& report) {
  Incident incident{.kind = Incident::Kind::failed,
                    .subject = process_->kind_with_policy(report.number),
                    .failure = failure_in(report.body)};
  std::shared_ptr<Snapshot> snapshot = std::exchange(snapshot_, nullptr);
  const bool went_well = !incident.failure && report.gpu_error == 0;
  process_->end_call(report,
                     went_well && snapshot != nullptr && read_tensors(*snapshot, true) ? snapshot : nullptr);
  if (went_well || incident.subject == nullptr) return;
  // A call that failed has seldom touched its inputs, so they can still be read.
  const CallKind& kind = *incident.subject;
  if (snapshot == nullptr && shared_.options.checks && report.gpu_error == 0 &&
      !is_refusal(incident.failure->status) && !kind.tensors.empty() &&
      kind.tensor_bytes() < total_host_memory() / 16) {
    snapshot = std::make_shared<Snapshot>(Snapshot{incident.subject, report.ordinal});
    if (!read_tensors(*snapshot, false)) snapshot = nullptr;
  }
  incident.snapshot = snapshot;
  report_failure(report, std::move(incident));
}

// The process is waiting for our answer, so its GPU memory is still allocated and can be measured.
void Conversation::report_failure(const Report& report, Incident incident) {
  shared_.look_at_libraries(process_id_, 0.01);
  if (incident.failure) incident.failure->call = incident.subject->call.function;
  if (shared_.options.checks && report.gpu_error == 0 && !is_refusal(incident.failure->status)) {
    // With no context, the program has not said which GPU it wanted.
    const Gpu gpu{.pci = incident.subject->pci.empty() ? "0" : incident.subject->pci};
    incident.memory =
        report.free_bytes >= 0 ? GpuMemory{report.free_bytes, report.total_bytes} : smi_memory(gpu);
    const bool is_tight = incident.memory && incident.memory->free_bytes < incident.memory->total_bytes / 5;
    if (is_tight && (!since_asking_for_holders_ || since_asking_for_holders_->seconds() > 5)) {
      memory_holders_ = smi_memory_holders(gpu);
      since_asking_for_holders_.emplace();
    }
    if (is_tight) incident.memory_holders = memory_holders_;
  }
  process_->fail(report, std::move(incident));
}

}  // namespace dnnrepro
