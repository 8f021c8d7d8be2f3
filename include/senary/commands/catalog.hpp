#pragma once

#include "senary/cli/command.hpp"

namespace senary::commands {

// The build lists the files of src/commands/programs and src/commands/senary. Each defines the Command of its name.
#define COMMAND(symbol) extern const Command symbol;
#include "commands.inc"
#undef COMMAND

std::span<const Command* const> all();

/// The program of that name, or of that short name; nullptr if there is none.
const Command* find_program(std::string_view name);

/// Picks a command by the name that the executable was called by, else by its first arguments, and runs it.
int dispatch(std::span<char*> arguments);

}  // namespace senary::commands
