#pragma once

#include "base/environment.hpp"
#include "base/version.hpp"
#include "run/gpu/library.hpp"

namespace dnnrepro {

// One cuDNN, opened at run time. Every method throws CallFailed.
class Cudnn {
 public:
  static constexpr Version kOldest{8, 0, 3};

  explicit Cudnn(const fs::path& library);

  // These work without a GPU.
  Version version() const { return version_; }
  void describe(Environment& environment) const;
  void* function(const char* name) const { return library_.require(name).address; }
  // cuDNN keeps its last message until it is asked for, and not every failure leaves one.
  std::string take_message() const;
  void check(int status, const char* call) const;
  // The library loads its parts by bare name, so they can come from another installation unnoticed.
  void require_own_parts() const;

  void create_handle();
  void* handle() const { return handle_; }

 private:
  fs::path folder_;
  Library library_;
  Version version_;
  void* handle_ = nullptr;
};

}  // namespace dnnrepro
