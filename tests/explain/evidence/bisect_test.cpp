// `bisect` with a program in place of a case.

#include <fmt/core.h>

#include <list>

#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class BisectProgram : public Watched {
 protected:
  // Of 9.19 to 9.22, the first two have the fault. The program's own cuDNN has none.
  Finished bisect(const std::string& action, const Strings& program) {
    std::list<StandIn> releases;
    Strings arguments{"bisect", "--json", "-"};
    for (int minor = 19; minor <= 22; ++minor) {
      Json settings = minor < 21 ? Json::parse(fault(action)) : Json();
      settings["version"] = fmt::format("9.{}.0", minor);
      arguments.insert(arguments.end(), {"--cudnn", releases.emplace_back(settings.dump()).folder()});
    }
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), program.begin(), program.end());
    return run_dnnrepro(arguments, variables());
  }
};

TEST_F(BisectProgram, FindsTheFixOfAFailureOrOfASilentWrongResult) {
  for (const char* action : {"fail", "corrupt"}) {
    const Finished found = bisect(action, caller("ctc"));
    ASSERT_EQ(found.status, 0) << found.err;
    EXPECT_THAT(found.err, testing::AllOf(HasSubstr("ctc was fixed between cuDNN 9.20.0 and 9.21.0"),
                                          HasSubstr("STAND-IN")));
  }
}

TEST_F(BisectProgram, SaysNothingOfAProgramThatMakesNoCall) {
  const Finished found = bisect("fail", {"true"});
  EXPECT_EQ(found.status, 3);
  EXPECT_THAT(found.err, HasSubstr("made no cuDNN call"));
}

}  // namespace
}  // namespace dnnrepro::test
