#include <fnmatch.h>

#include <algorithm>

#include "senary/account/database.hpp"
#include "senary/account/owning.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/trust.hpp"

namespace senary::commands {
namespace {

constexpr size_t largest_file = 1 << 20;
constexpr int most_links = 40;

/// One line of a file.
struct Rule {
  std::string pattern;
  ChownPolicy policy;
};

/// The parts before and after the first `separator`.
std::pair<std::string_view, std::string_view> cut(std::string_view word, char separator) {
  const size_t at = std::min(word.find(separator), word.size());
  return {word.substr(0, at), word.substr(std::min(at + 1, word.size()))};
}

/// `ACCOUNT` or `USER:GROUP`, then optionally `,UID:GID` to stand in for a name that is unknown.
Result<Owner> parse_owner(std::string_view field) {
  const auto [who, spare] = cut(field, ',');
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  if (who != field) {
    const auto [spare_uid, spare_gid] = cut(spare, ':');
    uid = parse_id(spare_uid);
    gid = parse_id(spare_gid.empty() ? "0" : spare_gid);
    if (!uid || !gid) return failure(EINVAL, "the fallback {} is not UID:GID in numbers", quote(spare));
  }
  const auto [user, group] = cut(who, ':');
  const auto account = AccountFiles().account(user);
  if (!account && !account.failed_with(ENOENT)) return account.error();
  if (account) uid = account->uid;
  if (user == who) {
    if (account) gid = account->gid;
  } else {
    const auto found = AccountFiles().group(group);
    if (!found && !found.failed_with(ENOENT)) return found.error();
    if (!account && parse_id(user)) uid = parse_id(user);
    if (found || parse_id(group)) gid = found ? found->gid : *parse_id(group);
  }
  if (!uid) return failure(ENOENT, "unknown user {}; numbers are written UID:GID", quote(user));
  if (!gid) return failure(ENOENT, "unknown group {}", quote(group));
  return Owner{.uid = *uid, .gid = *gid};
}

Result<mode_t> parse_mode(std::string_view field) {
  const auto mode = parse_unsigned(field, 07777, 8);
  if (!mode) return failure(EINVAL, "{} is not a mode in octal, such as 0644", quote(field));
  return static_cast<mode_t>(*mode);
}

Result<Rule> parse_rule(const Strings& fields, bool hidden_too) {
  if (fields.size() < 4 || fields.size() > 5) {
    return failure(EINVAL, "expected the 5 fields PATH RECURSE ACCOUNT FMODE DMODE, not {}", fields.size());
  }
  if (fields[1] != "true" && fields[1] != "false") {
    return failure(EINVAL, "RECURSE must be true or false, not {}", quote(fields[1]));
  }
  Rule rule{.pattern = fields[0], .policy = {.owner = {}, .skips_dot_files = !hidden_too, .enters_mounts = true}};
  rule.policy.extent = fields[1] == "true" ? Extent::tree : Extent::entry;
  rule.policy.owner = TRY(parse_owner(fields[2]));
  rule.policy.file_mode = TRY(parse_mode(fields[3]));
  if (fields.size() == 5) rule.policy.directory_mode = TRY(parse_mode(fields[4]));
  return rule;
}

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

/// The paths that a shell's pattern matches. It only reads names, so it may follow links. glob(3) would bring in NSS.
Strings expand(const std::string& pattern) {
  Strings paths{pattern.starts_with('/') ? "" : "."};
  for (const auto& step : split(pattern, "/")) {
    Strings longer;
    for (const auto& path : paths) {
      for (const auto& name : has_wildcard(step) ? list_directory(cwd, path + '/').ignoring_error() : Strings{step}) {
        if (name == step || fnmatch(step.c_str(), name.c_str(), FNM_PERIOD) == 0) longer.push_back(path + '/' + name);
      }
    }
    paths = std::move(longer);
  }
  std::erase_if(paths, [&](const std::string& path) {
    return pattern.ends_with('/') ? !is_directory(cwd, path) : !exists(cwd, path, Links::refuse);
  });
  return paths;
}

/// Follows the links at the end of `path` that only root can have made. `origin` is FILE:LINE.
Result<> fix_path(const Rule& rule, std::string path, const std::string& origin, Problems& problems) {
  for (int links = 0; links <= most_links; ++links) {
    const std::string name(base_name(path).empty() ? "." : base_name(path));
    const std::string parent = dir_name(path);
    const Fd dir = TRY(reach_directory(parent));
    const FileInfo info = TRY(inspect(dir, name, Links::refuse));
    if (S_ISDIR(info.st_mode) && !rule.policy.directory_mode)
      return failure(EISDIR, "it is a directory, and the line gives no DMODE");
    if (!S_ISLNK(info.st_mode)) {
      chown_entry(dir, name, text("{}: {}", origin, path), rule.policy, problems);
      return {};
    }
    if (other_writers_of(info).any() || other_writers_of(TRY(inspect(dir))).any()) {
      if (has_wildcard(rule.pattern)) return {};
      return failure(ELOOP, "it is a symbolic link that another user may have planted; give the real path");
    }
    const std::string target = TRY(read_link(dir, name));
    path = target.starts_with('/') ? target : parent + '/' + target;
  }
  return failure(ELOOP, "it leads through too many symbolic links (more than {})", most_links);
}

/// Returns whether there was no problem.
bool apply_rule(const Rule& rule, const std::string& origin) {
  Strings paths = has_wildcard(rule.pattern) ? expand(rule.pattern) : Strings();
  if (paths.empty()) paths.push_back(rule.pattern);
  Problems problems;
  for (const auto& path : paths) problems.note(text("{}: {}", origin, path), fix_path(rule, path, origin, problems));
  return problems.conclude(origin);
}

/// Returns whether every line was applied in full.
Result<bool> apply_file(const std::string& path, bool hidden_too) {
  const std::string content = TRY(clean_text(TRY(read_file(cwd, path, largest_file)), path));
  if (content.find('\0') != std::string::npos) return failure(EILSEQ, "{} is not text: it holds a NUL", path);
  bool all_applied = true;
  size_t number = 0;
  for (std::string_view rest = content, line; !rest.empty();) {
    std::tie(line, rest) = cut(rest, '\n');
    const std::string origin = text("{}:{}", path, ++number);
    Strings fields = split(line);
    fields.erase(std::find_if(fields.begin(), fields.end(), [](const auto& word) { return word[0] == '#'; }),
                 fields.end());
    if (fields.empty()) continue;
    const auto rule = parse_rule(fields, hidden_too);
    if (!rule) report::warning("{}: {}", origin, rule.error().message);
    if (!rule || !apply_rule(*rule, origin)) all_applied = false;
  }
  return all_applied;
}

Result<int> run(const Invocation& call) {
  const std::string hidden = TRY(container_variable("S6_FIX_ATTRS_HIDDEN")).value_or("");
  const bool hidden_too = parse_unsigned(trim(hidden)).value_or(0) != 0;
  int code = 0;
  for (const auto& path : call.operands) {
    const auto applied = apply_file(path, hidden_too);
    if (!report::check(applied) || !*applied) code = 1;
  }
  return code;
}

}  // namespace

constinit const Command senary_fix_attrs{
    .name = "senary fix-attrs",
    .summary = "Set owners and modes as the files of /etc/fix-attrs.d say",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::files,
    .details =
        "Each line is PATH RECURSE ACCOUNT FMODE DMODE. It follows no link that a user could have planted,\n"
        "and it goes on after a problem and then exits 1.",
    .run = run,
};

}  // namespace senary::commands
