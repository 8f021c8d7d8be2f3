#pragma once

#include <optional>

#include "senary/sys/strings.hpp"

namespace senary {

/// The names under which execline is installed beside senary, with a space between them.
inline constexpr std::string_view execline_programs =
    "background backtick case cd define dollarat elgetopt elgetpositionals elglob eltest emptyenv envfile exec "
    "execline execline-cd execline-umask execlineb exit export fdblock fdclose fdmove fdreserve fdswap forbacktickx "
    "foreground forstdin forx getcwd getpid heredoc homeof if ifelse ifte ifthenelse importas loopwhilex multidefine "
    "multisubstitute pipeline piperw posix-cd posix-umask redirfd runblock shift trap tryexec umask unexport wait "
    "withstdinas";

/// The command that gives `arguments` to the execlineb beside this executable, if there is one. A script finds
/// execline's programs on PATH, so the command puts their directory there if it is missing.
std::optional<Strings> own_execlineb(const Strings& arguments);

}  // namespace senary
