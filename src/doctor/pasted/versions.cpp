// The framework and the versions that a pasted text names.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"

namespace dnnrepro {
namespace {

struct FrameworkSigns {
  const char* name;
  const char* package;
  const char* traceback;
};

constexpr FrameworkSigns kFrameworkSigns[] = {
    {"ONNX Runtime", R"(\b(?:onnx ?runtime(?:[-_]gpu)?|ort\b))",
     R"((onnxruntimeerror|onnxruntime_src|e:onnxruntime))"},
    {"PyTorch", R"(\b(?:py|lib)?torch)",
     R"((torch[/\\](?:nn|autograd|_tensor|backends|cuda)|runtimeerror: cudnn))"},
    {"JAX", R"(\bjax(?:lib)?)", R"((jaxlib\.[a-z_]|jax[/\\]_src|jax\.errors))"},
    {"TensorFlow", R"(\b(?:tensorflow(?:[-_]gpu)?|tf\b))",
     R"((\btensorflow[/\\.](?:python|core|stream_executor)))"},
};

// A list of packages names several frameworks. The one that failed counts, or else the one named most.
const FrameworkSigns* main_framework(const std::string& text) {
  const FrameworkSigns* best = nullptr;
  size_t most = 0;
  for (const FrameworkSigns& signs : kFrameworkSigns) {
    if (!first_group(text, signs.traceback).empty()) return &signs;
    const size_t mentions = find_matches(text, signs.package).size();
    if (mentions > most) std::tie(best, most) = std::pair(&signs, mentions);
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

// Reads the patterns that it is given in turn, so the strict ones go first.
class VersionReader {
 public:
  struct Slot {
    std::optional<Release>& release;
    std::optional<Release> (*parse)(const std::string&);
  };

  explicit VersionReader(std::string text) : text_(std::move(text)) {}

  // One slot for each group.
  void read(const std::string& pattern, const std::vector<Slot>& slots) {
    for (const Match& match : take_matches(text_, pattern)) {
      for (size_t i = 0; i < slots.size(); ++i)
        note_release(slots[i].release, slots[i].parse(match.groups[i]));
    }
  }

 private:
  std::string text_;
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
  const FrameworkSigns* signs = main_framework(text);
  if (signs == nullptr) return;
  Framework& framework = machine.frameworks.emplace_back(Framework{.name = signs->name});
  // "From torch 2.4.1 to 2.5.0" means the second.
  const std::string moved =
      fmt::format(R"({0}<is>(?:from )?<v>(?:\+ ?cu\d{{2,3}})? (?:to|->) (?:{0}<is>)?<v>)", signs->package);
  if (const std::optional<Match> match = first_match(text, moved)) {
    framework.version = release_between(match->groups[1], 0, 9);
    blank_out(text, match->at, match->size);
  }
  for (const Match& match : find_matches(
           text, signs->package + std::string(R"((?: nightly)?<is><v>(a0|\.dev|\+git|\+cpu|\+nv)?)"))) {
    const std::optional<Release> version = release_between(match.groups[0], 0, 9);
    if (!version || !version->has_minor()) continue;
    if (!framework.version) framework.custom_build = !match.groups[1].empty();
    note_release(framework.version, version);
  }
  // A Jetson has builds of its own, which the tables do not describe.
  if (first_match(text, R"(\b(?:jetson|jetpack|tegra|l4t)\b)")) framework.custom_build = true;
  if (framework.name != "PyTorch") return;
  framework.capabilities = capabilities_listed(text);
  for (const Match& match : find_matches(text, R"(\bcu(9|1\d)(\d)\b)"))
    note_release(framework.cuda, as_cuda(join(match.groups, ".")));
}

void read_versions(std::string text, Machine& machine) {
  Framework unnamed;
  Framework& framework = machine.frameworks.empty() ? unnamed : machine.frameworks.front();
  // PyTorch's build details do not apply to another framework in the same environment.
  Framework ignored;
  Framework& torch = framework.name == "PyTorch" ? framework : ignored;
  machine.cudnn = cudnn_in_header(text);

  VersionReader reader(std::move(text));
  const VersionReader::Slot driver{machine.driver, as_driver};
  const VersionReader::Slot toolkit{machine.toolkit, as_cuda};
  const VersionReader::Slot installed{machine.cudnn, as_cudnn};
  const VersionReader::Slot loaded{framework.cudnn, as_cudnn};
  const VersionReader::Slot built_for{framework.built_for, as_cudnn};
  const VersionReader::Slot torch_cuda{torch.cuda, as_cuda};

  reader.read(R"(driver version ?: <v>\scuda version ?: <v>)", {driver, {machine.driver_cuda, as_cuda}});
  reader.read(R"(\b(?:drivers?|nvidia-smi|kernel module(?: for \w{1,10})?)<is>r?<v>)", {driver});
  reader.read(R"(\bnvidia-smi (?:shows|says|reports) cuda<is><v>)", {{machine.driver_cuda, as_cuda}});

  reader.read(R"(compiled against \(([\d, ]{5,12})\) but [a-z ]{5,30}\(([\d, ]{5,12})\))",
              {built_for, loaded});
  reader.read(R"(loaded runtime cudnn library: <v>[^\n]{0,40}? compiled with: <v>)", {loaded, built_for});
  reader.read(R"(\bbuilt with cudnn <v>)", {built_for});
  reader.read(R"(\bloaded cudnn<is><v>)", {loaded});
  reader.read(R"(backends\.cudnn\.version[()]{0,3}(?: (?:is|gives|returns|prints|says))?[ :=>\n-]{0,4}<v>)",
              {{torch.cudnn, as_cudnn}});
  // Only a running cuDNN gives its version as one number.
  reader.read(R"(\bcudnn<is>(\d{4,5}|9\d\.\d(?:\.\d{1,2})?)\b)", {loaded});
  reader.read(R"(\bnvidia[-_]cudnn[-_]cu1\d<is><v>)", {{framework.packaged, as_cudnn}});

  reader.read(R"(_cuda<v>_cudnn<v>)", {torch_cuda, {torch.packaged, as_cudnn}});  // conda's build string
  reader.read(R"((?:cuda used to build pytorch|torch\.version\.cuda\)?\n?|pytorch-cuda)<is><v>)",
              {torch_cuda});
  reader.read(R"(\(built against cuda <v>)", {});
  // Skips versions that a message requires, since the machine may not have them.
  reader.read(R"(\b(?:requires?|needs?|at least|supports?) cud(?:a|nn) <v>(?:\.?x? and cud(?:a|nn) <v>)?)",
              {});
  reader.read(R"(\bor install cudnn \(\d)", {});

  reader.read(R"(compilation tools, release <v>)", {toolkit});
  reader.read(R"(\bcuda ?/ ?cudnn<is><v> ?[/,] ?v?<v>)", {toolkit, installed});
  reader.read(R"(\blibcudnn(?:\.so\.(?=\d\d?\.\d)|\d(?:-cuda-\d\d)? )<v>)", {installed});
  reader.read(R"(\bcudnn<is><v>)", {installed});
  reader.read(R"(\bcuda:\d{1,2}\b(?!\.\d))", {});  // a device's index
  reader.read(R"(\b(?:cuda|nvcc)<is><v>)", {toolkit});

  if (unnamed.cudnn) std::tie(machine.cudnn, machine.cudnn_in_use) = std::pair(unnamed.cudnn, true);
  note_release(machine.cudnn, unnamed.packaged);
  // A status that only cuDNN 9 has proves that cuDNN 9 ran, whatever older copy is installed.
  const auto is_nine = [](const std::optional<Release>& cudnn) { return cudnn && cudnn->major() >= 9; };
  if (is_nine(machine.cudnn) || framework.cudnn || is_nine(framework.packaged))
    machine.cudnn_inferred_from.clear();
  if (!machine.cudnn_inferred_from.empty()) machine.cudnn = Release::parse("9");
}

}  // namespace dnnrepro
