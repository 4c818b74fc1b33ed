// The manual's tables that repeat the code or knowledge/. DNNREPRO_WRITE_DOCS=1 makes these tests write them.
#include <gtest/gtest.h>

#include "explain/blame/table.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "reference/graph/node_kind.hpp"
#include "results/emit/emit.hpp"
#include "results/knowledge/known_problem.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

void expect_table(const std::string& page_name, const std::string& name, const std::vector<Strings>& rows) {
  std::string table;
  for (const Strings& row : rows) {
    table += "| " + join(row, " | ") + " |\n";
    if (&row == rows.data()) table += "|" + join(Strings(row.size(), "---"), "|") + "|\n";
  }
  const fs::path path = source_folder() / "docs/reference" / page_name;
  std::string text = read_file(path, SIZE_MAX);
  const std::string opening = "<!-- generated: " + name + " -->\n";
  ASSERT_TRUE(has_text(text, opening)) << page_name << " lacks " << opening << "<!-- end -->";
  const size_t start = text.find(opening) + opening.size();
  const size_t size = text.find("<!-- end -->", start) - start;
  if (!environment_variable("DNNREPRO_WRITE_DOCS").empty())
    return write_file(path, text.replace(start, size, table));
  EXPECT_EQ(text.substr(start, size), table) << "run this test with DNNREPRO_WRITE_DOCS=1";
}

std::string as_code(const Strings& words) { return words.empty() ? "" : "`" + join(words, "`, `") + "`"; }

std::string default_of(const Param& param, const Schema& op) {
  if (param.required()) return "required";
  return param.fallback_is_fixed ? as_code({value_text(param.fallback(Case{&op}))}) : "derived";
}

TEST(GeneratedPages, Parameters) {
  for (const Schema* op : all_ops()) {
    std::vector<Strings> rows{{"Parameter", "Meaning", "Words", "Default"}};
    for (const Param& param : op->params())
      rows.push_back({as_code({param.name}), param.help, as_code(param.choices), default_of(param, *op)});
    expect_table("cases.md", op->name(), rows);
  }
}

std::string ports_of(const NodeKind& kind, bool outputs) {
  Strings names;
  for (const Port& port : kind.ports) {
    if (port.is_output() == outputs)
      names.push_back(port.is_required() ? as_code({port.name}) : "[" + as_code({port.name}) + "]");
  }
  return join(names);
}

TEST(GeneratedPages, Nodes) {
  std::vector<Strings> rows{{"`op`", "Reads", "Makes", "Settings", "From cuDNN"}};
  for (const auto& kind : node_kinds()) {
    if (kind->name.starts_with("pointwise")) continue;  // its modes stand as ops of their own
    Strings settings;
    for (const Setting& setting : kind->settings) {
      const bool lists_choices =
          setting.choices != nullptr && setting.name != "compute" && setting.name != "comparison";
      settings.push_back(as_code({setting.name}) +
                         (setting.fallback ? " (" + value_text(*setting.fallback) + ")" : " (required)") +
                         (lists_choices ? ": " + as_code(setting.choices->words()) : ""));
    }
    rows.push_back({as_code({kind->name}), ports_of(*kind, false), ports_of(*kind, true),
                    join(settings, "; "), kind->since == Version() ? "" : kind->since.text()});
  }
  expect_table("cases.md", "nodes", rows);
}

TEST(GeneratedPages, Blames) {
  std::vector<Strings> rows{{"What was seen", "`blame`", "`cause`"}};
  for (const BlameRule& rule : blame_rules())
    rows.push_back(
        {rule.what, as_code({name_of(rule.blame)}), rule.cause.empty() ? "" : as_code({rule.cause})});
  expect_table("explain.md", "blames", rows);
}

