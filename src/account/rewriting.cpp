#include "senary/account/rewriting.hpp"

#include <unistd.h>

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

constexpr size_t largest_file = size_t{64} << 20U;

Result<std::optional<std::string>> read_if_present(FdView etc, const char* name) {
  auto content = read_file(etc, name, largest_file);
  if (content.failed_with(ENOENT)) return std::optional<std::string>();
  return std::optional(TRY(content));
}

/// Without gshadow, which only root can read and which never decides whether there is something to do.
Result<AccountTexts> read_public(FdView etc) {
  AccountTexts texts;
  texts.passwd = TRY(read_if_present(etc, "passwd")).value_or("");
  texts.group = TRY(read_if_present(etc, "group")).value_or("");
  return texts;
}

std::string draft_name(const std::string& name) { return text(".{}.senary", name); }

/// Writes the next content of `name` beside it, once it is clear that a rename can put it in place.
Result<> write_draft(FdView etc, const std::string& name, const std::string& content) {
  const std::string draft = draft_name(name);
  TRY(remove_file(etc, draft));
  const auto old = inspect(etc, name, Links::refuse);
  if (!old && !old.failed_with(ENOENT)) return old.error();
  if (old && S_ISLNK(old->st_mode)) return failure(EROFS, "{} is a symbolic link and is not replaced", name);
  // A hard link cannot cross mounts, so this also finds a bind mount from the same file system.
  if (linkat(etc, name.c_str(), etc, draft.c_str(), 0) != 0 && errno == EXDEV)
    return failure(EROFS, "{} is a mount point and cannot be replaced", name);
  TRY(remove_file(etc, draft));

  const Fd file = TRY(open_at(etc, draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(write_all(file, content, draft));
  if (old) TRY(set_owner(file, {old->st_uid, old->st_gid}, draft));
  TRY(set_mode(file, old ? old->st_mode & 07777U : 0644, draft));
  if (fsync(file.get()) != 0) return os_error("sync {}", draft);
  return {};
}

Result<> store(FdView etc, const AccountTexts& before, const AccountTexts& after) {
  // An edit counts as done by what is in the last file that it changes, so this order lets a rerun finish it.
  std::vector<std::pair<std::string, const std::string*>> changed;
  if (after.gshadow && after.gshadow != before.gshadow) changed.emplace_back("gshadow", &*after.gshadow);
  if (after.group != before.group) changed.emplace_back("group", &after.group);
  if (after.passwd != before.passwd) changed.emplace_back("passwd", &after.passwd);

  auto stored = [&]() -> Result<> {
    for (const auto& [name, content] : changed) TRY(write_draft(etc, name, *content));
    for (const auto& [name, content] : changed) {
      const auto renamed = rename_at(etc, draft_name(name), name);
      if (!renamed) return renamed.failed_with(EBUSY) ? Error{EROFS, renamed.error().message} : renamed.error();
      fsync(etc);
    }
    return {};
  }();
  for (const char* name : {"gshadow", "group", "passwd"}) best_effort(remove_file(etc, draft_name(name)));
  return stored;
}

Result<Fd> take_lock(FdView etc, Millis patience) {
  Fd lock = TRY(open_regular(etc, ".pwd.lock", O_WRONLY | O_CREAT, Links::follow, 0600));
  TRY(lock_for_process(lock, LockKind::exclusive, now() + patience, ".pwd.lock"));
  return lock;
}

}  // namespace

Result<bool> rewrite_accounts(const AccountEditor& editor, const std::string& etc, Millis patience) {
  const auto in_etc = [&](auto result) { return result ? std::move(result) : within(etc, result.error()); };
  const Fd dir = TRY(open_directory(cwd, etc));
  AccountTexts before = TRY(in_etc(read_public(dir)));
  if (TRY(editor(before)).texts == before) return false;

  const Fd lock = TRY(in_etc(take_lock(dir, patience)));
  before = TRY(in_etc(read_public(dir)));
  before.gshadow = TRY(in_etc(read_if_present(dir, "gshadow")));
  const AccountEdit edit = TRY(editor(before));
  TRY(in_etc(store(dir, before, edit.texts)));
  for (const auto& warning : edit.warnings) report::warning("{}", warning);
  return edit.texts != before;
}

}  // namespace senary
