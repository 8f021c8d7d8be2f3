/* libyaml's configure script would give its version, which senary never asks for. */
#define YAML_VERSION_STRING ""
#define YAML_VERSION_MAJOR 0
#define YAML_VERSION_MINOR 0
#define YAML_VERSION_PATCH 0
