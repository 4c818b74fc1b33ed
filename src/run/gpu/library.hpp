#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "model/case/failure.hpp"

namespace dnnrepro {

// A cuDNN, driver or loader call that did not succeed.
struct CallFailed {
  Failure failure;
};

// A shared library opened at run time. It is never closed: GPU libraries do not survive that.
class Library {
 public:
  // Gives an address whatever function type it is assigned to.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  explicit Library(const std::string& name);  // throws CallFailed
  Symbol find(const char* name) const;        // null if absent
  Symbol require(const char* name) const;     // throws CallFailed

 private:
  void* handle_;
};

inline constexpr const char* kLibraryNotLoaded = "LIBRARY_NOT_LOADED";

// NVIDIA's libraries and zlib in this process, by the paths that they were opened under.
std::vector<fs::path> loaded_libraries();

}  // namespace dnnrepro
