#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {

// Runs tests/explain/evidence/caller.cpp, or any other program, under a command on the stand-in.
class Watched : public testing::Test {
 protected:
  static Strings caller(const std::string& words, const std::string& binding = "linked") {
    Strings command{build_folder() / "tests/explain" / ("caller_" + binding)};
    for (const std::string& word : split(words, ' ')) command.push_back(replace_all(word, "~", " "));
    return command;
  }

  Variables variables() const {
    Variables all = extra_;
    all.insert(
        {{"LD_LIBRARY_PATH", stand_in_->folder()}, {"CUDNN_FILE", stand_in_->folder() + "/libcudnn.so.9"}});
    return all;
  }

  // dnnrepro itself opens cuDNN by its path, and can run any case.
  Strings runner(const Strings& cases) const {
    Strings command{program_path(), "run", "--cudnn", stand_in_->folder(), "--no-timing", "--jobs", "1"};
    command.insert(command.end(), cases.begin(), cases.end());
    return command;
  }

  void use(const std::string& settings) { stand_in_.emplace(settings); }

  const Json& explain(const Strings& program, const Strings& flags = {}) {
    Strings arguments{"explain",          "--cudnn", stand_in_->folder(),    "--out",
                      folder_ / "report", "--json",  folder_ / "answer.json"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), program.begin(), program.end());
    run_ = run_dnnrepro(arguments, variables());
    answer_ = Json::parse(folder_.read("answer.json"));
    return answer_;
  }

  // "caller overflow", or "none".
  std::string blame(const Strings& program, const Strings& flags = {}) {
    explain(program, flags);
    return answer_["blame"].get<std::string>() +
           (answer_["cause"].is_null() ? "" : " " + answer_["cause"].get<std::string>());
  }
  std::string blame(const char* words, const Strings& flags = {}) { return blame(caller(words), flags); }

  std::optional<StandIn> stand_in_{std::in_place};
  Variables extra_;
  TempFolder folder_;
  Finished run_;
  Json answer_;
};

}  // namespace dnnrepro::test
