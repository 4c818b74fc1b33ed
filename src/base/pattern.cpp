#include "base/pattern.hpp"

#include <boost/regex.hpp>
#include <map>

namespace dnnrepro {
namespace {

constexpr std::string_view kVersionForm = R"((\d{1,5}(?:\.\d{1,4}){0,3})(?!\d))";
constexpr std::string_view kIsForm =
    R"((?:[ _-]?(?:toolkit|runtime))?)"
    R"((?:[ _.(-]{0,3}ver(?:sion)?s?(?: \(if applicable\))?[_()]{0,4}:?\n?)?)"
    R"((?: is| was)?[ :=|"'(-]{0,6}v?)";

// Not std::regex, which is ten times slower and overflows the stack on a long line.
const boost::regex& compiled_pattern(const std::string& pattern) {
  thread_local std::map<std::string, boost::regex> cache;
  const auto found = cache.find(pattern);
  if (found != cache.end()) return found->second;
  const std::string whole = replace_all(replace_all(pattern, "<v>", kVersionForm), "<is>", kIsForm);
  return cache.try_emplace(pattern, whole, boost::regex::no_mod_m | boost::regex::no_mod_s).first->second;
}

Match match_in(const std::string& text, const boost::cmatch& found) {
  return {static_cast<size_t>(found[0].first - text.data()),
          static_cast<size_t>(found.length()),
          {std::next(found.begin()), found.end()}};
}

}  // namespace

std::optional<Match> first_match(const std::string& text, const std::string& pattern, size_t from) {
  const char* start = text.data();
  boost::cmatch found;
  if (from > text.size() || !boost::regex_search(start + from, start + text.size(), found,
                                                 compiled_pattern(pattern), boost::match_default, start))
    return std::nullopt;
  return match_in(text, found);
}

std::vector<Match> find_matches(const std::string& text, const std::string& pattern) {
  std::vector<Match> matches;
  for (boost::cregex_iterator it(text.data(), text.data() + text.size(), compiled_pattern(pattern)), end;
       it != end; ++it)
    matches.push_back(match_in(text, *it));
  return matches;
}

std::vector<Match> take_matches(std::string& text, const std::string& pattern) {
  std::vector<Match> matches = find_matches(text, pattern);
  for (const Match& match : matches) blank_out(text, match.at, match.size);
  return matches;
}

std::string first_group(const std::string& text, const std::string& pattern) {
  const std::optional<Match> match = first_match(text, pattern);
  return match && !match->groups.empty() ? match->groups[0] : "";
}

void blank_out(std::string& text, size_t at, size_t size) { text.replace(at, size, size, '#'); }

}  // namespace dnnrepro
