#include "senary/commands/catalog.hpp"

int main(int argc, char** argv) { return senary::commands::dispatch({argv, static_cast<size_t>(argc)}); }
