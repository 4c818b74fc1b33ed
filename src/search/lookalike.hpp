#pragma once

#include "model/case/case.hpp"

namespace dnnrepro {

// Cases with generated data that resembles a file's, so that a reproducer can do without the file.

// A normal distribution with the tensor's mean and deviation, and then its mean as a constant.
std::vector<Case> with_lookalike(const Case& c, const std::string& tensor);

// If exactly two files are left: constants of their root mean squares, with opposite and then equal signs.
// Products of the two then keep their size, as an attention's scores far from zero must.
std::vector<Case> with_two_constants(const Case& c);

}  // namespace dnnrepro
