#pragma once

namespace dnnrepro {

// Makes the first SIGINT, SIGTERM or SIGHUP a request to stop, so that results can still be written.
// A second one ends the process at once.
void catch_interrupts();
bool interrupted();

// Unwinds long work after such a request.
struct Interrupted {};
inline void stop_if_interrupted() {
  if (interrupted()) throw Interrupted{};
}

}  // namespace dnnrepro
