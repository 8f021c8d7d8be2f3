#include "support/sandbox_host.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("open refuses a sandbox that allows more than is asked for, and leaves it alone", "[sandbox][root]") {
  SandboxHost host;
  host.ok("mkdir data; touch image/second");
  host.make_image("second", "");
  const std::string id =
      host.ok("senary-sandbox open box --volume ./data:/data --env TOKEN=sesame --memory 256 --cpus 0.5");
  const std::string same = "box --volume ./data:/data --env TOKEN=sesame";
  const auto complaint = [&](const std::string& arguments) {
    const Outcome outcome = host.run("senary-sandbox open " + arguments);
    CHECK(outcome.code == 1);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, Contains("--fresh") && Contains("close --remove") && !Contains("sesame"));
    return outcome.err;
  };
  CHECK_THAT(complaint("second --volume ./data:/data --env TOKEN=sesame"), Contains("is of the image"));
  CHECK_THAT(complaint("box --volume ./data:/data:ro"), Contains("can write to") && Contains("has the variable TOKEN"));
  CHECK_THAT(complaint("box --env TOKEN=other"), Contains("/data on /data") && Contains("another value in TOKEN"));
  CHECK_THAT(complaint(same + " --memory 128 --cpus 0.25 --disk 9"), Contains("higher limit on memory") &&
                                                                         Contains("higher limit on processor") &&
                                                                         Contains("no limit on disk"));
  CHECK_THAT(complaint(same + " --keep-files -- --read-only"),
             Contains("does not keep /root") && Contains("other arguments"));
  CHECK(host.ok("senary-sandbox open " + same + " --memory 256 --cpus 0.5 2>&1") == id);
  host.ok("engine stop " + id + "; engine tag second box");
  CHECK_THAT(complaint(same), Contains("is of an earlier image"));
  CHECK(host.containers() == id);
}

TEST_CASE("what the engine's arguments bring is taken to be asked for, as long as they are the same",
          "[sandbox][root]") {
  SandboxHost host;
  const std::string more = R"( -- -v "$PWD/data:/data" -e A=1 --cap-add KILL)";
  const std::string id = host.ok("mkdir data; senary-sandbox open box" + more);
  CHECK(host.ok("senary-sandbox open box 2>&1" + more) == id);
  CHECK(host.run("senary-sandbox open box").code == 1);

  const std::string open = "senary-sandbox open box --task inputs -- --env-file file -e TOKEN";
  const std::string second = host.ok("echo A=1 >file; TOKEN=sesame " + open);
  CHECK(host.ok("TOKEN=sesame " + open) == second);
  CHECK_THAT(host.run(open).err, Contains("other arguments"));
  CHECK_THAT(host.run(": >file; TOKEN=sesame " + open).err, Contains("other arguments"));
}

TEST_CASE("a volume is known by where its source leads", "[sandbox][root]") {
  SandboxHost host(Files{{"etc/passwd", "root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home/agent:/bin/sh\n"}});
  host.make_image("user", "--change 'USER agent' --change 'VOLUME /var/cache'");
  const std::string open = "cd b; senary-sandbox open user --keep-files --volume ../link:/root";
  const std::string named = text(" --volume {}:/named", std::string(64, 'a'));
  const std::string id = host.ok("mkdir a b; ln -s a link; " + open + named);
  CHECK(host.ok(open + named + " 2>&1") == id);
  CHECK_THAT(host.run(open).err, Contains("on /named"));
  CHECK_THAT(host.run("ln -sfn b link; " + open + named).err, Contains("/a on /root"));
}

TEST_CASE("neither open nor reap brings back a sandbox that --fresh has replaced", "[sandbox][root]") {
  SandboxHost host;
  const std::string old = host.ok("senary-sandbox open box --env TOKEN=sesame");
  const std::string fresh = host.ok("senary-sandbox open box --fresh");
  host.inside("rm /bin/sleep");
  CHECK(host.ok("engine stop " + fresh + " >/dev/null; senary-sandbox reap --older-than 0").empty());
  CHECK(host.run("senary-sandbox exec true").code == 125);
  CHECK(host.ok("senary-sandbox open box --env TOKEN=sesame") != old);
  host.inside("true");
}

