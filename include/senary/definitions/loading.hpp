#pragma once

#include "senary/definitions/graph.hpp"

namespace senary::definitions {

/// Reads the definitions and reports what is wrong with them. EINVAL if any of that is an error.
Result<Graph> load_graph(const Sources& sources);

/// EPERM if a user other than root and ourselves can change a definition, or what a link among them leads to. A boot
/// reads the image as it was built, but in a running container such a user may have been at work.
Result<> refuse_foreign_definitions(const Sources& sources);
/// The same for the scripts that count as part of a oneshot.
Result<> refuse_foreign_scripts(const Definition& definition);

/// The same for one file.
Result<> refuse_foreign_file(const std::string& path);

}  // namespace senary::definitions
