#include "explain/evidence/samples.hpp"

#include "base/own_files.hpp"

namespace dnnrepro {
namespace {

Case with_sample(Case c, const Snapshot& sample, const fs::path& folder) {
  const Params& own = sample.kind->live()->params;
  c.params.insert(own.begin(), own.end());
  sample.save_inputs(c, fs::absolute(folder).lexically_normal(), replace_all(c.id, "/", "-") + ".");
  normalise(c);
  Strings saved;
  for (const auto& [name, data] : c.data) saved.push_back(name);
  c.note = replace_all(
      c.note, kDataNotSaved,
      fmt::format("It holds the program's own {}, each from the first call that was given it.", join(saved)));
  c.tags.emplace_back("real-data");
  return c;
}

}  // namespace

std::string save_samples(Captured& captured, const fs::path& folder, int64_t budget) {
  const PrivateFiles only_ours;
  int64_t saved = 0;
  std::string trouble;
  for (ImportedCase& found : captured.log.cases) {
    const auto sample = captured.samples.find(found.key);
    if (sample == captured.samples.end()) continue;
    try {
      found.c = with_sample(found.c, sample->second, folder);
      ++saved;
    } catch (const InputError& error) {
      trouble = fmt::format("Some could not be saved: {}\n", error.what());
    }
  }
  return fmt::format(
      "Saved the inputs of {} of {}, within a budget of {}. They are the program's own data, and may be "
      "private.\n{}",
      with_commas(saved), counted(std::ssize(captured.log.cases), "case"),
      human_bytes(static_cast<double>(budget)), trouble);
}

}  // namespace dnnrepro
