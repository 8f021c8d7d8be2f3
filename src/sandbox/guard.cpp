#include "senary/sandbox/guard.hpp"

#include <poll.h>

#include "senary/sandbox/variables.hpp"

namespace senary::sandbox {
namespace {

constexpr const char* guard_script =
#include "guard.inc"
    ;

constexpr Millis stop_timeout = 2s;

}  // namespace

Guard::Guard(Engine& engine, std::string container, std::string token, std::string user)
    : engine_(engine), container_(std::move(container)), token_(std::move(token)), user_(std::move(user)) {}

Guard::~Guard() { stop(); }

void Guard::stop() {
  if (client_ == 0) return;
  best_effort(write_all(orders_, "done\n", "to the guard"));
  orders_.reset();
  if (!engine_.await(client_, now() + stop_timeout)) discard(client_);
  client_ = 0;
}

Result<> Guard::start(const std::string& directory) {
  stop();
  Pipe in = TRY(make_pipe());
  Pipe out = TRY(make_pipe());
  const Fd null = TRY(open_at(cwd, "/dev/null", O_WRONLY));
  Strings arguments{"exec", "-i", "-w", "/"};
  if (!user_.empty()) arguments.insert(arguments.end(), {"--user", user_});
  // The script comes through stdin, so that a command's search of the process list finds none of its words.
  const char* loader = R"(while read -r l && [ "$l" != . ]; do s="$s$l$IFS"; done; eval "$s")";
  arguments.insert(arguments.end(), {container_, "sh", "-c", text("s=; {}", loader), token_, directory});
  client_ = TRY(engine_.start(arguments, {.arguments = {},
                                          .redirections = {{in.read.get(), 0}, {out.write.get(), 1}, {null.get(), 2}},
                                          .grouping = Grouping::own_session}));
  orders_ = std::move(in.write);
  answers_ = std::move(out.read);
  in = {};
  out = {};
  best_effort(write_all(orders_, text("{}.\n", guard_script), "to the guard"));
  const std::string answer = TRY(read_line());
  if (answer == "ready") return {};
  if (const std::string_view refusal = "refused: "; answer.starts_with(refusal))
    return failure(ENOENT, "unable to enter {} in the container: {}", quote(directory), answer.substr(refusal.size()));
  if (answer.starts_with("OCI runtime") && answer.find("executable file not found") == std::string::npos)
    return failure(EIO, "unable to start a process in the container: {}", trim(answer));
  return failure(ENOEXEC, "no shell could be started in the container");
}

Result<std::string> Guard::read_line() {
  std::string line;
  const Instant deadline = now() + query_timeout;
  for (char byte = 0; wait_for(answers_, POLLIN, deadline) != 0; line += byte) {
    if (read_some(answers_, {&byte, 1}) != 1 || byte == '\n' || line.size() > 65536) return line;
  }
  return failure(ETIMEDOUT, "the container did not answer within {} s", whole_seconds(query_timeout));
}

Result<std::set<std::string>> Guard::signal(std::string_view name) {
  // The command may have killed the first.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (client_ == 0 || attempt > 0) TRY(start());
    best_effort(write_all(orders_, text("{}\n", name), "to the guard"));
    Strings answer = split(read_line().value_or(""));
    if (answer.empty() || answer[0] != "left") continue;
    std::erase_if(answer, [](const std::string& word) { return !parse_unsigned(word); });
    return std::set(answer.begin(), answer.end());
  }
  return failure(EPIPE, "the shell in the container keeps being killed");
}

Strings guarded_prefix(const std::string& token, const Container& container) {
  // The pid is in the file's name, which takes no room.
  return {
      "sh", "-c",
      text(R"(true 2>/dev/null >/dev/shm/.{0}.$$; {1}export SENARY_EXEC={0}{2}; exec "$@")", token,
           unpacking_script(container.variables), container.has(label::supervised) ? R"( PATH="/command:$PATH")" : ""),
      "sh"};
}

}  // namespace senary::sandbox
