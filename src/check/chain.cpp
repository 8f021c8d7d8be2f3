#include "senary/check/chain.hpp"

namespace senary::check {
namespace {

/// Programs that go on to run another. Each row is NAME:OPTIONS:SHAPE. OPTIONS are the letters that take a value.
/// SHAPE is what lies between the options and the next program:
///   w  one word              =  any number of NAME=VALUE
///   c  a block of commands   d  a block of data             n  a block that holds blocks of commands
constexpr std::string_view loaders =
    // The shell and the system.
    " builtin:: busybox:: catatonit:: chpst:ueUbnlLmdopfc/: chrt::w command:: doas:uC: dumb-init:r: env:uC:= exec:a:"
    " flock:wE:w gosu::w ionice:cn: nice:n: nohup:: runuser:ugG: s6wrap:: setpriv:: setsid:: stdbuf:ioe: su-exec::w"
    " sudo:CDghpRrtTUu:= taskset::w time:fo: timeout:ks:w tini:ep: xargs:aEILPdns:"
    // s6 and s6-overlay.
    " run-as::w s6-applyuidgid:ugG: s6-background-watch:dt:w s6-env:: s6-envdir:c:w s6-envuidgid:D:w s6-fghack::"
    " s6-ipcserver:abcCGgu:w s6-maximumtime::w s6-nice:n: s6-notify-fd-from-socket:3t: s6-notifyoncheck:3cnstTw:"
    " s6-permafailon::www s6-setlock:dt:w s6-setsid:d: s6-setuidgid::w s6-softlimit:acdflmoprst: s6-svlisten:t:d"
    " s6-svlisten1:t:w s6-tcpserver:bcCGgu:ww setuidgid::w with-contenv:: with-log-dir::w with-retries:nt:"
    // execline.
    " background::c backtick:D:wc case::wn cd::w define:d:ww elgetopt:D:w elgetpositionals:P: elglob:d:ww emptyenv::"
    " envfile::w execline-cd::w execline-umask::w export:D:ww fdblock::w fdclose::w fdmove::ww fdreserve::w fdswap::ww"
    " forbacktickx:dox:wc foreground::c forstdin:doPx:w forx:oPx:wd getcwd::w getpid::w heredoc::ww if:x:c ifelse::cc"
    " ifte::cc ifthenelse::ccc importas:Dd:ww loopwhilex:ox: multidefine:d:wd multisubstitute::d pipeline::c piperw::ww"
    " redirfd::ww shift:bn: trap::n tryexec:a:c umask::w unexport::w wait:t:d withstdinas:D:w ";

/// The long options of those programs whose value may be the next word.
constexpr std::string_view long_options_with_value =
    "--adjustment --ambient-caps --bounding-set --chdir --class --classdata --delimiter --group --groups --inh-caps "
    "--kill-after --max-args --max-procs --pdeathsig --prepend --regid --reuid --signal --timeout --tries --unset "
    "--user --wait";

/// Names of execline's programs that mean something else to a shell.
constexpr std::string_view shadowed_by_builtins = "cd export shift trap umask wait";

struct Loader {
  std::string_view options;
  std::string_view shape;
};

std::optional<Loader> find_loader(std::string_view name) {
  if (name.find_first_of(" :") != std::string_view::npos) return std::nullopt;
  const size_t start = loaders.find(text(" {}:", name));
  if (start == std::string_view::npos) return std::nullopt;
  std::string_view row = loaders.substr(start + name.size() + 2);
  row = row.substr(0, row.find(' '));
  return Loader{.options = row.substr(0, row.find(':')), .shape = row.substr(row.find(':') + 1)};
}

class Splitter {
 public:
  std::vector<Call> calls;

