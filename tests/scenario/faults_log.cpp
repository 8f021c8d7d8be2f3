#include "support/faults.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// One directory is rotated plainly and one through a processor. Both loggers share the input's offset.
constexpr const char* rotation = R"sh(
seq 2500 >input
set -- s6-log r10 n99 s4096 ./plain '?cat' ./processed
exec <input
attempt "$@"
if [ "$FAULT" != kill ]; then
  [ $code = 0 ] || "$@"
  for dir in plain processed; do must "cat $dir/@* $dir/current >all && cmp all input"; done
  exit
fi

# What the logger had only read dies with it. What it had written must stay, once.
for dir in plain processed; do
  { cat $dir/@* $dir/previous $dir/processed $dir/current 2>/dev/null | sort -nu; echo end; } >$dir.expected
done
# A processor that has been forked and not yet executed still holds the lock.
await "echo end | s6-log r10 n99 s4096 ./plain \\?cat ./processed"
for dir in plain processed; do
  must "cat \$(ls $dir/@* 2>/dev/null) $dir/current | cmp - $dir.expected"
  must "[ ! -e $dir/previous ] && [ ! -e $dir/processed ]"
done
)sh";

Experiment logger() {
  return {rotation, [] { return std::make_unique<Scratch>(); }};
}

}  // namespace

TEST_CASE("the logger loses no line to a failed call", "[faults]") { inject_faults(logger(), Fault::error, 20); }

TEST_CASE("the logger loses no line to a failed allocation", "[faults]") {
  inject_faults(logger(), Fault::allocation, 4);
}

TEST_CASE("a killed rotation is recovered", "[faults]") { inject_faults(logger(), Fault::kill, 12); }

}  // namespace senary::test
