#include "explain/blame/snippets.hpp"

#include <future>

#include "base/interrupt.hpp"
#include "base/pattern.hpp"
#include "base/scratch_folder.hpp"

namespace dnnrepro {
namespace {

constexpr double kSecondsForEach = 120;
constexpr int kNoPyTorch = 77;
constexpr int kProvesNothing = 3;  // a script's exit status if the case never reached cuDNN

// A script that cannot start would exit 1 too, and pass for the failure.
constexpr std::string_view kPythonRunner = R"(import runpy, sys
try:
    import torch
    torch.zeros(1, device="cuda")
except Exception as error:
    print(type(error).__name__, error, file=sys.stderr)
    sys.exit({})
print("cudnn", torch.backends.cudnn.version(), flush=True)
runpy.run_path(sys.argv[1]))";

std::string last_line(const std::string& text) {
  const Strings lines = split(text, '\n');
  return lines.empty() ? "" : printable(lines.back().substr(0, 300));
}

std::string variable_or(const char* name, const std::string& usual) {
  const std::string given = environment_variable(name);
  return given.empty() ? usual : given;
}

class SnippetRunner {
 public:
  SnippetRunner(const fs::path& folder, const Observation& seen, const RunOptions& run)
      : folder_(fs::absolute(folder)), seen_(seen), variables_(run.worker_variables) {
    // The programs use the first GPU that they see.
    const auto given = variables_.find("CUDA_VISIBLE_DEVICES");
    const Strings visible =
        split(given != variables_.end() ? given->second : environment_variable("CUDA_VISIBLE_DEVICES"), ',');
    variables_["CUDA_VISIBLE_DEVICES"] =
        run.gpu < std::ssize(visible) ? visible[run.gpu] : std::to_string(run.gpu);
  }

  void run_python(Snippet& snippet, const std::string& python) const {
    const Finished ran =
        run({python, "-c", fmt::format(fmt::runtime(kPythonRunner), kNoPyTorch), folder_ / snippet.file},
            variables_);
    if (!ran.out.starts_with("cudnn "))
      reject("{} has no PyTorch that can use the GPU: {}", python, last_line(ran.err));
    const std::vector<Match> errors = find_matches(ran.err, R"(\n([\w.]*Error: [^\n]{0,300}))");
    const std::string error = errors.empty() ? "" : errors.back().groups[0];
    if (ran.status == kProvesNothing || error.starts_with("ModuleNotFoundError"))
      reject("{}", error.empty() ? last_line(ran.out) : printable(error));
    const bool is_alike = seen_.result.observed == Verdict::wrong
                              ? error.starts_with("AssertionError")
                              : first_match(error, "(?i)cudnn|cuda error").has_value();
    settle(snippet, seen_.result.observed == Verdict::crash ? ran.status > 128 : is_alike,
           fmt::format("with PyTorch's cuDNN {}: {}", first_group(ran.out, R"(cudnn (\w+))"),
                       error.empty() ? describe_exit(*ran.status) : printable(error)));
  }

