#pragma once

#include <optional>

#include "explain/preload/protocol.hpp"
#include "model/call/argument.hpp"

namespace dnnrepro {

struct Message : watcher::Report {
  watcher::Pointers pointers{};
  watcher::Operands operands{};
  Argument body{};
  uint64_t end = 0;  // its place in the mailbox
};

// The first unread report, if there is one before `end`. A program can write over this memory, so nothing in
// it is trusted; a damaged report comes with no body, and takes the rest with it.
std::optional<Message> next_message(const watcher::TraceBuffer& trace, uint64_t end);

}  // namespace dnnrepro
