#include "model/case/read_case.hpp"

#include <cmath>

#include "base/path_text.hpp"
#include "model/case/entries.hpp"
#include "model/case/scalars.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

Data read_data(const YamlNode& node, const fs::path& folder) {
  if (node.entries.size() != 1)
    reject("needs exactly one of {}, as in {{normal: [0, 1]}}", join(data_kind_names()));
  Data data;
  for_each_entry(node, [&](const std::string& key, const YamlNode& value) {
    const Strings& names = data_kind_names();
    if (!contains(names, key)) reject_unknown_key(key, names);
    data = {static_cast<Data::Kind>(position_of(names, key)), {}};
    if (data.kind == Data::Kind::file) {
      data.path = fs::absolute(folder / path_from_text(read_text(value))).lexically_normal();
      return;
    }
    Reals& numbers = data.numbers = read_list(value, read_real);
    if (numbers.empty()) reject("has no value");
    if (data.kind == Data::Kind::constant && numbers.size() != 1) reject("needs one number");
    if (data.kind == Data::Kind::sparse) {
      if (numbers.size() < 3) numbers.resize(3);
      const auto is_whole = [](double n) { return n >= 0 && n <= INT32_MAX && n == std::floor(n); };
      if (numbers.size() > 3 || !is_whole(numbers[0]) || !is_whole(numbers[1]) || numbers[1] >= numbers[0])
        reject(
            "needs a whole number from 1, then perhaps a turn below it, and then the other elements' value");
    }
    if (data.kind != Data::Kind::normal && data.kind != Data::Kind::uniform) return;
    if (numbers.size() != 2 || !std::isfinite(numbers[1] - numbers[0])) reject("needs two finite numbers");
    if (data.kind == Data::Kind::normal && numbers[1] < 0) reject("the deviation is negative");
    if (data.kind == Data::Kind::uniform && numbers[1] < numbers[0])
      reject("the low end is above the high end");
  });
  return data;
}

// "9.0" or "90" gives 90.
int64_t read_capability(const YamlNode& node) {
  const double number = read_real(node);
  const double tenths = number < 30 ? 10 * number : number;
  if (!(tenths >= 30 && tenths < 1000) || std::abs(tenths - std::round(tenths)) > 1e-6)
    reject("'{}' is not a compute capability such as 9.0", printable(node.text));
  return std::llround(tenths);
}

std::string read_id(const YamlNode& node) {
  std::string id = read_text(node);
  if (id.empty() || id.size() > kMaxIdBytes || id != printable(id) ||
      id.find_first_of(" *?[]{};\\") != std::string::npos || id[0] == '-') {
    reject(
        "must have 1 to 200 characters, no leading '-', and no space, control character or any of * ? [ ] {{ "
        "}} ; \\");
  }
  return id;
}

void read_entry(Case& c, const std::string& key, const YamlNode& value, const fs::path& folder) {
  static const std::map<std::string, std::string Case::*> texts{
      {"title", &Case::title}, {"source", &Case::source}, {"note", &Case::note}};
  if (const Param* param = c.schema->find_param(key)) {
    c.params[key] = read_value(value, *param);
  } else if (texts.contains(key)) {
    c.*texts.at(key) = value.kind == YamlNode::Kind::null ? "" : read_text(value);
  } else if (key == "id") {
    c.id = read_id(value);
  } else if (key == "tags") {
    c.tags = read_list(value, [](const YamlNode& item) { return lower(read_id(item)); });
  } else if (key == "shows") {
    c.shows = read_choice(value, {"defect", "limit", "mistake", "undocumented"});
  } else if (key == "weight") {
    c.weight = read_integer(value);
    if (c.weight < 1) reject("must be at least 1");
  } else if (key == "only_on") {
    c.only_on = read_list(value, read_capability);
  } else if (key == "expect") {
    c.expect = canonical_status(read_text(value));
  } else if (key == "known") {
    c.known = read_known(value);
  } else if (key == "data") {
    for_each_entry(value, [&](const std::string& name, const YamlNode& item) {
      c.data[name] = read_data(item, folder);
    });
  } else if (key == "offset") {
    for_each_entry(value, [&](const std::string& name, const YamlNode& item) {
      const int64_t elements = c.offsets[name] = read_integer(item);
      if (elements < 0 || elements > 1 << 20) reject("must be from 0 to {} elements", with_commas(1 << 20));
    });
  } else if (key != "op" && key != "format") {
    Strings valid = common_keys();
    for (const Param& other : c.schema->params()) valid.push_back(other.name);
    reject_unknown_key(key, valid);
  }
}

const Schema* read_op(const YamlNode& map, const Schemas& schemas) {
  Strings names;
  OtherNames other_names;
  for (const Schema* schema : schemas) {
    names.push_back(schema->name());
    for (const std::string& other : schema->other_names()) other_names[other] = schema->name();
  }
  const YamlNode::Entry* entry = map.find("op");
  if (entry == nullptr) {
    const auto run_together = [](const YamlNode::Entry& e) { return e.key.starts_with("op:"); };
    const bool cramped = std::ranges::any_of(map.entries, run_together);
    throw LineError(map.line, cramped ? "op: YAML needs a space after the colon"
                                      : "op: missing; it is one of " + join(names));
  }
  std::string name;
  blaming(*entry, [&] { name = read_choice(*entry->value, names, other_names); });
  return schemas[position_of(names, name)];
}

}  // namespace

const Strings& common_keys() {
  static const Strings keys{"format", "id",     "title",  "source", "note",  "shows",   "tags",  "op",
                            "data",   "offset", "matrix", "expect", "known", "only_on", "weight"};
  return keys;
}

Case read_case(const YamlNode& map, const Schemas& schemas, const fs::path& folder) {
  if (map.kind != YamlNode::Kind::map)
    throw LineError(map.line, "a case is a map of keys, as in {op: reduce, shape: [8, 4], axes: [1]}");
  if (const YamlNode::Entry* format = map.find("format")) {
    blaming(*format, [&] {
      if (read_integer(*format->value) != kCaseFormat)
        reject("this dnnrepro reads format {}; the file needs a newer one", kCaseFormat);
    });
  }
  Case c{read_op(map, schemas)};
  for_each_entry(map,
                 [&](const std::string& key, const YamlNode& value) { read_entry(c, key, value, folder); });
  try {
    normalise(c);
  } catch (const KeyError& error) {
    const YamlNode::Entry* entry = map.find(error.key());
    throw LineError(entry != nullptr ? entry->line : map.line,
                    fmt::format("{}: {}", error.key(), error.what()));
  } catch (const LineError&) {
    throw;
  } catch (const InputError& error) {
    throw LineError(map.line, error.what());
  }
  return c;
}

Case case_from_json(const Json& value, const Schemas& schemas) {
  return read_case(*yaml_from_json(value), schemas, ".");
}

}  // namespace dnnrepro
