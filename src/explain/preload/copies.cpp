#include "explain/preload/copies.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace dnnrepro::watcher {
namespace {

constexpr uint64_t kMaxValueBytes = kMailboxBytes / 4;
constexpr int kLongestTrial = 16;  // calls that an autotuner gives one engine
constexpr size_t kMaxPairs = 64;

// Copies may take this long for the first kinds of call, and less for a layer's further sizes. After that
// they get a share of the program's time, and a larger one of what it spends on new plans, since those are
// what makes new kinds.
constexpr uint64_t kFirstKinds = 512;
constexpr uint64_t kNanosecondsAtFirst = 2'000'000'000;
constexpr uint64_t kNanosecondsForFurtherSizes = 50'000'000;
constexpr uint64_t kShareOfRunning = 100;
constexpr uint64_t kShareOfSettingUp = 40;

bool has_time_to_copy(const Kind& kind) {
  const ProcessState& process = this_process();
  const uint64_t earned =
      (nanoseconds() - process.began) / kShareOfRunning + process.setting_up / kShareOfSettingUp;
  const uint64_t spent = process.trace->copying_nanoseconds;
  return kind.is_among_first ? spent < earned + kNanosecondsAtFirst
                             : spent - process.spent_at_first < earned + kNanosecondsForFurtherSizes;
}

// An autotuner tries many engines in a row. The one that it settles on comes back.
bool is_autotuners_trial(const Kind& kind) {
  ThreadState& thread = this_thread();
  const bool same_task = std::exchange(thread.last_task, kind.task) == kind.task;
  const bool same_kind = std::exchange(thread.last_kind, kind.id) == kind.id;
  if (!same_task || (same_kind && thread.trial_calls == kLongestTrial)) thread.trial_calls = 0;
  if (same_task && !same_kind) thread.trial_calls = 1;
  if (same_kind && thread.trial_calls > 0) ++thread.trial_calls;
  return thread.trial_calls > 0;
}

// The bytes from a region's address to its last element.
uint64_t reach_of(const Region& region, const Operands& operands, const Reader& reader) {
  if (region.offset_bytes == 0) return region.extent_bytes();
  const Region& offsets = operands.regions[region.indices];
  Word last = 0;
  if (reader.read(&last, offsets.address + offsets.run_bytes - offsets.element_bytes, offsets.element_bytes))
    return region.tokens(0, last).extent_bytes();
  return (offsets.run_bytes / offsets.element_bytes - 1) * region.counts[kSampleAxis] *
         region.strides[kSampleAxis];
}

}  // namespace

bool Reader::read(void* to, uint64_t symbolic, uint64_t bytes) const {
  const uint64_t from = description.pointers().real(symbolic);
  if (description.is_on_gpu(symbolic))
    return gpu != nullptr && gpu->download(stream, to, from, bytes) == CUDA_SUCCESS;
  // Linux does the reading, so a bad address fails and does not crash.
  const iovec target{to, bytes};
  const iovec source{std::bit_cast<void*>(from), bytes};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == static_cast<ssize_t>(bytes);
}

std::string Reader::read(uint64_t symbolic, uint64_t bytes) const {
  std::string value(bytes <= kMaxValueBytes ? bytes : 0, '\0');
  return !value.empty() && read(value.data(), symbolic, bytes) ? value : "";
}

void add_labels(Description& description, const Reader& reader) {
  const auto add = [&](const char* name, int64_t count) {
    const Description::Pointed* list = description.find(name);
    const std::string bytes = list != nullptr ? reader.read(list->address, count * sizeof(int)) : "";
    if (!bytes.empty()) description.add_value(list->address, bytes);
    int64_t sum = 0;
    for (size_t at = 0; at < bytes.size(); at += sizeof(int)) {
      int number = 0;
      std::memcpy(&number, &bytes[at], sizeof number);
      sum += number;
    }
    return sum;
  };
  if (description.ctc_batch() == 0) return;
  add("inputLengths", description.ctc_batch());
  add("labels", add("labelLengths", description.ctc_batch()));
}

void add_indices(Description& description, const Reader& reader) {
  for (const Description::Pointed& each : description.pointed()) {
    if (description.plan() == nullptr || !each.shape.is_index() || each.is_pageable) continue;
    const PlanTensor& tensor = description.plan()->tensors.at(each.id);
    const std::optional<Region> region = region_or_extent_of(each.shape);
    const bool is_seed =
        region && region->element_bytes == sizeof(int64_t) && region->run_bytes == sizeof(int64_t);
    if (!region || is_seed || !tensor.is_read || tensor.is_written || tensor.offsets) continue;
    if (const std::string bytes = reader.read(each.address, region->extent_bytes()); !bytes.empty())
      description.add_value(each.address, bytes);
  }
}

