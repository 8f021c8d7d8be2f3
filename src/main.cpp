#include "senary/commands/invocation_name.hpp"

int main(int argc, char** argv) { return senary::commands::run_as_invoked({argv, static_cast<size_t>(argc)}); }
