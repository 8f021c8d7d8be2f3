#include "senary/check/shell_reader.hpp"

#include "senary/check/chain.hpp"
#include "senary/check/execline_reader.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using namespace check;

/// Collects the words in command position. One that is not certain is marked with `~` or shown as `?`.
struct Programs final : ShellListener {
  ShellVariables variables;
  Strings names;
  Strings places;
  std::optional<size_t> unclosed;

  explicit Programs(std::string_view script = "") { unclosed = read_shell(script, variables, *this); }

  void add(WordSpan words, bool by_shell) {
    for (const Call& call : split_chain(words, by_shell)) {
      const Word& word = call.program();
      const bool is_guess = word.certainty == Certainty::guessed;
      names.push_back(word.certainty == Certainty::unknown ? "?" : (is_guess ? "~" : "") + word.text);
    }
  }

  void on_command(const ShellCommand& command) override {
    add(command.words, true);
    if (command.words.empty()) return;
    places.push_back(text("{}@{}{}{}", command.words[0].text, command.words[0].line, command.is_conditional ? "?" : "",
                          command.function));
  }
  void on_function(std::string_view name) override { names.push_back(text("{}()", name)); }
  void on_assignment(const std::string& name, const Word& value) override { variables.set(name, value); }
};

using Cases = std::vector<std::pair<std::string, std::string>>;

void check_shell(const Cases& cases) {
  for (const auto& [script, expected] : cases) {
    CAPTURE(script);
    const Programs programs(script);
    CHECK(join(programs.names, " ") == expected);
    CHECK_FALSE(programs.unclosed);
  }
}

std::string repeated(std::string_view piece, size_t times) {
  std::string all;
  for (; times > 0; --times) all += piece;
  return all;
}

}  // namespace

TEST_CASE("the shell reader finds commands, and nothing in quotes, comments or patterns", "[check]") {
  check_shell({
      {"a x; b y | c && d || e & f\ng \\\n h", "a b c d e f g"},
      {"a 'x; y' \"z\nw\" x\\;y # ; v\n'b'c x#y; d", "a bc d"},
      {"X=1 Y=\"2 3\" a; Z=(x y\nz) ; W+=1; V[1]=2", "a"},
      {">out 2>&1 a <in; b &>/dev/null; 3<&- c; {fd}>f d >|x", "a b c d"},
      {"if a; then b; elif ! c; then d; else e; fi; while f; do g; done <x; until h; do :; done", "a b c d e f g h :"},
      {"for x in y z; do a; done; for x do b; done; for ((i = 0; i < 3; i++)); do c; done", "a b c"},
      {"case $x in\n# y)\ny | z) a ;;\n(w*) b ;&\n@(p|q)) ;;\n*) case y in z) c; esac\nesac; d", "a b c d"},
      {"f() { a; }; function g { b; }\nfunction h() ( c )\nn::m () {\n d\n}", "f() a g() b h() c n::m() d"},
      {"[[ x && ( y < z || w =~ ^(p|q)$ ) ]] && a; (( x > y )); (b; { c; })", "[[ a b c"},
      {"a if then done { }; b $'it\\'s; x'", "a b"},
  });
}

TEST_CASE("the shell reader looks into substitutions and past here-documents", "[check]") {
  check_shell({
      {"a \"$(b \"$(c ')')\")\" `d` <(e) $((1 + $(f))) ${x:-$(g)}", "c b d e f g a"},
      {"x=$(case y in z) a ;; esac); y=\"`b # c`\"; d '$(e)' \\$\\(f\\)", "a b d"},
      {"a <<END; b\nx 'y\n$(c)\nEND\nd", "a b c d"},
      {"x=${1:-'{}'}; a '}'", "a"},
      {"a <<'A' <<-B\n$(x)\nA\n\t\"y\n\tB\nb <<<'z'\nc", "a b c"},
      {"x=$(a <<END\n)\nEND\n); b \"${y//'}'/z}\" \"${y:?isn't set}\" ${#y} $(( 1 << 2 ))\nc", "a b c"},
  });
}

