#include "run/gpu/executor.hpp"

#include "base/clock.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {

namespace {

// Starts the next turn of a first_that_works loop.
struct PassedOver {};

// Two statuses that elsewhere mean a broken machine only turn an engine down in the graph API.
Failure with_engine_refusals(const Failure& failure) {
  if (failure.call == "cudnnBackendFinalize" && has_text(failure.status, "ARCH_MISMATCH"))
    return {failure.call, "CUDNN_STATUS_NOT_SUPPORTED", "the engine is for another GPU (ARCH_MISMATCH)"};
  if (failure.call == "cudnnBackendGetAttribute" && has_text(failure.status, "NOT_INITIALIZED"))
    return {failure.call, "CUDNN_STATUS_NOT_SUPPORTED", "the heuristic's list has ended (NOT_INITIALIZED)"};
  return failure;
}

size_t setup_steps(const Plan& plan) {
  const auto first_tensor = std::ranges::find_if(plan.steps(), [](const Step& step) {
    const auto* allocate = std::get_if<Allocate>(&step.action);
    return allocate != nullptr && allocate->content == Allocate::Content::tensor && !allocate->on_host;
  });
  return first_tensor - plan.steps().begin();
}

}  // namespace

Executor::Executor(Driver& driver, const Cudnn& cudnn, const Plan& plan, const Tensors& tensors,
                   std::function<void(const char*)> entering)
    : driver_(driver), cudnn_(cudnn), plan_(plan), tensors_(tensors), entering_(std::move(entering)) {
  for (const Variable& variable : plan.variables()) {
    // Long enough to be on the heap, and so aligned for any type.
    storage_.push_back(variable.initial_bytes);
    storage_.back().resize(std::max<size_t>(32, variable.element_size * variable.length));
  }
  cudnn.take_message();  // an earlier case's would pass for this one's
  assign(Plan::kHandleVariable, to_raw(cudnn.handle()));
}

Executor::~Executor() {
  std::for_each(undo_.rbegin(), undo_.rend(), [](const BoundCall& undo) { undo(); });
}

void Executor::run_setup() { perform(std::span(plan_.steps()).first(setup_steps(plan_))); }

void Executor::run_calls() { perform(std::span(plan_.steps()).subspan(setup_steps(plan_))); }

RawArgument Executor::evaluate(const Operand& operand) const {
  if (operand.only_before && cudnn_.version() >= *operand.only_before) return 0;
  const auto counter = [&](int variable) {
    return variable == Operand::kNone ? 0 : evaluate({.variable = variable});
  };
  RawArgument word = 0;
  if (operand.variable != Operand::kNone) {
    const size_t size = plan_.variables()[operand.variable].element_size;
    const char* place = storage_[operand.variable].data() + counter(operand.element) * size;
    if (operand.address) {
      word = to_raw(place);
    } else {
      std::memcpy(&word, place, size);
    }
  }
  return word + operand.constant + counter(operand.counter) * operand.step;
}

void Executor::assign(int variable, RawArgument value, size_t element) {
  std::memcpy(&storage_[variable][element * sizeof value], &value, sizeof value);
}

BoundCall Executor::bind(const CallStep& call) const {
  BoundCall bound{&call, cudnn_.function(call.function), {}};
  for (const Operand& argument : call.arguments) bound.arguments.push_back(evaluate(argument));
  return bound;
}

void Executor::perform(std::span<const Step> steps) {
  for (const Step& step : steps) {
    try {
      std::visit([&](const auto& action) { perform(action); }, step.action);
    } catch (CallFailed& failed) {
      failed.failure.graph = step.graph;
      throw;
    }
  }
}

void Executor::perform(const CallStep& call) {
  const BoundCall bound = bind(call);
  if (call.phase != Phase::setup) {
    if (compute_calls_.empty()) remember_assembled();
    driver_.synchronize("cuCtxSynchronize");
  }
  entering_(call.function);
  const Stopwatch watch;
  try {
    cudnn_.check(bound(), call.function);
  } catch (CallFailed& failed) {
    failed.failure = with_engine_refusals(failed.failure);
    throw;
  }
  if (call.undo) undo_.push_back(bind(*call.undo));
  if (call.phase == Phase::setup) return;
  driver_.synchronize(call.function);
  first_call_us_ += 1e6 * watch.seconds();
  compute_calls_.push_back(bound);
}

Executor::Held& Executor::hold(const std::string& name, int64_t bytes, int64_t offset,
                               Allocate::Content content) {
  requested_bytes_ += std::clamp<int64_t>(bytes, 0, int64_t{1} << 56);
  if (bytes < 0 || bytes > int64_t{1} << 56)
    throw CallFailed{{"cuMemAlloc", "CUDA_ERROR_INVALID_VALUE",
                      fmt::format("cuDNN asked for {} bytes of {}", static_cast<RawArgument>(bytes), name)}};
  return held_.emplace_back(driver_, name, bytes, offset, content);
}

