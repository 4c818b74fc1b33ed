#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// Where the piece that starts at `from` ends: after a comma that is not inside a short list or a string.
size_t piece_end(const std::string& statement, size_t from) {
  for (size_t at = from; at + 1 < statement.size(); ++at) {
    const char letter = statement[at];
    if (letter == '"') at = std::min(statement.find('"', at + 1), statement.size());
    if (letter == '{' || letter == '[') {
      const size_t close = statement.find(letter == '{' ? '}' : ']', at);
      const bool is_innermost = statement.find(letter, at + 1) > close;
      if (is_innermost && close - at < kProgramWidth / 3) at = close;
    }
    if (letter == ',' && statement[at + 1] == ' ') return at + 1;
  }
  return statement.size();
}

}  // namespace

std::string wrapped_statement(const std::string& statement, size_t indent) {
  std::string text(indent, ' ');
  size_t column = indent;
  for (size_t at = 0; at < statement.size();) {
    const size_t size = piece_end(statement, at) - at;
    if (at > 0) {
      const bool breaks = column + 1 + size > kProgramWidth;
      text += breaks ? "\n" + std::string(indent + 6, ' ') : " ";
      column = breaks ? indent + 6 : column + 1;
    }
    text.append(statement, at, size);
    column += size;
    at += size + 1;
  }
  return text + "\n";
}

std::string wrapped_comment(const Strings& sentences, std::string_view mark) {
  const size_t room = kProgramWidth - mark.size() - 2;
  std::string text;
  for (const std::string& sentence : sentences) {
    const std::string plain = printable(sentence);
    for (std::string_view rest = plain; !rest.empty();) {
      size_t size = rest.size() <= room ? rest.size() : std::min(rest.rfind(' ', room), room);
      while (size > 1 && size < rest.size() && (rest[size] & 0xc0) == 0x80) --size;  // not inside a character
      const std::string_view line = trim(rest.substr(0, size));
      // A backslash at the end, or its trigraph, would pull the next line into a C++ comment.
      const bool continues = line.ends_with('\\') || line.ends_with("?\?/");
      text.append(mark).append(" ").append(line).append(continues ? ".\n" : "\n");
      rest = trim(rest.substr(size));
    }
  }
  return text;
}

}  // namespace dnnrepro
