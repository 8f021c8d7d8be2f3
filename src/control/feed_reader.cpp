#include "senary/control/feed_reader.hpp"

#include <cstring>

namespace senary::control {

void FeedReader::close() {
  watch_.stop();
  pipe_.reset();
}

void FeedReader::pump() {
  // Records are written whole, so a read of whole records never splits one.
  std::array<char, 64 * sizeof(event_feed::Record)> buffer;
  for (auto size = static_cast<ssize_t>(buffer.size()); size == static_cast<ssize_t>(buffer.size());) {
    size = read_some(pipe_, buffer);
    if (size == 0) close();
    event_feed::Record record;
    for (ssize_t offset = 0; offset < size; offset += static_cast<ssize_t>(sizeof record)) {
      std::memcpy(&record, buffer.data() + offset, sizeof record);
      const std::string_view events(record.events.data(), strnlen(record.events.data(), record.events.size()));
      for (auto [one, end] = subscribers_.equal_range(record.service); one != end; ++one) one->second(events);
    }
  }
}

}  // namespace senary::control
