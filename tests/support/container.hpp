#pragma once

#include "support/shell.hpp"

namespace senary::test {

inline constexpr uid_t hermes = 10000;

inline const Strings docker_capabilities = split(
    "CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL "
    "AUDIT_WRITE");

/// What a container has as its standard streams.
enum class Console {
  /// No input; the output is kept for `log`.
  file,
  /// A pseudo-terminal, which is the first process's controlling terminal.
  terminal,
  /// No input; the output goes to a pipe that nobody reads.
  unread_pipe,
};

/// What runs a container's programs.
enum class Platform {
  native,
  /// Debian's runsc. It has no limit on pids, and `Container::pid` is that of the whole sandbox.
  gvisor,
  /// Debian's qemu-user runs every command of senary, though not where senary executes itself by its real path.
  qemu,
};

/// A seccomp rule: these system calls fail.
struct Refusal {
  Strings calls;
  int error = ENOSYS;
  /// If there are any, only a call whose second argument is one of these fails.
  std::vector<int> commands = {};
};

struct ContainerOptions {
  /// The default CMD writes `cmd` to the journal and stays.
  Strings args = {"/init", "sh", "-c", "echo cmd >/journal; exec sleep 1000"};
  /// NAME=VALUE, added to a PATH that has /command first unless they set one.
  Strings env = {};
  std::string directory = "/";
  Owner user = {};
  std::vector<gid_t> groups = {};
  /// Without CAP_. For a user other than root they are only the bounding set.
  Strings capabilities = docker_capabilities;
  bool no_new_privileges = false;
  bool read_only = false;
  /// Options of the tmpfs on /run, such as noexec or size=1m. With none, /run is part of the root file system.
  Strings run_mount = {"rw"};
  mode_t run_mode = 0755;
  unsigned pid_limit = 4096;
  unsigned descriptor_limit = 4096;
  /// Absolute paths of this machine's programs, copied to the same place with their libraries.
  Strings programs = {};
  /// Paths in the container, and what of this machine is mounted on each.
  std::map<std::string, std::string> binds = {};
  /// The same, read-only.
  std::map<std::string, std::string> read_only_binds = {};
  /// Installed trees, unpacked in this order.
  Strings trees = {staged()};
  /// Shell commands that run on this machine in the finished root directory, for modes, owners and links.
  std::string prepare = {};
  Console console = Console::file;
  /// The width of a terminal. `stty` would not do, since the runtime sets the size again once the container runs.
  unsigned short columns = 80;
  Platform platform = Platform::native;
  std::vector<Refusal> refusals = {};
};

/// A runc container with no network. Its image has dash, busybox, the accounts root, nobody and hermes (whose home is
/// /opt/data), the trees and `files`. The journal is at /journal. It is removed however the test process ends.
class Container : public Place {
 public:
  /// Returns once the first process has started.
  explicit Container(const Files& files = {}, ContainerOptions options = {});

  /// Like `docker exec`.
  Outcome run(const std::string& commands) override;
  Outcome run_as(uid_t user, const std::string& commands);

  /// Signals the first process.
  void signal(int number) const;
  /// Waits for the container to end, and returns its code.
  int wait();
  /// Like `docker stop`, but never kills.
  int stop();
  /// Like `docker start` after it has ended: the root file system is as it was left.
  void start();

  /// Everything that it has written to the console.
  std::string log();
  /// Waits until the console has shown `wanted`.
  void await_log(const std::string& wanted);
  /// Types on the terminal.
  void type(std::string_view keys) const;

  /// The first process, as this machine numbers it.
  pid_t pid() const { return pid_; }
  /// The root file system, as this machine sees it.
  std::string root() const { return dir() + "/rootfs"; }

 private:
  void build_image(const Files& files) const;
  Strings runtime(const Strings& arguments) const;
  Outcome exec(Strings options, const std::string& commands) const;

  ContainerOptions options_;
  std::string name_;
  Cleaner cleaner_;
  /// Our end of the terminal or the unread pipe.
  Fd console_;
  pid_t runtime_ = 0;
  pid_t pid_ = 0;
};

/// Where an image keeps its service definitions.
inline const std::string rc_d = "etc/s6-overlay/s6-rc.d/";

/// A definition that is in no bundle. `files` are relative to its directory, and `needs` is a list of words.
Files definition(const std::string& name, const std::string& type, const Files& files, std::string_view needs = "base");
/// Members of `user`.
Files longrun(const std::string& name, const Files& files, std::string_view needs = "base");
Files oneshot(const std::string& name, const Files& files, std::string_view needs = "base");

/// A command line that writes `line` to a container's journal, both for a shell and for an `up` or `down` file.
std::string say(std::string_view line);
/// The files of a oneshot that writes +NAME and -NAME to the journal.
Files reporting_oneshot(std::string_view name);
/// The same for a longrun, which is ready once it has written, and writes again on SIGTERM.
Files reporting_longrun(std::string_view name);

}  // namespace senary::test
