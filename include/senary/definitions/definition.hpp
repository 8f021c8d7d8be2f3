#pragma once

#include "senary/definitions/findings.hpp"
#include "senary/sys/clock.hpp"
#include "senary/sys/fd.hpp"
#include "senary/sys/strings.hpp"

namespace senary::definitions {

enum class Type { longrun, oneshot, bundle };

/// A name that a definition mentions, and the file that mentions it.
struct Reference {
  std::string name;
  std::string path;
};

/// One directory of s6-rc.d, as written.
struct Definition {
  std::string name;
  /// Empty for those that senary provides.
  std::string dir = {};
  Type type = Type::bundle;
  bool essential = false;
  /// `senary add` has written it, so the launcher runs it.
  bool is_added = false;
  std::vector<Reference> contents = {};
  std::vector<Reference> dependencies = {};
  std::vector<Reference> after = {};
  bool is_manual = false;
  Millis timeout_up = 0ms;
  Millis timeout_down = 0ms;
  Strings up = {};
  Strings down = {};
  Strings reload = {};
  /// A oneshot's `run-as`, as written. Its `down` may have to run when the definition is gone.
  std::string run_as = {};
  /// The variable that a oneshot's `condition-env` names.
  std::string condition = {};
  /// The failure of a oneshot's `up` stops the container.
  bool is_critical = false;
  std::string producer_for = {};
  Strings consumer_for = {};
  std::string pipeline_name = {};
  /// How many copies a longrun asks for. It stays set in the bundle that `expand_instances` makes of that longrun.
  std::optional<unsigned> instances = std::nullopt;
  /// Which copy this is, from 1; 0 for an ordinary service.
  unsigned instance = 0;
};

/// Reads one definition, adding all that is wrong with it to `findings`. If its type is unknown, it is an empty bundle.
Definition read_definition(const std::string& dir, Findings& findings);

namespace builtin {
inline constexpr const char* fix_attrs = "fix-attrs";
inline constexpr const char* cont_init = "legacy-cont-init";
inline constexpr const char* legacy_services = "legacy-services";
inline constexpr const char* top = "top";
}  // namespace builtin

/// Where an image keeps its definitions and scripts.
struct Sources {
  /// /etc, or the directory of S6_RUNTIME_PROFILE.
  std::string etc;
  /// S6_RUNTIME_BUNDLEDIR, which alone defines `user` and `user2` if it is set.
  std::string bundle_dir = {};
  /// What goes before /package, for an image that is seen from outside. The two paths above include it already.
  std::string root = {};
  /// With 1, a longrun that asks for no copies can still be examined.
  unsigned least_instances = 0;
};

/// The sources that the container's variables choose.
Sources configured_sources();

/// In s6-rc.d, the part of a change that is not in its place yet. A directory in it stands for the definition of that
/// name, which joins `user` unless it is a logger or has `unlisted_mark`. A file in it says that there is no such
/// definition, and that no bundle has it.
inline constexpr const char* pending_directory = ".senary-pending";
inline constexpr const char* unlisted_mark = ".senary-unlisted";

/// The same for an image that lies at `root`, which is empty for our own. A longrun has at least one copy there.
Sources sources_of_image(const std::string& root);

/// Where `user` and `user2` may be, besides s6-rc.d.
std::string bundles_directory(const Sources& sources);
std::string services_directory(const Sources& sources);

/// Keeps `senary add` from changing the definitions while they are read, for as long as the result is open.
Fd lock_for_reading(const Sources& sources);

/// The directories that may hold definitions. Some need not exist.
Strings source_directories(const Sources& sources);

/// The image's definitions, and those that every boot has: `base`, `top`, `user`, `user2` and the legacy stages.
/// Under /package/admin/s6-overlay*/etc/s6-rc/sources, an image may add to the members and dependencies of those.
std::vector<Definition> read_definitions(const Sources& sources, Findings& findings);

}  // namespace senary::definitions
