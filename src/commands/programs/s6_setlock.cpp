#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/lock.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'w', "exclusive", nullptr, "Take an exclusive lock (the default)"},
    {'r', "shared", nullptr, "Take a shared lock"},
    {'N', "wait", nullptr, "Wait for the lock (the default)"},
    {'n', "no-wait", nullptr, "Give up at once if the lock is taken"},
    {'t', "timeout", "MS", "Give up after this long (default 0: never)"},
    {'d', "descriptor", "FD", "Give the program the lock as this descriptor"},
});

Result<int> run(const Invocation& call) {
  const std::string& path = call.operands[0];
  const LockKind kind = call.last_of("rw", 'w') == 'r' ? LockKind::shared : LockKind::exclusive;
  const Millis timeout = TRY(call.duration("timeout", 0ms));
  const auto wanted = static_cast<int>(TRY(call.number("descriptor", 0)));

  // O_CREAT would refuse a directory, on which a shared lock can be taken.
  const int flags = (kind == LockKind::shared ? O_RDONLY : O_WRONLY) | (exists(cwd, path) ? 0 : O_CREAT);
  Fd file = TRY(open_at(cwd, path, flags | O_NONBLOCK, 0666));
  const int held = call.has("descriptor") ? wanted : file.get();
  // Moved first, because closing any descriptor of the file would release the lock.
  TRY(move_to(std::move(file), held));
  const bool waits = call.last_of("nN", 'N') == 'N';
  const auto locked = lock_for_process(held, kind, waits ? deadline_after(timeout) : now(), path);
  if (waits && locked.failed_with(EBUSY)) return fail(1, failure(EBUSY, "unable to lock {}: timed out", path));
  if (!locked) return fail(1, locked.error());
  return chain_load(call.operands_from(1));
}

}  // namespace

constinit const Command s6_setlock{
    .name = "s6-setlock",
    .summary = "Run a program that holds a lock on a file",
    .operands = "FILE PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details = "FILE is created if it is missing. Exits 1 if the lock cannot be had.",
    .run = run,
};

}  // namespace senary::commands
