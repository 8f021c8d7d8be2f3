#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

struct Example {
  const char* commands;
  /// With `$?` of the last command on a line of its own, unless that is 0.
  const char* output;
};

constexpr auto examples = std::to_array<Example>({
    {R"(s6-echo 'a\n' -n; s6-echo -n -s, a b; s6-echo -- -n; s6-echo - x)", "a\\n -n\na,b-n\n- x"},
    {"s6-echo -e a", "100"},
    {"s6-echo a >/dev/full", "111"},
    {"for p in '' / a/ /a/b -x; do s6-basename -- \"$p\"; done; s6-basename -n a/b.c .c; s6-basename .c .c",
     ".\n/\na\nb\n-x\nb.c"},
    {"for p in '' / a/ /a /a/b/; do s6-dirname -- \"$p\"; done; s6-dirname -n a/b; echo .", ".\n/\n.\n/\n/a\na."},
    {"s6-env -i B=1 A=2; A=1 s6-env A=x=y sh -c 'echo $A'", "B=1\nA=2\nx=y"},
    {"s6-env absent", "127"},
    {"for o in -nd, \"-d ''\" -0; do eval s6-env -i B=1 A=22 s6-printenv $o | tr '\\0' @; echo; done",
     "B=1,A=22\n3:B=1,4:A=22,\nB=1@A=22@"},
    {"s6-env -i A=1 B= s6-dumpenv e; s6-env -i A=2 s6-dumpenv -Nm 700 f; stat -c '%n %a' e f; stat -c '%n %s' e/* f/*",
     "e 755\nf 700\ne/A 1\ne/B 0\nf/A 2"},
    {"touch f; s6-dumpenv f", "111"},
    {"s6-sleep 0; s6-sleep -m 1 s6-echo then", "then"},
    {"s6-maximumtime 100 s6-sleep 1000", "99"},
    {"s6-sleep 0.5", "100"},
    {"s6-true -x && s6-false -x", "1"},
    {"echo a >f; echo b | s6-cat f -n", "b"},
    {"mkdir d; touch d/b d/B d/.h d/_; for o in '' -a -A -xb; do echo $(s6-ls $o d); done; s6-ls -0 d | tr '\\0' @",
     "B _ b\n.h B _ b\n. .. .h B _ b\nB _\nB@_@b@"},
    {"s6-ls absent", "111"},
    {R"(printf 'b\nB\n_\n c\nb' >f; for o in '' -r -u -b -f -fu; do s6-sort $o <f | tr '\n' ,; echo; done)",
     " c,B,_,b,b,\nb,b,_,B, c,\n c,B,_,b,\nB,_,b,b, c,\n c,_,b,B,b,\n c,_,b,"},
    {R"(printf 'b\0a\nz\0' | s6-sort -0 | tr '\0' @)", "a\nz@b@"},
    {R"(printf 'a\na\n' | s6-sort -c && echo sorted; printf 'a\na\n' | s6-sort -cu)", "sorted\n1"},
    {"s6-expr -5 + 1; s6-expr 007; s6-expr 9 '<' 10; s6-expr '(' 1 + 2 ')' '*' 3; s6-expr 1 - 1", "-4\n7\n1\n9\n0\n1"},
    {"s6-expr a : a", "2"},
    {"s6-mkdir -v a; s6-mkdir -pm 770 b/c a; s6-mkdir -m 1777 -- -t; stat -c %a a b b/c ./-t", "755\n770\n770\n1777"},
    {"mkdir a; s6-mkdir a b; echo $?; ls; ln -s absent l; s6-mkdir -p l", "111\na\nb"},
    {"s6-mkfifo a; s6-mkfifo -m 711 -- -b; stat -c '%a %F' a ./-b; s6-mkfifo a", "666 fifo\n600 fifo\n111"},
    {"s6-touch - -a b; ls; s6-touch absent/x", "-\n-a\nb\n111"},
    {"mkdir -m 2755 d; touch ./-f g; s6-chmod 700 d; s6-chmod 4711 -f g; stat -c %a d ./-f g; s6-chmod u+x g",
     "700\n4711\n644\n100"},
    {"touch f g; ln -s f l; s6-chown -u 7 l; UID=3 GID=4 s6-chown -U -g 5 g; stat -c %u:%g f g l; s6-chown -U f",
     "7:0\n3:5\n0:0\n100"},
    {"mkdir d e; s6-ln -s d l; s6-ln -s x l; s6-ln -sfn e l; readlink l; readlink d/x; s6-ln -s x d", "e\nx\n1"},
    {"touch f; ln -s f s; s6-ln -L s a; s6-ln s b; s6-ln -f f a; stat -c '%n %h' $(ls -A); s6-ln f a absent",
     "a 2\nb 2\nf 2\ns 2\n2"},
    {"mkdir -p d/e kept; touch kept/f ./-r; ln -s ../kept d/l; s6-rmrf d -r absent; find .", ".\n./kept\n./kept/f"},
    {"s6-maximumtime 0 sh -c 'exit 3'; echo $?; s6-maximumtime 0 sh -c 'kill $$'", "3\n111"},
    {"s6-pause -tp 10,12 & until grep -q 'SigIgn.*4a0.$' /proc/$!/status; do sleep 0.01; done; kill $!; kill -HUP $!;"
     "wait $!",
     "129"},
});

