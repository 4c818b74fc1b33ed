#pragma once

#include <array>

#include "base/files.hpp"
#include "import/case_folder.hpp"
#include "import/record.hpp"
#include "import/record_readings.hpp"
#include "model/call/reader.hpp"

namespace dnnrepro {

// Turns records into cases, in bounded memory. It follows each thread to learn how its calls ended.
class Importer {
 public:
  enum class Reads { calls, queries };  // with `queries`, each stands for the call that it asks about

  Importer() = default;
  explicit Importer(Reads reads) : reads_(reads) {}

  void take(const LogRecord& record);
  // Calls that the watcher saw, whose outcome is already known.
  void take_watched(const std::string& function, const RecordReading& reading, int64_t place,
                    const CallOutcome& outcome);
  void note_version(Version cudnn) { result_.cudnn = cudnn; }
  // The status with which the program says that it stopped. It is the call's with which the log ends.
  void note_fatal_status(const std::string& status) { fatal_status_ = status; }
  bool saw_compute_call() const { return saw_compute_call_; }
  // `ended_badly` is unknown for a log without its program; then the log's last record decides.
  Imported finish(std::optional<bool> ended_badly = {});

 private:
  // A call is held until its thread's next one, since later records tell its outcome.
  struct HeldCall {
    std::string function{};  // empty if nothing is held
    const CallReader* reader = nullptr;
    RecordReading reading{};
    int64_t place = 0;
    std::optional<LoggedFailure> warning{};
    CallOutcome outcome{};

    bool makes_inner_call(std::string_view name) const {
      return reader != nullptr && reader->inner_call == name;
    }
  };

  struct Thread {
    HeldCall compute;
    HeldCall previous;  // the compute call before, until a detail can no longer show that it was retried
    HeldCall preparation;
    HeldCall* fresh = nullptr;  // nothing since it shows that the program went on
    Call::Earlier earlier;
    int64_t last_place = 0;
  };

  Thread& thread_of(const LogRecord& record);
  void take_call(Thread& thread, const LogRecord& record, const CallReader* reader);
  void take_status(Thread& thread, const LogRecord& record);
  void take_complaint(Thread& thread, const LogRecord& record);
  void take_detail(Thread& thread, const LogRecord& record, const CallReader& reader);
  void release_previous(Thread& thread);
  static HeldCall* held_call_of(Thread& thread, std::string_view function);
  void release(HeldCall& slot, bool is_preparation);
  void mark_last_call();

  Reads reads_ = Reads::calls;
  std::map<std::array<int64_t, 3>, Thread> threads_;  // by stream, process and thread
  RecordReadings readings_;
  CaseFolder folder_;
  Imported result_;
  std::string fatal_status_;
  bool ends_abruptly_ = false;
  bool saw_compute_call_ = false;
};

// Reads an API log, or frameworks' dumps, with any prefixes. It does not throw.
Imported import_text(std::string_view text);
// "-" is standard input. Throws InputError if the file is unreadable, or holds no record that can be read.
Imported import_file(const fs::path& path);

}  // namespace dnnrepro
