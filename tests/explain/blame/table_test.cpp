#include "explain/blame/table.hpp"

#include <gtest/gtest.h>

#include "explain/evidence/ending.hpp"
#include "explain/preload/protocol.hpp"

namespace dnnrepro::test {
namespace {

std::string answer_to(const Evidence& evidence) {
  const BlameRule& rule = rule_for(evidence);
  return name_of(rule.blame) + (rule.cause.empty() ? "" : " " + rule.cause);
}

TEST(BlameTable, EachRowDecidesItsOwnEvidence) {
  using enum Fact;
  const std::vector<std::pair<Evidence, std::string>> rows{
      {{incident, hardware_error, unseen_work}, "environment faulty-gpu"},
      {{fails_alone, controls_pass, passes_on_another_gpu}, "environment faulty-gpu"},
      {{incident, memory_was_full}, "environment out-of-memory"},
      {{framework_bug}, "caller bad-argument"},
      {{fails_alone, installation_is_broken}, "environment installation"},
      {{fails_alone, controls_fail}, "environment"},
      {{fails_alone, controls_pass, breaks_contract}, "caller bad-argument"},
      {{fails_alone, controls_pass, refused_as_limit}, "limit refused"},
      {{fails_alone, controls_pass, undocumented}, "limit"},
      {{fails_alone, controls_pass}, "cudnn defect"},
      {{device_assert, unseen_work}, "caller earlier-kernel"},
      {{fault_between_calls}, "caller earlier-kernel"},
      {{input_not_finite}, "caller nonfinite-input"},
      {{result_undefined}, "caller nonfinite-input"},
      {{result_overflows}, "caller overflow"},
      {{ended_of_its_own}, "unknown not-cudnn"},
      {{ended_well, calls_were_checked}, "none"},
      {{}, "unknown"}};
  ASSERT_EQ(rows.size(), blame_rules().size());
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(&rule_for(rows[i].first), &blame_rules()[i]) << blame_rules()[i].what;
    EXPECT_EQ(answer_to(rows[i].first), rows[i].second);
  }
}

TEST(BlameTable, HalfTheEvidenceBlamesAndClearsNobody) {
  using enum Fact;
  for (const Evidence& evidence : std::vector<Evidence>{{fails_alone},
                                                        {controls_pass},
                                                        {fault_between_calls, unseen_work},
                                                        {input_not_finite, unseen_work},
                                                        {ended_well},
                                                        {calls_were_checked},
                                                        {ended_of_its_own, incident},
                                                        {ended_well, calls_were_checked, incident},
                                                        {ended_well, calls_were_checked, doctor_found_error}})
    EXPECT_EQ(answer_to(evidence), "unknown");
}

TEST(GpuFaults, TheWatcherAndTheKnowledgeListTheSameErrors) {
  std::set<int64_t> known;
  for (const GpuFault& fault : gpu_faults()) known.insert(fault.error);
  EXPECT_EQ(known, std::set<int64_t>(watcher::kFatalCudaErrors.begin(), watcher::kFatalCudaErrors.end()));
}

}  // namespace
}  // namespace dnnrepro::test
