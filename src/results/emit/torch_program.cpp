#include "results/emit/emit.hpp"
#include "results/emit/focus.hpp"
#include "results/emit/torch_inputs.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kShortLines = 15;
constexpr int64_t kMostListedInShort = 8;
// For a case whose limit cannot be derived, as a share of the peak: a few roundings of bf16.
constexpr double kRoughShare = 0.02;

TorchBody body_of(const Case& c) {
  if (const std::string obstacle = torch_obstacle(c); !obstacle.empty())
    reject("a PyTorch script would prove nothing about {}: {}. Use --lang cpp", c.id, obstacle);
  return op_of(c).torch(c);
}

std::string tuple_of(const Strings& names) {
  return fmt::format("({}{})", join(names), names.size() == 1 ? "," : "");
}

std::string list_or_one(const Strings& names, const std::string& prefix = "") {
  const std::string joined = prefix + join(names, ", " + prefix);
  return names.size() == 1 ? joined : "[" + joined + "]";
}

Strings forward_pass(const TorchBody& body, const Strings& differentiated) {
  Strings lines;
  if (differentiated.size() == 1) lines.push_back(differentiated[0] + ".requires_grad_()");
  if (differentiated.size() > 1)
    lines.push_back(fmt::format("for t in {}: t.requires_grad_()", tuple_of(differentiated)));
  append(lines, body.forward);
  return lines;
}

Strings both_passes(const TorchBody& body) {
  Strings lines = forward_pass(body, body.differentiated);
  if (!body.backward.empty())
    lines.push_back(fmt::format("torch.autograd.backward({}, {})", list_or_one(body.backward),
                                list_or_one(body.backward, "d")));
  return lines;
}

bool has_many(const TorchInputs& inputs) { return join(inputs.reals).size() > kProgramWidth / 3; }
std::string gpu_run(const TorchInputs& inputs) {
  return has_many(inputs) ? "run(*inputs)" : fmt::format("run({})", join(inputs.reals));
}

// The reference runs first, since the GPU's run may change its inputs.
Strings run_and_reference(const TorchInputs& inputs, const Strings& function_body) {
  Strings lines{fmt::format("def run({}):", join(inputs.reals))};
  for (const std::string& line : function_body) lines.push_back("    " + line);
  if (has_many(inputs)) lines.push_back("inputs = " + tuple_of(inputs.reals));
  lines.push_back(inputs.reals.size() == 1
                      ? fmt::format("want = run({}.cpu().double())", inputs.reals[0])
                      : fmt::format("want = run(*(t.cpu().double() for t in {}))",
                                    has_many(inputs) ? "inputs" : tuple_of(inputs.reals)));
  return lines;
}

std::string script_text(const TorchBody& body, const TorchInputs& inputs, const Strings& code) {
  Strings lines{inputs.imports};
  for (const Strings& part : {body.settings, inputs.statements, code}) append(lines, part);
  std::string text;
  for (const std::string& line : lines) {
    const size_t indent = line.find_first_not_of(' ');
    text += wrapped_statement(line.substr(indent), indent);
  }
  return text;
}

std::string index_text(const std::vector<AxisRange>& slice) {
  Strings parts;
  for (const AxisRange& range : slice) {
    parts.push_back(range.first == range.last
                        ? std::to_string(range.first)
                        : fmt::format("{}:{}", range.first == 0 ? "" : std::to_string(range.first),
                                      range.last == INT64_MAX ? "" : std::to_string(range.last + 1)));
  }
  return parts.empty() ? "" : fmt::format("[{}]", join(parts));
}

class ShortScript {
 public:
  ShortScript(const Case& c, const std::optional<Observation>& seen, const FileNames& names)
      : c_(c), seen_(seen), files_{names, true}, body_(body_of(c)) {
    const std::vector<Focus> focuses = focuses_of(c, seen);
    const auto is_shown = [&](const Focus& focus) {
      return focus.kind == Focus::Kind::call ||
             std::ranges::count(body_.outputs, focus.tensor, &TorchBody::Output::name) > 0;
    };
    const auto shown = std::ranges::find_if(focuses, is_shown);
    if (shown == focuses.end())
      reject("a PyTorch script would prove nothing about {}: PyTorch does not show {}. Use --lang cpp", c.id,
             focuses[0].tensor);
    focus_ = *shown;
    if (focus_.kind == Focus::Kind::values) tolerances_ = tolerances_of(c);
  }

  // Tiny inputs get their exact values, unless that makes the script too long.
  std::string text() const {
    const std::string exact = text_with(kMostListedInShort);
    const auto is_code = [](const std::string& line) { return !line.starts_with('#'); };
    return std::cmp_less_equal(std::ranges::count_if(split(exact, '\n'), is_code), kShortLines)
               ? exact
               : text_with(0);
  }

 private:
  std::string text_with(int64_t most_listed) const {
    const Strings named = focus_.kind == Focus::Kind::call ? failing_calls() : with_result("");
    const TorchInputs inputs(c_, body_, named, files_, most_listed);
    const Strings code = focus_.kind == Focus::Kind::call         ? named
                         : focus_.kind == Focus::Kind::finiteness ? finiteness_check()
                                                                  : value_check(inputs);
    return python_heading(inputs.exactness, short_heading(c_, seen_, focus_)) +
           script_text(body_, inputs, code);
  }

