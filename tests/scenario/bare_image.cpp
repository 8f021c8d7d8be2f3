#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("gateways run and survive a restart in an image with nothing but a static shell",
          "[bare][root][unsanitized]") {
  const Files files{{"opt/hermes/.venv/bin/hermes", script("echo gateway $2 >/journal; read x </never")},
                    {"opt/data/profiles/coder/SOUL.md", ""},
                    {"etc/cont-init.d/slots", script("senary delegate hermes; senary reconcile --boot")}};
  Container box(files, {.args = {"/init", "sh", "-c", "echo cmd >/journal; read x </never"}, .prepare = R"(
    find usr/bin -mindepth 1 ! -name senary ! -name with-contenv -delete; rm -rf lib lib64 usr/lib usr/lib64
    cp /bin/busybox usr/bin/sh; mkfifo -m 666 never; chown -R 10000:10000 opt/data)"});
  CHECK(box.journal() == "cmd");
  CHECK(box.run_as(hermes, "senary gateway register coder --start").code == 0);
  CHECK(box.journal() == "gateway coder");
  CHECK(box.stop() == 0);
  box.start();
  CHECK_THAT(box.journal(2), Contains("gateway coder"));
}

}  // namespace senary::test
