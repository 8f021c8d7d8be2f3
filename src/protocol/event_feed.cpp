#include "senary/protocol/event_feed.hpp"

#include <unistd.h>

namespace senary::event_feed {

Result<Fd> Writer::open() {
  pipe_.reset();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return os_error("create a pipe");
  pipe_.reset(ends[1]);
  return Fd(ends[0]);
}

void Writer::write(FileId service, std::string_view events) {
  while (pipe_ && !events.empty()) {
    Record record{.service = service};
    events.remove_prefix(events.copy(record.events.data(), record.events.size()));
    if (::write(pipe_.get(), &record, sizeof record) < 0 && errno == EPIPE) pipe_.reset();
  }
}

}  // namespace senary::event_feed
