#pragma once

#include "support/shell.hpp"

namespace senary::test {

/// A scratch directory whose commands have senary-sandbox on PATH, and an engine of their own with no network: Debian's
/// podman or, under `make test-docker`, a Docker daemon. `engine` on PATH calls it. It has one image, `box`, made of
/// busybox. senary-sandbox calls it through the script `./wrapper`, which appends each call to the file `calls`.
/// Kept files go to `kept/`.
class SandboxHost : public Scratch {
 public:
  /// `image_files` are added to the image.
  explicit SandboxHost(const Files& image_files = {});

  static bool is_docker();

  /// Makes another image from the files of `box`. `changes` are shell words such as `--change 'USER 1'`.
  void make_image(const std::string& name, const std::string& changes);

  /// Runs shell commands, which have no single quote, in the default task's container. Returns their output.
  std::string inside(const std::string& commands);
  /// The ids of all containers, sorted, one a line.
  std::string containers();

  /// Makes a container of `box` with the options that Hermes and release 0.2.0 give, then `more`, and returns its id.
  std::string make_hardened(const std::string& profile, const std::string& more);

  /// Put before `open`'s other arguments, lets the container write to /journal.
  static constexpr const char* with_journal = "--volume $JOURNAL:/journal";

 private:
  /// tests/docker/daemon runs until its input is closed, which also happens if we are killed.
  struct Daemon {
    Daemon() = default;
    Daemon(const Daemon&) = delete;
    Daemon& operator=(const Daemon&) = delete;
    ~Daemon();

    Fd input;
    pid_t pid = 0;
  };

  void start_docker();

  std::optional<Cleaner> podman_cleaner_;
  Daemon daemon_;
};

}  // namespace senary::test
