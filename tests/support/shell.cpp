#include "support/shell.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"
#include "support/kernel.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string drain(const Fd& capture) {
  lseek(capture.get(), 0, SEEK_SET);
  std::string content = must(read_all(capture, SIZE_MAX, "output"));
  while (content.ends_with('\n')) content.pop_back();
  return content;
}

int await_exit(pid_t pid, const std::string& what) {
  const bool ended = exits_by(pid, now() + 3 * patience);
  if (!ended) kill(pid, SIGKILL);
  const int status = wait_for_child(pid);
  if (!ended) FAIL("still running: " << what);
  return shell_exit_code(status);
}

/// As a subreaper this process inherits every orphan, so killing children until there are none leaves nothing.
void kill_descendants() {
  for (bool any = true; any;) {
    any = false;
    for (const auto& process : list_processes().ignoring_error()) {
      if (process.parent != getpid()) continue;
      kill(process.pid, SIGKILL);
      wait_for_child(process.pid);
      any = true;
    }
  }
}

int live_scratches = 0;

}  // namespace

Files operator+(Files left, const Files& right) {
  for (const auto& [path, content] : right) left[path] = content;
  return left;
}

void write_files(const std::string& root, const Files& files) {
  for (const auto& [name, content] : files) {
    const std::string path = text("{}/{}", root, name);
    must(make_directories(cwd, name.ends_with('/') ? path : dir_name(path)));
    const bool executable = content.starts_with("#!") || content.starts_with("\xEF\xBB\xBF#!");
    if (!name.ends_with('/')) must(replace_file(cwd, path, content, {.mode = executable ? 0755U : 0644U}));
  }
}

std::string script(std::string_view body) { return text("#!/bin/sh\n{}\n", body); }

std::string idle() { return script("exec sleep 1000"); }

std::string staged(std::string_view tree) {
  if (variable("SENARY_TEST_STAGE").empty()) FAIL("SENARY_TEST_STAGE is not set: use make test");
  return text("{}/{}", variable("SENARY_TEST_STAGE"), tree);
}

Outcome run_program(const Strings& arguments) {
  const Fd in = must(open_at(cwd, "/dev/null", O_RDONLY));
  const Fd out(memfd_create("out", MFD_CLOEXEC));
  const Fd err(memfd_create("err", MFD_CLOEXEC));
  for (const Fd* capture : {&out, &err}) fcntl(capture->get(), F_SETFL, O_APPEND);
  const pid_t pid =
      must(spawn({.arguments = arguments, .redirections = {{in.get(), 0}, {out.get(), 1}, {err.get(), 2}}}));
  const int code = await_exit(pid, join(arguments, " "));
  return {code, drain(out), drain(err)};
}

Cleaner::Cleaner(const std::string& commands) {
  Pipe pipe = must(make_pipe());
  pid_ = must(spawn({.arguments = {"/bin/sh", "-c", "exec >/dev/null 2>&1; read -r _; " + commands},
                     .redirections = {{pipe.read.get(), 0}},
                     .grouping = Grouping::own_session}));
  input_ = std::move(pipe.write);
}

Cleaner::~Cleaner() {
  input_.reset();
  wait_for_child(pid_);
}

Place::Place() : dir_("/tmp/senary-test-" + random_suffix(10)) {
  umask(022);
  const Fd made = must(make_directory(cwd, dir_, 0755));
  REQUIRE(mkfifoat(made.get(), "journal", 0600) == 0);
  journal_ = must(open_fifo(made, "journal", O_RDWR));
  must(set_mode(journal_, 0666, "journal"));
}

Place::~Place() { best_effort(remove_tree(cwd, dir_)); }

std::string Place::ok(const std::string& commands) {
  const Outcome outcome = run(commands);
  INFO(commands << "\nstdout: " << outcome.out << "\nstderr: " << outcome.err
                << "\nbackground output: " << read_file(cwd, dir_ + "/output", 1U << 16U).value_or(""));
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

std::string Place::journal(size_t count) {
  Strings lines;
  const Instant deadline = now() + patience;
  while (lines.size() < count) {
    std::array<char, 4096> buffer{};
    if (const size_t end = unread_.find('\n'); end != std::string::npos) {
      lines.push_back(unread_.substr(0, end));
      unread_.erase(0, end + 1);
    } else if (wait_for(journal_, POLLIN, deadline) != 0) {
      unread_.append(buffer.data(), static_cast<size_t>(read_some(journal_, buffer)));
    } else {
      FAIL("the journal has only: " << join(lines, " ") << "\nbackground output: "
                                    << read_file(cwd, dir_ + "/output", 1U << 16U).value_or(""));
    }
  }
  return join(lines, " ");
}

std::string Place::rest_of_journal() {
  std::string more(unread_bytes(journal_), '\0');
  if (!more.empty()) read_some(journal_, more);
  return join(split(std::exchange(unread_, "") + more, "\n"), " ");
}

void Place::until(const std::string& commands) {
  for (const Instant deadline = now() + patience; now() < deadline; sleep_until(now() + 10ms)) {
    if (run(commands).code != 0) continue;
    SUCCEED();
    return;
  }
  ok(commands);
}

Scratch::Scratch(const Files& files) {
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  ++live_scratches;
  write(files);
}

Scratch::~Scratch() {
  if (--live_scratches == 0) kill_descendants();
}

Strings Scratch::shell_for(const std::string& commands) const {
  return {"/usr/bin/env", "-i", "-C", dir(),
          // The helpers in `command` are scripts that need an image's /command/senary, and those in `.names` are not.
          text("PATH={0}/command/.names:{0}/command:/usr/lib/execline/bin:/usr/bin:/bin:/usr/sbin", staged()),
          "JOURNAL=" + dir() + "/journal", "SENARY_RUN_DIR=" + dir() + "/state", "/bin/sh", "-ec", prelude_ + commands};
}

Outcome Scratch::run(const std::string& commands) { return run_program(shell_for(commands)); }

pid_t Scratch::start(const std::string& commands) {
  const Fd in = must(open_at(cwd, "/dev/null", O_RDONLY));
  const Fd output = must(open_at(cwd, dir() + "/output", O_WRONLY | O_CREAT | O_APPEND, 0644));
  return must(spawn({.arguments = shell_for(commands),
                     .redirections = {{in.get(), 0}, {output.get(), 1}, {output.get(), 2}},
                     .grouping = Grouping::own_session}));
}

int Scratch::wait(pid_t started) { return await_exit(started, "background output: " + read("output")); }

std::string Scratch::read(const std::string& path) const { return must(read_file(cwd, dir() + "/" + path, SIZE_MAX)); }

Tree::Tree(const Files& files, const std::string& scanner)
    : Scratch(files + Files{{"scan/", ""}}), scanner_(start(text("exec {} -d 3 scan 3>$JOURNAL", scanner))) {
  // The scanner's newline comes before any service starts.
  journal();
  ok("s6-svscanctl -a scan");
}

}  // namespace senary::test
