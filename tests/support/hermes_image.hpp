#pragma once

#include "support/container.hpp"

namespace senary::test {

inline const std::string hermes_wrapper = "/opt/hermes/docker/main-wrapper.sh";
inline const std::string hermes_path =
    "/opt/hermes/bin:/opt/hermes/.venv/bin:/opt/data/.local/bin:/command:/usr/bin:/bin";

/// A stand-in for Hermes, which tells who ran it and how, and a CMD that stays.
inline const Files hermes_programs{
    {"opt/hermes/.venv/bin/hermes", script("echo \"$(id -u):$HOME:$*\" >/journal\n"
                                           "case $* in dashboard* | *'gateway run'*) exec sleep 1000 ;; esac")},
    {"usr/bin/stay", script("echo cmd >/journal; exec sleep 1000")},
};

/// The Hermes image with the add-on. HERMES_HOME is /opt/data unless `options` set it.
ContainerOptions hermes_image(ContainerOptions options = {}, const Strings& command = {"stay"});

/// The next lines of the journal, from processes that start together.
std::string sorted_journal(Place& place, size_t count);

/// Like `Place::ok`, as the user `hermes`.
std::string ok_as_hermes(Container& box, const std::string& commands);

}  // namespace senary::test
