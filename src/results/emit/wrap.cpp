#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// npos if it is not closed.
size_t closing_bracket(const std::string& statement, size_t opening) {
  int depth = 0;
  for (size_t at = opening; at < statement.size(); ++at) {
    if (statement[at] == '"') at = std::min(statement.find('"', at + 1), statement.size() - 1);
    depth += has_text("([{", statement.substr(at, 1)) ? 1 : has_text(")]}", statement.substr(at, 1)) ? -1 : 0;
    if (depth == 0) return at;
  }
  return std::string::npos;
}

// Where the piece that starts at `from` ends: after a comma that is not inside a string or short brackets.
size_t piece_end(const std::string& statement, size_t from) {
  for (size_t at = from; at + 1 < statement.size(); ++at) {
    const char letter = statement[at];
    if (letter == '"') at = std::min(statement.find('"', at + 1), statement.size());
    if (letter == '(' || letter == '{' || letter == '[') {
      const size_t close = closing_bracket(statement, at);
      if (close - at < kProgramWidth * 2 / 5 && close - from < kProgramWidth * 3 / 4) at = close;
    }
    const bool is_break = letter == ',' || (letter == ';' && statement.ends_with(';'));  // that is, in C++
    if (is_break && statement[at + 1] == ' ') return at + 1;
  }
  return statement.size();
}

size_t indent_of(const std::string& line) { return line.find_first_not_of(' '); }

// Nothing may follow a comment or a directive, and only a brace a statement under `if` or `for`.
bool can_follow(const std::string& line, const std::string& next, bool across_braces) {
  const std::string_view start = trim(next);
  if (has_text(line, "//") || line.starts_with('#') || line.size() + 1 + start.size() > kProgramWidth)
    return false;
  if (start == "}") return across_braces;
  if (indent_of(next) == 0 || (!next.ends_with(';') && !next.ends_with('{') && !next.ends_with('}')))
    return false;
  if (line.ends_with('{') || line.ends_with('}')) return across_braces;
  const std::string last = line.substr(line.rfind("} ") + 1);
  return line.ends_with(';') && !has_any_text(last, {"if (", "for (", "while ("}) &&
         (across_braces ? indent_of(line) <= indent_of(next)
                        : indent_of(line) == indent_of(next) && next.ends_with(';'));
}

}  // namespace

// The helpers come first, so main() is the last to be made denser.
std::string within_lines(const std::string& program, size_t most) {
  Strings lines = split(program, '\n');
  for (const bool across_braces : {false, true}) {
    for (auto line = lines.begin(); lines.size() > most && line + 1 != lines.end();) {
      if (can_follow(line[0], line[1], across_braces)) {
        line->append(" ").append(trim(line[1]));
        lines.erase(line + 1);
      } else {
        ++line;
      }
    }
  }
  return join(lines, "\n") + "\n";
}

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

// Python takes "coding: NAME" in the first two lines as an instruction, so users' text comes later.
std::string python_heading(const std::string& remark, const Strings& sentences) {
  return "#!/usr/bin/env python3\n" + wrapped_comment({"It exits 1 on a failure. " + remark}, "#") +
         wrapped_comment(sentences, "#");
}

}  // namespace dnnrepro