  void run_cpp(Snippet& snippet) const {
    ScratchFolder scratch;
    const fs::path program = scratch.path() / "snippet";
    const fs::path cudnn = seen_.environment.cudnn_folder;
    const std::string major = std::to_string(seen_.environment.cudnn_version().major);
    Strings command{variable_or("CXX", "c++"),
                    "-std=c++17",
                    "-O1",
                    "-pthread",
                    snippet.file,
                    "-o",
                    program,
                    cudnn / ("libcudnn.so." + major),
                    "-Wl,--allow-shlib-undefined"};
    // NVIDIA's wheels lie side by side, and a toolkit has all in one place.
    const fs::path wheels = cudnn.parent_path().parent_path();
    std::optional<fs::path> runtime = runtime_in(cudnn);
    for (const fs::path& home :
         {cudnn.parent_path(), fs::path(variable_or("CUDA_HOME", "/usr/local/cuda")), wheels / "cu13",
          wheels / "cuda_runtime", wheels / "cuda_nvcc", fs::path("/usr")}) {
      if (home != "/usr") command.insert(command.end(), {"-isystem", home / "include"});
      for (const char* libraries : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"})
        runtime = runtime ? runtime : runtime_in(home / libraries);
    }
    if (!runtime) reject("no libcudart was found; set CUDA_HOME");
    command.push_back(*runtime);
    const Finished built = run(command, {});
    if (built.status != 0) {
      const std::string error = first_group(built.err, R"(([^\n]{0,200}error[^\n]{0,200}))");
      reject("it could not be built here: {}", error.empty() ? last_line(built.err) : printable(error));
    }
    Variables variables = variables_;
    variables["LD_LIBRARY_PATH"] =
        join(split(fmt::format("{}:{}:{}", cudnn.string(), runtime->parent_path().string(),
                               environment_variable("LD_LIBRARY_PATH")),
                   ':'),
             ":");
    const Finished ran = run({program}, variables);
    const std::string said = last_line(ran.out);
    // A CUDA error is spelled in another way by the runtime than by the driver.
    const std::string status = seen_.result.failure ? seen_.result.failure->status : "";
    const bool is_alike = seen_.result.observed == Verdict::wrong ? has_text(ran.out, ", expected ")
                          : seen_.result.observed == Verdict::crash
                              ? said.empty()
                              : said.starts_with(status.starts_with("CUDNN") ? status : "cudaError");
    settle(snippet, ran.status == 1 && is_alike, said.empty() ? describe_exit(*ran.status) : said);
  }

 private:
  static std::optional<fs::path> runtime_in(const fs::path& folder) {
    for (const fs::path& file : list_folder(folder)) {
      if (file.filename().native().starts_with("libcudart.so")) return file;
    }
    return std::nullopt;
  }

  static void settle(Snippet& snippet, bool showed, std::string remark) {
    snippet.outcome = showed ? Snippet::Outcome::showed_it : Snippet::Outcome::did_not_show_it;
    snippet.remark = std::move(remark);
  }

  Finished run(Strings command, const Variables& variables) const {
    command.insert(command.begin(), {"sh", "-c", R"(cd "$0" && exec "$@")", folder_});
    Finished finished = run_process(command, variables, kSecondsForEach);
    if (interrupted()) reject("it was interrupted");
    if (!finished.status) reject("it took more than {} s", kSecondsForEach);
    return finished;
  }

  fs::path folder_;
  const Observation& seen_;
  Variables variables_;
};

}  // namespace

std::vector<Snippet> snippets_of(const Case& c, const Observation& seen, const FileNames& names) {
  const auto snippet = [&](const char* file, const auto& print) {
    Snippet made{file};
    if (made.is_python() && !made.uses_frontend()) made.remark = torch_obstacle(c);
    if (has_text(seen.result.signature(), "unstable"))
      made.remark = "one run cannot show that the bits differ between runs";
    if (made.is_short() && !is_failure(seen.result.observed)) made.remark = "nothing failed";
    try {
      if (made.remark.empty()) made.text = print(c, seen, names);
    } catch (const InputError& error) {
      made.remark = error.what();
    }
    return made;
  };
  return {snippet("short.py", short_torch_program), snippet("short_frontend.py", frontend_program),
          snippet("short.cpp", short_cpp_program), snippet("repro.py", torch_program),
          snippet("repro.cpp", cpp_program)};
}

void run_snippets(std::vector<Snippet>& snippets, const fs::path& folder, const Case& c,
                  const Observation& seen, const RunOptions& run, const std::string& python) {
  const SnippetRunner runner(folder, seen, run);
  const bool large = is_large(c);
  const auto run_one = [&](Snippet& snippet) {
    try {
      if (!is_failure(seen.result.observed)) reject("nothing failed");
      if (seen.result.observed == Verdict::hang) reject("it would hang the GPU again");
      if (large && snippet.file == "repro.py") reject("its float64 reference of every element is too large");
      if (!snippet.is_python()) return runner.run_cpp(snippet);
      runner.run_python(snippet, variable_or("PYTHON", python.empty() ? "python3" : python));
    } catch (const InputError& error) {
      snippet.remark = error.what();
    }
  };
  std::vector<std::future<void>> runs;
  for (Snippet& snippet : snippets) {
    // Large ones take turns, for the GPU's memory.
    if (!snippet.text.empty())
      runs.push_back(
          std::async(large ? std::launch::deferred : std::launch::async, run_one, std::ref(snippet)));
  }
  for (std::future<void>& each : runs) each.get();
}

}  // namespace dnnrepro
