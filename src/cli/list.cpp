#include <nlohmann/json.hpp>

#include "cli/select.hpp"
#include "cli/shared_flags.hpp"
#include "model/case/print.hpp"

namespace dnnrepro {
namespace {

class ListCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, false);
    json_.declare(flags);
  }

  int run() override {
    cases_.with_large = true;
    std::string text;
    Json entries = Json::array();
    for (const Case& c : cases_.select()) {
      const std::string tags = c.tags.empty() ? "" : fmt::format("  [{}]", join(c.tags));
      text += fmt::format("{}\n", trim(fmt::format("{:<48}  {}{}", c.id, printable(c.title), tags)));
      if (json_.path.empty()) continue;
      entries.push_back({{"id", c.id},
                         {"op", c.op()},
                         {"default", is_in_default_run(c)},
                         {"title", c.title},
                         {"tags", c.tags},
                         {"shows", c.shows},
                         {"fingerprint", fingerprint(c)},
                         {"case", case_json(c)}});
    }
    if (json_.path != "-") write_file("-", text);
    json_.write({{"cases", entries}});
    return kExitFine;
  }

 private:
  CaseFlags cases_;
  JsonFlag json_;
};

const bool kListRegistered =
    register_command<ListCommand>(1, "list", "prints case IDs, one a line, with their titles and tags",
                                  {"dnnrepro list", "dnnrepro list 'rnn/*' --tag report"});

}  // namespace
}  // namespace dnnrepro
