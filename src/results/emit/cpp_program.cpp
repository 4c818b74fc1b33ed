#include "base/pattern.hpp"
#include "ops/op.hpp"
#include "results/emit/cpp_checks.hpp"
#include "results/emit/emit.hpp"
#include "results/emit/needed_steps.hpp"
#include "results/emit/plan_printer.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// One less than the manual promises, since `report` ends each file with a comment.
constexpr size_t kLinesOfAConvolution = 69;
constexpr size_t kLinesOfAnyOther = 149;

std::string listed(const std::vector<BufferCheck::Place>& places) {
  return join(
      map_each(places, [](const auto& p) { return fmt::format("{{{}, {}, {}}}", p.at, p.want, p.limit); }));
}

void print_calls(PlanPrinter& body, CppData& data, const Case& c, const std::optional<Observation>& seen) {
  if (needs_guard_bands(c, seen)) data.use("guarded");
  const std::string failure = seen ? name_of(seen->result.observed) : c.known ? c.known->verdict : "";
  if (failure == "crash" || failure == "hang") {
    data.use("csignal");
    data.use("unistd.h");
    body.line(failure == "hang" ? "alarm(60), signal(SIGALRM, [](int) { _exit(1); });  // the hang"
                                : "for (int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) "
                                  "signal(crash, [](int) { _exit(1); });");
  }
  body.print_steps();
}

std::string program_text(Strings heading, const CppData& data, const PlanPrinter& body,
                         const std::optional<Observation>& seen) {
  const char* file = data.is_short() ? "short" : "repro";
  if (data.is_short() && data.uses("descriptors")) {
    if (seen) std::erase(heading, seen->result.reason);  // the program prints as much
    // Of the engines, those of the graphs that it builds.
    for (std::string& line : heading) {
      if (!seen || line != seen->result.engine) continue;
      Strings built;
      for (const Match& engine : find_matches(line, R"((\w+)(: engine \d+(?: \([^)]*\))?))")) {
        if (has_text(body.text(), engine.groups[0] + "_plan"))
          built.push_back(engine.groups[0] + engine.groups[1]);
      }
      line = join(built);
    }
    heading = {join(heading, ". ")};
  }
  heading.push_back(
      fmt::format("nvcc -std=c++17 -O2 {0}.cpp -lcudnn -o {0} && ./{0}   (exits 1 on a failure)", file));
  const std::string start =
      wrapped_comment(heading, "//") + data.prelude() + body.functions() + (data.is_short() ? "" : "\n");
  const int runs = seen ? seen->result.runs_to_fail() : 1;
  if (runs == 1) return fmt::format("{}int main() {{\n{}}}\n", start, body.text());
  return fmt::format(
      "{}int attempt() {{\n{}  return 0;\n}}\nint main() {{  // the failure comes and goes\n"
      "  for (int i = 0; i < {}; ++i)\n    if (attempt()) return 1;\n}}\n",
      start, body.text(), runs);
}

// One element needs no loop.
void print_comparison(PlanPrinter& body, CppData& data, const BufferCheck& comparison, bool only_the_first) {
  const bool is_narrow = comparison.type && is_real(*comparison.type) && size_of(*comparison.type) < 4;
  const std::string got = is_narrow ? "float(got)" : "got";
  const bool loops = comparison.elements.size() > 1 && !only_the_first;
  const std::string elements = loops ? listed(comparison.elements) : listed({comparison.elements[0]});
  const auto& [at, want, limit] =
      loops ? BufferCheck::Place{"i", "want", "limit"} : BufferCheck::Place(comparison.elements[0]);
  std::string is_right =
      fmt::format("std::abs({} - {}) <= {}", got, want.starts_with('-') ? "(" + want + ")" : want, limit);
  if (has_text(elements, "INFINITY")) is_right += fmt::format(" || {} == {}", got, want);
  if (has_text(elements, "NAN")) is_right += fmt::format(" || (std::isnan({}) && std::isnan({}))", got, want);
  if (comparison.takes_any_number) is_right = fmt::format("std::isfinite({})", got);
  if (comparison.may_overflow) {
    data.use("written");
    is_right = fmt::format("std::isfinite({}) ? {} : is_written(got)", got, is_right);
  }
  const std::string indent = loops ? "  " : "";
  if (loops) {
    body.line(fmt::format("struct {{ long i; double want, limit; }} checks[] = {{{}}};", elements));
    body.line("for (auto [i, want, limit] : checks) {");
  }
  body.line(
      fmt::format("{}{} got;", indent, comparison.type ? data.type_name(*comparison.type) : "unsigned char"));
  body.line(fmt::format("{}CHECK(cudaMemcpy(&got, {} + {}, sizeof got, cudaMemcpyDefault));", indent,
                        comparison.pointer, at));
  const bool prints_want = loops && !comparison.takes_any_number;
  const std::string expected = comparison.takes_any_number ? "a finite number" : loops ? "%.12g" : want;
  body.line(fmt::format(R"({}printf("{}[{}] is %.12g, expected {}\n", {}double({}){});)", indent,
                        comparison.label, loops ? "%ld" : at, expected, loops ? "i, " : "", got,
                        prints_want ? ", want" : ""));
  body.line(fmt::format("{}if (!({})) return 1;", indent, is_right));
  if (loops) body.line("}");
}

}  // namespace

