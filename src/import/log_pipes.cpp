#include "import/log_pipes.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstring>

#include "base/error.hpp"
#include "base/scratch_folder.hpp"
#include "base/text.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxPipes = 128;  // later processes share the last

}  // namespace

LogPipes::LogPipes(LogRecordReader::Sink sink, Descriptor copy)
    : sink_(std::move(sink)),
      copy_(std::move(copy)),
      folder_(make_private_folder()),
      open_folder_(open(folder_.c_str(), O_PATH | O_CLOEXEC)),
      buffer_(size_t{64} << 10, '\0') {
  if (add_pipe()) return;
  const int error = errno;
  close_path();
  reject("cannot make a FIFO in {}: {}; set TMPDIR to a local folder",
         printable(folder_.parent_path().string()), std::strerror(error));
}

LogPipes::~LogPipes() { close_path(); }

fs::path LogPipes::path() const {
  return fmt::format("/proc/{}/fd/{}/cudnn.log", getpid(), open_folder_.get());
}

bool LogPipes::add_pipe() {
  const fs::path next = folder_ / "next";
  if (mkfifo(next.c_str(), 0600) != 0) return false;
  Descriptor reading(open(next.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Descriptor keeping(open(next.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!reading.valid() || !keeping.valid() || rename(next.c_str(), path().c_str()) != 0) return false;
  // With room for a few graphs, a program need not wait while we are busy.
  fcntl(reading.get(), F_SETPIPE_SZ, 1 << 20);
  const auto watch = [this, index = pipes_.size()](const LogRecord& record) {
    if (index + 1 == pipes_.size() && std::exchange(newest_writer_, record.process) != record.process)
      wants_new_pipe_ = true;
    sink_(record);
  };
  pipes_.push_back({std::move(reading), std::move(keeping), LogRecordReader(watch)});
  return true;
}

void LogPipes::take(Pipe& pipe, std::string_view bytes) {
  pipe.reader.feed(bytes);
  if (!copy_.valid() || write_all(copy_.get(), bytes)) return;
  // The program and its cases matter more than the copy.
  fmt::print(stderr, "dnnrepro: the kept log stops here: {}\n", std::strerror(errno));
  copy_ = Descriptor();
}

bool LogPipes::read_for(int milliseconds) {
  std::vector<pollfd> waiting;
  for (const Pipe& pipe : pipes_) waiting.push_back({pipe.reading.get(), POLLIN, 0});
  poll(waiting.data(), waiting.size(), milliseconds);
  bool any_open = false;
  auto ready = waiting.begin();
  for (Pipe& pipe : pipes_) {
    if ((ready++)->revents != 0) {
      const ssize_t count = read(pipe.reading.get(), buffer_.data(), buffer_.size());
      if (count > 0) take(pipe, {buffer_.data(), static_cast<size_t>(count)});
      if (count == 0) pipe.reading = Descriptor();
    }
    any_open = any_open || pipe.reading.valid();
  }
  // If this fails, the next process shares the present pipe.
  if (std::exchange(wants_new_pipe_, false) && !path_closed_ && pipes_.size() < kMaxPipes) add_pipe();
  return any_open;
}

void LogPipes::close_path() {
  if (std::exchange(path_closed_, true)) return;
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  for (Pipe& pipe : pipes_) pipe.keeping = Descriptor();
}

void LogPipes::finish() {
  for (Pipe& pipe : pipes_) pipe.reader.finish();
}

}  // namespace dnnrepro
