#include "senary/hermes/account_ids.hpp"

#include "senary/account/changes.hpp"
#include "senary/account/database.hpp"
#include "senary/account/rewriting.hpp"
#include "senary/sys/environment.hpp"

namespace senary::hermes {
namespace {

Result<std::optional<uint32_t>> requested_id(const char* kind, std::optional<std::string> value,
                                             std::initializer_list<const char*> variables) {
  std::string source = text("--{}", kind);
  for (const char* name : variables) {
    if (value || variable(name).empty()) continue;
    value = variable(name);
    source = name;
  }
  if (!value) return std::optional<uint32_t>();
  const auto id = parse_id(*value);
  if (id.value_or(0) != 0) return id;
  return failure(EINVAL, "{} is {}, which is {} {}; give a number from 1 to 4294967294, or leave it out", source,
                 quote(*value), id ? "root's" : "not a", kind);
}

}  // namespace

Result<NewIds> requested_ids(const std::optional<std::string>& uid, const std::optional<std::string>& gid) {
  NewIds ids;
  ids.uid = TRY(requested_id("uid", uid, {"HERMES_UID", "PUID"}));
  ids.gid = TRY(requested_id("gid", gid, {"HERMES_GID", "PGID"}));
  return ids;
}

Result<> remap_account(const std::string& user, NewIds ids) {
  const auto done = rewrite_accounts([&](const AccountTexts& texts) { return with_ids(texts, user, ids); });
  if (done) return {};
  return within(text("unable to remap {}", printable(user)),
                with_remedy(done.error(),
                            "make /etc writable (no --read-only, no mount on its files), build the image with these "
                            "ids, or unset HERMES_UID, HERMES_GID, PUID and PGID"));
}

}  // namespace senary::hermes
