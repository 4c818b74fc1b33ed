#include "model/case/load.hpp"

#include "base/hash.hpp"
#include "model/case/print.hpp"
#include "model/case/read_case.hpp"

namespace dnnrepro {
namespace {

std::string label_of(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::null) return "none";
  Strings parts;
  if (node.kind == YamlNode::Kind::scalar) parts.push_back(lower(node.text));
  for (const YamlNode::Pointer& item : node.items) parts.push_back(label_of(*item));
  for (const YamlNode::Entry& entry : node.entries) parts.push_back(entry.key + "." + label_of(*entry.value));
  return join(parts, node.kind == YamlNode::Kind::map ? "+" : "x");
}

// A parameter's value is named as the case holds it, so that other spellings give the same ID.
std::string setting_of(const Case& c, const YamlNode::Entry& axis) {
  std::string label = label_of(*axis.value);
  if (c.schema->find_param(axis.key) != nullptr) {
    label = replace_all(replace_all(replace_all(value_text(c.value(axis.key)), ", ", "x"), "[", ""), "]", "");
  }
  return fmt::format("{}={}", axis.key, label.empty() ? "none" : label);
}

// The axes of a document's matrix, sorted by key, and how many cases they make.
std::pair<std::vector<YamlNode::Entry>, int64_t> matrix_axes(const YamlNode& map) {
  const YamlNode::Entry* matrix = map.find("matrix");
  if (matrix == nullptr) return {{}, 1};
  std::vector<YamlNode::Entry> axes = matrix->value->entries;
  if (axes.empty()) throw LineError(matrix->line, "matrix: needs a map of lists, as in {dtype: [f32, f16]}");
  std::ranges::sort(axes, {}, &YamlNode::Entry::key);
  int64_t count = 1;
  for (const YamlNode::Entry& axis : axes) {
    const auto fail = [&](const std::string& why) {
      return LineError(axis.line, fmt::format("matrix: {}: {}", axis.key, why));
    };
    if (axis.value->items.empty()) throw fail("needs a list of values");
    if (map.find(axis.key) != nullptr) throw fail("is also set outside the matrix");
    if (contains(common_keys(), axis.key) && axis.key != "data" && axis.key != "offset")
      throw fail("only parameters, data and offset can vary");
    count *= std::ssize(axis.value->items);
    if (count > kMaxCasesPerFile)
      throw fail(fmt::format("expands to more than {} cases", with_commas(kMaxCasesPerFile)));
  }
  return {axes, count};
}

// Combination `number` of the axes, the last one varying fastest.
std::vector<YamlNode::Entry> matrix_point(std::vector<YamlNode::Entry> axes, int64_t number) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t size = std::ssize(axis->value->items);
    axis->value = YamlNode::Pointer(axis->value->items[number % size]);
    number /= size;
  }
  return axes;
}

// An ID made from a path or a matrix must be one that a file could give, or `show` would not load again.
std::string usable_id(const std::string& text) {
  std::string id = printable(text);
  std::ranges::replace_if(
      id, [](char c) { return contains(std::string_view(" *?[]{};\\"), c); }, '_');
  if (id.empty() || id[0] == '-') id.insert(0, 1, '_');
  if (id.size() <= kMaxIdBytes) return id;
  const std::string ending = fmt::format("~{:016x}", hash_bytes(id));
  size_t kept = kMaxIdBytes - ending.size();
  while (kept > 1 && (id[kept] & 0xc0) == 0x80) --kept;  // not inside a character
  return id.substr(0, kept) + ending;
}

// A file may also be one list of cases.
std::vector<YamlNode::Pointer> case_nodes(const std::string& text) {
  std::vector<YamlNode::Pointer> nodes;
  for (const YamlNode::Pointer& document : parse_yaml(text)) {
    if (document->kind != YamlNode::Kind::list) nodes.push_back(document);
    append(nodes, document->items);
  }
  if (nodes.empty()) throw LineError(1, "holds no case");
  int64_t cases = 0;
  int64_t values = 0;
  for (const YamlNode::Pointer& node : nodes) {
    int64_t count = 1;
    try {
      count = matrix_axes(*node).second;
    } catch (const LineError&) {  // NOLINT(bugprone-empty-catch): reported with the case
    }
    const YamlNode::Entry* matrix = node->find("matrix");
    cases += count;
    values += count * (node->weight - (matrix != nullptr ? matrix->value->weight : 0));
    for (const YamlNode::Entry& axis :
         matrix != nullptr ? matrix->value->entries : std::vector<YamlNode::Entry>()) {
      values += axis.value->weight * (count / std::max<int64_t>(std::ssize(axis.value->items), 1));
    }
    if (cases > kMaxCasesPerFile || values > kMaxExpandedValues) {
      throw LineError(node->line,
                      fmt::format("the file expands to more than {} cases or {} values",
                                  with_commas(kMaxCasesPerFile), with_commas(kMaxExpandedValues)));
    }
  }
  return nodes;
}

}  // namespace

