#pragma once

#include "support/shell.hpp"

namespace senary::test {

/// A scratch directory whose commands have senary-sandbox on PATH, and `./podman` as its engine: Debian's podman, with
/// storage of its own and no network. `engine` on PATH is the same podman. It has one image, `box`, made of busybox.
/// Each call of `./podman` is appended to the file `calls`, and kept files go to `kept/`.
class SandboxHost : public Scratch {
 public:
  /// `image_files` are added to the image.
  explicit SandboxHost(const Files& image_files = {});

  /// Runs shell commands, which have no single quote, in the default task's container. Returns their output.
  std::string inside(const std::string& commands);
  /// The ids of all containers, sorted, one a line.
  std::string containers();

  /// Put before `open`'s other arguments, lets the container write to /journal.
  static constexpr const char* with_journal = "--volume $JOURNAL:/journal";

 private:
  Cleaner cleaner_;
};

}  // namespace senary::test
