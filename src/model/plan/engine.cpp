#include "model/plan/engine.hpp"

#include <set>

namespace dnnrepro {
namespace {

constexpr size_t kConfigsPerList = 32;
constexpr size_t kMostOffers = 128;
constexpr size_t kMostNotes = 16;
constexpr size_t kMostKnobs = 32;

// By its number, since older headers lack it.
Backend::Attribute later_attribute(const char* name, int number) {
  return Backend::Attribute(Operand{
      fmt::format("cudnnBackendAttributeName_t({} /* CUDNN_ATTR_{} */)", number, name), to_raw(number)});
}

// cuDNN takes these as a std::vector<std::vector<int64_t>> of the library that it was built with. There a
// vector is three pointers: to its start, its end, and the end of its room.
Array<void*> nested_vectors(Plan& plan, const std::string& name, const std::vector<ShapeOverride>& overrides,
                            Ints ShapeOverride::*list) {
  std::vector<Arg<void*>> numbers;
  for (const ShapeOverride& each : overrides) {
    for (const int64_t number : each.*list)
      numbers.emplace_back(Operand{fmt::format("(void *){}", number), to_raw(number)});
  }
  const Array<void*> flat = plan.gather(name + "_numbers", numbers);
  std::vector<Arg<void*>> bounds;
  size_t end = 0;
  for (const ShapeOverride& each : overrides) {
    const size_t start = std::exchange(end, end + (each.*list).size());
    bounds.insert(bounds.end(), {flat.from(start), flat.from(end), flat.from(end)});
  }
  const Array<void*> inner = plan.gather(name + "_vectors", bounds);
  return plan.gather(name, {inner.from(0), inner.from(bounds.size()), inner.from(bounds.size())});
}

void override_shapes(Plan& plan, const Backend& pack, const std::string& graph,
                     const std::vector<ShapeOverride>& overrides) {
  Ints ids;
  for (const ShapeOverride& each : overrides) ids.push_back(each.id);
  pack.set(later_attribute("VARIANT_PACK_OVERRIDE_UNIQUE_IDS", 1010), ids);
  pack.set_pointers(later_attribute("VARIANT_PACK_OVERRIDE_SHAPES", 1011),
                    nested_vectors(plan, graph + "_shapes", overrides, &ShapeOverride::shape), 1);
  pack.set_pointers(later_attribute("VARIANT_PACK_OVERRIDE_STRIDES", 1012),
                    nested_vectors(plan, graph + "_strides", overrides, &ShapeOverride::strides), 1);
}

class EngineSearch {
 public:
  EngineSearch(Plan& plan, std::string name, const std::vector<Backend>& operations, bool takes_other_shapes)
      : plan_(plan), name_(std::move(name)) {
    if (takes_other_shapes)
      graph_.set_number(later_attribute("OPERATIONGRAPH_IS_OVERRIDE_SHAPE_ENABLED", 805), DType::boolean, 1);
    graph_.set(NAMED(CUDNN_ATTR_OPERATIONGRAPH_HANDLE), plan_.handle())
        .set(NAMED(CUDNN_ATTR_OPERATIONGRAPH_OPS), operations)
        .finalize();
    plan_.for_the_record(
        [&] { observe(graph_, NAMED(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT), "engines", number_); });
  }

  Backend pinned(int64_t index, const Knobs& knobs) {
    const Backend engine = create("engine", NAMED(CUDNN_BACKEND_ENGINE_DESCRIPTOR));
    engine.set(NAMED(CUDNN_ATTR_ENGINE_OPERATION_GRAPH), graph_)
        .set(NAMED(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), Ints{index})
        .finalize();
    const Backend config = create("config", NAMED(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
    config.set(NAMED(CUDNN_ATTR_ENGINECFG_ENGINE), engine);
    std::vector<Backend> choices;
    for (const auto& [type, value] : knobs) {
      choices.push_back(
          create(fmt::format("knob{}", type).c_str(), NAMED(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)));
      choices.back()
          .set_enumerator(NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE), NAMED(CUDNN_TYPE_KNOB_TYPE),
                          Arg<int>(type))
          .set(NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE), Ints{value})
          .finalize();
    }
    if (!choices.empty()) config.set(NAMED(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES), choices);
    config.finalize();
    plan_.for_the_record([&] { read_notes(engine); });
    return build(engine, config);
  }

  Backend summarised_search(bool tensor_cores) {
    std::optional<Backend> execution;
    plan_.engine_search([&] {
      execution = first_that_works(tensor_cores);
      return EngineSearchSummary{graph_.handle(), execution->handle(), tensor_cores};
    });
    return execution.value();
  }

