#include "senary/hermes/scan_directory.hpp"

#include "senary/client/scan_dir.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary::hermes {

Result<> prepare_scan_directory(const Release& release, const Identity& user) {
  const std::string& path = release.scan_path;
  if (path == root_scan_path || dir_name(path) != dir_name(root_scan_path)) return {};
  TRY(make_directories(cwd, path));
  const Fd dir = TRY(open_directory(cwd, path, Links::refuse));
  if (own_uid() == 0) TRY(set_owner(dir, {user.uid, user.gid}, path));
  if (!release.doubt.empty() || scanner_listens(dir).value_or(false)) return {};
  for (const auto& entry : TRY(list_directory(dir))) {
    if (const auto removed = remove_tree(dir, entry); !removed) return within(path, removed.error());
  }
  return {};
}

}  // namespace senary::hermes
