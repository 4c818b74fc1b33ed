#pragma once

#include "base/descriptor.hpp"
#include "model/case/schema.hpp"

namespace dnnrepro {

// One case's tensors in memory that the parent and the worker share. It costs nothing until it is touched.
class Arena {
 public:
  // Makes a new one, or maps the parent's.
  explicit Arena(const std::vector<TensorSpec>& specs, Descriptor file = Descriptor());
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  int descriptor() const { return file_.get(); }
  const Tensors& tensors() const { return tensors_; }

  // Allocates it all now, on every core. Both processes then map and free it many times faster.
  void use_huge_pages() const;

  // The call that the worker is in. It outlives a crash.
  void set_current_call(std::string_view name) const;
  std::string current_call() const;

 private:
  Descriptor file_;
  size_t bytes_;
  char* memory_ = nullptr;
  Tensors tensors_;
};

}  // namespace dnnrepro
