#include "cli/shared_flags.hpp"
#include "model/case/print.hpp"

namespace dnnrepro {
namespace {

class ShowCommand : public Command {
 public:
  void declare(Flags& flags) override { cases_.declare(flags, true); }

  int run() override {
    Strings documents;
    for (const Case& c : cases_.select()) documents.push_back(case_yaml(c, Defaults::fill));
    write_file("-", join(documents, "---\n"));
    return kExitFine;
  }

 private:
  CaseFlags cases_;
};

const bool kShowRegistered =
    register_command<ShowCommand>(2, "show", "prints cases as YAML, with every default filled in",
                                  {"dnnrepro show ctc/corrnet", "dnnrepro show ctc/corrnet > mine.yaml"});

}  // namespace
}  // namespace dnnrepro