void CaseLoader::add_text(const std::string& text, const std::string& origin, const std::string& default_id,
                          const fs::path& folder) {
  const auto collecting = [&](const auto& work) {
    try {
      work();
    } catch (const LineError& error) {
      add_error(fmt::format("{}:{}: {}", printable(origin), error.line(), printable(error.what())));
    }
  };
  const size_t earlier_errors = errors_.size();
  int64_t tensors = 0;
  std::vector<YamlNode::Pointer> nodes;
  collecting([&] { nodes = case_nodes(text); });
  for (size_t position = 0; position < nodes.size() && tensors <= kMaxTensorsPerFile; ++position) {
    if (errors_.size() - earlier_errors >= kMaxErrorsPerFile) {
      add_error(fmt::format("{}:{}: too many errors; the rest was not read", printable(origin),
                            nodes[position]->line));
      return;
    }
    collecting([&] {
      const auto [axes, count] = matrix_axes(*nodes[position]);
      // One error says enough about a matrix.
      for (int64_t number = 0, errors = std::ssize(errors_); number < count && errors == std::ssize(errors_);
           ++number) {
        YamlNode map = *nodes[position];
        std::erase_if(map.entries, [](const YamlNode::Entry& entry) { return entry.key == "matrix"; });
        const std::vector<YamlNode::Entry> point = matrix_point(axes, number);
        append(map.entries, point);
        Case c = read_case(map, schemas_, folder);
        tensors += std::ssize(c.schema->tensors(c));
        if (tensors > kMaxTensorsPerFile) {
          throw LineError(map.line, fmt::format("the file's cases have more than {} tensors",
                                                with_commas(kMaxTensorsPerFile)));
        }
        const bool nameless = c.id.empty() && default_id.empty();
        if (c.id.empty())
          c.id = nameless ? generated_id(c)
                          : default_id + (nodes.size() > 1 ? fmt::format("/{}", position + 1) : "");
        for (const YamlNode::Entry& axis : point)
          c.id += (&axis == point.data() ? ":" : ",") + setting_of(c, axis);
        c.id = usable_id(c.id);
        const std::string place = nameless ? c.id : fmt::format("{}:{}", printable(origin), map.line);
        add_case(std::move(c),
                 count > 1 && !nameless ? fmt::format("{} (matrix entry {})", place, number + 1) : place);
      }
    });
  }
}

void CaseLoader::add_file(const fs::path& file, const fs::path& id_path) {
  try {
    add_text(read_file(file, kMaxCaseFileBytes), file.lexically_normal(),
             fs::path(id_path).replace_extension(), file.has_parent_path() ? file.parent_path() : ".");
  } catch (const InputError& error) {
    add_error(error.what());
  }
}

void CaseLoader::add_path(const fs::path& file_or_folder) {
  if (!is_folder(file_or_folder))
    return add_file(file_or_folder, file_or_folder == "-" ? "" : file_or_folder.filename());
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator it(file_or_folder, error), end; !error && it != end;
       it.increment(error)) {
    const std::string extension = lower(it->path().extension().string());
    if (it->path().filename().string().starts_with('.')) {
      it.disable_recursion_pending();
    } else if ((extension == ".yaml" || extension == ".yml") && !is_folder(it->path())) {
      files.push_back(it->path());
    }
  }
  if (error) add_error(fmt::format("cannot read {}: {}", file_or_folder.string(), error.message()));
  if (!error && files.empty())
    add_error(fmt::format("{} holds no .yaml or .yml file", file_or_folder.string()));
  std::ranges::sort(files);
  for (const fs::path& file : files) add_file(file, file.lexically_relative(file_or_folder));
}

void CaseLoader::add_case(Case c, const std::string& origin) {
  const auto [earlier, is_new] = origins_.emplace(c.id, origin);
  if (is_new) {
    cases_.push_back(std::move(c));
    return;
  }
  const Case& first = *find_by(cases_, &Case::id, c.id);
  if (earlier->second != origin || case_yaml(first) != case_yaml(c)) {
    add_error(fmt::format("{}: id: duplicate ID '{}'; it is also in {}", origin, c.id, earlier->second));
  }
}

std::vector<Case> CaseLoader::finish() {
  if (!errors_.empty()) throw InputError(join(errors_, "\n"));
  return std::move(cases_);
}

std::vector<Case> parse_cases(const std::string& text, const Schemas& schemas) {
  CaseLoader loader(schemas);
  loader.add_text(text, "inline case");
  return loader.finish();
}

}  // namespace dnnrepro
