#include "senary/account/changes.hpp"

#include <unistd.h>

#include "senary/account/kept_groups.hpp"
#include "senary/account/rewriting.hpp"
#include "senary/sys/report.hpp"

namespace senary {

Error with_remedy(const Error& error, std::string_view for_read_only) {
  std::string_view remedy;
  if (error.code == EROFS) remedy = for_read_only;
  if (error.code == EBUSY) remedy = "try again when that process has ended";
  if (error.code == ENOSPC || error.code == EDQUOT) remedy = "free some space and try again";
  if (error.code == EACCES) remedy = "make /etc writable for root";
  if (geteuid() != 0 && (error.code == EACCES || error.code == EPERM || error.code == EROFS))
    remedy = "this needs root, so start the container without --user";
  return remedy.empty() ? error : failure(error.code, "{}; {}", error.message, remedy);
}

Result<> join_group_of(const std::string& user, const std::string& path) {
  const auto info = inspect(cwd, path);
  if (info.failed_with(ENOENT)) return {};
  const gid_t gid = TRY(info).st_gid;
  if (gid == 0) {
    report::warning("{} belongs to root's group (gid 0), which {} does not join; give it another group on the host",
                    path, user);
    return {};
  }
  const auto done = rewrite_accounts([&](const AccountTexts& texts) { return with_member(texts, user, gid); });
  if (done) return {};
  const auto kept = done.failed_with(EROFS) && geteuid() == 0 ? keep_membership(user, gid, path) : done.error();
  if (kept) return {};
  return within(text("unable to add {} to gid {}, the group of {}", printable(user), gid, path),
                with_remedy(kept.error(), "make /etc writable, or mount a tmpfs on /run"));
}

}  // namespace senary
