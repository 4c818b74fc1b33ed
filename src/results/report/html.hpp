#pragma once

#include "results/report/record.hpp"

namespace dnnrepro {

// A self-contained page for `run` or `bench`.
std::string html_page(const Record& record);

}  // namespace dnnrepro