std::string defects_against_releases() {
  constexpr size_t kLeft = 270;
  constexpr size_t kColumn = 52;
  constexpr size_t kRow = 16;
  const std::vector<MeasuredRelease>& releases = measurements().releases;
  const auto label = [](size_t x, size_t y, const std::string& text, const char* anchor) {
    return fmt::format("<text x='{}' y='{}' text-anchor='{}'>{}</text>", x, y, anchor, text);
  };
  std::string body;
  for (size_t i = 0; i < releases.size(); ++i)
    body += label(kLeft + i * kColumn + kColumn / 2, kRow, releases[i].version.text(), "middle");
  size_t y = kRow;
  for (const KnownProblem& problem : known_problems()) {
    if (problem.kind != KnownProblem::Kind::defect) continue;
    body += "\n" + label(kLeft - 8, y += kRow, problem.cases[0], "end");
    for (size_t i = 0; i < releases.size(); ++i) {
      const bool shows = contains(problem.history.shown_by, releases[i].version);
      if (shows || contains(problem.history.free_of_it, releases[i].version))
        body += fmt::format("<rect x='{}' y='{}' width='50' height='14' fill='{}'/>", kLeft + i * kColumn,
                            y - 11, shows ? "#b2332b" : "#cfe3f3");
    }
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='12'>"
      "<rect width='100%' height='100%' fill='white'/>\n{}\n</svg>\n",
      kLeft + releases.size() * kColumn + 8, y + 12, body);
}

TEST(GeneratedPages, DefectsAgainstReleases) {
  const fs::path path = source_folder() / "docs/reference/images/releases.svg";
  if (!environment_variable("DNNREPRO_WRITE_DOCS").empty()) write_file(path, defects_against_releases());
  EXPECT_EQ(read_file(path, SIZE_MAX), defects_against_releases())
      << "run this test with DNNREPRO_WRITE_DOCS=1";
}

TEST(GeneratedPages, DefectsAndLimits) {
  std::vector<Strings> defects{{"Cases", "Fixed in", "What happens", "What it breaks", "What to change"}};
  std::vector<Strings> limits{{"Cases", "The limit", "What to change"}};
  for (const KnownProblem& problem : known_problems()) {
    const std::string what =
        problem.what + (problem.source.empty() ? "" : " ([report](" + problem.source + "))");
    const std::string& change = problem.own_workarounds.at(0).action;
    if (problem.kind == KnownProblem::Kind::limit) {
      limits.push_back({as_code(problem.cases), what, change});
    } else {
      const std::optional<Version> free = problem.first_free_release();
      defects.push_back({as_code(problem.cases), free ? free->text() : "", what, problem.breaks, change});
    }
  }
  expect_table("defects.md", "defects", defects);
  expect_table("defects.md", "limits", limits);
}

// This also shows that each has a short program.
TEST(GeneratedPages, DefectsToFile) {
  CaseLoader loader(all_ops());
  loader.add_path(source_folder() / "cases");
  const std::vector<Case> cases = loader.finish();
  std::vector<Strings> rows{{"`dnnrepro report`", "Seen on", "Lines of C++", "Short scripts"}};
  for (const KnownProblem& problem : known_problems()) {
    if (problem.kind != KnownProblem::Kind::defect || !problem.source.empty() ||
        !contains(problem.history.shown_by, measurements().releases.back().version))
      continue;
    const Case& c = *find_by(cases, &Case::id, problem.cases[0]);
    Strings scripts;
    for (const auto& [name, script] :
         {std::pair{"PyTorch", &short_torch_program}, {"cudnn-frontend", &frontend_program}}) {
      try {
        script(c, std::nullopt, {});
        scripts.emplace_back(name);
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): that framework does not reach it
      }
    }
    rows.push_back({as_code({c.id}), join(problem.seen()),
                    std::to_string(split(short_cpp_program(c, std::nullopt), '\n').size()), join(scripts)});
  }
  expect_table("defects.md", "to file", rows);
}

}  // namespace
}  // namespace dnnrepro::test
