#pragma once

#include "senary/check/chain.hpp"
#include "senary/check/report.hpp"

/// What scripts expect of s6-overlay, beside its programs, and do not get from senary as it is set up.
namespace senary::check {

/// Looks at one program's arguments: for a search for s6-supervise, a read of the parent's name, or a path of v2.
std::optional<Obstacle> find_habit(const Call& call);

/// The same for a file that is read or written by a redirection.
std::optional<Obstacle> find_habit(const Word& file);

/// The same for a script in a language that is not parsed. It sees only a search for s6-supervise.
std::optional<Obstacle> find_habit(std::string_view content);

}  // namespace senary::check
