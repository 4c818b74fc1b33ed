#pragma once

#include "doctor/rules/rules.hpp"
#include "doctor/rules/support_table.hpp"
#include "results/knowledge/workaround.hpp"

namespace dnnrepro {

// What a machine must have. A fact that is not known fits nothing.
struct SetUp {
  std::string framework{};
  std::optional<Release> versions{};  // of the framework
  std::optional<Release> cudnn{};
  std::optional<Release> cuda{};
  std::optional<GpuRange> gpus{};
};

// A row of knowledge/messages.yaml or releases.yaml. The first of them explains the keys.
struct KnownCause {
  Finding finding{};  // without its evidence and its fix
  std::vector<Workaround> workarounds{};

  SetUp needs{};
  std::optional<SetUp> unless{};
  bool warns = false;

  std::string line{};
  std::string with{};
  Strings text{};
  std::string without{};
  std::string op{};
  Strings statuses{};
  bool last_resort = false;
};

struct KnownCauses {
  std::vector<KnownCause> machine;
  std::vector<KnownCause> programs;
  std::vector<KnownCause> settings;
  std::vector<KnownCause> variables;
  std::vector<KnownCause> harmless;
  std::vector<KnownCause> leads;
  std::vector<KnownCause> releases;
};

const KnownCauses& known_causes();

// A finding for each row whose set-up and symptoms the machine shows. A line counts for its first row only.
// Rows of last resort are passed over if the failure is `explained` already, or by an earlier row.
Findings causes_shown(const std::vector<KnownCause>& rows, const Machine& machine, bool explained = false);

// The row's workarounds for the machine's framework, as one text.
std::string fix_text(const std::vector<Workaround>& workarounds, const Machine& machine);
// The start of a long line.
std::string excerpt_of(std::string_view line);

}  // namespace dnnrepro