  Strings with_result(const std::string& lead) const {
    const TorchBody::Output& output = *find_by(body_.outputs, &TorchBody::Output::name, focus_.tensor);
    const std::string& input = output.gradient_of;
    // One input that needs a gradient is enough to make the forward pass one of training.
    Strings lines = forward_pass(body_, !input.empty()                 ? Strings{input}
                                        : body_.differentiated.empty() ? Strings()
                                                                       : Strings{body_.differentiated[0]});
    lines.push_back(
        lead + (input.empty() ? output.expression
                              : fmt::format("torch.autograd.grad({}, {}, {})[0]", list_or_one(body_.backward),
                                            input, list_or_one(body_.backward, "d"))));
    return lines;
  }

  Strings failing_calls() const {
    Strings lines = both_passes(body_);
    for (const TorchBody::Output& output : body_.outputs) {
      if (has_text(output.expression, "(")) lines.push_back(output.name + " = " + output.expression);
    }
    lines.emplace_back("torch.cuda.synchronize()");
    return lines;
  }

  Strings finiteness_check() const {
    Strings lines = with_result("got = ");
    lines.push_back(fmt::format(
        R"(assert got{0}.isfinite().all(), f"{{(~got{0}.isfinite()).sum()}} values of {1} are not finite")",
        index_text(focus_.slice), focus_.tensor));
    return lines;
  }

  std::optional<TorchBody::Slice> slice_of_large_case() const {
    if (!body_.slice || !is_large(c_)) return std::nullopt;
    const Layout layout = find_tensor(tensors_of(c_), focus_.tensor)->layout;
    return body_.slice(focus_.tensor, focus_.worst.empty()
                                          ? coordinates_of(layout.count() - 1, layout.shape())
                                          : focus_.worst);
  }

  Strings value_check(const TorchInputs& inputs) const {
    Strings lines;
    std::string got = "got";
    std::string want = "want";
    if (const std::optional<TorchBody::Slice> slice = slice_of_large_case()) {
      lines = slice->gpu_call.empty() ? with_result("got = ") : Strings{"got = " + slice->gpu_call};
      append(lines, slice->lines);
      got += "[" + slice->index + "]";
    } else {
      lines = run_and_reference(inputs, with_result("return "));
      got = gpu_run(inputs) + index_text(focus_.slice);
      want += index_text(focus_.slice);
    }
    const Tolerance tolerance =
        tolerances_.contains(focus_.tensor) ? tolerances_.at(focus_.tensor) : Tolerance();
    if (tolerance.overflows)
      want +=
          fmt::format(".to(torch.{}).double()", torch_type(find_tensor(tensors_of(c_), focus_.tensor)->type));
    lines.push_back(fmt::format("torch.testing.assert_close({}.cpu().double(), {}, rtol=0, atol={})", got,
                                want,
                                tolerance.is_known ? fmt::format("{:.1e}", tolerance.limit)
                                                   : fmt::format("{} * want.abs().max()", kRoughShare)));
    return lines;
  }

  const Case& c_;
  const std::optional<Observation>& seen_;
  DataFiles files_;
  TorchBody body_;
  Focus focus_;
  std::map<std::string, Tolerance> tolerances_;
};

}  // namespace

std::string torch_obstacle(const Case& c) {
  if (c.params.contains("reused_plan")) return "PyTorch gives each execution of a plan a new workspace";
  const std::string obstacle = op_of(c).torch(c).obstacle;
  return obstacle.empty() && !c.offsets.empty()
             ? "PyTorch's allocator aligns every tensor, so the case's offsets would be lost"
             : obstacle;
}

std::string torch_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names) {
  const TorchBody body = body_of(c);
  Strings results;
  for (const TorchBody::Output& output : body.outputs)
    results.push_back(fmt::format(R"("{}": {})", output.name, output.expression));
  Strings function_body = both_passes(body);
  function_body.push_back(fmt::format("return {{{}}}", join(results)));
  const TorchInputs inputs(c, body, function_body, {names}, 0);
  Strings shares;
  std::string right = "right";
  for (const auto& [name, tolerance] : tolerances_of(c)) {
    if (tolerance.overflows) right = "right.to(got[name].dtype).double()";
    if (tolerance.peak > 0)
      shares.push_back(fmt::format(R"("{}": {:.1e})", name, tolerance.limit / tolerance.peak));
  }
  Strings code = run_and_reference(inputs, function_body);
  append(code, Strings{"with torch.autograd.profiler.profile() as calls:", "    got = " + gpu_run(inputs),
                       fmt::format(R"(if not any(call.name == "{}" for call in calls.function_events):)",
                                   body.evidence),
                       R"(    print("this PyTorch did not send the case to cuDNN, so it proves nothing"))",
                       "    raise SystemExit(3)", fmt::format("limits = {{{}}}", join(shares)),
                       "for name, right in want.items():",
                       "    allowed = limits.get(name, 0.01) * right.nan_to_num(0, 0, 0).abs().max().item()",
                       "    torch.testing.assert_close(got[name].cpu().double(), " + right +
                           R"(, rtol=0, atol=allowed, equal_nan=True, msg=lambda m: f"{name}: {m}"))",
                       R"(print("right on cuDNN", torch.backends.cudnn.version()))"});
  return python_heading(inputs.exactness, heading_lines(c, seen)) + script_text(body, inputs, code);
}

std::string short_torch_program(const Case& c, const std::optional<Observation>& seen,
                                const FileNames& names) {
  return ShortScript(c, seen, names).text();
}

}  // namespace dnnrepro
