#include "explain/evidence/program_log.hpp"

#include <fcntl.h>
#include <poll.h>

#include <cstring>

#include "import/parse_call.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kRecordsOfAGraph = 4;

Descriptor open_kept_log(const std::string& path) {
  if (path.empty()) return Descriptor();
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!file.valid()) reject("cannot write {}: {}", printable(path), std::strerror(errno));
  return file;
}

}  // namespace

Variables api_log_variables(const std::string& destination) {
  return {{"CUDNN_LOGDEST_DBG", destination},
          {"CUDNN_LOGLEVEL_DBG", "3"},
          {"CUDNN_LOGINFO_DBG", "1"},  // these three are cuDNN 8's
          {"CUDNN_LOGWARN_DBG", "1"},
          {"CUDNN_LOGERR_DBG", "1"}};
}

ProgramLog::ProgramLog(SharedState& shared, WatchServer& server) : shared_(shared), server_(server) {
  Descriptor copy = open_kept_log(shared.options.keep_log);
  try {
    pipes_.emplace([this](const LogRecord& record) { take(record); }, std::move(copy));
  } catch (const InputError& error) {
    if (!shared.options.keep_log.empty()) throw;
    fmt::print(stderr, "dnnrepro: going on without cuDNN's log: {}\n", error.what());
  }
}

Variables ProgramLog::variables() const { return pipes_ ? api_log_variables(pipes_->path()) : Variables(); }

bool ProgramLog::read_for(int milliseconds) {
  if (pipes_) return pipes_->read_for(milliseconds);
  poll(nullptr, 0, milliseconds);
  return false;
}

void ProgramLog::close() {
  if (pipes_) pipes_->close_path();
}

void ProgramLog::import(const LogRecord& record) {
  shared_.with_importer([&](Importer& importer) { importer.take(record); });
}

void ProgramLog::take(const LogRecord& record) {
  has_records_ = true;
  const std::shared_ptr<WatchedProcess> process = server_.process_with_id(record.process);
  if (process == nullptr || process->cudnn() != record.version) {
    shared_.look_at_libraries(record.process, record.level == 'I' ? 0.25 : 0.01);
    const CallReader* reader = reader_for(record.function);
    const bool computes =
        reader != nullptr ? reader->role == CallReader::Role::compute : is_compute_function(record.function);
    if (computes && record.level == 'I' && !is_status_record(record)) ++unwatched_calls_;
    return import(record);
  }
  Leftovers& left = leftovers_[process];
  if (record.function.starts_with("cudnnBackendFinalize")) {
    const bool is_graph = record.level == 'I' && has_text(record.body.substr(0, record.body.find('\n')),
                                                          "OPERATIONGRAPH_DESCRIPTOR");
    if (is_graph) left.graph.clear();
    if ((is_graph || !left.graph.empty()) && left.graph.size() < kRecordsOfAGraph)
      left.graph.push_back(record);
  } else if (record.level == 'E' && record.function.starts_with("cudnnSet") &&
             reader_for(record.function) == nullptr) {
    left.error = record;
  }
}

void ProgramLog::finish(const Ending& ending) {
  if (pipes_) pipes_->finish();
  if (!ending.failed || !ending.blames_gpu) return;
  for (const auto& [process, left] : leftovers_) {
    if (process->ran_into_gpu_error()) continue;
    for (const LogRecord& record : process->ended_at_a_graph() ? left.graph : std::vector<LogRecord>())
      import(record);
    if (left.error) import(*left.error);
  }
}

}  // namespace dnnrepro
