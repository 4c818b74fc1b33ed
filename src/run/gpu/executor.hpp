#pragma once

#include <list>

#include "model/plan/plan.hpp"
#include "model/plan/readbacks.hpp"
#include "run/gpu/buffer.hpp"
#include "run/gpu/cudnn_library.hpp"

namespace dnnrepro {

// A call with its arguments worked out, ready to be made again.
struct BoundCall {
  const CallStep* call;
  void* function;
  std::vector<RawArgument> arguments;

  int operator()() const { return call->invoke(function, arguments.data()); }
};

// Carries out one plan on the GPU. Its methods throw CallFailed.
class Executor {
 public:
  // `tensors` holds the inputs, and receives the outputs. `entering` hears of each call before it is made.
  Executor(Driver& driver, const Cudnn& cudnn, const Plan& plan, const Tensors& tensors,
           std::function<void(const char*)> entering);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  // The steps before the first tensor, which is where cuDNN compiles, and refuses most of what it refuses.
  void run_setup();
  void run_calls();  // the rest
  // Fetches the outputs, and returns what changed that should not have.
  std::vector<MemoryDamage> collect() const;

  // For the timer, after run_calls():
  const std::vector<BoundCall>& compute_calls() const { return compute_calls_; }
  void restore_state() const;  // of the buffers that the calls both read and write
  double first_call_us() const { return first_call_us_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }

  const Readbacks& readbacks() const { return readbacks_; }
  int64_t requested_bytes() const { return requested_bytes_; }  // a failed allocation included

 private:
  struct Held {
    GuardedBuffer buffer;
    Allocate::Content content;
    std::optional<DeviceMemory> initial{};  // what an overwritten input held
    std::optional<Tensor> assembled{};      // what Copy steps put there

    Held(const Driver& driver, const std::string& name, int64_t bytes, int64_t offset, Allocate::Content kind)
        : buffer(driver, name, bytes, offset), content(kind) {}
  };

  void perform(std::span<const Step> steps);
  void perform(const CallStep& call);
  void perform(const Allocate& allocate);
  void perform(const Copy& copy);
  void perform(const Gather& gather);
  void perform(const Loop& loop);
  void perform(const PassOver& pass);
  void perform(const Observe& observe);
  static void perform(const Comment& /*comment*/) {}
  static void perform(const EngineSearchSummary& /*summary*/) {}

  void try_each_turn(const Loop& loop);
  RawArgument evaluate(const Operand& operand) const;
  void assign(int variable, RawArgument value, size_t element = 0);
  BoundCall bind(const CallStep& call) const;
  RawArgument place_tensor(const TensorSpec& spec, bool on_host);
  Held& hold(const std::string& name, int64_t bytes, int64_t offset, Allocate::Content content);
  void remember_assembled();

  Driver& driver_;
  const Cudnn& cudnn_;
  const Plan& plan_;
  const Tensors& tensors_;
  std::function<void(const char*)> entering_;
  std::vector<std::string> storage_;  // each variable's bytes
  std::list<Held> held_;
  std::map<std::string, Tensor> on_host_;
  std::vector<BoundCall> undo_;
  std::vector<BoundCall> compute_calls_;
  Readbacks readbacks_;
  double first_call_us_ = 0;
  int64_t workspace_bytes_ = 0;
  int64_t requested_bytes_ = 0;
};

}  // namespace dnnrepro
