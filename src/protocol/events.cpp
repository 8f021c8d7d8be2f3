#include "senary/protocol/events.hpp"

#include <unistd.h>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

constexpr std::string_view fifo_prefix = "ftrig1:@";
constexpr size_t fifo_name_size = 39;
/// Bounds the work that one service's event directory can cause.
constexpr int most_entries = 8192;

}  // namespace

Result<> notify_listeners(FdView dir, std::string_view events) {
  DirectoryReader reader(dir);
  Result<> outcome;
  for (int seen = 0; const char* entry = TRY(reader.next()); ++seen) {
    if (seen == most_entries) return failure(EMLINK, "event/ holds more than the limit of {} entries", most_entries);
    const std::string_view name = entry;
    if (name.size() != fifo_name_size || !name.starts_with(fifo_prefix)) continue;
    const auto fifo = open_fifo(dir, entry, O_WRONLY);
    if (fifo.failed_with(ENXIO) || (fifo && write(fifo->get(), events.data(), events.size()) < 0 && errno == EPIPE)) {
      unlinkat(dir, entry, 0);
    } else if (!fifo && is_transient(fifo.error().code)) {
      outcome = fifo.error();
    }
  }
  return outcome;
}

Result<Listener> Listener::subscribe(Fd event_dir) {
  const std::string name = text("ftrig1:{}:{}", stamp_label(wall_now()), random_suffix(6));
  const std::string hidden = '.' + name;
  if (mkfifoat(event_dir.get(), hidden.c_str(), 0600) != 0) return os_error("create a FIFO in event/");
  Listener listener;
  listener.dir_ = std::move(event_dir);
  listener.name_ = hidden;
  // Open for writing too, so that it never reports a hang-up between events.
  listener.fifo_ = TRY(open_fifo(listener.dir_, hidden, O_RDWR));
  if (TRY(inspect(listener.fifo_)).st_mode % 0100 != 0) return failure(EPERM, "a FIFO in event/ was replaced");
  TRY(set_mode(listener.fifo_, 0622, hidden));
  TRY(rename_at(listener.dir_, hidden, name));
  listener.name_ = name;
  return listener;
}

Listener::~Listener() {
  if (dir_) unlinkat(dir_.get(), name_.c_str(), 0);
}

std::string Listener::take() {
  std::array<char, 256> events;
  const ssize_t count = read_some(fifo_, events);
  return {events.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

}  // namespace senary
