#include "support/container.hpp"

#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"
#include "support/kernel.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using Json = nlohmann::json;

constexpr unsigned short terminal_rows = 24;

// Arguments: the root directory, senary, which needs libraries if it is sanitized, then programs to copy.
constexpr const char* make_base_image = R"(
  mkdir "$1"; cd "$1"; senary=$2; shift 2
  mkdir -p usr/bin usr/lib usr/local/bin etc var root tmp run opt/data proc dev
  ln -s usr/bin bin; ln -s usr/lib lib; ln -s /run var/run
  chmod 1777 tmp; chown 10000:10000 opt/data
  cp /bin/busybox usr/bin; cp /bin/dash usr/bin/sh
  "$PWD/usr/bin/busybox" --install usr/bin
  rm -f usr/bin/init usr/bin/halt usr/bin/reboot usr/bin/poweroff
  { printf '%s\n' "$@"; ldd /bin/dash "$senary" "$@" | grep -o '/[^ ]* (0x' | cut -d' ' -f1; } |
    sort -u | xargs cp -L --parents --remove-destination -t .
)";

// Arguments: the root directory and qemu. A script does what binfmt_misc would, which is the machine's and is left
// alone.
constexpr const char* emulate_senary = R"(
  cd "$1"; cp "$2" qemu; mv command/senary command/.senary
  printf '#!/bin/sh\nexec /qemu -0 "$0" /command/.senary "$@"\n' >command/senary; chmod 755 command/senary
)";

const Files accounts{
    {"etc/passwd",
     "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\nhermes:x:10000:10000::/opt/data:/bin/sh\n"},
    {"etc/group", "root:x:0:\ntty:x:5:\nvideo:x:44:hermes\nnogroup:x:65534:\nhermes:x:10000:\n"},
};

