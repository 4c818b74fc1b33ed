#include "model/case/schema.hpp"

#include "base/json.hpp"
#include "model/case/npy.hpp"

namespace dnnrepro {
namespace {

Reals numbers_in(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return {static_cast<double>(*number)};
  if (const auto* number = std::get_if<double>(&value)) return {*number};
  if (const auto* list = std::get_if<Ints>(&value)) return {list->begin(), list->end()};
  if (const auto* list = std::get_if<Reals>(&value)) return *list;
  return {};
}

void check_range(const Param& param, const Value& value) {
  const Reals numbers = numbers_in(value);
  for (const double number : numbers) {
    if (number < param.low)
      reject_key(param.name, "{} is below the least value, {}", real_text(number), real_text(param.low));
    if (!(number <= param.high))
      reject_key(param.name, "{} is not a number up to {}", real_text(number), real_text(param.high));
  }
  const bool is_list = std::holds_alternative<Ints>(value) || std::holds_alternative<Reals>(value);
  if (is_list && (numbers.size() < param.shortest || numbers.size() > param.longest)) {
    reject_key(param.name, "has {}; it needs {} {}", counted(std::ssize(numbers), "number"),
               numbers.size() < param.shortest ? "at least" : "at most",
               std::clamp(numbers.size(), param.shortest, param.longest));
  }
}

void check_relations(const Case& c, const Param& param, const Value& value) {
  const auto* list = std::get_if<Ints>(&value);
  if (list != nullptr && !param.count_from.empty() && std::ssize(*list) != c.integer(param.count_from)) {
    reject_key(param.name, "has {}, but {} is {}", counted(std::ssize(*list), "number"), param.count_from,
               c.integer(param.count_from));
  }
  if (param.cap_from.empty()) return;
  const int64_t cap = c.integer(param.cap_from);
  for (const double number : numbers_in(value)) {
    if (number > static_cast<double>(cap))
      reject_key(param.name, "{} is more than {}, which is {}", number, param.cap_from, cap);
  }
}

void make_canonical(Case& c, const Param& param) {
  const auto given = c.params.find(param.name);
  if (given == c.params.end()) return;
  Value& value = given->second;
  const auto* list = std::get_if<Ints>(&value);
  if (list != nullptr && param.broadcasts && !list->empty() && all_equal(*list))
    value = int64_t{list->front()};
  if (auto* words = std::get_if<Strings>(&value)) {
    std::ranges::sort(*words);
    words->erase(std::unique(words->begin(), words->end()), words->end());
  }
  if (!param.required() && value == param.fallback(c)) c.params.erase(given);
}

const TensorSpec& named_tensor(const std::vector<TensorSpec>& specs, const char* key, const std::string& name,
                               bool (*allowed)(const TensorSpec&)) {
  Strings valid;
  for (const TensorSpec& spec : specs) {
    if (!allowed(spec)) continue;
    if (spec.name == name) return spec;
    valid.push_back(spec.name);
  }
  reject_key(key, "'{}' is not a tensor that it can name in this case; {}", printable(name),
             suggest(name, valid));
}

void check_place(const Symptom& symptom, const std::vector<TensorSpec>& specs) {
  for (const std::string& name : symptom.at.empty() ? Strings() : symptom.tensors) {
    const TensorSpec* spec = find_tensor(specs, name);
    const Ints shape = spec != nullptr ? spec->layout.shape() : Ints();
    const auto starts_inside = [](AxisRange range, int64_t size) { return range.first < size; };
    if (!std::ranges::equal(symptom.at, shape, starts_inside))
      reject_key("known", "`at` needs a place on each axis of {}, whose shape is [{}]", name, join(shape));
  }
}

void check_tensor_keys(Case& c) {
  const std::vector<TensorSpec> specs = c.schema->tensors(c);
  for (auto it = c.data.begin(); it != c.data.end();) {
    const Data& data = it->second;
    const TensorSpec& spec = named_tensor(
        specs, "data", it->first, [](const TensorSpec& s) { return s.is_input() && !is_index(s.type); });
    if (data.kind == Data::Kind::values && std::ssize(data.numbers) != spec.layout.count()) {
      reject_key("data", "{} has {}, but its shape [{}] holds {} (`cycle` repeats a shorter list)", spec.name,
                 counted(std::ssize(data.numbers), "value"), join(spec.layout.shape()), spec.layout.count());
    }
    try {
      if (data.kind == Data::Kind::file) check_npy(data.path, spec.type, spec.layout.shape());
    } catch (const InputError& error) {
      throw KeyError("data", error.what());
    }
    it = data == spec.data ? c.data.erase(it) : std::next(it);
  }
  for (const auto& [name, elements] : c.offsets) {
    named_tensor(specs, "offset", name, [](const TensorSpec&) { return true; });
  }
  std::erase_if(c.offsets, [](const auto& entry) { return entry.second == 0; });
  for (const std::string& name : c.known ? c.known->tensors : Strings()) {
    if (!name.ends_with("workspace") && name != "reserve")
      named_tensor(specs, "known", name, [](const TensorSpec&) { return true; });
  }
  for (const Symptom& symptom : c.symptoms()) check_place(symptom, specs);
}

}  // namespace

Schema::Schema(std::string name, std::string summary, const Strings& passes, std::vector<Param> params,
               const Strings& dtypes)
    : name_(std::move(name)), summary_(std::move(summary)), params_(std::move(params)) {
  params_.push_back(Param::choice("dtype", "the storage type", dtypes));
  params_.push_back(Param::choice("pass", "how much of a training step runs", passes));
  params_.push_back(Param::integer("seed", "selects the random inputs", 0, (int64_t{1} << 53) - 1)
                        .naming()
                        .defaults_to(int64_t{0}));
}

const Param& Schema::param(std::string_view name) const {
  const Param* found = find_param(name);
  if (found == nullptr) throw std::logic_error(fmt::format("{} has no parameter {}", name_, name));
  return *found;
}

void normalise(Case& c) {
  Strings missing;
  for (const Param& param : c.schema->params()) {
    if (param.required() && !c.params.contains(param.name)) missing.push_back(param.name);
  }
  if (!missing.empty()) reject_key("op", "a {} case needs {}", c.op(), join(missing));
  for (const auto& [name, value] : c.params) check_range(c.schema->param(name), value);
  for (const auto& [name, value] : c.params) check_relations(c, c.schema->param(name), value);
  c.schema->validate(c);
  c.schema->respell(c);
  for (const Param& param : c.schema->params()) make_canonical(c, param);
  check_tensor_keys(c);
}

void forget_absent_tensors(Case& c) {
  const std::vector<TensorSpec> specs = c.schema->tensors(c);
  const auto absent = [&](const auto& entry) { return find_tensor(specs, entry.first) == nullptr; };
  std::erase_if(c.data, absent);
  std::erase_if(c.offsets, absent);
}

std::vector<TensorSpec> tensors_of(const Case& c) {
  std::vector<TensorSpec> specs = c.schema->tensors(c);
  for (TensorSpec& spec : specs) {
    if (const auto given = c.data.find(spec.name); given != c.data.end()) spec.data = given->second;
  }
  return specs;
}

const TensorSpec* find_tensor(const std::vector<TensorSpec>& specs, std::string_view name) {
  return find_by(specs, &TensorSpec::name, name);
}

Strings output_names(const Case& c) {
  std::vector<TensorSpec> specs = c.schema->tensors(c);
  std::erase_if(specs, std::mem_fn(&TensorSpec::is_input));
  return map_each(specs, &TensorSpec::name);
}

Tensors generate_inputs(const Case& c) {
  Tensors inputs;
  for (const TensorSpec& spec : tensors_of(c)) {
    if (!spec.is_input()) continue;
    fill(inputs.emplace(spec.name, Tensor(spec.type, spec.layout)).first->second, spec.data,
         data_key(c.seed(), spec.name));
  }
  return inputs;
}

}  // namespace dnnrepro
