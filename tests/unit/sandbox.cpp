#include <cstring>

#include "senary/sandbox/arguments.hpp"
#include "senary/sandbox/container.hpp"
#include "senary/sandbox/sha256.hpp"
#include "support/test.hpp"

namespace senary::test {

using namespace sandbox;

namespace {

Settings plain() { return {.image = "box", .task = {"default", "default"}}; }

std::string line_for(const Settings& settings, Dialect dialect = {}) {
  return join(must(plan_creation(settings, dialect, "hermes-01234567")).arguments, " ");
}

}  // namespace

TEST_CASE("SHA-256 gives the standard's digests", "[sandbox]") {
  CHECK(sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

TEST_CASE("label values are Hermes's", "[sandbox]") {
  CHECK(label_value("a-Z_0.9") == "a-Z_0.9");
  CHECK(label_value("a/b c:caf\xC3\xA9") == "a_b_c_caf_");
  CHECK(label_value("") == "unknown");
  CHECK(label_value(std::string(70, 'x')) == std::string(63, 'x'));
  CHECK(Task{"t", "p"}.labels() == Labels{{"hermes-agent", "1"}, {"hermes-task-id", "t"}, {"hermes-profile", "p"}});
}

TEST_CASE("ids that collapse to one label share no container and no directory", "[sandbox]") {
  const std::string longest(63, 'x');
  const Strings ids{"a_b", "a/b", "a b", "", "unknown", ".", "/", longest, longest + "1", std::string(300, 'x')};
  for (const auto& one : ids) {
    const Task task{one, "p"};
    CHECK_THAT(task.directory_name(), Matches("[A-Za-z0-9_.-]{0,127}[A-Za-z0-9]"));
    CHECK_THAT(task.container_name("0"), Matches("hermes-[0-9a-f]{8}"));
    for (const auto& other : ids) {
      CAPTURE(one, other);
      CHECK(task.owns(Task{other, "p"}.labels()) == (one == other));
      CHECK(is_of_profile(Task{"t", other}.labels(), one) == (one == other));
      CHECK((task.directory_name() == Task{other, "p"}.directory_name()) == (one == other));
    }
  }
}

TEST_CASE("every container gets the hardened profile", "[sandbox]") {
  CHECK_THAT(line_for(plain()),
             StartsWith("run -d --init --name hermes-01234567 --label hermes-agent=1 --label hermes-profile=default "
                        "--label hermes-task-id=default") &&
                 EndsWith(" -w /workspace --cap-drop ALL --cap-add DAC_OVERRIDE --cap-add CHOWN --cap-add FOWNER "
                          "--cap-add SETUID --cap-add SETGID --security-opt no-new-privileges --pids-limit 256 "
                          "--tmpfs /tmp:rw,exec,nosuid,size=512m --tmpfs /var/tmp:rw,noexec,nosuid,size=256m "
                          "--tmpfs /run:rw,noexec,nosuid,size=64m --tmpfs /home:rw,exec,size=1024m "
                          "--tmpfs /root:rw,exec,size=1024m --tmpfs /workspace:rw,exec,size=10240m "
                          "--ipc=private --cgroupns=private box sleep infinity"));
}

TEST_CASE("under a memory limit, every tmpfs together leaves room for processes", "[sandbox]") {
  const auto total = [](const Settings& settings) {
    uint64_t sum = 0;
    const std::string line = line_for(settings);
    for (const char* key : {",size=", "--shm-size "}) {
      for (size_t at = 0; (at = line.find(key, at)) != std::string::npos; ++at)
        sum += std::stoul(line.substr(at + strlen(key)));
    }
    return sum;
  };
  Settings settings = plain();
  for (const auto& [limit, expected] : {std::pair{64U, 32U}, {128U, 96U}, {4096U, 3072U}, {65536U, 13184U}}) {
    settings.memory_mb = limit;
    CHECK(total(settings) == expected);
  }
  for (const char* size : {"128m", "0.125G", "131072kb", "134217728"}) {
    settings.engine_arguments = {"-m", size};
    CHECK(total(settings) == 96);
  }
}

TEST_CASE("limits and the engine's own arguments are passed on", "[sandbox]") {
  Settings settings = plain();
  settings.cpus = "0.5";
  settings.memory_mb = 512;
  settings.disk_mb = 2048;
  settings.no_network = true;
  settings.engine_arguments = {"--hostname", "h"};
  CHECK_THAT(line_for(settings), Contains("--cpus 0.5 --memory 512m --storage-opt size=2048m --network=none") &&
                                     EndsWith("--hostname h box sleep infinity"));
  settings.engine_arguments = {"--network", "none"};
  CHECK_THAT(line_for(settings), !Contains("--network=none"));
  settings.engine_arguments = {"--net=host"};
  CHECK_THAT(plan_creation(settings, {}, "n").error().message, Contains("contradicts"));
}

TEST_CASE("the host's user gets no capability, and owns the scratch mounts", "[sandbox]") {
  Settings settings = plain();
  settings.user = Owner{1000, 100};
  CHECK_THAT(line_for(settings), Contains("--user 1000:100") && !Contains("--cap-add") && !Contains("keep-id") &&
                                     Contains("/workspace:rw,exec,size=10240m,uid=1000,gid=100"));
  CHECK_THAT(line_for(settings, {.is_podman = true}), !Contains("keep-id") && Contains("size=10240m,U"));
  CHECK_THAT(line_for(settings, {.is_podman = true, .is_rootless = true}),
             Contains("--userns=keep-id") && Contains("size=10240m,U"));
}

TEST_CASE("an image's needs loosen nothing else", "[sandbox]") {
  Settings settings = plain();
  settings.needs = {.is_unprivileged = true,
                    .user = ImageUser{.owner = {.uid = 7, .gid = 8}, .home = "/home/a", .mounts_home = true},
                    .own_init = true};
  CHECK_THAT(line_for(settings), StartsWith("run -d --init=false ") &&
                                     Contains(" --cap-drop ALL --security-opt no-new-privileges --pids-limit 256 ") &&
                                     Contains(" /var/tmp:rw,noexec,nosuid,size=256m,uid=7,gid=8 ") &&
                                     Contains(" /run:rw,exec,nosuid,size=64m,uid=7,gid=8 ") &&
                                     Contains(" /home/a:rw,exec,size=1024m,uid=7,gid=8 "));
  settings.volumes = {{"/homes", "/home"}};
  CHECK_THAT(line_for(settings), !Contains("/home/a"));
  settings.volumes.clear();
  settings.engine_arguments = {"--mount", "type=tmpfs,dst=/home/a"};
  CHECK_THAT(line_for(settings), !Contains("--tmpfs /home/a"));
}

TEST_CASE("an option among the engine's arguments is found in every spelling, and the last wins", "[sandbox]") {
  Settings settings = plain();
  for (const char* line : {"-u a", "-ua", "-u=a", "--user a", "--user=a", "-u b --user a --userns=host"}) {
    CAPTURE(line);
    settings.engine_arguments = split(line);
    CHECK(settings.engine_option("--user -u") == "a");
    CHECK_FALSE(settings.engine_option("--entrypoint"));
  }
}

TEST_CASE("a volume on exactly /workspace wins over the other sources", "[sandbox]") {
  Settings settings = plain();
  settings.kept_files = "/kept";
  CHECK_THAT(line_for(settings),
             Contains("-v /kept/home:/root -v /kept/workspace:/workspace") && !Contains("--tmpfs /home"));
  settings.working_directory = "/here";
  settings.volumes = {{"/data", "/workspace/data", "ro"}};
  CHECK_THAT(line_for(settings),
             Contains("-v /here:/workspace -v /data:/workspace/data:ro") && !Contains("/kept/workspace"));
  settings.volumes = {{"/data", "/workspace"}};
  CHECK_THAT(line_for(settings), Contains("-v /kept/home:/root -v /data:/workspace --"));
  settings.kept_files.clear();
  CHECK_THAT(line_for(settings), !Contains("--tmpfs /workspace") && !Contains("/here"));
  settings.volumes.push_back({"/other", "/workspace"});
  CHECK_THAT(plan_creation(settings, {}, "n").error().message, Contains("two volumes"));
}

TEST_CASE("values stay out of the arguments, and names out of the engine's environment", "[sandbox]") {
  Settings settings = plain();
  settings.needs.entry_point = {"/entry", "-x"};
  settings.variables.set("GODEBUG", "secret\none");
  settings.variables.set("TOKEN", "secret-two");
  const Creation creation = must(plan_creation(settings, {}, "n"));
  CHECK_THAT(join(creation.arguments, " "),
             Contains("-e SENARY_ENV_GODEBUG --env-file /dev/stdin --entrypoint sh box -c ") &&
                 EndsWith(" sh /entry -x sleep infinity") && !Contains("secret"));
  CHECK(creation.variables.parcels.entries() == Strings{"SENARY_ENV_GODEBUG=secret\none"});
  CHECK(creation.variables.file == "TOKEN=secret-two\n");
}

TEST_CASE("a container that --fresh has replaced is not taken up again", "[sandbox]") {
  std::vector<Container> all{{.id = "old", .state = "running", .created_at = WallTime(1s)},
                             {.id = "new", .state = "exited", .created_at = WallTime(2s)}};
  sort_by_preference(all);
  CHECK(all[0].id == "old");
  all[1].labels[label::fresh] = std::string("1");
  sort_by_preference(all);
  CHECK(all[0].id == "new");
}

TEST_CASE("volumes are made absolute, or refused with the cause", "[sandbox]") {
  const auto parsed = [](const char* given) {
    const auto volume = parse_volume(given, {"/here", "/home/me"});
    return volume ? must(volume_argument(*volume)) : volume.error().message;
  };
  CHECK(parsed("./a:/workspace/") == "/here/a:/workspace");
  CHECK(parsed("~/a b://x/./y:ro") == "/home/me/a b:/x/y:ro");
  CHECK(parsed("cache:/cache") == "cache:/cache");
  CHECK_THAT(parsed("/a"), Contains("no colon"));
  CHECK_THAT(parsed(":/b"), Contains("empty"));
  CHECK_THAT(parsed("/a:b"), Contains("not an absolute path"));
  CHECK_THAT(parsed("/a:/b/../c"), Contains("contains .."));
  CHECK_THAT(parsed("/a:/b:wr"), Contains("'wr' is not"));
  CHECK_THAT(parsed("/a:/b:ro:x"), Contains("too many"));
}

TEST_CASE("both engines' times are read, and a zero time is none", "[sandbox]") {
  const WallTime expected(1'700'000'000s + 500ms);
  CHECK(parse_time("2023-11-14T22:13:20.5Z") == expected);
  CHECK(parse_time("2023-11-14T23:43:20.500000000+01:30") == expected);
  CHECK(parse_time("2023-11-14T14:13:20-08:00") == expected - 500ms);
  for (const char* none : {"0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "", "soon", "2023-11-14T22:13:20"})
    CHECK_FALSE(parse_time(none));
}

TEST_CASE("only a profile's own containers that are known to have exited long ago are reapable", "[sandbox]") {
  const auto reapable = [](const char* state, const char* profile, const char* finished) {
    const auto all = must(parse_containers(text(R"([{{"Id": "1", "State": {{"Status": "{}", "FinishedAt": {}}},
      "Config": {{"Env": null, "Labels": {{"hermes-agent": "1", "hermes-profile": "{}"}}}}}}])",
                                                state, finished, profile)));
    return is_reapable(all.at(0), "mine", WallTime(1'700'000'000s));
  };
  const char* long_ago = R"("2020-01-01T00:00:00Z")";
  CHECK(reapable("exited", "mine", long_ago));
  CHECK_FALSE(reapable("exited", "other", long_ago));
  for (const char* state : {"running", "paused", "restarting", "created"})
    CHECK_FALSE(reapable(state, "mine", long_ago));
  for (const char* finished : {R"("2024-01-01T00:00:00Z")", R"("0001-01-01T00:00:00Z")", "null", "7"})
    CHECK_FALSE(reapable("exited", "mine", finished));
  for (const char* garbage : {"", "{}", "[1]", "[{\"Id\": 1}]"}) CHECK_FALSE(parse_containers(garbage));
}

}  // namespace senary::test
