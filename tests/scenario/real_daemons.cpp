// Debian's nginx, gunicorn, Celery and PostgreSQL, added with no option but a check, at the default timings.
#include "senary/sys/environment.hpp"
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Files files{{"srv/nginx.conf",
                   "daemon off; pid /tmp/nginx.pid; worker_processes 2; error_log stderr; user hermes; events {}\n"
                   "http { access_log off; server { listen 8080; return 200 ok; } }\n"},
                  {"var/lib/nginx/", ""},
                  {"etc/hosts", "127.0.0.1 localhost\n"},
                  // Debian's script looks for the package where it would be installed.
                  {"usr/bin/celery", "#!/usr/bin/python3\nimport celery.__main__\ncelery.__main__.main()\n"},
                  {"srv/web.py", R"(import time
def app(environ, respond):
    if environ["PATH_INFO"] == "/slow":
        print("busy", file=open("/journal", "w"), flush=True)
        time.sleep(1)
    respond("200 OK", [])
    return [b"ok"]
)"},
                  {"srv/tasks.py", R"(import pathlib, time, celery, celery.signals
folders = {name: "/tmp/queue" for name in ("data_folder_in", "data_folder_out", "control_folder")}
app = celery.Celery(broker="filesystem://", broker_transport_options=folders)
@app.task
def slow():
    print("busy", file=open("/journal", "w"), flush=True)
    time.sleep(2)
    print("done", file=open("/journal", "w"), flush=True)
@celery.signals.worker_ready.connect
def ready(**_):
    pathlib.Path("/tmp/ready").touch()
)"}};

/// A container whose service `d` is a daemon, either as it is or behind a shell.
class Daemon : public Container {
 public:
  /// `master` is the name of the daemon's first process.
  Daemon(const std::string& steps, const std::string& command, std::string master)
      : Container(files,
                  options(steps + (GENERATE(false, true) ? text(" -- sh -c '{}; true'", command) : " -- " + command))),
        master_(std::move(master)) {
    REQUIRE(journal() == "cmd");
  }

  /// Each returns once the daemon is ready again, and requires that no process of the old one is left.
  void restart() { replace("senary restart d"); }
  void kill_master() {
    replace(text("kill -9 $(pgrep -o -x {}); s6-svwait -d /run/service/d; s6-svwait -U /run/service/d", master_));
  }

  void stop_service() {
    ok("senary stop d");
    CHECK(run("pgrep -x " + master_).out.empty());
  }

 private:
  static ContainerOptions options(const std::string& steps) {
    const std::string tree(variable("SENARY_TEST_DAEMONS"));
    const std::string libraries = dir_name(run_program({"/bin/sh", "-c", "ls -d /usr/lib/*/libc.so.6"}).out);
    const std::string postgresql = run_program({"/bin/ls", tree + "/usr/lib/postgresql"}).out;
    return built(
        steps, {.env = {text("PATH=/command:/usr/bin:/d/usr/bin:/d/usr/sbin:/d/usr/lib/postgresql/{}/bin", postgresql),
                        "PYTHONPATH=/d/usr/lib/python3/dist-packages", "LD_LIBRARY_PATH=/d" + libraries},
                .directory = "/srv",
                .programs = {"/usr/bin/python3", "/usr/bin/pgrep"},
                .read_only_binds = {{"/d", tree}, {"/usr/lib", "/usr/lib"}, {"/usr/share", "/usr/share"}}});
  }

  void replace(const std::string& commands) {
    const std::string old = ok(text("pgrep -x {} | xargs", master_));
    REQUIRE(split(old).size() > 1);
    ok(commands);
    CHECK(ok(text("for pid in {}; do grep -s '^State:.[^Z]' /proc/$pid/status || :; done", old)).empty());
  }

  std::string master_;
};

}  // namespace

TEST_CASE("nginx is stopped, restarted, and replaced when its master is killed", "[daemons][root]") {
  Daemon nginx("senary add d --ready http://localhost:8080/", "nginx -e stderr -c /srv/nginx.conf", "nginx");
  nginx.restart();
  nginx.kill_master();
  nginx.ok("senary reload d; senary health");
  CHECK(nginx.ok("wget -qO- http://127.0.0.1:8080/") == "ok");
  CHECK_THAT(nginx.log(), !Contains("in use"));
  nginx.stop_service();
}

TEST_CASE("gunicorn finishes a request at a stop, is restarted, and is replaced when its master is killed",
          "[daemons][root]") {
  Daemon gunicorn("senary add d --user hermes --ready http://localhost:8080/", "gunicorn -b :8080 -w 2 web:app",
                  "gunicorn");
  gunicorn.restart();
  gunicorn.kill_master();
  CHECK_THAT(gunicorn.log(), !Contains("in use"));
  gunicorn.ok("wget -qO- http://127.0.0.1:8080/slow >/tmp/answer 2>&1 &");
  CHECK(gunicorn.journal() == "busy");
  gunicorn.stop_service();
  gunicorn.until("grep -x ok /tmp/answer");
}

TEST_CASE("Celery finishes a task at a stop, is restarted, and is replaced when its master is killed",
          "[daemons][root]") {
  Daemon celery("mkdir -m 777 /tmp/queue; senary add d --user hermes --ready file:/tmp/ready",
                "celery -A tasks worker -c 1 --without-mingle --without-gossip", "celery");
  celery.restart();
  celery.kill_master();
  celery.ok("s6-setuidgid hermes celery -A tasks call tasks.slow");
  CHECK(celery.journal() == "busy");
  celery.stop_service();
  CHECK(celery.rest_of_journal() == "done");
}

TEST_CASE("PostgreSQL keeps its rows through a restart, a killed master and a stop", "[daemons][root]") {
  Daemon postgres(
      "s6-setuidgid hermes initdb -N -A trust -U root -D /opt/data/db >/dev/null\n"
      "senary add d --user hermes --ready-cmd 'pg_isready -h /tmp -U root -d postgres'",
      "postgres -D /opt/data/db -k /tmp", "postgres");
  const std::string sql = "psql -h /tmp -At postgres -c ";
  postgres.ok(sql + "'create table t as select 42'");
  postgres.restart();
  postgres.kill_master();
  CHECK(postgres.ok(sql + "'table t'") == "42");
  postgres.stop_service();
  CHECK_THAT(postgres.ok("pg_controldata /opt/data/db | grep state"), EndsWith(" shut down"));
}

}  // namespace senary::test
