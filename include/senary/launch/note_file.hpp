#pragma once

#include "senary/sys/files.hpp"

namespace senary::launch {

/// One of the files of protocol/notes.hpp, in the service directory that is our working directory. It is held open, so
/// that it can still be written after a change of user or directory. Outside a service, writing does nothing.
class NoteFile {
 public:
  /// The note is about the run that has this pid.
  NoteFile(const char* path, pid_t run);

  void write(std::string_view line) const;
  /// Nothing unless the file is about that run.
  std::optional<std::string> read() const;

 private:
  Fd file_;
  std::string prefix_;
};

}  // namespace senary::launch