Strings concatenate(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void run_or_fail(const Strings& arguments) {
  if (const Outcome outcome = run_program(arguments); outcome.code != 0) FAIL("making the image: " << outcome.err);
}

Json mounts_of(const ContainerOptions& options, const std::string& journal) {
  Json mounts = Json::array();
  const auto add = [&](const std::string& at, const char* type, const std::string& source, const Strings& flags) {
    mounts.push_back({{"destination", at}, {"type", type}, {"source", source}, {"options", flags}});
  };
  add("/proc", "proc", "proc", {});
  add("/dev", "tmpfs", "tmpfs", {"mode=755"});
  add("/dev/shm", "tmpfs", "tmpfs", {"mode=1777"});
  add("/dev/pts", "devpts", "devpts", {"newinstance", "ptmxmode=0666", "mode=0620", "gid=5"});
  if (!options.run_mount.empty()) add("/run", "tmpfs", "tmpfs", options.run_mount);
  add("/journal", "bind", journal, {"bind"});
  if (const std::string reports(variable("SENARY_TEST_REPORTS")); !reports.empty())
    add(reports, "bind", reports, {"bind"});
  for (const auto& [at, source] : options.binds) add(at, "bind", source, {"rbind"});
  for (const auto& [at, source] : options.read_only_binds) add(at, "bind", source, {"rbind", "ro"});
  return mounts;
}

Json process_of(const ContainerOptions& options) {
  Strings env = options.env;
  if (std::none_of(env.begin(), env.end(), [](const std::string& one) { return one.starts_with("PATH="); }))
    env.emplace_back("PATH=/command:/usr/local/bin:/usr/bin:/bin");
  Strings granted;
  for (const auto& name : options.capabilities) granted.push_back("CAP_" + name);
  const Strings held = options.user.uid == 0 ? granted : Strings();
  const Json descriptors{
      {"type", "RLIMIT_NOFILE"}, {"soft", options.descriptor_limit}, {"hard", options.descriptor_limit}};
  return {{"args", options.args},
          {"env", env},
          {"cwd", options.directory},
          {"terminal", options.console == Console::terminal},
          {"consoleSize", {{"height", terminal_rows}, {"width", options.columns}}},
          {"noNewPrivileges", options.no_new_privileges},
          {"user", {{"uid", options.user.uid}, {"gid", options.user.gid}, {"additionalGids", options.groups}}},
          {"capabilities", {{"bounding", granted}, {"effective", held}, {"permitted", held}}},
          {"rlimits", Json::array({descriptors})}};
}

Json seccomp_of(const std::vector<Refusal>& refusals) {
  Json rules = Json::array();
  for (const Refusal& refusal : refusals) {
    Json rule{{"names", refusal.calls}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", refusal.error}};
    if (refusal.commands.empty()) rules.push_back(rule);
    for (const int command : refusal.commands) {
      rule["args"] = Json::array({{{"index", 1}, {"value", command}, {"op", "SCMP_CMP_EQ"}}});
      rules.push_back(rule);
    }
  }
  return {{"defaultAction", "SCMP_ACT_ALLOW"}, {"syscalls", rules}};
}

/// SENARY_TEST_PLATFORM moves every container to gVisor or qemu, to look for what differs there.
ContainerOptions on_chosen_platform(ContainerOptions options) {
  const std::string_view chosen = options.platform == Platform::native ? variable("SENARY_TEST_PLATFORM") : "";
  if (chosen == "gvisor") options.platform = Platform::gvisor;
  if (chosen == "qemu") options.platform = Platform::qemu;
  if (!chosen.empty() && options.platform == Platform::native) FAIL("SENARY_TEST_PLATFORM must be gvisor or qemu");
  return options;
}

std::string configuration(const ContainerOptions& options, const std::string& journal) {
  Json config{{"ociVersion", "1.0.2"},
              {"root", {{"path", "rootfs"}, {"readonly", options.read_only}}},
              {"mounts", mounts_of(options, journal)},
              {"process", process_of(options)}};
  for (const char* type : {"pid", "mount", "network", "ipc", "uts"})
    config["linux"]["namespaces"].push_back({{"type", type}});
  if (options.platform != Platform::gvisor) config["linux"]["resources"]["pids"]["limit"] = options.pid_limit;
  if (!options.refusals.empty()) config["linux"]["seccomp"] = seccomp_of(options.refusals);
  return config.dump();
}

/// Returns the side that a program uses.
Fd open_terminal(Fd& master, unsigned short columns) {
  master = must(open_at(cwd, "/dev/ptmx", O_RDWR | O_NONBLOCK));
  REQUIRE(unlockpt(master.get()) == 0);
  Fd peer(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  REQUIRE(peer);
  const winsize size{terminal_rows, columns, 0, 0};
  REQUIRE(ioctl(peer.get(), TIOCSWINSZ, &size) == 0);
  return peer;
}

Files in_user(const std::string& name, const Files& files) {
  return files + Files{{rc_d + "user/contents.d/" + name, ""}};
}

}  // namespace

Container::Container(const Files& files, ContainerOptions options)
    : options_(on_chosen_platform(std::move(options))),
      name_(base_name(dir())),
      cleaner_(text("{0}; umount {1}/runtime/null-netns; rm -rf {1}", join(runtime({"delete", "--force", name_}), " "),
                    dir())) {
  build_image(files);
  write_files(dir(), {{"config.json", configuration(options_, dir() + "/journal")}});
  start();
}

void Container::build_image(const Files& files) const {
  run_or_fail(
      concatenate({"/bin/sh", "-ec", make_base_image, "-", root(), staged() + "/command/senary"}, options_.programs));
  for (const auto& tree : options_.trees) run_or_fail({"/bin/cp", "-a", "--remove-destination", tree + "/.", root()});
  write_files(root(), accounts + files);
  if (options_.platform == Platform::qemu) {
    utsname machine{};
    uname(&machine);
    const std::string qemu = from_debian("qemu-user-static", text("usr/bin/qemu-{}-static", &machine.machine[0]));
    run_or_fail({"/bin/sh", "-ec", emulate_senary, "-", root(), qemu});
  }
  // runc gives a tmpfs the mode of the directory that it covers.
  run_or_fail(
      {"/bin/sh", "-ec", text("cd {}; chmod 755 .; chmod {:o} run\n{}", root(), options_.run_mode, options_.prepare)});
}

Strings Container::runtime(const Strings& arguments) const {
  const std::string state = dir() + "/runtime";
  if (options_.platform != Platform::gvisor) return concatenate({"/usr/sbin/runc", "--root", state}, arguments);
  static const std::string runsc = from_debian("runsc", "usr/bin/runsc");
  return concatenate({runsc, "--root", state, "--network=none", "--ignore-cgroups", "--host-fifo=open"}, arguments);
}

void Container::start() {
  const std::string pid_file = dir() + "/pid";
  must(remove_file(cwd, pid_file));
  Fd in = must(open_at(cwd, "/dev/null", O_RDONLY));
  Fd out = must(open_at(cwd, dir() + "/output", O_WRONLY | O_CREAT | O_APPEND, 0644));
  if (options_.console == Console::terminal) {
    out = open_terminal(console_, options_.columns);
    in = must(duplicate(out));
  } else if (options_.console == Console::unread_pipe) {
    Pipe pipe = must(make_pipe());
    console_ = std::move(pipe.read);
    out = std::move(pipe.write);
  }
  runtime_ = must(spawn({.arguments = runtime({"run", "--bundle", dir(), "--pid-file", pid_file, name_}),
                         .redirections = {{in.get(), 0}, {out.get(), 1}, {out.get(), 2}},
                         .grouping = Grouping::own_session}));
  // runsc makes the file before it writes it.
  const auto has_pid = [&] { return inspect(cwd, pid_file).ignoring_error().st_size > 0; };
  for (const Instant deadline = now() + patience; !has_pid() && now() < deadline;) {
    if (exits_by(runtime_, now() + 5ms)) break;
  }
  if (!has_pid()) FAIL("no container was started: " << log());
  pid_ = std::stoi(must(read_file(cwd, pid_file, 32)));
}

Outcome Container::exec(Strings options, const std::string& commands) const {
  options.insert(options.begin(), "exec");
  return run_program(runtime(concatenate(options, {name_, "/bin/sh", "-ec", commands})));
}

Outcome Container::run(const std::string& commands) { return exec({}, commands); }

Outcome Container::run_as(uid_t user, const std::string& commands) {
  return exec({"--user", text("{0}:{0}", user)}, commands);
}

void Container::signal(int number) const {
  REQUIRE(runtime_ != 0);
  const Outcome outcome = run_program(runtime({"kill", name_, std::to_string(number)}));
  if (outcome.code != 0) FAIL(outcome.err << "\n" << read_file(cwd, dir() + "/output", SIZE_MAX).value_or(""));
}

int Container::wait() {
  REQUIRE(runtime_ != 0);
  // runc relays the console, and does not exit until it has passed everything on.
  if (options_.console == Console::unread_pipe) {
    if (!exits_by(pid_, now() + patience)) FAIL("the container is still running");
    console_.reset();
  }
  if (!exits_by(runtime_, now() + patience)) FAIL("the container is still running:\n" << log());
  return shell_exit_code(wait_for_child(std::exchange(runtime_, 0)));
}

int Container::stop() {
  signal(SIGTERM);
  return wait();
}

std::string Container::log() {
  const Fd output = must(open_at(cwd, dir() + "/output", O_RDWR | O_APPEND));
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; options_.console == Console::terminal && (size = read_some(console_, buffer)) > 0;)
    must(write_all(output, {buffer.data(), static_cast<size_t>(size)}, "output"));
  return must(read_file(cwd, dir() + "/output", SIZE_MAX));
}

void Container::await_log(const std::string& wanted) {
  const Instant deadline = now() + patience;
  while (log().find(wanted) == std::string::npos && now() < deadline) sleep_until(now() + 10ms);
  REQUIRE_THAT(log(), Contains(wanted));
}

void Container::type(std::string_view keys) const { must(write_all(console_, keys, "the terminal")); }

Files definition(const std::string& name, const std::string& type, const Files& files, std::string_view needs) {
  const std::string dir = rc_d + name + "/";
  Files made{{dir + "type", type + "\n"}};
  for (const auto& [path, content] : files) made[dir + path] = content;
  for (const auto& need : split(needs)) made[text("{}dependencies.d/{}", dir, need)] = "";
  return made;
}

Files longrun(const std::string& name, const Files& files, std::string_view needs) {
  return in_user(name, definition(name, "longrun", files, needs));
}

Files oneshot(const std::string& name, const Files& files, std::string_view needs) {
  return in_user(name, definition(name, "oneshot", files, needs));
}

std::string say(std::string_view line) { return text("sh -c \"echo {} >/journal\"", line); }

Files reporting_oneshot(std::string_view name) {
  return {{"up", say(text("+{}", name))}, {"down", say(text("-{}", name))}};
}

Files reporting_longrun(std::string_view name) {
  return {{"notification-fd", "3\n"},
          {"run", script(text("sleep 1000 &\ntrap 'kill $!; echo -{0} >/journal; exit' TERM\n"
                              "echo +{0} >/journal\necho >&3\nwait",
                              name))}};
}

}  // namespace senary::test
