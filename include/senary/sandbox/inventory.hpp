#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// The labelled containers that also have `labels`, in the order of preference.
Result<std::vector<Container>> list_containers(Engine& engine, const Labels& labels = {});

Result<std::vector<Container>> containers_of(Engine& engine, const Task& task);

/// ESRCH if it is gone.
Result<Container> inspect_container(Engine& engine, const std::string& id);

/// Gives it ten seconds to stop. One that is gone counts as removed.
Result<> stop_and_remove(Engine& engine, const Container& container);

}  // namespace senary::sandbox
