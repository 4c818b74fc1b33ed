#pragma once

namespace dnnrepro::watcher {

// XLA puts cuDNN's attention into CUDA graphs, which run unseen. Without them it runs the same plans one by
// one. This is for the moment when Python loads JAX, since an older XLA would die of a flag that it does not
// know.
void turn_off_command_buffers();

}  // namespace dnnrepro::watcher
