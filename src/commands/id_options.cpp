#include "senary/commands/id_options.hpp"

#include <grp.h>
#include <unistd.h>

#include <algorithm>

#include "senary/account/privileges.hpp"

namespace senary::commands {
namespace {

Result<uint32_t> id_in(std::string_view word, const char* kind) {
  const auto id = parse_id(word);
  if (!id) return usage_error("invalid {} {}: expected a number from 0 to 4294967294", kind, quote(word));
  return *id;
}

Result<> take(RequestedIds& request, char letter, const std::string& value) {
  if (letter == 'u') request.uid = TRY(id_in(value, "UID"));
  if (letter == 'g') request.gid = TRY(id_in(value, "GID"));
  if (letter == 'G') {
    auto& groups = request.groups.emplace();
    for (const auto& word : split(value, ",:; \t\r\n")) groups.push_back(TRY(id_in(word, "GIDLIST entry")));
  }
  return {};
}

}  // namespace

Result<RequestedIds> requested_ids(const Invocation& call, const Environment& environment) {
  RequestedIds request;
  for (const auto& given : call.options) {
    TRY(take(request, given.option->letter, given.value));
    if (given.option->letter != 'U') continue;
    for (const auto& [letter, name] : {std::pair('u', "UID"), std::pair('g', "GID"), std::pair('G', "GIDLIST")}) {
      const auto value = environment.get(name);
      if (!value) return usage_error("{} is not set", name);
      TRY(take(request, letter, *value));
    }
  }
  return request;
}

Result<> assume(RequestedIds request) {
  const auto& [uid, gid, groups] = request;
  const gid_t primary = gid != 0 ? gid : getegid();
  if (groups && std::count(groups->begin(), groups->end(), primary) == 0) request.groups->push_back(primary);
  if (uid != 0 && groups) return become({uid, primary, *groups, "", ""});
  if (groups && setgroups(groups->size(), groups->data()) != 0) return os_error("set the supplementary groups");
  if (gid != 0 && setresgid(gid, gid, gid) != 0) return os_error("set the gid to {}", gid);
  if (uid == 0) return {};
  if (setresuid(uid, uid, uid) != 0) return os_error("set the uid to {}", uid);
  // All that is left for this to do is to drop the capabilities and check the result.
  return become({uid, primary, current_groups(), "", ""});
}

}  // namespace senary::commands
