#pragma once

#include "stand_in/job.hpp"

namespace dnnrepro::stand_in {

// An RNN's outputs, with the mistakes that strike the job. `draw` chooses dropout's masks.
Outputs rnn_values(Job job, uint64_t draw);

}  // namespace dnnrepro::stand_in
