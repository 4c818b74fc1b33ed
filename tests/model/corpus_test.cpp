// What every built-in case owes its readers.
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

std::vector<Case> built_in_cases() { return load_path(source_folder() / "cases"); }

TEST(Corpus, EveryCaseSaysWhyItIsThere) {
  const std::vector<Case> cases = built_in_cases();
  EXPECT_GE(cases.size(), 200U);
  for (const Case& c : cases) {
    EXPECT_TRUE(c.id.starts_with(c.op() + "/")) << c.id;
    EXPECT_NE(c.title, "") << c.id;
    EXPECT_THAT(c.tags,
                testing::IsSubsetOf({"founding", "report", "boundary", "model", "smoke", "sample", "large"}))
        << c.id;
    EXPECT_FALSE(c.has_tag("report") && c.source.empty() && c.note.empty()) << c.id;
  }
}

TEST(Corpus, EveryFailingCaseSaysWhoseFaultItIs) {
  for (const Case& c : built_in_cases()) {
    EXPECT_FALSE((c.known || !c.expect.empty()) && c.shows.empty()) << c.id;
    const Misuse misuse = op_of(c).misuse(c);
    EXPECT_TRUE(!misuse || !misuse.outputs.empty() || c.shows == "mistake") << c.id;
    EXPECT_FALSE(misuse && c.shows == "defect") << c.id;
    EXPECT_FALSE(c.shows == "mistake" && !misuse) << c.id;
  }
}

TEST(Corpus, EveryKnownFailureHasATightSignature) {
  for (const Case& c : built_in_cases()) {
    if (!c.known) continue;
    EXPECT_FALSE(c.known->seen.empty()) << c.id;
    EXPECT_TRUE(c.known->verdict == "wrong" ? !c.known->symptoms.empty()
                                            : !c.known->call.empty() || c.id.starts_with("ctc/batch-70000"))
        << c.id;
    for (const Symptom& symptom : c.known->symptoms) {
      EXPECT_TRUE(!symptom.at.empty() || !symptom.values.empty() || symptom.error ||
                  !symptom.engines.empty() || (symptom.kinds.size() == 1 && symptom.kinds[0] != "value"))
          << c.id;
    }
  }
}

TEST(Corpus, OnlyAttentionAndGraphsLeaveTheDefaultRunForCompiling) {
  for (const Case& c : built_in_cases()) {
    if (c.op() == "attention" || c.op() == "graph" || c.has_tag("large")) continue;
    EXPECT_TRUE(c.has_tag("sample") || !op_of(c).work(c).compiles) << c.id;
  }
}

TEST(Corpus, TheFoundingReportsKeepTheirIds) {
  std::vector<Case> cases = built_in_cases();
  std::erase_if(cases, [](const Case& c) { return !c.has_tag("founding"); });
  EXPECT_THAT(ids_of(cases),
              testing::IsSupersetOf({"ctc/corrnet", "ctc/corrnet-host-lengths", "rnn/seq2seq-gru",
                                     "batchnorm/k80", "rnn/turing-gru", "reduce/onnx-reducesum"}));
}

TEST(Corpus, EveryOptionAndChoiceIsUsed) {
  const std::vector<Case> cases = built_in_cases();
  for (const Schema* op : all_ops()) {
    const auto any = [&](const auto& test) {
      return std::any_of(cases.begin(), cases.end(),
                         [&](const Case& c) { return c.schema == op && test(c); });
    };
    for (const Param& param : op->params()) {
      if (param.type != Param::Type::word) {
        EXPECT_TRUE(param.name == "seed" || any([&](const Case& c) { return c.params.contains(param.name); }))
            << op->name() << " " << param.name;
      }
      for (const std::string& choice : param.type == Param::Type::word ? param.choices : Strings())
        EXPECT_TRUE(any([&](const Case& c) { return c.is(param.name, choice); }))
            << op->name() << " " << param.name << ": " << choice;
    }
  }
}

}  // namespace
}  // namespace dnnrepro::test
