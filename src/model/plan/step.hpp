#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "model/plan/operand.hpp"

namespace dnnrepro {

// The timer repeats the calls that are not set-up.
enum class Phase { setup, forward, backward };

struct Variable {
  std::string name;  // empty for a constant that is spelled where it is used
  std::string type;
  size_t element_size;
  size_t length;  // 0 unless it is an array
  std::string initial_bytes{};
  std::string initial_text{};
  bool declared_by_step = false;  // a buffer or a counter
};

struct Step;

struct CallStep {
  const char* function;
  int (*invoke)(void* function, const RawArgument* arguments);
  std::vector<Operand> arguments;
  Phase phase = Phase::setup;
  std::shared_ptr<const CallStep> undo{};  // frees what this call made, once the plan has run
};

struct Allocate {
  enum class Content {
    tensor,     // one of the case's; an input is generated, and an output poisoned
    scratch,    // poisoned
    zeros,      // cuDNN adds to it
    assembled,  // an input that Copy steps fill
  };

  int variable;
  Content content;
  Operand bytes{};  // unless it is a tensor
  bool on_host = false;
  std::string tensor{};
};

// To the device, from there or from a constant list.
struct Copy {
  Operand to;
  Operand from;
  int64_t bytes;
};

// Fills an array of pointers.
struct Gather {
  int array;
  std::vector<Operand> pointers;
};

struct Loop {
  Counter counter;
  Operand count;
  bool first_that_works;  // a call that fails starts the next turn, and a turn that ends leaves the loop
  std::vector<Step> body;
  RawArgument most_turns = UINT64_MAX;  // of a loop that is only for the record
};

// Starts the next turn of a first_that_works loop if the list holds the value.
struct PassOver {
  int list;
  Operand length;
  Operand value;
};

// Keeps a number that cuDNN returned, for the result.
struct Observe {
  std::string name;
  Operand value;
};

struct Comment {
  std::string text;
};

// What the steps of an engine search come to. A short program has a function for that.
struct EngineSearchSummary {
  Operand graph;
  Operand plan;
  bool tensor_cores;
};

struct Step {
  std::variant<CallStep, Allocate, Copy, Gather, Loop, PassOver, Observe, Comment, EngineSearchSummary>
      action;
  bool for_the_record = false;  // the computation does not need it
  bool is_engine_search = false;
  std::string graph{};  // that it describes or executes, if any
};

}  // namespace dnnrepro
