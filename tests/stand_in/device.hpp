#pragma once

#include <cstddef>
#include <functional>

// What the stand-in's driver tells the stand-in's cuDNN, beyond the real API.
#pragma GCC visibility push(default)
namespace dnnrepro::stand_in {

bool is_device_memory(const void* start, size_t bytes);
// Every later call fails, as after a real illegal address.
void kill_context(int error = 700);
int context_error();
// Whether calls are being recorded into a CUDA graph, and so do nothing yet.
bool is_capturing();
void record(std::function<void()> work);
// Records what `calls` does into an empty graph, or in place of its one node. False for any other graph.
bool record_into(void* graph, bool replaces, const std::function<void()>& calls);
// Moves the clock that events read.
void spend_microseconds(double microseconds);
double microseconds_spent();
int current_gpu();

}  // namespace dnnrepro::stand_in
#pragma GCC visibility pop