  void chain(Call call) {
    while (!call.words.empty() && !call.program().is_block) {
      const std::string_view name = call.name();
      const size_t place = calls.size();
      calls.push_back(call);
      const auto own_words = count_own_words(call);
      if (!own_words) return;
      calls[place].words = call.words.first(*own_words);
      call = {.words = call.words.subspan(*own_words),
              .by_shell = call.by_shell && is_listed(name, "builtin command time"),
              .is_applet = name == "busybox" || (name == "senary" && *own_words == 1),
              .is_conditional = call.is_conditional || calls.size() > place + 1};
    }
  }

 private:
  /// Nothing if no program follows. Adds the calls in the program's blocks.
  std::optional<size_t> count_own_words(const Call& call) {
    const std::string_view name = call.name();
    const WordSpan words = call.words;
    if (name == "senary") return count_senary_words(words);
    if (name == "find") find_actions(call);
    auto loader = find_loader(name);
    if (!loader || (call.by_shell && is_listed(call.program().text, shadowed_by_builtins))) return std::nullopt;
    std::string letters;
    size_t next = skip_options(words, loader->options, letters);
    const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
    if (name == "importas" && has("S")) loader->shape = "w";
    if (name == "s6-env") loader->shape = "=";
    const bool runs_nothing = (name == "command" && has("vV")) || (name == "runuser" && !has("u")) ||
                              (name == "sudo" && has("el")) || (is_listed(name, "chrt ionice taskset") && has("p"));
    if (runs_nothing) return std::nullopt;
    for (const char part : loader->shape) {
      while (part == '=' && next < words.size() && words[next].contains("=")) ++next;
      if (part == '=') continue;
      if (next >= words.size() || words[next].is_block == (part == 'w')) return std::nullopt;
      blocks(words[next++], part);
    }
    if (next < words.size() && words[next].text == "--") ++next;
    if (next >= words.size() || words[next].text.starts_with('-')) return std::nullopt;
    return next;
  }

  static std::optional<size_t> count_senary_words(WordSpan words) {
    if (words.size() < 2) return std::nullopt;
    if (is_listed(words[1].text, "run-as with-log-dir")) return 1;
    const auto dashes = std::find_if(words.begin(), words.end(), [](const Word& word) { return word.text == "--"; });
    if (dashes == words.end() || !is_listed(words[1].text, "schedule with-env")) return std::nullopt;
    return static_cast<size_t>(dashes - words.begin()) + 1;
  }

  /// Returns the place of the first operand, and collects the letters that were given.
  static size_t skip_options(WordSpan words, std::string_view with_value, std::string& letters) {
    size_t next = 1;
    while (next < words.size() && words[next].text.starts_with('-')) {
      const std::string& option = words[next++].text;
      if (option == "--") break;
      if (option.starts_with("--")) {
        if (is_listed(option, long_options_with_value)) ++next;
        continue;
      }
      const size_t last = std::min(option.find_first_of(with_value), option.size());
      letters += option.substr(0, last + 1);
      if (last == option.size() - 1) ++next;
    }
    return next;
  }

  void blocks(const Word& word, char part) {
    if (part == 'c') chain({.words = word.block, .is_conditional = true});
    if (part != 'n') return;
    for (const Word& inner : word.block) chain({.words = inner.block, .is_conditional = true});
  }

  void find_actions(const Call& call) {
    if (std::exchange(in_find_, true)) return;
    const auto ends_action = [](const Word& word) { return word.text == ";" || word.text == "+"; };
    for (auto word = call.words.begin(); word != call.words.end(); ++word) {
      if (word->text != "-exec" && word->text != "-execdir") continue;
      const auto end = std::find_if(word, call.words.end(), ends_action);
      chain({.words = {word + 1, end}, .is_conditional = true});
      word = end - 1;
    }
    in_find_ = false;
  }

  bool in_find_ = false;
};

}  // namespace

std::vector<Call> split_chain(WordSpan words, bool by_shell) {
  Splitter splitter;
  splitter.chain({.words = words, .by_shell = by_shell});
  return std::move(splitter.calls);
}

}  // namespace senary::check
