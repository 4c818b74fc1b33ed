#include "base/pattern.hpp"

#include <gmock/gmock.h>

#include <stdexcept>

namespace dnnrepro::test {
namespace {

// Each match, with its groups after slashes.
std::string matches_in(const std::string& text, const std::string& pattern) {
  Strings found;
  for (Match& match : find_matches(text, pattern)) {
    match.groups.insert(match.groups.begin(), text.substr(match.at, match.size));
    found.push_back(join(match.groups, "/"));
  }
  return join(found, " ");
}

TEST(Pattern, MatchesAsEcmaScriptDoes) {
  const std::string examples[][3] = {{"ab abab b", "(?:ab){1,2}|b", "ab abab b"},
                                     {"xaaay", "a{1,2}", "aa a"},
                                     {"<a><b>", "<.{0,9}?>", "<a> <b>"},
                                     {"<a><b>", "<.*>", "<a><b>"},
                                     {"ac bc", "(?:(a)|(b))c", "ac/a/ bc//b"},
                                     {"ab", "(a)c|ab", "ab/"},
                                     {"t4 t40 at4", R"(\bt4(?!\d))", "t4"},
                                     {"a1 a", R"(a(?=\d))", "a"},
                                     {"a-b\nc]", R"([^a\n-]+)", "b c]"},
                                     {"aba", "^a|a$", "a a"},
                                     {"xb", "a?b", "b"},
                                     {"cuda version: 12.4.", "cuda<is><v>", "cuda version: 12.4/12.4"}};
  for (const auto& [text, pattern, expected] : examples)
    EXPECT_EQ(matches_in(text, pattern), expected) << pattern;
}

TEST(Pattern, SeesWhatCameBeforeWhereItStarts) {
  EXPECT_EQ(first_match("at4 t4", R"(\bt4)", 1).value().at, 4);
  EXPECT_FALSE(first_match("a\nb", "^b", 2));
  EXPECT_FALSE(first_match("a", "", 2));
}

}  // namespace
}  // namespace dnnrepro::test
