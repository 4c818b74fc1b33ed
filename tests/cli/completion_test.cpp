#include <gmock/gmock.h>

#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

// What bash offers for the last word. A request for the shell's own paths shows as "<default>" or the like.
Strings offers(const Strings& typed) {
  Strings arguments{"bash", "-c", R"bash(
    source <("$0" completion)
    compopt() { echo "<$2>"; }
    COMP_WORDS=(dnnrepro "$@") COMP_CWORD=$#
    _dnnrepro dnnrepro "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}")bash",
                    program_path()};
  arguments.insert(arguments.end(), typed.begin(), typed.end());
  const Finished finished = run_process(arguments, {}, 60);
  EXPECT_EQ(finished.err, "");
  return split(finished.out, '\n');
}

TEST(Completion, OffersCommands) {
  EXPECT_THAT(offers({"sh"}), ElementsAre("show", "shrink"));
  EXPECT_THAT(offers({"--v"}), ElementsAre("--version"));
  EXPECT_THAT(offers({"help", "doc"}), ElementsAre("doctor"));
}

TEST(Completion, OffersEachCommandItsOwnFlags) {
  EXPECT_THAT(offers({"run", "--j"}), ElementsAre("--jobs", "--json", "--junit"));
  EXPECT_THAT(offers({"list", "ctc", "--j"}), ElementsAre("--json"));
  EXPECT_THAT(offers({"schema", "-"}), ElementsAre("--help"));
}

TEST(Completion, OffersAFlagsValues) {
  EXPECT_THAT(offers({"emit", "--lang", ""}), ElementsAre("cpp", "frontend", "torch"));
  EXPECT_THAT(offers({"emit", "--lang", "=", "t"}), ElementsAre("torch"));
  EXPECT_THAT(offers({"hunt", "--op", "r"}), ElementsAre("reduce", "rnn"));
  EXPECT_THAT(offers({"run", "--tag", "sm"}), ElementsAre("smoke"));
  EXPECT_THAT(offers({"run", "--cudnn", ""}), ElementsAre("<dirnames>"));
  EXPECT_THAT(offers({"run", "--json", ""}), ElementsAre("<default>"));
  EXPECT_THAT(offers({"run", "--timeout", ""}), ElementsAre());
}

TEST(Completion, OffersCasesAndFiles) {
  EXPECT_THAT(offers({"run", "--strict", "ctc/corr"}),
              IsSupersetOf({"<default>", "ctc/corrnet", "ctc/corrnet-host-lengths"}));
  EXPECT_THAT(offers({"compare", "ctc/corr"}), ElementsAre("<default>"));
  EXPECT_THAT(offers({"capture", "--", "python", "--o"}), ElementsAre("<default>"));
}

}  // namespace
}  // namespace dnnrepro::test
