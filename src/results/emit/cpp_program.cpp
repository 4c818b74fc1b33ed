#include "base/pattern.hpp"
#include "ops/op.hpp"
#include "results/emit/cpp_checks.hpp"
#include "results/emit/emit.hpp"
#include "results/emit/focus.hpp"
#include "results/emit/plan_printer.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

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

bool mentions(const std::vector<Operand>& operands, const std::string& variable) {
  return std::ranges::any_of(operands, [&](const Operand& each) {
    return first_match(each.text, "^" + variable + R"(\b)").has_value();
  });
}

// Whether the step hands the variable to a computation, or copies into it.
bool may_write(const Step& step, const std::string& variable, bool& is_in_pack) {
  if (const auto* gather = std::get_if<Gather>(&step.action))
    is_in_pack = mentions(gather->pointers, variable);
  if (const auto* copy = std::get_if<Copy>(&step.action)) return mentions({copy->to}, variable);
  if (const auto* call = std::get_if<CallStep>(&step.action))
    return call->phase != Phase::setup && (is_in_pack || mentions(call->arguments, variable));
  const auto* loop = std::get_if<Loop>(&step.action);
  return loop != nullptr && std::ranges::any_of(loop->body, [&](const Step& inner) {
           return may_write(inner, variable, is_in_pack);
         });
}

// The steps up to the last call of the failing function, or up to the one that makes the wrong output.
std::span<const Step> steps_that_matter(const Plan& plan, const Focus& focus, const BufferCheck* comparison) {
  const std::span<const Step> steps = plan.steps();
  const TensorSpec* spec = find_tensor(plan.tensors(), focus.tensor);
  if (spec != nullptr && !spec->is_input() && comparison != nullptr && comparison->type) {
    bool is_in_pack = false;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (may_write(steps[i], plan.variable_of(plan.home_of(*spec)), is_in_pack)) return steps.first(i + 1);
    }
  }
  for (size_t end = steps.size(); end > 0; --end) {
    const auto* call = std::get_if<CallStep>(&steps[end - 1].action);
    if (call != nullptr && call->phase != Phase::setup && call->function == focus.function)
      return steps.first(end);
  }
  return steps;
}

// One element needs no loop.
void print_comparison(PlanPrinter& body, CppData& data, const BufferCheck& comparison, bool only_the_first) {
  const bool is_narrow = comparison.type && is_real(*comparison.type) && size_of(*comparison.type) < 4;
  const std::string got = is_narrow ? "float(got)" : "got";
  const bool loops = comparison.elements.size() > 1 && !only_the_first;
  const std::string elements = loops ? listed(comparison.elements) : listed({comparison.elements[0]});
  const auto& [at, want, limit] =
      loops ? BufferCheck::Place{"at", "want", "limit"} : BufferCheck::Place(comparison.elements[0]);
  std::string is_right =
      fmt::format("std::abs({} - {}) <= {}", got, want.starts_with('-') ? "(" + want + ")" : want, limit);
  if (has_text(elements, "INFINITY")) is_right += fmt::format(" || {} == {}", got, want);
  if (has_text(elements, "NAN")) is_right += fmt::format(" || (std::isnan({}) && std::isnan({}))", got, want);
  if (comparison.takes_any_number) is_right = fmt::format("std::isfinite({})", got);
  const std::string indent = loops ? "  " : "";
  if (loops) {
    body.line(fmt::format("struct {{ long at; double want, limit; }} checks[] = {{{}}};", elements));
    body.line("for (auto [at, want, limit] : checks) {");
  }
  body.line(
      fmt::format("{}{} got;", indent, comparison.type ? data.type_name(*comparison.type) : "unsigned char"));
  body.line(fmt::format("{}CHECK(cudaMemcpy(&got, {} + {}, sizeof got, cudaMemcpyDefault));", indent,
                        comparison.pointer, at));
  const bool prints_want = loops && !comparison.takes_any_number;
  const std::string expected = comparison.takes_any_number ? "a finite number" : loops ? "%.12g" : want;
  body.line(fmt::format(R"({}printf("{}[{}] is %.12g, expected {}\n", {}double({}){});)", indent,
                        comparison.label, loops ? "%ld" : at, expected, loops ? "at, " : "", got,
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
    body.line(R"(puts("no call failed");)");
    return program_text(heading_lines(c, seen), data, body, seen);
  }
  data.use("expect");
  body.line("");
  body.line("// {place in memory, float64 value, what rounding can explain}");
  for (const BufferCheck& each : comparisons)
    body.line(fmt::format("expect(\"{}\", {}, {{{}}});", each.label, each.pointer, listed(each.elements)));
  body.line(R"(puts(wrong ? "wrong" : "right");)");
  body.line("if (wrong) return 1;");
  return program_text(heading_lines(c, seen), data, body, seen);
}

std::string short_cpp_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names) {
  const Plan plan = plan_of(c);
  const std::vector<Focus> focuses = focuses_of(c, seen);
  const bool is_about_a_call = focuses[0].kind == Focus::Kind::call;
  const std::vector<BufferCheck> comparisons =
      is_about_a_call ? std::vector<BufferCheck>() : buffer_checks_of(c, plan, seen);
  // From the end, since a write past a tensor is listed after its values, which may be right.
  const auto comparison_for = [&](const Focus& each) {
    return std::find_if(comparisons.rbegin(), comparisons.rend(),
                        [&](const BufferCheck& check) { return check.tensor == each.tensor; });
  };
  const auto focus = std::ranges::find_if(focuses, [&](const Focus& each) {
    return is_about_a_call || comparison_for(each) != comparisons.rend();
  });
  if (focus == focuses.end())
    reject("no single value of {} shows what is wrong with {}; give --result, or leave out --short",
           focuses[0].tensor, c.id);
  const BufferCheck* comparison = is_about_a_call ? nullptr : &*comparison_for(*focus);

  CppData data(c.seed(), {names, true});
  if (is_about_a_call) data.allow_any_values();
  PlanPrinter body(plan, steps_that_matter(plan, *focus, comparison), data);
  print_calls(body, data, c, seen);
  // A steady failure shows again in the element that the run found most wrong.
  const bool is_steady = seen && seen->result.observed == Verdict::wrong && seen->result.runs_to_fail() == 1;
  if (comparison == nullptr) body.line("CHECK(cudaDeviceSynchronize());");
  if (comparison != nullptr) print_comparison(body, data, *comparison, is_steady);
  return program_text(short_heading(c, seen, *focus), data, body, seen);
}

}  // namespace dnnrepro