const Strings tools{"cat", "chmod", "expr", "mkdir", "mkfifo", "rm", "touch"};

}  // namespace

TEST_CASE("the portable utilities give s6's results with busybox and with coreutils", "[portable][root]") {
  const std::string image = GENERATE("busybox", "busybox without a link for expr", "coreutils");
  ContainerOptions options;
  if (image == "coreutils") {
    for (const auto& tool : tools) options.programs.push_back("/usr/bin/" + tool);
  } else if (image != "busybox") {
    options.prepare = "rm usr/bin/expr";
  }
  Container box({}, options);
  REQUIRE(box.journal() == "cmd");
  for (const auto& [commands, output] : examples) {
    CAPTURE(image, commands);
    CHECK(box.run(text("umask 022; cd $(mktemp -d); (set +e; {}) || echo $?", commands)).out == output);
  }
}

TEST_CASE("the portable utilities find the image's tool whatever PATH is", "[portable]") {
  Scratch here(Files{{"planted/touch", script("echo planted")}});
  for (const char* variables : {"", "PATH=", "PATH=planted"}) {
    CHECK(here.ok(text("rm -f f; env -i {} $(command -v s6-touch) f; ls f", variables)) == "f");
  }
}

TEST_CASE("a portable utility names a tool that is missing or that leads back to it", "[portable][root]") {
  Container box({}, {.prepare = R"(cd usr/bin; rm busybox mkfifo touch cat; ln -s /command/s6-touch touch
    printf '#!/bin/sh\nexec /command/s6-cat\n' >cat; chmod +x cat)"});
  REQUIRE(box.journal() == "cmd");
  for (const auto& [command, cause] : Files{{"s6-mkfifo /tmp/f", "it needs the image's mkfifo"},
                                            {"s6-touch /tmp/f", "it needs the image's touch"},
                                            {"s6-cat", "the image's cat calls this program back"}}) {
    const Outcome outcome = box.run(command);
    CHECK(outcome.code == 111);
    CHECK_THAT(outcome.err, Contains(cause));
  }
}

TEST_CASE("s6-maximumtime sends the signal that it is told to", "[portable]") {
  Scratch here;
  here.start(R"(s6-maximumtime -1 1500 sh -c 'trap "echo USR1 >$JOURNAL; exit" USR1; sleep 1000 & wait')");
  CHECK(here.journal() == "USR1");
}

}  // namespace senary::test
