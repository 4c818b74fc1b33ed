#pragma once

#include "results/emit/data_files.hpp"
#include "results/emit/probes.hpp"

namespace dnnrepro {

// Each program is one file. It exits 1 on the failure, and 0 otherwise.

// It needs only CUDA, cuDNN and any data files that it loads.
std::string cpp_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names = {});
// Only what shows the failure that was seen, or else the one that the case is known for.
std::string short_cpp_program(const Case& c, const std::optional<Observation>& seen,
                              const FileNames& names = {});

// Why PyTorch would not send the case to cuDNN; empty if it would.
std::string torch_obstacle(const Case& c);
// These throw InputError if there is an obstacle.
std::string torch_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names = {});
std::string short_torch_program(const Case& c, const std::optional<Observation>& seen,
                                const FileNames& names = {});
// Always short. Throws InputError if cudnn-frontend's Python API would not reach the case.
std::string frontend_program(const Case& c, const std::optional<Observation>& seen,
                             const FileNames& names = {});

}  // namespace dnnrepro
