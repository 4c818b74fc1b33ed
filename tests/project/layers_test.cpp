// A folder of src may include only the folders before it in CMakeLists.txt, and an op may not include another
// op.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <string>

#include "base/pattern.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The project's headers that a file includes. All paths start from `root`.
Strings project_includes(const fs::path& root, const fs::path& file) {
  Strings headers;
  for (const std::string& line : split(read_file(root / file, 1 << 24), '\n')) {
    if (!has_text(line, "include")) continue;
    const std::string name = first_group(line, R"(^\s{0,40}#\s{0,40}include\s{0,40}["<]([^">]{1,200}))");
    for (const fs::path& header : {(file.parent_path() / name).lexically_normal(), fs::path(name)}) {
      if (!fs::is_regular_file(root / header)) continue;
      headers.push_back(header);
      break;
    }
  }
  return headers;
}

// Empty for a file outside any op's folder.
std::string op_folder_of(const Strings& path) { return path.size() > 2 && path[0] == "ops" ? path[1] : ""; }

Strings forbidden_includes(const fs::path& root, const Strings& order) {
  Strings found;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const fs::path file = entry.path().lexically_relative(root);
    if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
    const Strings from = split(file.native(), '/');
    const auto own = std::ranges::find(order, from[0]);
    for (const std::string& header : project_includes(root, file)) {
      const Strings to = split(header, '/');
      const bool between_ops =
          !op_folder_of(from).empty() && !op_folder_of(to).empty() && op_folder_of(from) != op_folder_of(to);
      if (between_ops || own == order.end() || std::ranges::find(order, to[0]) > own)
        found.push_back(fmt::format("{} includes {}", file.native(), header));
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

TEST(Layers, AFolderIncludesOnlyThoseBeforeIt) {
  EXPECT_THAT(forbidden_includes(source_folder() / "src", split(SOURCE_FOLDERS, ' ')), IsEmpty());
}

TEST(Layers, TheGpuKnowsOnlyPlans) {
  const fs::path root = source_folder() / "src";
  for (const fs::path& file : fs::directory_iterator(root / "run/gpu")) {
    for (const std::string& header : project_includes(root, file.lexically_relative(root)))
      EXPECT_THAT(header, testing::ContainsRegex("^(base|model|run/gpu)/")) << file;
  }
}

TEST(Layers, EachFolderSaysWhatItIsFor) {
  for (const std::string& folder : split(SOURCE_FOLDERS, ' '))
    EXPECT_TRUE(is_present(source_folder() / "src" / folder / "README.md")) << folder;
}

// The linker would silently take one's destructor for the other's.
TEST(Layers, NoTwoHeadersDefineTheSameType) {
  std::map<std::string, std::string> homes;
  for (const fs::path& file : fs::recursive_directory_iterator(source_folder() / "src")) {
    if (file.extension() != ".hpp" || file.parent_path().filename() == "preload") continue;
    for (const Match& type : find_matches(read_file(file, 1 << 20), R"(\n(?:struct|class) (\w+) [:{])")) {
      const auto [home, is_new] = homes.emplace(type.groups[0], file);
      EXPECT_TRUE(is_new) << type.groups[0] << " is in " << home->second << " and " << file;
    }
  }
  EXPECT_TRUE(homes.contains("Case"));
}

TEST(Layers, AViolationIsCaught) {
  const TempFolder root;
  root.write("low/low.hpp", "#include <vector>\n// #include \"top/top.hpp\"\n");
  root.write("low/upward.cpp", "#include \"top/top.hpp\"\n");
  root.write("low/disguised.cpp", " # include \"../ops/op.hpp\"\n#include <top/top.hpp>\n");
  root.write("ops/op.hpp", "#include \"low/low.hpp\"\n");
  root.write("ops/registry.cpp", "#include \"ops/one/one.hpp\"\n");
  root.write("ops/one/one.hpp", "#include \"ops/op.hpp\"\n");
  root.write("ops/two/two.cpp", "#include \"ops/one/one.hpp\"\n");
  root.write("top/top.hpp", "#include \"low/low.hpp\"\n");
  root.write("unlisted/file.cpp", "#include \"low/low.hpp\"\n");
  EXPECT_THAT(forbidden_includes(root.path(), {"low", "ops", "top"}),
              ElementsAre("low/disguised.cpp includes ops/op.hpp", "low/disguised.cpp includes top/top.hpp",
                          "low/upward.cpp includes top/top.hpp", "ops/two/two.cpp includes ops/one/one.hpp",
                          "unlisted/file.cpp includes low/low.hpp"));
}

}  // namespace
}  // namespace dnnrepro::test
