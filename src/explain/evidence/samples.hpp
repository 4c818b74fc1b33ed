#pragma once

#include "explain/evidence/capture.hpp"

namespace dnnrepro {

// Writes the inputs that were kept into a folder, and makes them their cases' data. Says what was saved.
std::string save_samples(Captured& captured, const fs::path& folder, int64_t budget);

}  // namespace dnnrepro