std::string cpp_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names) {
  const Plan plan = plan_of(c);
  CppData data(c.seed(), {names});
  PlanPrinter body(plan, plan.steps(), data);
  print_calls(body, data, c, seen);
  body.line("CHECK(cudaDeviceSynchronize());");
  const std::vector<BufferCheck> comparisons = buffer_checks_of(c, plan, seen);
  if (comparisons.empty()) {
    if (!is_about_a_call(c, seen)) reject("no output of {} has a value that a program could check", c.id);
    body.line(R"(puts("no call failed");)");
    return program_text(heading_lines(c, seen), data, body, seen);
  }
  data.use("expect");
  body.line("");
  body.line("// {place in memory, float64 value, what rounding can explain}");
  for (const BufferCheck& each : comparisons) {
    const char* function = each.may_overflow ? "expect_or_overflow" : "expect";
    data.use(function);
    if (each.may_overflow) data.use("written");
    body.line(
        fmt::format("{}(\"{}\", {}, {{{}}});", function, each.label, each.pointer, listed(each.elements)));
  }
  body.line(R"(puts(wrong ? "wrong" : "right");)");
  body.line("if (wrong) return 1;");
  return program_text(heading_lines(c, seen), data, body, seen);
}

std::string short_cpp_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names) {
  const Plan plan = plan_of(c);
  const std::vector<Focus> focuses = focuses_of(c, seen);
  const bool shows_a_call = focuses[0].kind == Focus::Kind::call;
  const std::vector<BufferCheck> comparisons =
      shows_a_call ? std::vector<BufferCheck>() : buffer_checks_of(c, plan, seen);
  // From the end, since a write past a tensor is listed after its values, which may be right.
  const auto comparison_for = [&](const Focus& each) {
    return std::find_if(comparisons.rbegin(), comparisons.rend(),
                        [&](const BufferCheck& check) { return check.tensor == each.tensor; });
  };
  const auto focus = std::ranges::find_if(
      focuses, [&](const Focus& each) { return shows_a_call || comparison_for(each) != comparisons.rend(); });
  if (focus == focuses.end())
    reject("no single value of {} shows what is wrong with {}; give --result, or leave out --short",
           focuses[0].tensor, c.id);
  const BufferCheck* comparison = shows_a_call ? nullptr : &*comparison_for(*focus);

  CppData data(c.seed(), {names, true});
  if (takes_any_values(c, *focus)) data.allow_any_values();
  const std::vector<Step> steps = needed_steps(plan, *focus, comparison);
  PlanPrinter body(plan, steps, data);
  print_calls(body, data, c, seen);
  // A steady failure shows again in the element that the run found most wrong.
  const bool is_steady = seen && seen->result.observed == Verdict::wrong && seen->result.runs_to_fail() == 1;
  if (comparison == nullptr) body.line("CHECK(cudaDeviceSynchronize());");
  if (comparison != nullptr) print_comparison(body, data, *comparison, is_steady);
  return within_lines(program_text(short_heading(c, seen, *focus), data, body, seen),
                      c.op() == "conv" ? kLinesOfAConvolution : kLinesOfAnyOther);
}

}  // namespace dnnrepro
