#pragma once

#include <functional>

#include "senary/client/waiting.hpp"
#include "senary/hermes/site.hpp"

namespace senary::hermes {

inline constexpr std::string_view slot_prefix = "gateway-";
/// Dot names, which no scanner takes up: of a slot that is being built, and of one that is being removed.
inline constexpr std::string_view unfinished_prefix = ".senary-new-";
inline constexpr std::string_view retired_prefix = ".senary-old-";

/// How long a command waits for another that is busy with the same slot.
inline constexpr Millis slot_patience = 30s;
inline constexpr Millis supervision_patience = 10s;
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
Result<Strings> list_slots(Site& site);

/// ENOENT if there is none. A link is refused.
Result<Slot> open_slot(Site& site, const std::string& entry);

/// Opens it once no other command is busy with it. EBUSY at the deadline.
Result<Slot> lock_slot(Site& site, const std::string& entry, Instant deadline = now() + slot_patience);

/// Whether the slot's name still leads to it.
bool is_in_place(Site& site, const Slot& slot);

/// Builds a slot under a dot name and renames it into place, locked. EEXIST if another command was faster.
Result<Slot> build_slot(Site& site, const std::string& profile, const Environment& variables, bool down);

/// Deletes an entry of the scan directory.
Result<> delete_entry(Site& site, const std::string& entry);

/// The directory of the slot's profile, in the home that the slot was made for.
Result<std::string> profile_directory_of(const Site& site, const Slot& slot);

/// Makes or removes `down`.
Result<> mark_down(Site& site, const Slot& slot, bool down);

/// Whether supervisors take commands for the slot and for its logger.
bool is_supervised(Site& site, const Slot& slot);

/// Waits for that, after a scan has been asked for.
Result<> await_supervision(Site& site, const Slot& slot, Instant deadline);

/// Waits until `condition` holds, testing it at each event of the service and, less and less often, in between:
/// a supervisor takes and drops its lock a moment apart from the event that says so. False at the deadline.
bool await_condition(const ServiceDir& service, const std::function<bool()>& condition, Instant deadline);

}  // namespace senary::hermes
