#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <cstring>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"
#include "search/wheels/wheels.hpp"

// A package's folder in the cache:
//   9.10.2.21/   one release with the libraries that it needs; it gets this name only when it is whole
//   downloads/   wheels. Those of cuBLAS and other dependencies stay, so that pip fetches them once
//   shared/      those dependencies, unpacked. The releases hold hard links to their files

namespace dnnrepro {
namespace {

// pip checks a download against the index's hash, if it has one.
// This checks each file against the wheel's list.
constexpr const char* kUnpackWheel = R"py(
import base64, csv, hashlib, sys, zipfile
try:
    with zipfile.ZipFile(sys.argv[1]) as wheel:
        record = next(name for name in wheel.namelist() if name.endswith(".dist-info/RECORD"))
        listed = {row[0]: row[1] for row in csv.reader(wheel.read(record).decode().splitlines()) if row}
        for name in wheel.namelist():
            if name.endswith("/") or name.startswith(record):
                continue
            algorithm, _, expected = listed.get(name, "").partition("=")
            digest = hashlib.new(algorithm or "sha256")
            with open(wheel.extract(name, sys.argv[2]), "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
            if base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=") != expected.rstrip("="):
                sys.exit(name + " does not match its hash in the wheel")
except Exception as error:
    sys.exit(repr(error))
)py";

// The child writes to standard error, so that its progress shows and standard output stays ours.
void run_showing_progress(const Strings& command, const std::string& what) {
  Process process({command, {}, {{STDOUT_FILENO, STDERR_FILENO}}});
  std::optional<int> status;
  while (!status) {
    status = process.wait(0.1);
    stop_if_interrupted();
  }
  if (*status != 0) reject("{} failed with {}; its own message is above", what, describe_exit(*status));
}

Descriptor lock_folder(const fs::path& folder) {
  Descriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock.valid()) reject("cannot write in {}: {}", folder.string(), std::strerror(errno));
  // Any other error means a file system without locks, which must still work.
  for (bool told = false; flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; told = true) {
    if (!told) fmt::print(stderr, "Waiting for another dnnrepro that is filling {}\n", folder.string());
    usleep(100'000);
    stop_if_interrupted();
  }
  return lock;
}

// A wheel that fails its check is removed, so that the next try downloads it again.
fs::path unpack_beside(const Wheels& wheels, const fs::path& wheel, const fs::path& folder) {
  const fs::path partial = folder / "partial";
  fs::remove_all(partial);
  make_folder(partial);
  try {
    run_showing_progress({wheels.python, "-I", "-c", kUnpackWheel, wheel, partial},
                         "checking and unpacking " + wheel.filename().string());
  } catch (const InputError&) {
    fs::remove(wheel);
    fs::remove_all(partial);
    throw;
  }
  return partial;
}

// The most recently downloaded wheel of each package.
std::map<std::string, fs::path> latest_downloads(const fs::path& downloads) {
  std::map<std::string, fs::path> latest;
  for (const fs::path& wheel : list_folder(downloads)) {
    if (wheel.extension() != ".whl") continue;
    fs::path& known = latest[split(wheel.filename().string(), '-').front()];
    if (known.empty() || fs::last_write_time(wheel) > fs::last_write_time(known)) known = wheel;
  }
  return latest;
}

void link_dependency(const Wheels& wheels, const fs::path& wheel, const fs::path& release_folder) {
  const fs::path unpacked = wheels.cache / wheels.package / "shared" / wheel.stem();
  if (!is_folder(unpacked)) fs::rename(unpack_beside(wheels, wheel, unpacked.parent_path()), unpacked);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(unpacked)) {
    const fs::path target = release_folder / entry.path().lexically_relative(unpacked);
    std::error_code no_link;
    if (entry.is_directory()) {
      make_folder(target);
    } else if (fs::create_hard_link(entry, target, no_link); no_link) {
      fs::copy_file(entry, target, fs::copy_options::skip_existing);
    }
  }
}

void download_release(const Wheels& wheels, const std::string& release) {
  const fs::path home = wheels.cache / wheels.package;
  const fs::path downloads = home / "downloads";
  const std::string requirement = fmt::format("{}=={}", wheels.package, release);
  fmt::print(stderr, "Fetching {} into {}\n", requirement, home.string());
  // Wheels only, so that no downloaded code runs; and pip need not keep a second copy of each.
  run_showing_progress({wheels.python, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir",
                        "download", "--only-binary=:all:", "--dest", downloads, requirement},
                       "pip download " + requirement);
  const std::string name = replace_all(wheels.package, "-", "_");
  const std::vector<fs::path> files = list_folder(downloads);
  const auto wheel = std::find_if(files.begin(), files.end(), [&](const fs::path& file) {
    return file.filename().string().starts_with(fmt::format("{}-{}-", name, release));
  });
  if (wheel == files.end()) reject("pip left no wheel of {} in {}", requirement, downloads.string());
  const fs::path partial = unpack_beside(wheels, *wheel, home);
  fs::remove(*wheel);
  for (const auto& [package, dependency] : latest_downloads(downloads)) {
    if (package != name) link_dependency(wheels, dependency, partial);
  }
  fs::rename(partial, home / release);
}

}  // namespace

fs::path fetch_wheel(const Wheels& wheels, const std::string& release) try {
  const fs::path folder = wheels.cache / wheels.package / release;
  if (!is_folder(folder)) {
    make_folder(folder.parent_path());
    const Descriptor lock = lock_folder(folder.parent_path());
    if (!is_folder(folder)) download_release(wheels, release);
  }
  return folder / "nvidia" / "cudnn" / "lib";
} catch (const fs::filesystem_error& error) {
  reject("cannot fill the cache: {}", error.what());
}

}  // namespace dnnrepro
