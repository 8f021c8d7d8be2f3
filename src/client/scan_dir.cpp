#include "senary/client/scan_dir.hpp"

#include <unistd.h>

#include "senary/container/run_directory.hpp"
#include "senary/protocol/control.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

constexpr const char* control_fifo = ".s6-svscan/control";

}  // namespace

Result<bool> scanner_listens(FdView scan_dir) {
  const auto opened = write_control(scan_dir, control_fifo, "");
  if (opened.failed_with(ENXIO) || opened.failed_with(ENOENT)) return false;
  if (!opened) return opened.error();
  return true;
}

Result<bool> control_scanner(FdView scan_dir, std::string_view letters, Millis patience) {
  const auto control = write_control(scan_dir, control_fifo, letters);
  if (control.failed_with(ENXIO) || control.failed_with(ENOENT)) return failure(ENXIO, "supervisor not listening");
  if (!control) return control.error();
  if (letters.find_first_of("aht") == std::string_view::npos || !is_senary_fifo(control->get())) return false;
  // The scanner acts on what it has read before it reads again. So once a harmless second letter, written after the
  // first ones were taken, has been taken too, the scan is over.
  const Instant deadline = now() + patience;
  return wait_until_read(*control, deadline) && write(control->get(), "z", 1) == 1 &&
         wait_until_read(*control, deadline);
}

Result<> tell_scanner(std::string_view letters, Millis patience) {
  TRY(control_scanner(TRY(enter_directory(cwd, run_path("service"))), letters, patience));
  return {};
}

}  // namespace senary
