#pragma once

#include "results/report/record.hpp"

namespace dnnrepro {

// One test case for each result. Exactly those that fail the run hold a <failure> or an <error>.
std::string junit_xml(const Record& record);

}  // namespace dnnrepro
