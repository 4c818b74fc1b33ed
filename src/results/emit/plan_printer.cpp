#include "results/emit/plan_printer.hpp"

#include <set>

#include "base/pattern.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

std::string joined_text(const std::vector<Operand>& operands) {
  return join(map_each(operands, &Operand::text));
}

// Where the last line of a text starts.
size_t last_line_of(const std::string& text) {
  return text.size() < 2 ? 0 : text.rfind('\n', text.size() - 2) + 1;
}

}  // namespace

PlanPrinter::PlanPrinter(const Plan& plan, std::span<const Step> steps, CppData& data)
    : plan_(plan), steps_(steps), data_(data) {
  if (data.is_short()) descriptors_.emplace(plan, steps, data);
  for (const Variable& variable : plan.variables()) data_.use_type(variable.type);
}

std::string PlanPrinter::text() const {
  std::set<std::string> words;
  for (const Match& word : find_matches(text_, R"(\b([a-zA-Z_]\w*))")) words.insert(word.groups[0]);
  std::vector<std::pair<std::string, Strings>> groups;
  for (const Variable& v : plan_.variables()) {
    if (v.declared_by_step || !words.contains(v.name) || (descriptors_ && descriptors_->defines(v.name)))
      continue;
    const bool pointer = v.type.ends_with('*');
    const std::string type = pointer ? v.type.substr(0, v.type.size() - 1) : v.type;
    auto group = std::ranges::find_if(groups, [&](const auto& g) { return g.first == type; });
    if (group == groups.end()) group = groups.insert(group, {type, {}});
    group->second.push_back(fmt::format("{}{}{}{}", pointer ? "*" : "", v.name,
                                        v.length > 0 ? fmt::format("[{}]", v.length) : "",
                                        v.initial_text.empty() ? "" : " = " + v.initial_text));
  }
  std::string declarations;
  for (const auto& [type, names] : groups) {
    const std::string statement = fmt::format("{} {};", type, join(names));
    const bool fits = declarations.size() - last_line_of(declarations) + statement.size() <= kProgramWidth;
    if (data_.is_short() && !declarations.empty() && fits) {
      declarations.insert(declarations.size() - 1, " " + statement);
    } else {
      declarations += wrapped_statement(statement, 2);
    }
  }
  return declarations + text_;
}

void PlanPrinter::line(const std::string& statement) {
  text_ += statement.empty() ? "\n" : wrapped_statement(data_.spelled(statement), indent_);
}

void PlanPrinter::print_steps() {
  small_statement("CHECK(cudnnCreate(&handle));");
  print(steps_);
}

void PlanPrinter::small_statement(const std::string& statement, const std::string& start) {
  const std::string_view last = trim(std::string_view(text_).substr(last_line_of(text_)));
  const std::string spelled = data_.spelled(statement);
  const bool continues = !start.empty() && start == last_start_;
  const std::string rest = continues ? ", " + spelled.substr(start.size()) : "; " + spelled;
  if (data_.is_short() && text_.size() == end_of_small_ &&
      indent_ + last.size() + rest.size() <= kProgramWidth + 1) {
    text_.replace(text_.size() - 2, 1, rest);
  } else {
    line(statement);
  }
  end_of_small_ = indent_ + spelled.size() <= kProgramWidth ? text_.size() : std::string::npos;
  last_start_ = start;
}

void PlanPrinter::print(std::span<const Step> steps) {
  for (const Step& step : steps) {
    const std::string* statement = descriptors_ ? descriptors_->statement_for(step) : nullptr;
    if (statement == nullptr) std::visit([&](const auto& action) { print(action); }, step.action);
    if (statement != nullptr && !statement->empty()) small_statement(*statement, "void ");
  }
}

void PlanPrinter::print(const CallStep& call) {
  std::vector<Operand> arguments = call.arguments;
  for (Operand& argument : arguments) argument.text += contains(on_host_, argument.text) ? ".data()" : "";
  if (data_.is_short() && call.function == std::string_view("cudnnBackendGetAttribute"))
    return line(fmt::format(
        "GET({});", replace_all(replace_all(joined_text(arguments), "CUDNN_ATTR_", ""), "CUDNN_TYPE_", "")));
  const std::string statement =
      fmt::format("{}({}({}));", searching_ ? "OR_NEXT" : "CHECK", call.function, joined_text(arguments));
  std::string_view(call.function).starts_with("cudnnCreate") ? small_statement(statement) : line(statement);
}

void PlanPrinter::print(const Allocate& allocate) {
  const std::string& name = plan_.variables()[allocate.variable].name;
  if (allocate.content != Allocate::Content::tensor) {
    const bool zeroed = allocate.content != Allocate::Content::scratch;
    return small_statement(
        fmt::format("void *{} = {};", name, data_.raw_allocation(allocate.bytes.text, zeroed)), "void ");
  }
  const TensorSpec& spec = *find_tensor(plan_.tensors(), allocate.tensor);
  if (allocate.on_host) on_host_.push_back(name);
  // Only integers are on the host, so two of those can share an `auto`.
  const std::string type = allocate.on_host ? "auto " : data_.type_name(spec.type) + " ";
  small_statement(fmt::format("{}{}{} = {};", type, allocate.on_host ? "" : "*", name,
                              data_.allocation(spec, plan_.offset_of(spec), allocate.on_host)),
                  type);
}

void PlanPrinter::print(const Copy& copy) {
  line(fmt::format("CHECK(cudaMemcpy({}, {}, {}, cudaMemcpyDefault));", copy.to.text, copy.from.text,
                   copy.bytes));
}

void PlanPrinter::print(const Gather& gather) {
  line(fmt::format("void *{}[] = {{{}}};", plan_.variables()[gather.array].name,
                   joined_text(gather.pointers)));
}

void PlanPrinter::print(const Observe& observe) {
  line(fmt::format("printf(\"{} %lld\\n\", (long long){});", observe.name, observe.value.text));
}

void PlanPrinter::print(const PassOver& pass) {
  data_.use("algorithm");
  line(fmt::format("if (std::count({0}, {0} + {1}, {2})) continue;", plan_.variables()[pass.list].name,
                   pass.length.text, pass.value.text));
}

void PlanPrinter::print(const Comment& comment) {
  if (descriptors_ && !descriptors_->functions().empty()) return;  // a graph's variables have its name
  if (!data_.is_short()) line("");
  text_ += wrapped_comment({comment.text}, std::string(indent_, ' ') + "//");
}

void PlanPrinter::print(const Loop& loop) {
  const std::string& i = loop.counter.text;
  const bool search = loop.first_that_works;
  const bool was_searching = std::exchange(searching_, search);
  const bool braces = search || loop.body.size() > 1;
  line(fmt::format("for (int {0} = 0;{1}; ++{0}){2}", i,
                   search ? "" : fmt::format(" {} < {}", i, loop.count.text), braces ? " {" : ""));
  indent_ += 2;
  if (search) {
    data_.use("try");
    line(fmt::format("CHECK({} < {} ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED);", i,
                     loop.count.text));
  }
  print(loop.body);
  if (search) line("break;");
  indent_ -= 2;
  if (braces) line("}");
  searching_ = was_searching;
}

}  // namespace dnnrepro