TEST_CASE("open tells of a value that the engine would alter, and of a network that is missing", "[sandbox][root]") {
  SandboxHost host;
  CHECK_THAT(host.run(R"sh(senary-sandbox open box --env "A=$(printf 'caf\351')")sh").err, Contains("not UTF-8"));
  host.make_image("labelled", "--change 'LABEL senary-task-digest=abc'");
  CHECK_THAT(host.run("senary-sandbox open labelled --no-network; senary-sandbox open labelled").err,
             Contains("although it has no network"));
}

TEST_CASE("a container that Hermes made is reused if it is no less confined", "[sandbox][root]") {
  SandboxHost host;
  const std::string id = host.make_hardened("default", "");
  CHECK(host.ok("senary-sandbox open box 2>&1") == id);
  host.make_hardened("wide", "--cap-add NET_RAW --pids-limit 1000 --pid host --init=false -e https_proxy=x");
  CHECK_THAT(host.run("senary-sandbox open box --profile wide").err,
             Contains("capabilities NET_RAW") && Contains("pids") && Contains("PidMode") && Contains("https_proxy"));
  host.make_hardened("user", "--user 1000 --group-add 6");
  CHECK_THAT(host.run("senary-sandbox open box --profile user").err, Contains("runs as '1000'") && Contains("groups"));
}

TEST_CASE("nothing of the host's settings reaches a sandbox, or the helper that looks at its user", "[sandbox][root]") {
  SandboxHost host(Files{{"etc/hosts", ""}});
  host.write({{"private/file", "sesame"},
              {"private/hosts", "10.0.0.1 sesame"},
              {"client/config.json", R"({"proxies": {"default": {"httpProxy": "sesame", "httpsProxy": "sesame"}}})"}});
  host.ok(R"(chmod -R a+rX private; echo "$PWD/private:/copied" >mounts.conf
    sed -i 's|--storage-driver|--default-mounts-file "$here/mounts.conf" &|' bin/engine
    sed -i "1a env_host = true\nenv = ['WORD=sesame', 'HOSTNAME=sesame']\nvolumes = ['$PWD/private:/mounted', '$PWD/private/file:/one', '$PWD/private:/root']\n\
devices = ['/dev/zero:/dev/extra']\npidns = 'host'\nbase_hosts_file = '$PWD/private/hosts'" containers.conf)");
  const std::string look =
      "env; cat /copied/file /mounted/file /one /root/file /etc/hosts 2>/dev/null; head -c 6 /dev/extra 2>/dev/null | "
      "tr -c x x; :";
  const std::string plain = host.ok("engine run --rm box sh -c '" + look + "'");
  REQUIRE_THAT(plain, Contains("sesame"));

  // The image's own shell runs in the helpers too, and one of those can write to the kept files.
  host.ok("rm image/bin/sh");
  host.write({{"image/bin/sh", "#!/bin/ash\nif cd /senary-kept/workspace 2>/dev/null; then { " + look +
                                   "; } >seen; fi; exec ash \"$@\""}});
  host.make_image("user", "--change 'USER agent'");
  const std::string open =
      "https_proxy=sesame OTHER=sesame senary-sandbox open user --keep-files --env http_proxy=mine";
  const std::string id = host.ok(open);
  for (int start = 0; start < 2; ++start) {
    CHECK_THAT(host.inside("set +e; cat /proc/1/environ; " + look),
               !Contains("sesame") && !Contains("xxxxxx") && Contains("http_proxy=mine") && Contains("localhost"));
    CHECK(host.inside("ls -d /proc/[0-9]* | wc -l").size() == 1);
    CHECK(host.ok("engine stop " + id + " >/dev/null; " + open) == id);
  }
  CHECK_THAT(host.read("kept/docker/default/workspace/seen"), Contains("PATH=") && !Contains("sesame"));
}

TEST_CASE("the engine gets no socket of a service manager's, and no descriptor", "[sandbox][root]") {
  SandboxHost host;
  host.ok(R"(sed -i '1a env >>"${0%/*}/seen"; ls -l /proc/$$/fd >>"${0%/*}/seen"' wrapper; touch listening
    export NOTIFY_SOCKET=$PWD/manager LISTEN_FDS=1 LISTEN_PID=1
    senary-sandbox open box 3<listening 7<listening; senary-sandbox exec true 3<listening)");
  CHECK_THAT(host.read("seen"),
             Contains("wrapper") && !Contains("NOTIFY_") && !Contains("LISTEN_") && !Contains("listening"));
}

}  // namespace senary::test
