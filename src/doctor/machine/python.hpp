#pragma once

#include "doctor/rules/machine.hpp"

namespace dnnrepro {

// What is installed for one Python interpreter.
struct PythonEnvironment {
  std::vector<Framework> frameworks{};
  fs::path cudnn{};  // the libcudnn.so.N among its packages; empty if there is none
};

// Asks the interpreter only where its packages are, and reads their files: importing a framework takes
// seconds, and fails on just the machines in question. Throws InputError if `program` is no working Python.
PythonEnvironment inspect_python(const std::string& program);

}  // namespace dnnrepro
