#include "senary/operations/logs.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/client/log_tail.hpp"
#include "senary/client/waiting.hpp"
#include "senary/container/boot_state.hpp"
#include "senary/container/relay_socket.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/trust.hpp"

namespace senary::operations {
namespace {

constexpr size_t longest_tail = 8192;

/// The first directory after `s6-log` or `logutil-service` among some words.
std::optional<std::string> directory_in(const Strings& words, const ServiceDir& logger) {
  const auto is_logger = [](const std::string& word) {
    return base_name(word) == "s6-log" || base_name(word) == "logutil-service";
  };
  const auto program = std::find_if(words.begin(), words.end(), is_logger);
  if (program == words.end()) return std::nullopt;
  for (auto word = program + 1; word != words.end(); ++word) {
    const bool is_plain = *(word - 1) != "-f" && word->find('$') == std::string::npos;
    if (is_plain && word->starts_with('/')) return *word;
    if (is_plain && word->starts_with('.')) return text("{}/{}", logger.path(), *word);
  }
  return std::nullopt;
}

std::optional<std::string> directory_of(const ServiceDir& logger) {
  const Status status = logger.status().ignoring_error();
  if (auto running = status.up() ? directory_in(process_arguments(status.pid), logger) : std::nullopt) return running;
  if (auto added = definitions::resolved_log_directory(logger.path())) return added;
  // A gateway slot names it in a file, since its logger is not always running.
  const std::string named(trim(read_file(logger.fd(), "../data/logs", 4096).value_or("")));
  if (named.starts_with('/')) return named;
  Strings words;
  for (const auto& line : split(read_file(logger.fd(), "run", 65536).value_or(""), "\n")) {
    if (trim(line).starts_with('#')) continue;
    for (auto& word : split(line, " \t\r\"'\\;")) words.push_back(std::move(word));
  }
  return directory_in(words, logger);
}

/// Its `log/`, or the end of its pipeline, which may be the service itself.
Result<ServiceDir> logger_of(const ServiceDir& service) {
  if (auto log = service.logger()) return log;
  ServiceDir last = TRY(ServiceDir::open(service.path()));
  // Stock s6-rc keeps pipelines in its database, so there only a logger that is named itself is found.
  for (int stages = 0; stages < 64; ++stages) {
    const auto next = last.settings().word("pipe-to").ignoring_error();
    if (!next) break;
    last = TRY(ServiceDir::open(text("{}/../{}", last.path(), *next)));
  }
  return last;
}

}  // namespace

Result<LogSource> find_log(const ServiceList& list, const Entry& entry) {
  LogSource source;
  if (entry.dir) {
    OtherWriters writers = other_writers_of(TRY(inspect(entry.dir->fd())));
    writers.include(trace_path(entry.dir->fd(), "log/run").ignoring_error().writers);
    if (geteuid() == 0 && writers.owner) source.reader = TRY(identity_of(*writers.owner));
    const ActingAs acting = TRY(source.act());
    const ServiceDir logger = TRY(logger_of(*entry.dir));
    source.dir = directory_of(logger).value_or("");
    if (!source.dir.empty()) return source;
    if (logger.path() != entry.dir->path())
      return failure(ENOENT, "unable to tell where {} writes: it is not an s6-log with a plain path", logger.path());
  }
  const rc::Node* node = entry.node ? &list.live()->graph().services[*entry.node] : nullptr;
  const bool is_relayed =
      entry.dir ? entry.dir->settings().flag("flag-relay-output") : node != nullptr && node->definition.is_added;
  const std::string name = node != nullptr ? node->name() : std::string(base_name(entry.name));
  if (list.live() != nullptr && (is_relayed || configured_labels() != Labels::none))
    return LogSource{text("{}/{}", run_path(boot_state::kept_lines_directory), name)};
  return failure(ENOENT,
                 "{} has no logger, so its output is only in the container's log; with SENARY_LOG_PREFIX=1 its recent "
                 "lines are kept here too",
                 entry.name);
}

Strings recent_lines(const ServiceList& list, const Entry& entry, size_t count) {
  const auto read = [&]() -> Result<std::string> {
    const LogSource source = TRY(find_log(list, entry));
    const ActingAs acting = TRY(source.act());
    // A logger that ends with its service may still be writing the last words.
    const auto logger = entry.dir && !entry.dir->status().ignoring_error().want_up ? entry.dir->logger() : Error();
    if (logger && logger->settings().flag("flag-on-demand")) best_effort(await(*logger, Goal::finished, now() + 500ms));
    return read_log_tail(cwd, source.dir, count, longest_tail);
  };
  return split(read().value_or(""), "\n");
}

}  // namespace senary::operations
