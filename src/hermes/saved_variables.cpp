#include "senary/hermes/saved_variables.hpp"

#include <unistd.h>

#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"

namespace senary::hermes {
namespace {

// `hermes profile export` leaves out every file named `.env`, so even the one that is being written has that name.
constexpr const char* own_directory = ".senary";
constexpr const char* variables_file = ".senary/.env";
constexpr const char* draft_directory = ".senary/new";
constexpr const char* draft_file = ".senary/new/.env";
/// Where release 0.1.0 saves them, and what it leaves if it is killed meanwhile.
constexpr const char* old_file = ".senary-gateway.env";
constexpr const char* old_draft_file = ".senary-gateway.env.new";

constexpr size_t largest_file = size_t{1} << 20U;

Result<Environment> read_one(const std::string& profile_dir, const char* name) {
  const std::string path = text("{}/{}", profile_dir, name);
  const auto packed = read_file(cwd, path, largest_file);
  if (is_absent(packed)) return Environment();
  if (!packed) return packed.error();
  const Strings entries = unpack_strings(*packed);
  for (const std::string_view entry : entries) {
    const size_t equals = entry.find('=');
    if (equals > longest_name || !is_variable_name(entry.substr(0, equals))) {
      return failure(EINVAL, "{} has an entry that is not NAME=VALUE; remove the file and register again", path);
    }
  }
  return Environment::from(entries);
}

Result<> sync_file(FdView dir, const char* path) {
  const Fd file = TRY(open_at(dir, path, O_RDONLY));
  if (fsync(file.get()) != 0) return os_error("sync {}", path);
  return {};
}

/// Some file systems cannot sync a directory, and the rename has happened all the same.
Result<> move_into_place(FdView dir, const char* from) {
  TRY(rename_at(dir, from, variables_file));
  for (const char* changed : {own_directory, "."}) best_effort(sync_file(dir, changed));
  return {};
}

Result<> write_variables(FdView dir, const Environment& variables) {
  const std::string packed = pack_strings(variables.entries());
  if (packed.size() > largest_file) return failure(E2BIG, "the variables take more than 1 MiB");
  const auto written = [&]() -> Result<> {
    TRY(remove_file(dir, draft_file));
    if (packed.empty()) return remove_file(dir, variables_file);
    TRY(make_directories(dir, draft_directory, 0700));
    TRY(create_file(dir, draft_file, packed, 0600));
    TRY(sync_file(dir, draft_file));
    return move_into_place(dir, draft_file);
  }();
  best_effort(remove_file(dir, draft_file));
  unlinkat(dir, draft_directory, AT_REMOVEDIR);
  return written;
}

Result<> migrate(FdView dir, const std::string& profile_dir) {
  TRY(remove_file(dir, old_draft_file));
  const auto old = inspect(dir, old_file, Links::refuse);
  if (!old) return is_absent(old) ? Result<>() : old.error();
  if (S_ISREG(old->st_mode) && is_absent(inspect(dir, variables_file, Links::refuse))) {
    TRY(make_directories(dir, own_directory, 0700));
    return move_into_place(dir, old_file);
  }
  TRY(write_variables(dir, TRY(read_saved_variables(profile_dir))));
  return remove_file(dir, old_file);
}

}  // namespace

Result<Environment> read_saved_variables(const std::string& profile_dir) {
  // The old file is read first, so that a migration in between hides nothing.
  const Environment old = TRY(read_one(profile_dir, old_file));
  Environment variables = TRY(read_one(profile_dir, variables_file));
  // Where there are both, release 0.1.0 has written since the migration.
  variables.update(old);
  return variables;
}

Result<> save_variables(const std::string& profile_dir, const Environment& variables) {
  const auto dir = open_for_writing(profile_dir);
  if (is_absent(dir)) return {};
  if (!dir) return dir.error();
  auto saved = migrate(*dir, profile_dir);
  if (saved) saved = write_variables(*dir, variables);
  return saved ? saved : within(profile_dir, saved.error());
}

Result<> migrate_saved_variables(const std::string& profile_dir) {
  const auto has = [&](const char* name) { return exists(cwd, text("{}/{}", profile_dir, name), Links::refuse); };
  if (!has(old_file) && !has(old_draft_file)) return {};
  const auto moved = migrate(TRY(open_for_writing(profile_dir)), profile_dir);
  if (moved) return {};
  return failure(moved.error().code, "{}: {}; the variables stay in {}, which hermes profile export would pack",
                 profile_dir, moved.error().message, old_file);
}

}  // namespace senary::hermes
