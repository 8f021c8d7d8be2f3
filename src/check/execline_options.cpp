#include "senary/check/execline_options.hpp"

namespace senary::check {
namespace {

/// Each row is NAME=OPTIONS, where a colon follows a letter that takes a value. They are those of EXECLINE_VERSION.
constexpr std::string_view programs =
    " background=d backtick=D:EINeinx case=ENSeins define=CNcd:ns dollarat=0d:n elgetopt=D: elgetpositionals=P:"
    " elglob=0d:emnsvw emptyenv=Pcop envfile=Ii exec=a:cl execlineb=PS:Wc:epqs:w fdblock=n fdmove=c"
    " forbacktickx=0CENcd:eno:px: forstdin=0CENcd:eno:px: forx=Eeo:px: getcwd=Ee getpid=EPep heredoc=d if=Xntx:"
    " ifelse=Xn ifte=Xn ifthenelse=Xs importas=CD:NScd:insu loopwhilex=no:x: multidefine=0CNcd:nr pipeline=drw"
    " redirfd=abnruwx runblock=Pn:r shift=b:n: trap=t:x tryexec=a:cln wait=Iaiort: withstdinas=D:EINein ";

}  // namespace

std::optional<std::string> find_refused_option(const Call& call) {
  const size_t row = programs.find(text(" {}=", call.name()));
  if (row == std::string_view::npos) return std::nullopt;
  std::string_view letters = programs.substr(row + call.name().size() + 2);
  letters = letters.substr(0, letters.find(' ') + 1);
  const WordSpan words = call.arguments();
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index].text;
    if (!word.starts_with('-') || word == "-" || word == "--" || words[index].certainty != Certainty::certain) break;
    for (size_t at = 1; at < word.size() && word[at] != '$'; ++at) {
      const size_t known = letters.find(word[at]);
      if (known == std::string_view::npos || word[at] == ':' || word[at] == ' ') return text("-{}", word[at]);
      if (letters[known + 1] != ':') continue;
      if (at + 1 == word.size()) ++index;
      break;
    }
  }
  return std::nullopt;
}

}  // namespace senary::check
