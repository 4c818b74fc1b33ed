// The watcher keeps up with the ops: it intercepts each function that one reads, and describes it to the
// reader.
#include "base/pattern.hpp"
#include "explain/evidence/watched.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

using Hooks = Watched;

TEST_F(Hooks, EachFunctionThatAnOpReadsIsIntercepted) {
  std::string headers;
  for (const fs::path& file : list_folder(CUDNN_HEADERS)) {
    if (file.filename().native().starts_with("cudnn")) headers += read_file(file, 1 << 24);
  }
  std::map<std::string, std::string> roles;
  for (const Match& hook : find_matches(read_file(source_folder() / "src/explain/preload/hooks.cpp", 1 << 20),
                                        R"(WATCH\((k\w{1,40}), (cudnn\w{1,80}))"))
    roles[hook.groups[1]] = hook.groups[0];
  int checked = 0;
  for (const Schema* schema : all_ops()) {
    for (const CallReader& reader : op_named(schema->name()).readers()) {
      const std::string function(reader.function);
      // The watcher asks cuDNN what a descriptor was set to, and leaves functions that only cuDNN 8 has to
      // the log.
      if (reader.role == CallReader::Role::context || !has_text(headers, function + "(")) continue;
      const bool computes = reader.role == CallReader::Role::compute;
      const std::string& role = roles[function];
      EXPECT_TRUE(computes ? role == "kComputes" : !role.empty() && role != "kUnread") << fmt::format(
          "The op {} reads {}, which the watcher does not describe. In src/explain/preload/hooks.cpp, add "
          "WATCH({}, {}, ...) with each parameter under the name that the reader uses, and remove any "
          "kUnread line for it.",
          schema->name(), function, computes ? "kComputes" : "kPrepares", function);
      ++checked;
    }
  }
  EXPECT_GT(checked, 25);
}

TEST_F(Hooks, EachOpsTinyCaseIsCheckedInALiveProgram) {
  Strings cases;
  for (const Schema* schema : all_ops())
    cases.push_back(fmt::format("{{op: {}, {}}}", schema->name(), op_named(schema->name()).tiny_case()));
  explain(runner(cases));
  EXPECT_GE(answer_["calls"]["checked"], cases.size()) << run_.err;
  EXPECT_EQ(answer_["calls"]["unchecked"], 0)
      << "A reader did not get what it needs from the watcher. It must call place_tensors, and use the names "
         "that src/explain/preload/hooks.cpp gives arguments, and that add_fields in "
         "src/explain/preload/descriptors.cpp gives a descriptor's fields.\n"
      << run_.err;
}

}  // namespace
}  // namespace dnnrepro::test
