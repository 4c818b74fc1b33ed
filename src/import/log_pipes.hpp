#pragma once

#include <list>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "import/record.hpp"

namespace dnnrepro {

// A path that cuDNN can log to and that stores nothing: a FIFO, read as it fills.
// A long record takes several writes, so processes that shared one FIFO would break into each other's
// records. Once a process has written, a new FIFO takes over the path for the next.
class LogPipes {
 public:
  // The raw bytes also go to `copy`, if it is valid. Throws InputError.
  LogPipes(LogRecordReader::Sink sink, Descriptor copy);
  LogPipes(const LogPipes&) = delete;
  LogPipes& operator=(const LogPipes&) = delete;
  ~LogPipes();

  // By way of our own descriptor, so that it is gone when we are. A FIFO with no reader blocks whoever opens
  // it.
  fs::path path() const;
  // Reads what arrives within the time. Returns false once close_path() was called and every writer has left.
  bool read_for(int milliseconds);
  // Takes no more writers.
  void close_path();
  // Ends the records that are still open.
  void finish();

 private:
  struct Pipe {
    Descriptor reading;
    Descriptor keeping;  // our own writer, so that the pipe outlives each of the program's
    LogRecordReader reader;
  };

  bool add_pipe();
  void take(Pipe& pipe, std::string_view bytes);

  LogRecordReader::Sink sink_;
  Descriptor copy_;
  fs::path folder_;
  Descriptor open_folder_;
  std::list<Pipe> pipes_;
  std::string buffer_;
  int64_t newest_writer_ = -1;
  bool wants_new_pipe_ = false;
  bool path_closed_ = false;
};

}  // namespace dnnrepro
