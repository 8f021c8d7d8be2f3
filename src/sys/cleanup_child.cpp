#include "senary/sys/cleanup_child.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "senary/sys/spawn.hpp"

namespace senary {
namespace {

constexpr char dismissed = '\0';

[[noreturn]] void stand_by(FdView lifeline, const std::function<void(const std::string&)>& finish) {
  prctl(PR_SET_NAME, CleanupChild::process_name, 0, 0, 0);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) signal(number, SIG_IGN);
  // Whoever reads the command's output must not have to wait for this process too.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
  best_effort(fill_standard_descriptors());
  std::string note;
  std::string next;
  for (char byte = 0; read_some(lifeline, {&byte, 1}) == 1;) {
    if (byte == dismissed) _exit(0);
    if (byte == '\n') note = std::exchange(next, "");
    if (byte != '\n') next += byte;
  }
  finish(note);
  _exit(0);
}

}  // namespace

CleanupChild::CleanupChild(const std::function<void(const std::string&)>& finish) {
  Pipe pipe = make_pipe().ignoring_error();
  child_ = pipe.read ? fork() : -1;
  if (child_ == 0) {
    pipe.write.reset();
    stand_by(pipe.read, finish);
  }
  if (child_ < 0) return;
  setpgid(child_, child_);
  lifeline_ = std::move(pipe.write);
}

CleanupChild::~CleanupChild() {
  // A command that reaps any child may have reaped this one, if it was killed.
  if (!lifeline_ || !has_child(child_)) return;
  if (!write_all(lifeline_, {&dismissed, 1}, "to a child")) kill(child_, SIGKILL);
  lifeline_.reset();
  wait_for_child(child_);
}

void CleanupChild::note(std::string_view line) {
  if (lifeline_) best_effort(write_all(lifeline_, text("{}\n", line), "to a child"));
}

void CleanupChild::hand_over() { lifeline_.reset(); }

}  // namespace senary
