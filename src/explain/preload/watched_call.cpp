#include "explain/preload/watched_call.hpp"

#include <unistd.h>

#include <algorithm>

#include "explain/preload/operands.hpp"
#include "explain/preload/python.hpp"

namespace dnnrepro::watcher {
namespace {

constexpr uint64_t kCallsBeforeAnotherCopy = 16;
constexpr int kMostMillisecondsAfterFailure = 3000;

// A kind expires here a little before dnnrepro forgets it, so that calls under way are still known there.
bool has_expired(const Kind& kind) { return kind.id + kMaxKinds * 3 / 4 < this_process().newest_kind; }

void name_gpu(Description& description, const Gpu* gpu) {
  if (gpu == nullptr) return;
  description.add("gpu", std::string_view(gpu->name()));
  description.add("context", gpu->id());
}

// cudnn-frontend records each new plan into a graph that it never runs, with one made-up pointer for all
// tensors.
bool is_warm_up(const Description& description) {
  const std::vector<uint64_t>& addresses = description.pointers().addresses;
  const auto is_shared = [&](uint64_t address) { return std::ranges::count(addresses, address) > 2; };
  const auto is_made_up = [&](const Description::Pointed& each) {
    if (description.plan() == nullptr) return each.is_pageable && !each.shape.sizes.empty();
    const auto tensor = description.plan()->tensors.find(each.id);
    return tensor != description.plan()->tensors.end() && tensor->second.is_written &&
           (each.is_pageable || is_shared(description.pointers().real(each.address)));
  };
  return std::ranges::any_of(description.pointed(), is_made_up);
}

// cuDNN's statuses come in thousands, and these two say that it declined before doing anything.
bool is_declined(cudnnStatus_t status) {
  return status / 1000 == CUDNN_STATUS_BAD_PARAM / 1000 || status / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000;
}

void post_failure(Report report, cudnnStatus_t status, std::string_view body, const Description& description,
                  const Gpu* gpu) {
  ProcessState& process = this_process();
  TraceBuffer& trace = *process.trace;
  size_t free = 0;
  size_t total = 0;
  if (gpu != nullptr) {
    const OutsideCapture outside(gpu->driver());
    const CUresult result = gpu->driver().memory_info(&free, &total);
    Gpu::note_if_fatal(result);
    if (result == CUDA_SUCCESS) report.free_bytes = static_cast<int64_t>(free);
    report.total_bytes = static_cast<int64_t>(total);
  }
  report.thread = this_thread().number;
  report.gpu_error = trace.gpu_error;
  process.report_new_libraries();
  process.channel.post(trace, report, body, description.pointers().addresses);
  // Who holds a full GPU's memory can be seen only while the process lives, and it is likely to end now.
  if (is_declined(status) || report.gpu_error != 0 || free > total / 5) return;
  const uint64_t written = trace.mailbox_written;
  for (int waited = 0; waited < kMostMillisecondsAfterFailure && trace.mailbox_read < written; ++waited)
    usleep(1000);
}

}  // namespace

bool save_last_error(const Cudnn& cudnn) {
  std::array<char, 4096> message;  // NOLINT(cppcoreguidelines-pro-type-member-init): this runs at each call
  message[0] = message.back() = 0;
  cudnn.last_error(message.data(), message.size() - 1);
  if (message[0] != 0) this_thread().unread_error = message.data();
  return message[0] != 0;
}

std::string failure_fields(const Cudnn& cudnn, cudnnStatus_t status) {
  std::string fields;
  const std::string message = save_last_error(cudnn) ? this_thread().unread_error : "";
  append_field(fields, 0, FieldKind::enumerator, "status", cudnn.status_name(status));
  append_field(fields, 0, FieldKind::text, "message", message.substr(0, message.find('\n')));
  return fields;
}

WatchedCall::WatchedCall(const Cudnn& cudnn, Gpu* gpu, Description& description, Destination destination,
                         HostTimes times)
    : cudnn_(cudnn),
      gpu_(gpu),
      description_(description),
      stream_(destination.stream.value_or(nullptr)),
      graph_(destination.graph) {
  name_gpu(description, gpu);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (gpu != nullptr && graph_ == nullptr) {
    const CUresult known =
        destination.stream ? gpu->driver().is_capturing(stream_, &capture) : CUDA_ERROR_INVALID_HANDLE;
    Gpu::note_if_fatal(known);
    if (known != CUDA_SUCCESS) gpu_ = nullptr;
  }
  is_recorded_ = graph_ != nullptr || capture != CU_STREAM_CAPTURE_STATUS_NONE;
  const bool warms_up = is_recorded_ && graph_ == nullptr && is_warm_up(description);
  is_scanned_ =
      gpu_ != nullptr && gpu_->can_scan() && !warms_up && (!is_recorded_ || gpu_->replays() != nullptr);
  if (is_recorded_) description.add(warms_up ? "warmsUp" : "recorded", 1);
  description.add("scanned", is_scanned_ ? 1 : 0);
  add_labels(description, reader());
  find_kind();
  enter(times);
  if (!is_recorded_ && !kind_->operands.regions.empty() && should_copy(*kind_, description, entry_->ordinal))
    copy(Parcel::Type::before);
  if (is_scanned_) prepare_scan();
  if (is_scanned_ && graph_ == nullptr) is_scanned_ = gpu_->mark_begun(stream_, scan_);
  called_at_ = nanoseconds();
}

void WatchedCall::find_kind() {
  ProcessState& process = this_process();
  const uint64_t hash = description_.hash();
  {
    const std::lock_guard lock(process.mutex);
    if (const auto known = process.kinds.find(hash); known != process.kinds.end()) kind_ = known->second;
  }
  if (kind_ == nullptr || has_expired(*kind_)) {
    source_ = python_source(true);
    kind_ = new_kind(hash);
  } else if (kind_->has_source) {
    source_ = python_source(false);
  }
  ++kind_->calls;
}

std::shared_ptr<Kind> WatchedCall::new_kind(uint64_t hash) {
  ProcessState& process = this_process();
  auto kind = std::make_shared<Kind>();
  kind->task = description_.task();
  kind->has_source = source_ != 0;
  description_.add_details();
  add_indices(description_, reader());
  const Operands& operands = kind->operands = operands_of(description_);
  kind->whole_bytes = whole_bytes(operands, reader());
  const uint64_t room = gpu_ != nullptr && gpu_->can_scan() ? gpu_->buffer_room() : UINT64_MAX;
  const bool is_sliced = operands.samples > 0 && operands.can_be_scanned() &&
                         kind->whole_bytes > std::min(options().kept_bytes, room);
  kind->kept_bytes = is_sliced ? slice_bytes(operands) : kind->whole_bytes;
  process.report_new_libraries();

  const std::lock_guard lock(process.mutex);
  const uint64_t id = process.newest_kind + 1;
  kind->is_among_first = claim_first_place(id, description_);
  const bool gpu_keeps = options().checks != 0 && (is_recorded_ || is_sliced);
  Advice& advice = process.trace->advice_on(id);
  std::atomic_ref(advice.is_given) = false;
  std::atomic_ref(advice.kind) = id;
  set_request(id, gpu_keeps ? Advice::Request::keep : Advice::Request::copy);
  const Report report{.type = Report::Type::kind,
                      .number = id,
                      .task = kind->task,
                      .source = source_,
                      .samples = operands.samples,
                      .groups = operands.groups,
                      .links = operands.links};
  if (!process.channel.post(*process.trace, report, description_.fields(), description_.pointers().addresses,
                            operands.regions))
    return kind;
  process.newest_kind = kind->id = id;
  if (process.kinds.size() >= kMaxKinds)
    std::erase_if(process.kinds, [](const auto& known) { return has_expired(*known.second); });
  return process.kinds[hash] = kind;
}

void WatchedCall::enter(HostTimes times) {
  TraceBuffer& trace = *this_process().trace;
  this_process().setting_up += times.setting_up;
  const uint64_t ordinal = ++trace.calls;
  Entry& entry = *(entry_ = &trace.entry(ordinal));
  entry.ordinal = 0;
  entry.stage = Entry::Stage::entered;
  entry.copies = 0;
  entry.was_queued = trace.entry(ordinal - 1).is_on_gpu();
  entry.thread = this_thread().number;
  entry.source = source_;
  entry.kind = kind_->id;
  entry.stream = reinterpret_cast<uint64_t>(stream_);
  for (size_t i = 0; i < kMaxLinks; ++i)
    entry.links[i] = description_.pointers().real(kind_->operands.links[i]);
  entry.times = times;
  entry.progress = {};
  entry.ordinal = ordinal;
}

void WatchedCall::prepare_scan() {
  TraceBuffer& trace = gpu_->trace();
  const Operands& operands = kind_->operands;
  Advice& advice = trace.advice_on(kind_->id);
  // A graph's kernels must look for a request themselves, at each replay.
  const bool may_keep =
      operands.can_be_scanned() &&
      (is_recorded_ || (request_for(kind_->id) == Advice::Request::keep && trace.wants_kept));
  scan_.ordinal = entry_->ordinal;
  scan_.kind = kind_->id;
  scan_.progress = is_recorded_ ? gpu_->replays() : &trace.entry(scan_.ordinal).progress;
  scan_.is_in_graph = is_recorded_;
  scan_.advice = &advice;
  scan_.wants_samples = may_keep ? reinterpret_cast<const bool*>(&trace.wants_kept) : nullptr;
  scan_.for_failure = gpu_->buffer(Gpu::Use::failure, kind_->kept_bytes);
  scan_.for_sample = gpu_->buffer(Gpu::Use::sample, may_keep ? kind_->kept_bytes : 0);
  // Whether a call is kept whole must not depend on which other calls made the buffers grow.
  for (KeptBuffer* buffer : {&scan_.for_failure, &scan_.for_sample}) {
    if (kind_->kept_bytes < kind_->whole_bytes)
      buffer->bytes = std::min<Word>(buffer->bytes, kind_->kept_bytes);
  }
  scan_.samples = operands.samples;
  scan_.groups = operands.groups;
  scan_.region_count = operands.can_be_scanned() ? operands.regions.size() : 0;
  for (unsigned i = 0; i < scan_.region_count; ++i) {
    scan_.regions[i] = operands.regions[i];
    scan_.regions[i].address = description_.pointers().real(operands.regions[i].address);
  }
  scan_.share_out();
}

bool WatchedCall::copy(Parcel::Type when) {
  if (!send_copy({when, entry_->ordinal}, *kind_, reader())) return false;
  ++entry_->copies;
  return true;
}

void WatchedCall::report_failure(cudnnStatus_t status) {
  const std::string failure = failure_fields(cudnn_, status);
  if (entry_->source == 0) entry_->source = python_source(true);
  if (gpu_ != nullptr && !is_recorded_) gpu_->wait_for(stream_);
  // A call that failed has seldom touched its inputs, so they can still be read.
  if (options().checks != 0 && entry_->copies == 0 && !is_declined(status) &&
      !kind_->operands.regions.empty() &&
      std::cmp_less_equal(kind_->whole_bytes, this_process().trace->copy_room.load()))
    copy(Parcel::Type::before);
  post_failure({.type = Report::Type::failure,
                .number = kind_->id,
                .ordinal = entry_->ordinal,
                .source = entry_->source},
               status, failure, description_, gpu_);
}

cudnnStatus_t WatchedCall::fill_graph(bool updates, const GraphCall& call) {
  const Gpu* gpu = is_scanned_ ? gpu_ : nullptr;
  const Framed framed = updates ? update_framed(this_process().driver(), gpu, graph_, scan_, call)
                                : populate_framed(gpu, graph_, scan_, call);
  is_scanned_ = framed.is_scanned;
  return framed.status;
}

void WatchedCall::finish(cudnnStatus_t status) {
  entry_->times.in_call = nanoseconds() - called_at_;
  if (status != CUDNN_STATUS_SUCCESS) {
    // A graph that goes on being recorded would hold a call that begins and never ends.
    scan_.region_count = 0;
    if (is_scanned_ && is_recorded_ && graph_ == nullptr) gpu_->scan(stream_, scan_);
    report_failure(status);
    entry_->stage = Entry::Stage::over;
    return;
  }
  is_scanned_ = is_scanned_ && (graph_ != nullptr || gpu_->scan(stream_, scan_));
  if (entry_->copies > 0 && (options().checks == 0 || copy(Parcel::Type::after))) {
    // Data that is not finite is no use for a check, as in a loss scaler's first steps.
    if (entry_->progress.finding.nan != 0) {
      kind_->calls_before_copy = 2 * kind_->calls + kCallsBeforeAnotherCopy;
    } else {
      set_request(kind_->id, Advice::Request::none);
    }
  }
  if (kind_->calls == 1) this_process().report_new_libraries();
  entry_->stage = !is_scanned_   ? Entry::Stage::over
                  : is_recorded_ ? Entry::Stage::in_graph
                                 : Entry::Stage::awaiting_scan;
}

void report_refusal(cudnnStatus_t status, std::string failure, Description& description,
                    std::string_view earlier) {
  const Gpu* gpu = Gpu::current();
  name_gpu(description, gpu);
  add_labels(description, {description, nullptr, nullptr});
  post_failure({.type = Report::Type::refusal, .source = python_source(true)}, status,
               failure.append(description.fields()).append(earlier), description, gpu);
}

}  // namespace dnnrepro::watcher
