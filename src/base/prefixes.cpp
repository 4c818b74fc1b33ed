#include "base/prefixes.hpp"

#include <boost/regex.hpp>

#include "base/text.hpp"

namespace dnnrepro {
namespace {

// These two keep the work for a line constant.
constexpr size_t kMaxPrefixBytes = 256;
constexpr int kMaxPrefixes = 12;

// Matches any of the forms. Most must end the line, or be followed by a space.
boost::regex prefix_pattern(const Strings& before_space, Strings before_anything = {}) {
  before_anything.insert(before_anything.begin(), "(?:" + join(before_space, "|") + ")(?: |\\z)");
  return boost::regex(join(before_anything, "|"));
}

struct PrefixPatterns {
  std::string name = R"([\w./-]+)";      // a path, a host or a dotted name
  std::string words = R"([^][()$#%]+)";  // without brackets or a prompt's sign
  std::string place = name + R"(:\d+\])";
  std::string level = "(?:DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)";
  std::string clock = R"((?:\d+-\d+-\d+[T ]|\d+/\d+/\d+ |\d+[-/]\d+ )?)"
                      R"(\d+:\d+:\d+(?:[.,]\d+)?(?:Z|[+-]\d+:\d+|\+\d+)?)";

  boost::regex time =
      prefix_pattern({R"([\w-]+ +\d+ \d+:\d+:\d+ )" + name + " " + name + R"(\[\d+\]:)",  // syslog
                      R"(\[ *\d+\.\d+\])",                                                // dmesg
                      "(?:" + clock + R"(|\[)" + clock + R"(\])(?::| -| \|)?)"},
                     {R"(\[)" + clock + R"(\])"});
  boost::regex launcher = prefix_pattern(
      {R"( *\d+:|\[(?:rank|rank: )?\d+\])",  // Slurm, MPICH, Lightning
       R"(\[pod/)" + name + R"(\])",
       R"(\((?:)" + name + R"((?:\()" + words + R"(\))? )?pid=)" + words + R"(\))",  // Ray
       R"([\w-]*[-_]\d+ +\|)"},  // a container, whose number sets it apart from a table's first column
      {R"(\[\d+(?:,\d+)?\]<std\w+>:)", R"(\[(?:rank|default)\d+\]: ?)"});  // Open MPI, torchrun
  // A level's name alone may be the program's own word, so it counts only beside a time or a logger's name.
  boost::regex logger = prefix_pattern(
      {R"(\[?[IWEFD](?:\d+ \d+:\d+:\d+\.\d+)?(?: +\d+)? )" + place,  // glog, TensorFlow, PyTorch
       "┌ (?:Debug|Info|Warning|Error):|\\[ Info:",                  // Julia
       level + R"( \d+-\d+ \d+:\d+:\d+ \[?)" + place},               // vLLM
      {level + ":" + name + ":"});
  boost::regex logger_after_time =
      prefix_pattern({"(?:" + name + R"( - |\[)?)" + level + R"((?:\] \[)" + words + R"(\]|\]| - )" + name +
                      R"( -| -| +\| )" + name + ":" + name + R"(:\d+ -| +\||:|))"});
  std::string environments = R"((?:\()" + name + R"(\) )*)";  // Python's, before a prompt
  boost::regex prompt = prefix_pattern({environments + name + "@" + name + " " + words + "[$%]"},
                                       {environments + "(?:" + name + "@" + name + ":" + words + R"(|\[)" +
                                        name + "@" + words + R"(\])[$#] ?)"});
  boost::regex quote = prefix_pattern({" *(?:>>?|│|└)"}, {"[ >]+(?=┌|│|└)"});
  boost::regex colour{"\x1b\\[[0-9;?]*.?"};
};

// Removes a match from the start of `text`.
bool take_prefix(std::string_view& text, const boost::regex& pattern) {
  thread_local boost::cmatch match;
  const std::string_view head = text.substr(0, kMaxPrefixBytes);
  if (!boost::regex_search(head.begin(), head.end(), match, pattern, boost::match_continuous)) return false;
  text.remove_prefix(match.length());
  return true;
}

}  // namespace

BareLine without_prefix(std::string_view line) {
  static const PrefixPatterns patterns;
  BareLine bare{.text = std::string(line.substr(0, line.find_last_not_of('\r') + 1))};
  if (has_text(line, "\x1b")) bare.text = boost::regex_replace(bare.text, patterns.colour, "");
  if (has_text(line, "\t")) bare.text = replace_all(bare.text, "\t", "    ");
  if (has_text(line, "\u00a0")) bare.text = replace_all(bare.text, "\u00a0", " ");
  std::string_view rest = bare.text;
  // Every prefix has one of these, and most lines have none. The last byte starts the box-drawing characters.
  if (rest.substr(0, kMaxPrefixBytes).find_first_of(":|]>)@\xe2") == std::string_view::npos) return bare;
  bool after_time = false;
  bool prompt = false;
  for (int count = 0; count < kMaxPrefixes && !prompt && !rest.empty(); ++count) {
    const std::string_view start = rest;
    if (take_prefix(rest, patterns.time)) {
      after_time = true;
    } else if (take_prefix(rest, patterns.launcher)) {
      bare.source += trim(start.substr(0, start.size() - rest.size()));
    } else if (take_prefix(rest, patterns.logger) ||
               (after_time && take_prefix(rest, patterns.logger_after_time))) {
      bare.logger = trim(start.substr(0, start.size() - rest.size()));
      after_time = false;
    } else if (take_prefix(rest, patterns.prompt)) {
      prompt = true;
    } else if (!take_prefix(rest, patterns.quote)) {
      break;
    }
  }
  bare.text.replace(0, bare.text.size() - rest.size(), prompt ? "$ " : "");
  return bare;
}

}  // namespace dnnrepro
