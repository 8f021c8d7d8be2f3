#pragma once

#include <array>

#include "senary/sys/files.hpp"

/// One pipe that carries the events of all services from /init to its sequencer. A boot or a shutdown would otherwise
/// make and remove a FIFO for each service. What does not fit is dropped, as it is for any listener.
namespace senary::event_feed {

struct Record {
  /// The service's directory.
  FileId service;
  /// Padded with NULs.
  std::array<char, 16> events{};
};

class Writer {
 public:
  /// Makes a new pipe, and returns its read end. Neither end blocks.
  Result<Fd> open();
  /// Does nothing once the reader has gone.
  void write(FileId service, std::string_view events);

 private:
  Fd pipe_;
};

}  // namespace senary::event_feed
