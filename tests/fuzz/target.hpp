#pragma once

#include <map>

#include "senary/sys/strings.hpp"

/// Each target takes any bytes, and aborts if the code that it feeds them to breaks a promise.
namespace senary::fuzz {

void status(std::string_view input);
void history(std::string_view input);
void settings(std::string_view input);
void command_line(std::string_view input);
void definitions(std::string_view input);
void live(std::string_view input);
void log_script(std::string_view input);
void log_lines(std::string_view input);
void accounts(std::string_view input);
void gateway_state(std::string_view input);
void yaml(std::string_view input);
void script(std::string_view input);
void env_file(std::string_view input);
void probe(std::string_view input);
void schedule(std::string_view input);
void spec(std::string_view input);
void expansion(std::string_view input);
void syslog(std::string_view input);
void instances(std::string_view input);

[[noreturn]] void broken(const char* promise, const char* file, int line);

#define ENSURE(...) ((__VA_ARGS__) ? void() : senary::fuzz::broken(#__VA_ARGS__, __FILE__, __LINE__))

/// Removes from `rest` the part up to the next `separator`, and returns it.
std::string_view take(std::string_view& rest, char separator);

/// A directory that holds just these files, until the next call.
std::string directory_with(const std::map<std::string, std::string>& files);

}  // namespace senary::fuzz
