#include "run/protocol.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {
namespace {

struct Envelope {
  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};

  Envelope(char* data, size_t size) : bytes{data, size} {
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
};

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, case_json, setup_only, timing, cold_l2, runs_alone, takes_turns)

std::string encode(const Request& request) { return json_text(nlohmann::json(request), -1); }

Request decode_request(const std::string& line) { return nlohmann::json::parse(line).get<Request>(); }

std::string encode(const Reply& reply) {
  Json json{{"final", reply.final},
            {"result", result_json(reply.result)},
            {"readbacks", reply.readbacks},
            {"requested_bytes", reply.requested_bytes},
            {"out_of_host_memory", reply.out_of_host_memory},
            {"waits_before", reply.waits_before}};
  if (reply.environment) json["environment"] = environment_json(*reply.environment);
  return json_text(json, -1);
}

Reply decode_reply(const std::string& line) {
  const Json json = Json::parse(line);
  Reply reply{json.at("final"), result_from_json(json.at("result")), json.at("readbacks").get<Readbacks>(),
              json.at("requested_bytes")};
  if (json.contains("environment")) reply.environment = environment_from_json(json["environment"]);
  reply.out_of_host_memory = json.at("out_of_host_memory");
  reply.waits_before = json.at("waits_before");
  return reply;
}

bool Channel::send(std::string line, int file) const {
  line += '\n';
  for (size_t sent = 0; sent < line.size();) {
    Envelope envelope(&line[sent], line.size() - sent);
    if (file >= 0 && sent == 0) {
      cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
      rights->cmsg_len = CMSG_LEN(sizeof file);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(rights), &file, sizeof file);
    } else {
      envelope.header.msg_controllen = 0;
    }
    const ssize_t count = sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    sent += std::max<ssize_t>(count, 0);
  }
  return true;
}

Channel::Outcome Channel::receive(std::string& line, double seconds) {
  std::array<char, 16384> block{};
  for (const Stopwatch waited; pending_.find('\n') == std::string::npos;) {
    stop_if_interrupted();
    pollfd readable{socket_.get(), POLLIN, 0};
    if (poll(&readable, 1, 20) <= 0) {
      if (waited.seconds() > seconds) return Outcome::timed_out;
      continue;
    }
    Envelope envelope(block.data(), block.size());
    const ssize_t count = recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC);
    if (count <= 0) return Outcome::closed;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
      int file = -1;
      std::memcpy(&file, CMSG_DATA(rights), sizeof file);
      file_ = Descriptor(file);
    }
    pending_.append(block.data(), count);
  }
  line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return Outcome::received;
}

}  // namespace dnnrepro
