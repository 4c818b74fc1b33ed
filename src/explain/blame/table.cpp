// The one place where evidence becomes a blame.
#include "explain/blame/table.hpp"

#include <algorithm>

namespace dnnrepro {

const std::vector<BlameRule>& blame_rules() {
  using enum Fact;
  using enum Blame;
  // clang-format off
  static const std::vector<BlameRule> rules{
      {"The GPU reported a hardware error, as of ECC or NVLink",
       {hardware_error}, {}, environment, "faulty-gpu"},
      {"What fails here passes on another GPU of the same model",
       {passes_on_another_gpu}, {}, environment, "faulty-gpu"},
      {"The GPU's memory was full",
       {memory_was_full}, {}, environment, "out-of-memory"},
      {"This version of the framework is known to make the call wrongly",
       {framework_bug}, {}, caller, "bad-argument"},
      {"The doctor finds a fault, or tiny cases of other ops fail on two GPUs",
       {installation_is_broken}, {}, environment, "installation"},
      {"Most tiny cases of other ops fail too",
       {controls_fail}, {}, environment, ""},
      {"A label, length, pointer or argument breaks cuDNN's contract",
       {breaks_contract}, {}, caller, "bad-argument"},
      {"cuDNN refuses the call as beyond its limits",
       {refused_as_limit, controls_pass}, {}, limit, "refused"},
      {"The call fails alone, in a way that cuDNN's documents leave open",
       {fails_alone, controls_pass, undocumented}, {}, limit, ""},
      {"A valid call fails, turns finite inputs into NaN or is wrong, and does so again alone",
       {fails_alone, controls_pass}, {}, cudnn, "defect"},
      {"An assertion failed on the GPU, and cuDNN's kernels hold none",
       {device_assert}, {}, caller, "earlier-kernel"},
      {"The GPU faulted while none of cuDNN's kernels ran",
       {fault_between_calls}, {unseen_work}, caller, "earlier-kernel"},
      {"An input already held a NaN or an infinity",
       {input_not_finite}, {unseen_work}, caller, "nonfinite-input"},
      {"The inputs leave the result undefined",
       {result_undefined}, {}, caller, "nonfinite-input"},
      {"The true result does not fit its type",
       {result_overflows}, {}, caller, "overflow"},
      {"The program failed, and nothing points to cuDNN or the GPU",
       {ended_of_its_own}, {incident}, unknown, "not-cudnn"},
      {"The program ended well, calls were checked, and nothing was found",
       {ended_well, calls_were_checked}, {incident, doctor_found_error}, none, ""},
      {"Anything else, as when no call could be watched or checked",
       {}, {}, unknown, ""}};
  // clang-format on
  return rules;
}

const BlameRule& rule_for(const Evidence& evidence) {
  const auto holds = [&](Fact fact) { return evidence.contains(fact); };
  return *std::ranges::find_if(blame_rules(), [&](const BlameRule& rule) {
    return std::ranges::all_of(rule.needs, holds) && std::ranges::none_of(rule.unless, holds);
  });
}

const std::string& name_of(Blame blame) {
  static const std::vector<std::string> names{"none", "unknown", "limit", "caller", "cudnn", "environment"};
  return names.at(static_cast<size_t>(blame));
}

}  // namespace dnnrepro
