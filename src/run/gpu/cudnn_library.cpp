#include "run/gpu/cudnn_library.hpp"

#include <fmt/core.h>

#include <array>

namespace dnnrepro {
namespace {

// 0 if this cuDNN has no such query.
size_t query_number(const Library& library, const char* name) {
  size_t (*query)() = library.find(name);
  return query != nullptr ? query() : 0;
}

}  // namespace

Cudnn::Cudnn(const fs::path& library) : folder_(library.parent_path()), library_(library) {
  library_.require("cudnnGetVersion");
  version_ = Version::of_cudnn(query_number(library_, "cudnnGetVersion"));
}

void Cudnn::describe(Environment& environment) const {
  environment.cudnn = version_.major > 0 ? version_.text() : "";
  environment.stand_in = library_.find("dnnrepro_stand_in").address != nullptr;
  if (version_.major == 0) return;
  const size_t cuda = query_number(library_, "cudnnGetCudartVersion");
  environment.cudnn_cuda = cuda == 0 ? "" : fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10);
  environment.cudnn_max_capability =
      static_cast<int>(query_number(library_, "cudnnGetMaxDeviceVersion") / 10);
}

std::string Cudnn::take_message() const {
  std::array<char, 2048> message{};
  if (void (*last_error)(char*, size_t) = library_.find("cudnnGetLastErrorString"))
    last_error(message.data(), message.size() - 1);
  return join(split(printable(message.data()), ' '), " ");
}

void Cudnn::check(int status, const char* call) const {
  if (status == 0) return;
  const std::string message = take_message();
  const char* (*status_name)(int) = library_.require("cudnnGetErrorString");
  const char* name = status_name(status);
  // With its parts missing, cuDNN 9 cannot even name the status that says so.
  const std::string numbered = status == 3009   ? "CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE"
                               : status == 1008 ? "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED"
                                                : fmt::format("CUDNN_STATUS_{}", status);
  const bool named = name != nullptr && std::string_view(name).starts_with("CUDNN_STATUS_");
  throw CallFailed{{call, named ? name : numbered, message}};
}

void Cudnn::require_own_parts() const {
  for (const fs::path& part : loaded_libraries()) {
    const std::string name = part.filename();
    if (!name.starts_with("libcudnn_")) continue;
    // If the folder has this part, another copy can only have won under the full name of the same version.
    if (is_present(folder_ / fmt::format("{}.so.{}", name.substr(0, name.find('.')), version_.major)) ||
        is_present(folder_ / name))
      continue;
    throw CallFailed{{"dlopen", "SUBLIBRARY_FROM_ANOTHER_FOLDER",
                      fmt::format("{} lacks {}, so {} was loaded instead", folder_.string(), name,
                                  real_path(part).string())}};
  }
}

void Cudnn::create_handle() {
  if (version_.major > 0 && version_ < kOldest) {
    throw CallFailed{
        {"cudnnGetVersion", "VERSION_TOO_OLD",
         fmt::format("this is cuDNN {}, and running cases needs {} or later; `doctor` works with it",
                     version_.text(), kOldest.text())}};
  }
  int (*create)(void**) = library_.require("cudnnCreate");
  check(create(&handle_), "cudnnCreate");
}

}  // namespace dnnrepro
