#pragma once

#include "base/text.hpp"

namespace dnnrepro {

// Statuses are handled by name, since cuDNN 8 and 9 number them differently. Names may lack "CUDNN_STATUS_".

// "CUDNN_STATUS_EXECUTION_FAILED_CUDART" gives "EXECUTION_FAILED".
// A status outside the categories is its own.
std::string status_category(std::string_view status);
bool same_status_category(std::string_view a, std::string_view b);

// The installation is at fault, whatever range the status sits in.
bool is_environment_status(std::string_view status);
bool is_out_of_memory_status(std::string_view status);
// cuDNN declined the call before doing anything.
bool is_refusal(std::string_view status);

// The spelling that cases use, from any letter case. Throws InputError for an unknown name.
std::string canonical_status(std::string_view status);

}  // namespace dnnrepro
