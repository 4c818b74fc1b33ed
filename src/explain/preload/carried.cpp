// The only file here that is a part of dnnrepro itself.
#include "explain/preload/protocol.hpp"

asm(".pushsection .rodata\n.hidden dnnrepro_watcher_start, dnnrepro_watcher_end\n"
    "dnnrepro_watcher_start: .incbin \"" WATCHER_FILE "\"\ndnnrepro_watcher_end:\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char dnnrepro_watcher_start[], dnnrepro_watcher_end[];

std::string_view dnnrepro::watcher::library_bytes() { return {dnnrepro_watcher_start, dnnrepro_watcher_end}; }