uint64_t whole_bytes(const Operands& operands, const Reader& reader) {
  uint64_t bytes = kKeptHeaderBytes;
  for (const Region& region : operands.regions) {
    // Later calls may have more tokens.
    bytes += piece_room(reach_of(region, operands, reader) * (region.offset_bytes != 0 ? 2 : 1));
  }
  return bytes;
}

uint64_t slice_bytes(const Operands& operands) {
  uint64_t bytes = kKeptHeaderBytes;
  for (Region part : operands.regions) {
    if (part.has_groups) part.counts[kGroupAxis] = 1;
    if (part.has_samples && part.offset_bytes == 0) part.counts[kSampleAxis] = 1;
    const Region& table = operands.regions[part.indices];
    bytes += piece_room(part.bytes() * (part.is_paged ? table.run_bytes / table.element_bytes : 1));
  }
  return bytes;
}

bool claim_first_place(uint64_t kind, const Description& description) {
  if (kind > kFirstKinds) return false;
  std::set<uint64_t>& tasks = this_process().first_tasks[description.layer()];
  if (tasks.size() < kSizesOfALayer) tasks.insert(description.task());
  return tasks.contains(description.task());
}

Advice::Request request_for(uint64_t kind) {
  Advice& advice = this_process().trace->advice_on(kind);
  return std::atomic_ref(advice.kind) == kind ? std::atomic_ref(advice.request).load()
                                              : Advice::Request::none;
}

void set_request(uint64_t kind, Advice::Request request) {
  std::atomic_ref(this_process().trace->advice_on(kind).request) = request;
}

bool should_copy(Kind& kind, const Description& description, uint64_t ordinal) {
  ProcessState& process = this_process();
  TraceBuffer& trace = *process.trace;
  const uint64_t pair = description.pointers().real(description.pair_address());
  const bool must_save = ordinal >= options().save_from && ordinal < options().save_before &&
                         (options().save_task == 0 ? pair != 0 : kind.task == options().save_task);

  const bool is_trial = is_autotuners_trial(kind);
  bool wanted = must_save || (request_for(kind.id) == Advice::Request::copy && trace.wants_samples &&
                              kind.calls > kind.calls_before_copy &&
                              (options().checks == 0 || (!is_trial && has_time_to_copy(kind))));
  const bool has_room = std::cmp_less_equal(kind.whole_bytes, trace.copy_room.load());
  // dnnrepro asks again when it has room, and then lets the GPU keep it, which is many times quicker.
  if (wanted && !has_room && options().checks != 0) set_request(kind.id, Advice::Request::none);
  wanted = wanted && kind.id != 0 && has_room;
  if (pair == 0 || options().checks == 0) return wanted;
  const std::lock_guard lock(process.mutex);
  if (description.function().find("Backward") != std::string_view::npos)
    return wanted && process.copied_pairs.contains(pair);
  if (process.copied_pairs.size() > kMaxPairs) process.copied_pairs.clear();
  process.copied_pairs.erase(pair);
  if (wanted) process.copied_pairs.insert(pair);
  return wanted;
}

bool send_copy(Parcel parcel, const Kind& kind, const Reader& reader) {
  const Operands& operands = kind.operands;
  ProcessState& process = this_process();
  // The GPU would have had to get this far anyway, so the wait is not counted.
  if (reader.gpu == nullptr || reader.gpu->wait_for(reader.stream) != CUDA_SUCCESS) return false;
  const uint64_t start = nanoseconds();
  Kept kept{};
  uint64_t bytes = kKeptHeaderBytes;
  for (size_t i = 0; i < operands.regions.size(); ++i) {
    const Region& region = operands.regions[i];
    if (parcel.type == Parcel::Type::after ? !region.is_output : region.is_output && !region.is_updated)
      continue;
    kept.pieces[i] = {bytes, reach_of(region, operands, reader)};
    bytes += piece_room(kept.pieces[i].bytes);
  }
  const SharedFile file(bytes);
  auto* memory = static_cast<char*>(file.map(MAP_POPULATE));
  if (memory == nullptr) return false;
  std::memcpy(memory, &kept, sizeof kept);
  bool done = true;
  for (size_t i = 0; i < operands.regions.size() && done; ++i) {
    const Kept::Piece& piece = kept.pieces[i];
    done = piece.bytes == 0 || reader.read(memory + piece.start, operands.regions[i].address, piece.bytes);
  }
  munmap(memory, bytes);
  done = done && process.channel.send(parcel, &file);
  if (done) process.trace->copy_room -= static_cast<int64_t>(bytes);
  const uint64_t spent = nanoseconds() - start;
  process.trace->copying_nanoseconds += spent;
  if (kind.is_among_first) process.spent_at_first += spent;
  return done;
}

}  // namespace dnnrepro::watcher