  // As PyTorch does: it too passes over engines that narrow their inputs. A short program's plan_for(), in
  // emit/cpp_helpers.cpp, must choose alike.
  Backend first_that_works(bool tensor_cores) {
    const auto configs = Backend::create_many(plan_, name_ + "_configs",
                                              NAMED(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR), 2 * kConfigsPerList);
    list_configs("heuristic", NAMED(CUDNN_HEUR_MODE_INSTANT), configs, kConfigsPerList, count_);
    list_configs("fallback", NAMED(CUDNN_HEUR_MODE_FALLBACK), configs.from(kConfigsPerList), kConfigsPerList,
                 count_);
    std::optional<Backend> execution;
    plan_.first_that_works("i", 2 * kConfigsPerList, [&](const Counter& i) {
      const Backend config(plan_, configs[i]);
      const Backend engine = create("engine", NAMED(CUDNN_BACKEND_ENGINE_DESCRIPTOR));
      config.get(NAMED(CUDNN_ATTR_ENGINECFG_ENGINE), engine.handle().address(), 1, count_);
      read_notes(engine);
      plan_.pass_over_if_holds(notes_, note_count_, NAMED(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS));
      if (!tensor_cores)
        plan_.pass_over_if_holds(notes_, note_count_, NAMED(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
      execution = build(engine, config);
    });
    return execution.value();
  }

  // Each offer is the engine, the number of knobs, and their types and values in turn.
  void observe_offers(const Arg<cudnnBackendHeurMode_t>& mode) {
    const auto configs = Backend::create_many(plan_, name_ + "_offers",
                                              NAMED(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR), kMostOffers);
    const auto listed = plan_.variable<int64_t>("listed");
    list_configs("list", mode, configs, kMostOffers, listed);
    plan_.repeat_up_to(kMostOffers, "i", listed, [&](const Counter& i) {
      const Backend config(plan_, configs[i]);
      const Backend engine = create("engine", NAMED(CUDNN_BACKEND_ENGINE_DESCRIPTOR));
      config.get(NAMED(CUDNN_ATTR_ENGINECFG_ENGINE), engine.handle().address(), 1, count_);
      observe(engine, NAMED(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), "offers", number_);
      observe_knobs(config, "offers", true);
    });
  }

  Var<int64_t> workspace_bytes(const Backend& execution) {
    auto bytes = plan_.variable<int64_t>(name_ + "_bytes");
    execution.get(NAMED(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE), bytes.address(), 1, count_);
    return bytes;
  }

 private:
  Backend create(const char* role, const Backend::Kind& kind) {
    return Backend::create(plan_, fmt::format("{}_{}", name_, role), kind);
  }

  template <class T>
  void observe(const Backend& from, const Backend::Attribute& attribute, const char* what,
               const Var<T>& value) {
    from.get(attribute, value.address(), 1, count_);
    plan_.observe(fmt::format("{}.{}", name_, what), value);
  }

  void list_configs(const char* role, const Arg<cudnnBackendHeurMode_t>& mode, const Arg<void**>& configs,
                    size_t room, const Var<int64_t>& count) {
    const Backend list = create(role, NAMED(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR));
    list.set(NAMED(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH), graph_)
        .set(NAMED(CUDNN_ATTR_ENGINEHEUR_MODE), mode)
        .finalize();
    list.get(NAMED(CUDNN_ATTR_ENGINEHEUR_RESULTS), configs, room, count);
  }

  void read_notes(const Backend& engine) {
    engine.get(NAMED(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE), notes_, kMostNotes, note_count_);
  }

  Backend build(const Backend& engine, const Backend& config) {
    Backend execution = create("plan", NAMED(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
    execution.set(NAMED(CUDNN_ATTR_EXECUTION_PLAN_HANDLE), plan_.handle())
        .set(NAMED(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG), config)
        .finalize();
    plan_.for_the_record([&] { observe_choice(engine, config); });
    return execution;
  }

  void observe_choice(const Backend& engine, const Backend& config) {
    observe(engine, NAMED(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), "engine", number_);
    plan_.repeat("k", note_count_, [&](const Counter& k) { plan_.observe(name_ + ".notes", notes_[k]); });
    observe_knobs(config, "knobs", false);
  }

  void observe_knobs(const Backend& config, const char* what, bool with_count) {
    const auto knobs = Backend::create_many(plan_, name_ + "_knobs",
                                            NAMED(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR), kMostKnobs);
    const auto knob_count = plan_.variable<int64_t>("knob_count");
    const auto knob_type = plan_.variable<cudnnBackendKnobType_t>("knob_type");
    config.get(NAMED(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES), knobs, kMostKnobs, knob_count);
    if (with_count) plan_.observe(fmt::format("{}.{}", name_, what), knob_count);
    plan_.repeat("k", knob_count, [&](const Counter& k) {
      observe({plan_, knobs[k]}, NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE), what, knob_type);
      observe({plan_, knobs[k]}, NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE), what, number_);
    });
  }

  Plan& plan_;
  std::string name_;
  Var<int64_t> count_ = plan_.variable<int64_t>("count");
  Var<int64_t> number_ = plan_.variable<int64_t>("number");
  Var<int64_t> note_count_ = plan_.variable<int64_t>("note_count");
  Array<cudnnBackendNumericalNote_t> notes_ = plan_.array<cudnnBackendNumericalNote_t>("notes", kMostNotes);
  Backend graph_ = create("graph", NAMED(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR));
};

}  // namespace

GraphPlan plan_graph(Plan& plan, const std::string& name, const std::vector<Backend>& operations,
                     const EngineChoice& choice, bool takes_other_shapes) {
  EngineSearch search(plan, name, operations, takes_other_shapes);
  if (choice.records_offers) {
    plan.for_the_record([&] {
      search.observe_offers(NAMED(CUDNN_HEUR_MODE_INSTANT));
      search.observe_offers(NAMED(CUDNN_HEUR_MODE_FALLBACK));
    });
  }
  const Backend execution = choice.pinned ? search.pinned(*choice.pinned, choice.knobs)
                                          : search.summarised_search(choice.tensor_cores);
  return {name, execution, search.workspace_bytes(execution)};
}

std::vector<EngineChoice> offers_in(const Ints& readback) {
  std::set<std::pair<int64_t, Knobs>> distinct;
  std::vector<EngineChoice> offers;
  // A failure may have cut the last offer short.
  for (std::span rest(readback); rest.size() >= 2 && std::ssize(rest) >= 2 + 2 * rest[1];
       rest = rest.subspan(2 + 2 * rest[1])) {
    Knobs knobs;
    for (int64_t knob = 1; knob <= rest[1]; ++knob) knobs[rest[2 * knob]] = rest[2 * knob + 1];
    if (distinct.emplace(rest[0], knobs).second) offers.push_back({.pinned = rest[0], .knobs = knobs});
  }
  return offers;
}

void execute_graph(Plan& plan, const GraphPlan& graph, const GraphExecution& execution) {
  const Var<void*> workspace(
      plan.buffer(graph.name + "_workspace", Allocate::Content::scratch, graph.workspace_bytes));
  const auto execute = [&](const std::string& name, const std::vector<Arg<void*>>& buffers, Phase phase) {
    const Backend pack = Backend::create(plan, name + "_pack", NAMED(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR));
    if (!execution.overrides.empty()) override_shapes(plan, pack, name, execution.overrides);
    const auto pointers = plan.gather(name + "_pointers", buffers);
    pack.set(NAMED(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS), execution.ids)
        .set_pointers(NAMED(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS), pointers, buffers.size())
        .set_pointers(NAMED(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), workspace.address(), 1)
        .finalize();
    plan.compute(phase, CUDNN(cudnnBackendExecute)(plan.handle(), graph.execution.handle(), pack.handle()));
  };
  // As set-up, the earlier execution is not timed.
  if (!execution.earlier_buffers.empty())
    execute(graph.name + "_earlier", execution.earlier_buffers, Phase::setup);
  execute(graph.name, execution.buffers, execution.phase);
}

EngineNotes::EngineNotes(const Ints& notes)
    : tensor_cores(contains(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE)),
      converts_inputs(contains(notes, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)),
      reduces_in_storage_type(contains(notes, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)),
      fft(contains(notes, CUDNN_NUMERICAL_NOTE_FFT)),
      winograd_tile(contains(notes, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13) ? 13
                    : contains(notes, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6) ? 6
                    : contains(notes, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) ||
                            contains(notes, CUDNN_NUMERICAL_NOTE_WINOGRAD)
                        ? 4
                        : 0),
      nondeterministic(contains(notes, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) {}

Strings EngineNotes::arithmetic() const {
  Strings words;
  for (const auto& [holds, word] : {std::pair(tensor_cores, "tensor cores"),
                                    {converts_inputs, "narrows its inputs"},
                                    {reduces_in_storage_type, "reduced-precision sums"},
                                    {fft, "FFT"}}) {
    if (holds) words.emplace_back(word);
  }
  if (winograd_tile > 0) words.push_back(fmt::format("Winograd {0}x{0}", winograd_tile));
  return words;
}

std::string describe_engine(int64_t engine, const Ints& knobs, const Ints& notes) {
  const EngineNotes says(notes);
  Strings details = says.arithmetic();
  if (!knobs.empty()) details.insert(details.begin(), "knobs");
  for (size_t i = 0; i + 1 < knobs.size(); i += 2)
    details[0] += fmt::format(" {}={}", knobs[i], knobs[i + 1]);
  if (says.nondeterministic) details.emplace_back("nondeterministic");
  return details.empty() ? fmt::format("engine {}", engine)
                         : fmt::format("engine {} ({})", engine, join(details, "; "));
}

}  // namespace dnnrepro
