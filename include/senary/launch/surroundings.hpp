#pragma once

#include "senary/account/privileges.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/launch/service_spec.hpp"

/// The steps that come before a program of a service: its variables, its user and its directory.
namespace senary::launch {

/// The container's working directory. Outside a container it is empty.
Result<std::string> working_directory();
/// Goes there, and returns it.
Result<std::string> enter_working_directory();

/// Whom root is to become. Nothing if `who` is empty or the caller is not root, which then stays who it is.
Result<std::optional<Identity>> user_to_become(const std::string& who);

/// Sets the variables of `--env`. One that cannot be had yet is left unset, and so is named if something asks for it.
void set_known_variables(const ServiceSpec& spec, Environment& environment);

/// The variables that are known before anything is started: the container's and, as far as those suffice, `--env`.
/// `with_files` adds the spec's files. It gets all the variables, and the result lacks those from other users' files.
Result<Environment> option_variables(const ServiceSpec& spec, Withheld* with_files = nullptr);

/// Fails if an `--env` refers to a name that is not going to be set. It reads no secret.
Result<> check_variables(const ServiceSpec& spec);

/// The spec with the variables in its options replaced, apart from `--env`.
Result<ServiceSpec> resolve(ServiceSpec spec);

/// Takes the steps in order: loads the variables and secrets, drops to the user, and enters the directory. Returns the
/// program's variables. The spec is resolved, and `user` is what `user_to_become` has made of its user.
Result<Environment> enter_surroundings(const ServiceSpec& spec, const std::optional<Identity>& user);

/// Makes a log directory if it is missing, and gives it to `who`. So that no link leads root astray, root first becomes
/// the user who owns something on the way; where others may write on the way, it becomes `who`, or else nobody.
Result<> prepare_log_directory(std::string dir, const std::string& who);

}  // namespace senary::launch
