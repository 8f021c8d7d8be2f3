// Starts a service and waits until it is up, or ready if it announces that. Build it with:
//   g++ wait_for_service.cpp $(pkg-config --cflags --libs senary) -o wait_for_service
#include <cstdio>
#include <senary/client/waiting.hpp>

using namespace senary;

Result<Progress> start(const char* path) {
  const ServiceDir service = TRY(ServiceDir::open(path));
  return command_and_await(service, "u", service.notifies_readiness() ? Goal::ready : Goal::up, now() + 10s);
}

int main(int argc, char** argv) {
  const auto progress = start(argc > 1 ? argv[1] : ".");
  if (!progress) std::fprintf(stderr, "%s\n", progress.error().message.c_str());
  return progress && *progress == Progress::reached ? 0 : 1;
}
