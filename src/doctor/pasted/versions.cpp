// The framework and the versions that a pasted text names.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"

namespace dnnrepro {
namespace {

// A list of packages names several frameworks. The one that failed counts, or else the one named most.
std::optional<KnowledgeRow> main_framework(const std::string& text) {
  std::optional<KnowledgeRow> best;
  size_t most = 0;
  for (const KnowledgeRow& signs : knowledge_rows("phrases", "frameworks", "name package traceback")) {
    if (first_match(text, signs.text("traceback"))) return signs;
    const size_t mentions = find_matches(text, signs.text("package")).size();
    if (mentions > most) best.emplace(signs);
    most = std::max(most, mentions);
  }
  return best;
}

// Keeps the first version mentioned, unless a later one agrees with it and has more digits.
void note_release(std::optional<Release>& known, const std::optional<Release>& found) {
  if (found && (!known || (known->overlaps(*found) && found->last < known->last))) known = found;
}

std::optional<Release> release_between(const std::string& text, int least_major, int most_major) {
  const std::optional<Release> release = Release::parse(text);
  return release && release->major() >= least_major && release->major() <= most_major ? release
                                                                                      : std::nullopt;
}

std::optional<Release> as_driver(const std::string& text) { return release_between(text, 300, 999); }
std::optional<Release> as_cuda(const std::string& text) { return release_between(text, 7, 29); }

// "9.1.0", "(9, 1, 0)", 90100 as cudnnGetVersion counts, or "90.1" as PyTorch's build summary misprints that.
std::optional<Release> as_cudnn(const std::string& text) {
  const std::optional<Release> release = Release::parse(replace_all(text, ", ", "."));
  if (!release) return std::nullopt;
  const auto [major, minor, patch] = release->first;
  if (major >= 90 && major <= 99 && release->has_minor() && minor < 10 && patch < 100)
    return Release::of(Version::of_cudnn(major * 1000 + minor * 100 + patch));
  if (major >= 5000 && !release->has_minor()) {
    const Version version = Version::of_cudnn(major);
    return version.major >= 5 && (version.major == 9) == (major > 9999) ? std::optional(Release::of(version))
                                                                        : std::nullopt;
  }
  return major >= 5 && major <= 19 ? release : std::nullopt;
}

// "8.0", or 80 as in sm_80.
std::optional<Release> as_capability(std::string text) {
  if (!has_text(text, ".") && text.size() > 1) text.insert(text.size() - 1, ".");
  return release_between(text, 3, 19);
}

// Where a version that the text gives is kept, and how it is read.
struct VersionSlot {
  std::optional<Release>& release;
  std::optional<Release> (*parse)(const std::string&);
};

// PyTorch's warning about a GPU that it has no code for lists those that it has.
Ints capabilities_listed(const std::string& text) {
  Ints capabilities;
  const std::string list =
      first_group(text, R"(supports cuda capabilities ((?:(?:sm|compute)_\d{2,3}a? ?){1,20}))");
  for (const Match& match : find_matches(list, R"(sm_(\d{2,3}))"))
    capabilities.push_back(std::stoi(match.groups[0]));
  for (const Match& match :
       find_matches(text, R"(version of pytorch is\s\((\d{1,2})\.(\d)\) - \((\d{1,2})\.(\d)\))")) {
    capabilities = {std::stoi(match.groups[0] + match.groups[1]),
                    std::stoi(match.groups[2] + match.groups[3])};
  }
  return capabilities;
}

std::optional<Release> cudnn_in_header(const std::string& text) {
  Strings parts;
  for (const char* name : {"major", "minor", "patchlevel"})
    parts.push_back(first_group(text, fmt::format(R"(define cudnn_{} (\d\d?)\b)", name)));
  return parts[0].empty() ? std::nullopt : as_cudnn(join(split(join(parts, "."), '.'), "."));
}

}  // namespace

void read_framework(std::string text, Machine& machine) {
  // JAX was once built from TensorFlow's sources, whose paths its messages show.
  take_matches(text, R"(org_tensorflow/tensorflow/)");
  // `pip show` gives the version a line of its own.
  for (const Match& match :
       find_matches(text, R"(\bname: (?:torch|jax|tensorflow|onnxruntime)(?:-gpu)?(?=\nversion:))"))
    text[match.at + match.size] = ' ';
  const std::optional<KnowledgeRow> signs = main_framework(text);
  if (!signs) return;
  const std::string package = signs->text("package");
  Framework& framework = machine.frameworks.emplace_back(Framework{.name = signs->text("name")});
  // "From torch 2.4.1 to 2.5.0" means the second.
  const std::string moved =
      fmt::format(R"({0}<is>(?:from )?<v>(?:\+ ?cu\d{{2,3}})? (?:to|->) (?:{0}<is>)?<v>)", package);
  if (const std::optional<Match> match = first_match(text, moved)) {
    framework.version = release_between(match->groups[1], 0, 9);
    blank_out(text, match->at, match->size);
  }
  for (const Match& match :
       find_matches(text, package + R"((?: nightly)?<is><v>(a0|\.dev|\+git|\+cpu|\+nv)?)")) {
    const std::optional<Release> version = release_between(match.groups[0], 0, 9);
    if (!version || !version->has_minor()) continue;
    if (!framework.version) framework.custom_build = !match.groups[1].empty();
    note_release(framework.version, version);
  }
  // A Jetson has builds of its own, which the tables do not describe.
  if (machine.platform == "Jetson") framework.custom_build = true;
  if (framework.name != "PyTorch") return;
  framework.capabilities = capabilities_listed(text);
  for (const Match& match : find_matches(text, R"(\bcu(9|1\d)(\d)\b)"))
    note_release(framework.cuda, as_cuda(join(match.groups, ".")));
}

void read_needs(const std::string& text, const std::string& original, Machine& machine) {
  constexpr size_t kMostNeeds = 8;
  for (const KnowledgeRow& row : knowledge_rows("phrases", "needs", "pattern gpu or_later")) {
    for (size_t from = 0; const std::optional<Match> match = first_match(text, row.text("pattern"), from);) {
      const size_t start = text.rfind('\n', match->at) + 1;
      from = std::min(text.find('\n', match->at + match->size), text.size());
      const std::string line = text.substr(start, from - start);
      const std::string number = join(match->groups, "");
      const std::optional<Release> version = row.is_true("gpu") ? as_capability(number) : as_cudnn(number);
      if (machine.needs.size() == kMostNeeds) return;
      if (!version || !first_match(line, phrase("need_words")) || first_match(line, phrase("no_need")))
        continue;
      machine.needs.push_back({*version, row.is_true("gpu"), row.is_true("or_later"),
                               first_match(line, phrase("error_words")).has_value(),
                               original.substr(start, from - start)});
      // The rest of the message, which may wrap once.
      std::string message = text.substr(start, std::min(text.find('\n', from + 1), from + 200) - start);
      blank_out(message, match->at - start, match->size);
      if (!row.is_true("gpu") && !machine.reported_cudnn)
        machine.reported_cudnn = as_cudnn(first_group(message, phrase("found_cudnn")));
    }
  }
}

void read_versions(std::string text, Machine& machine) {
  Framework unnamed;
  Framework& framework = machine.frameworks.empty() ? unnamed : machine.frameworks.front();
  // One framework's build details do not apply to another in the same environment.
  Framework ignored;
  Framework& torch = framework.name == "PyTorch" ? framework : ignored;
  Framework& ort = framework.name == "ONNX Runtime" ? framework : ignored;
  machine.cudnn = cudnn_in_header(text);

  const std::map<std::string, VersionSlot> slots{
      {"driver", {machine.driver, as_driver}},           {"driver_cuda", {machine.driver_cuda, as_cuda}},
      {"toolkit", {machine.toolkit, as_cuda}},           {"installed", {machine.cudnn, as_cudnn}},
      {"packaged", {framework.packaged, as_cudnn}},      {"loaded", {framework.cudnn, as_cudnn}},
      {"built_for", {framework.built_for, as_cudnn}},    {"torch_cuda", {torch.cuda, as_cuda}},
      {"package_cuda", {machine.package_cuda, as_cuda}}, {"torch_loaded", {torch.cudnn, as_cudnn}},
      {"torch_packaged", {torch.packaged, as_cudnn}},    {"ort_cuda", {ort.cuda, as_cuda}}};
  for (const KnowledgeRow& row : knowledge_rows("phrases", "versions", "pattern gives")) {
    const Strings facts = row.texts("gives");
    for (const Match& match : take_matches(text, row.text("pattern"))) {
      for (size_t i = 0; i < facts.size(); ++i)
        note_release(slots.at(facts[i]).release, slots.at(facts[i]).parse(match.groups.at(i)));
    }
  }

  if (unnamed.cudnn) std::tie(machine.cudnn, machine.cudnn_in_use) = std::pair(unnamed.cudnn, true);
  note_release(machine.cudnn, unnamed.packaged);
  // A status that only cuDNN 9 has proves that cuDNN 9 ran, whatever older copy is installed.
  const auto is_nine = [](const std::optional<Release>& cudnn) { return cudnn && cudnn->major() >= 9; };
  if (is_nine(machine.cudnn) || framework.cudnn || is_nine(framework.packaged))
    machine.cudnn_inferred_from.clear();
  if (!machine.cudnn_inferred_from.empty()) machine.cudnn = Release::parse("9");
}

}  // namespace dnnrepro
