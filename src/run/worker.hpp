#pragma once

namespace dnnrepro {

// Every program that uses Runner calls this first. In a process started as a worker it serves cases and never
// returns; in any other it does nothing.
void serve_if_worker(int argc, char** argv);

}  // namespace dnnrepro
