#pragma once

#include "senary/client/service_dir.hpp"
#include "senary/hermes/deployment.hpp"

namespace senary::hermes {

inline constexpr std::string_view slot_prefix = "gateway-";
/// Dot names, which no scanner takes up: of a slot that is being built, and of one that is being removed.
inline constexpr std::string_view unfinished_prefix = ".senary-new-";
inline constexpr std::string_view retired_prefix = ".senary-old-";

/// How long a command waits for another that is busy with the same slot. It outlasts the slowest stop.
inline constexpr Millis slot_lock_timeout = 70s;
inline constexpr Millis supervision_timeout = 10s;
/// How many slots a command holds open at a time.
inline constexpr size_t slots_at_once = 200;

/// An open slot. A lock on it lasts as long as the object.
struct Slot {
  /// Its name in the scan directory.
  std::string entry;
  ServiceDir service;
  /// Whose rights change its files, and whose rights control it. Hermes's own hooks may leave either to root.
  uid_t owner = 0;
  uid_t controller = 0;

  std::string profile() const { return entry.substr(slot_prefix.size()); }
  /// The home that senary made it for. Nothing if someone else made it.
  std::optional<std::string> home() const;
  /// The same, but a shortage or a refusal is an error rather than a slot of someone else's.
  Result<std::optional<std::string>> read_home() const;
};

std::string slot_entry(std::string_view profile);

/// The profiles that have a slot, in byte order.
Result<Strings> list_slots(Deployment& deployment);

/// ENOENT if there is none. A link is refused.
Result<Slot> open_slot(Deployment& deployment, const std::string& entry);

/// Opens it once no other command is busy with it. EBUSY at the deadline.
Result<Slot> lock_slot(Deployment& deployment, const std::string& entry, Instant deadline = now() + slot_lock_timeout);

/// Whether the slot's name still leads to it.
bool is_in_place(Deployment& deployment, const Slot& slot);

/// Builds a slot under a dot name and renames it into place, locked. EEXIST if another command was faster.
Result<Slot> build_slot(Deployment& deployment, const std::string& profile, const Environment& variables, bool down);

/// Deletes an entry of the scan directory.
Result<> delete_entry(Deployment& deployment, const std::string& entry);

/// The directory of the slot's profile, in the home that the slot was made for.
Result<std::string> profile_directory_of(const Deployment& deployment, const Slot& slot);

/// Makes or removes `down`.
Result<> mark_down(Deployment& deployment, const Slot& slot, bool down);

/// Whether supervisors take commands for the slot and for its logger.
bool is_supervised(Deployment& deployment, const Slot& slot);

/// Waits for that, after a scan has been asked for.
Result<> await_supervision(Deployment& deployment, const Slot& slot, Instant deadline);

}  // namespace senary::hermes
