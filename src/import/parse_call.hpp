#pragma once

#include <string>
#include <string_view>

#include "import/record.hpp"
#include "model/call/call.hpp"

namespace dnnrepro {

inline constexpr std::string_view kStatusPrefix = "CUDNN_STATUS_";

// Never fails: a value that is damaged or cut off becomes Argument::Unknown.
Call parse_call(const LogRecord& record);

// Tensor, filter and graph tensor descriptors each list their fields in their own way. This makes any of them
// an Argument::TensorDescriptor, and leaves other arguments as they are.
void recognise_tensor(Argument& descriptor);

// cuDNN 9 logs some calls again as they return, with a status as the last line.
bool is_status_record(const LogRecord& record);
// The name of the first status from `at` on, or nothing.
std::string status_from(std::string_view text, size_t at);

}  // namespace dnnrepro
