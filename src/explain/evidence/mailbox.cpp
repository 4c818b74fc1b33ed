#include "explain/evidence/mailbox.hpp"

#include <cstring>

#include "explain/evidence/decode.hpp"

namespace dnnrepro {

std::optional<Message> next_message(const watcher::TraceBuffer& trace, uint64_t end) {
  uint64_t place = trace.mailbox_read;
  if (place >= end) return {};
  const auto take = [&](void* to, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes;) {
      const uint64_t start = place % watcher::kMailboxBytes;
      const uint64_t count = std::min(bytes - done, watcher::kMailboxBytes - start);
      std::memcpy(static_cast<char*>(to) + done, &trace.mailbox[start], count);
      done += count;
      place += count;
    }
  };
  watcher::Report report;
  take(&report, sizeof report);
  if (report.pointer_count > watcher::kMailboxBytes / sizeof(uint64_t) ||
      report.region_count > watcher::kMaxCopiedRegions || report.body_bytes > watcher::kMailboxBytes)
    return Message{{.type = watcher::Report::Type::files}, {}, {}, {}, end};
  Message message{
      report,
      {std::vector<uint64_t>(report.pointer_count)},
      {report.samples, report.groups, report.links, std::vector<watcher::Region>(report.region_count)}};
  take(message.pointers.addresses.data(), report.pointer_count * sizeof(uint64_t));
  take(message.operands.regions.data(), report.region_count * sizeof(watcher::Region));
  std::string body(report.body_bytes, '\0');
  take(body.data(), body.size());
  message.body = decode_fields(body);
  message.end = std::min(place, end);
  return message;
}

}  // namespace dnnrepro
