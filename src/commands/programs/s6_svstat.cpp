#include <sys/wait.h>

#include "senary/client/service_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'o', "output", "FIELDS", "Print these fields, separated by commas, in place of the sentence"},
    {'u', "up", nullptr, "The field up"},
    {'w', "wantedup", nullptr, "The field wantedup"},
    {'N', "normallyup", nullptr, "The field normallyup"},
    {'r', "ready", nullptr, "The field ready"},
    {'p', "pid", nullptr, "The field pid"},
    {'g', "pgid", nullptr, "The field pgid"},
    {'e', "exitcode", nullptr, "The field exitcode"},
    {'s', "signal", nullptr, "The field signal"},
    {'t', "updownfor", nullptr, "The field updownfor"},
    {'n', "numeric", nullptr, "In the sentence, give a signal by number"},
});

struct Facts {
  Status status;
  bool normally_up = true;

  bool has_ended() const { return !status.up() && !status.not_started_yet(); }
  int exit_code() const { return has_ended() && WIFEXITED(status.wait_status) ? WEXITSTATUS(status.wait_status) : -1; }
  int signal() const { return has_ended() && WIFSIGNALED(status.wait_status) ? WTERMSIG(status.wait_status) : -1; }
};

int64_t seconds_since(WallTime then) { return std::max<int64_t>(whole_seconds(wall_now() - then), 0); }

std::optional<std::string> field(std::string_view name, const Facts& facts) {
  const Status& status = facts.status;
  if (name == "up") return text("{}", status.up());
  if (name == "wantedup") return text("{}", status.want_up);
  if (name == "normallyup") return text("{}", facts.normally_up);
  if (name == "ready") return text("{}", status.pid != 0 && status.ready);
  if (name == "paused") return text("{}", status.pid != 0 && status.paused);
  if (name == "pid" || name == "pgid") return text("{}", status.up() ? status.pid : -1);
  if (name == "exitcode") return text("{}", facts.exit_code());
  if (name == "signal") return facts.signal() < 0 ? "NA" : signal_name(facts.signal());
  if (name == "signum") return text("{}", facts.signal());
  if (name == "updownsince") return stamp_label(status.changed_at);
  if (name == "readysince") return stamp_label(status.ready_at);
  if (name == "updownfor") return text("{}", seconds_since(status.changed_at));
  if (name == "readyfor") return text("{}", seconds_since(status.ready_at));
  return std::nullopt;
}

std::string sentence(const Facts& facts, bool numeric) {
  const Status& status = facts.status;
  std::string line;
  if (status.up()) {
    line = text("up (pid {0} pgid {0}) ", status.pid);
  } else if (status.not_started_yet()) {
    line = "down (not started yet) ";
  } else if (facts.signal() < 0) {
    line = text("down (exitcode {}) ", WEXITSTATUS(status.wait_status));
  } else {
    line = text("down (signal {}) ", numeric ? text("{}", facts.signal()) : signal_name(facts.signal()));
  }
  if (!status.not_started_yet()) line += text("{} seconds", seconds_since(status.changed_at));
  if (status.up() != facts.normally_up) line += facts.normally_up ? ", normally up" : ", normally down";
  if (status.up() && status.paused) line += ", paused";
  if (status.up() != status.want_up) line += status.want_up ? ", want up" : ", want down";
  if (status.ready && !status.not_started_yet()) line += text(", ready {} seconds", seconds_since(status.ready_at));
  return line;
}

Result<int> run(const Invocation& call) {
  Strings fields;
  for (const auto& [option, value] : call.options) {
    if (option->letter == 'n') continue;
    for (auto& name : split(option->letter == 'o' ? value : option->name, ",")) {
      if (!field(name, {})) return usage_error("invalid option field: {}", name);
      fields.push_back(std::move(name));
    }
  }
  const auto service = ServiceDir::open(call.operands[0]);
  if (!service && !service.failed_with(ENOENT)) return service.error();
  if (!service || !TRY(service->supervised())) {
    return fail(1, failure(0, "unable to read status for {}: s6-supervise not running", call.operands[0]));
  }
  const Facts facts{TRY(service->status()), !service->settings().flag("down")};
  for (auto& name : fields) name = *field(name, facts);
  TRY(print((fields.empty() ? sentence(facts, call.has("numeric")) : join(fields, " ")) + '\n'));
  return 0;
}

}  // namespace

constinit const Command s6_svstat{
    .name = "s6-svstat",
    .summary = "Print the state of a supervised service",
    .operands = "SERVICEDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = options,
    .details =
        "Fields: up, wantedup, normallyup, ready, paused, pid, pgid, exitcode, signal, signum,\n"
        "updownsince, readysince, updownfor, readyfor. Exits 1 if the service is not supervised.",
    .run = run,
};

}  // namespace senary::commands