RawArgument Executor::place_tensor(const TensorSpec& spec, bool on_host) {
  const Tensor& tensor = tensors_.at(spec.name);
  const int64_t size = size_of(spec.type);
  if (on_host) {
    const Tensor& copy =
        on_host_
            .emplace(spec.name, Tensor(spec.type, Layout({plan_.offset_of(spec) + spec.layout.extent() + 1})))
            .first->second;
    std::byte* start = copy.memory() + plan_.offset_of(spec) * size;
    std::copy_n(tensor.memory(), spec.bytes(), start);
    return to_raw(start);
  }
  Held& held = hold(spec.name, spec.bytes(), plan_.offset_of(spec) * size, Allocate::Content::tensor);
  if (spec.is_input()) driver_.upload(held.buffer.address(), tensor.memory(), spec.bytes());
  if (plan_.is_overwritten(spec))
    driver_.copy(held.initial.emplace(driver_, spec.bytes()).address(), held.buffer.address(), spec.bytes());
  return held.buffer.address();
}

void Executor::perform(const Allocate& allocate) {
  const std::string& name = plan_.variables()[allocate.variable].name;
  if (allocate.content == Allocate::Content::tensor) {
    assign(allocate.variable, place_tensor(*find_tensor(plan_.tensors(), allocate.tensor), allocate.on_host));
    return;
  }
  const auto bytes = static_cast<int64_t>(evaluate(allocate.bytes));
  const GuardedBuffer& buffer = hold(name, bytes, 0, allocate.content).buffer;
  if (allocate.content == Allocate::Content::scratch) {
    workspace_bytes_ += bytes;
    // A setup call may write here at once, on a stream that does not wait for the poison.
    driver_.synchronize("cuMemsetD8");
  } else {
    driver_.fill(buffer.address(), 0, bytes);
  }
  assign(allocate.variable, buffer.address());
}

void Executor::perform(const Copy& copy) {
  if (copy.from.address) {
    driver_.upload(evaluate(copy.to), from_raw<const void*>(evaluate(copy.from)), copy.bytes);
  } else {
    driver_.copy(evaluate(copy.to), evaluate(copy.from), copy.bytes);
  }
}

void Executor::perform(const Gather& gather) {
  for (size_t i = 0; i < gather.pointers.size(); ++i) assign(gather.array, evaluate(gather.pointers[i]), i);
}

void Executor::perform(const Loop& loop) {
  if (loop.first_that_works) return try_each_turn(loop);
  for (RawArgument turn = 0; turn < std::min(evaluate(loop.count), loop.most_turns); ++turn) {
    assign(loop.counter.variable, turn);
    perform(loop.body);
  }
}

void Executor::try_each_turn(const Loop& loop) {
  const Readbacks before = readbacks_;
  std::optional<Failure> telling;  // the first real error, or else the first refusal
  for (RawArgument turn = 0; turn < evaluate(loop.count); ++turn, readbacks_ = before) {
    assign(loop.counter.variable, turn);
    try {
      return perform(loop.body);
    } catch (const PassedOver&) {
      continue;
    } catch (const CallFailed& failed) {
      if (is_environment_status(failed.failure.status)) throw;
      if (!telling || (is_refusal(telling->status) && !is_refusal(failed.failure.status)))
        telling = failed.failure;
    }
  }
  if (telling && !is_refusal(telling->status)) throw CallFailed{*telling};
  throw CallFailed{{"cudnnBackendFinalize", "CUDNN_STATUS_NOT_SUPPORTED",
                    "no engine takes this case" + (telling ? "; the first said " + telling->status : "")}};
}

void Executor::perform(const PassOver& pass) {
  const size_t size = plan_.variables()[pass.list].element_size;
  const RawArgument unwanted = evaluate(pass.value);
  for (RawArgument i = 0; i < evaluate(pass.length); ++i) {
    if (std::memcmp(&storage_[pass.list][i * size], &unwanted, size) == 0) throw PassedOver{};
  }
}

void Executor::perform(const Observe& observe) {
  readbacks_[observe.name].push_back(static_cast<int64_t>(evaluate(observe.value)));
}

void Executor::remember_assembled() {
  for (Held& held : held_) {
    if (held.content != Allocate::Content::assembled) continue;
    const Tensor& words = held.assembled.emplace(DType::i32, Layout({(held.buffer.bytes() + 3) / 4}));
    driver_.download(words.memory(), held.buffer.address(), held.buffer.bytes());
  }
}

std::vector<MemoryDamage> Executor::collect() const {
  std::vector<MemoryDamage> violations;
  for (const Held& held : held_) {
    const GuardedBuffer& buffer = held.buffer;
    append(violations, buffer.check_guards());
    if (held.assembled) append(violations, buffer.check_unchanged(*held.assembled));
    if (held.content != Allocate::Content::tensor) continue;
    for (const TensorSpec& spec : plan_.tensors()) {
      if (plan_.home_of(spec).name != buffer.name()) continue;
      if (!spec.is_input()) driver_.download(tensors_.at(spec.name).memory(), buffer.address(), spec.bytes());
      if (spec.is_input() && !held.initial)
        append(violations, buffer.check_unchanged(tensors_.at(spec.name)));
    }
  }
  for (const auto& [name, copy] : on_host_) {
    const TensorSpec& spec = *find_tensor(plan_.tensors(), name);
    append(violations, find_change(name, tensors_.at(name), 0,
                                   copy.memory() + plan_.offset_of(spec) * size_of(spec.type), spec.bytes()));
  }
  return violations;
}

void Executor::restore_state() const {
  for (const Held& held : held_) {
    if (held.initial) driver_.copy(held.buffer.address(), held.initial->address(), held.buffer.bytes());
    if (held.content == Allocate::Content::zeros) driver_.fill(held.buffer.address(), 0, held.buffer.bytes());
  }
}

}  // namespace dnnrepro