TEST_CASE("the shell reader knows plain variables, and says when it guesses", "[check]") {
  check_shell({
      {"D=/opt; export P=$D/a; \"${P}\" x; $NO_SUCH_VARIABLE y; \"$@\"", "export /opt/a ? ?"},
      {"C='nice a -x'; $C; w=(nohup b); \"${w[@]}\" y; E=; $E c", "nice a nohup b c"},
      {"${NO_SUCH_VARIABLE:-/a}; if :; then P=/b; fi; $P; read P; $P", "~/a : ~/b read ?"},
      {"F=/x/y/z; $(dirname $F)/a; ${F%/*}/b; $(cd /w && pwd)/c", "dirname ~/x/y/a /x/y/b cd pwd /w/c"},
      {"for f in /d/*; do \"$f\"; done", "~/d/*"},
  });
}

TEST_CASE("the word after a wrapper is a command again", "[check]") {
  check_shell({
      {"exec 2>&1 s6-notifyoncheck -d -n 3 -c 'x y' s6-setuidgid u env -u A B=c nice -n5 a b",
       "exec s6-notifyoncheck s6-setuidgid env nice a"},
      {"timeout --signal KILL -k 1 5 a; sudo -Eu u b; flock -w 1 /l c; flock /l -c x",
       "timeout a sudo b flock c flock"},
      {"command -v x; command a; export x y; cd x y; senary run-as u b", "command command a export cd senary run-as b"},
      {"find . -exec a {} \\; -o -exec b {} +; xargs -n 1 c; ionice -p x", "find a b xargs c ionice"},
  });
}

TEST_CASE("the execline reader finds commands in blocks and after them", "[check]") {
  const Cases cases{
      {"#!/command/execlineb -P\n# x\nwith-contenv\nfdmove -c 2 1\ncd /d\na \"b c\"", "with-contenv fdmove cd a"},
      {"if -n { a x } foreground { redirfd -w 1 /f b } c", "if a foreground redirfd b c"},
      {"importas -S X importas -D d Y Y backtick -E Z { a } ${X} y", "importas importas backtick a ?"},
      {"multisubstitute { importas A A } forx X { x y } ifelse { a } { b } exit 1",
       "multisubstitute forx ifelse a b exit"},
      {"trap { term { a } } case x { y { b } } c \"{\" z", "trap a case b c"},
  };
  for (const auto& [script, expected] : cases) {
    CAPTURE(script);
    Programs programs;
    programs.add(read_execline(script), false);
    CHECK(join(programs.names, " ") == expected);
  }
}

TEST_CASE("the shell reader knows each command's line, branch and function", "[check]") {
  const Programs programs("a <<E\nx\nE\nf() {\n b 'y\nz'\n}\nc &&\n d\nif e; then :; fi\ng");
  CHECK(join(programs.places, " ") == "a@1 b@5?f c@8 d@9? e@10? :@10? g@11");
}

TEST_CASE("the shell reader names what is never closed, and bounds nesting and growth", "[check]") {
  for (const char* script : {"a\nb 'x\ny", "a\nb \"x\ny", "a\nb $(x\ny", "a\nb ${x\ny", "a\n[[ x\ny"})
    CHECK(Programs(script).unclosed == 2);
  for (const char* opener : {"$(", "(", "${", "\"$(", "$((", "x=(", "<("}) {
    CAPTURE(opener);
    CHECK(Programs(repeated(opener, 100000)).unclosed == 1);
  }
  CHECK(read_execline(repeated("if { ", 100000)).size() == 2);
  CHECK(Programs("A=x\n" + repeated("A=$A$A\n", 1000) + "$A").names == Strings{"?"});
}

TEST_CASE("the shell reader comes to the end of any text, and never loses a first plain command", "[check]") {
  const Strings pieces = split(
      " ,\n,;,;;,&&,|,(,),{,},$(,${,$((,`,',\",\\,#,<<,<<-,<(,>,=,x,$x,[[,]],case ,in ,esac ,for ,if ,fi ,function "
      ",exec ,@(",
      ",");
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string script = "first\n";
    for (int count = 0; count < 30; ++count) script += pieces[random() % pieces.size()];
    CAPTURE(script);
    const Programs programs(script);
    REQUIRE(programs.names.at(0) == "first");
    REQUIRE(programs.unclosed.value_or(2) >= 2);
    REQUIRE(programs.unclosed.value_or(0) <= static_cast<size_t>(std::count(script.begin(), script.end(), '\n')) + 1);
  }
}

}  // namespace senary::test
