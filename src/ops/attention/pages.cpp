// Keys and values in pages. `k` and `v` are then pools of [pages, heads, page_size, size].
#include <numeric>

#include "model/case/scalars.hpp"
#include "ops/attention/attention.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostPages = 1 << 22;  // in a pool or a table, since tables are listed in full

PageTable read_page_table(const YamlNode& node) {
  if (node.kind != YamlNode::Kind::list || node.items.empty())
    reject("needs a list of pages for each sample, such as [[2, 0], [1, 3]], or a map from k and v to such");
  return read_list(node, [](const YamlNode& row) { return read_list(row, read_integer); });
}

std::string page_table_text(const PageTable& table) {
  Strings rows;
  for (const Ints& row : table) rows.push_back(value_text(row));
  return fmt::format("[{}]", join(rows));
}

}  // namespace

void read_page_tables(const Case& c, Attention& a) {
  const YamlNode* tree = c.tree("page_table");
  if (tree == nullptr) return;
  try {
    const bool has_two =
        tree->entries.size() == 2 && tree->find("k") != nullptr && tree->find("v") != nullptr;
    a.k_table = read_page_table(has_two ? *tree->find("k")->value : *tree);
    a.v_table = has_two ? read_page_table(*tree->find("v")->value) : a.k_table;
  } catch (const InputError& error) {
    throw KeyError("page_table", error.what());
  }
}

void check_page_tables(const Attention& a) {
  if (!a.paged()) {
    if (a.pages > 0 || !a.k_table.empty())
      reject_key(a.pages > 0 ? "pages" : "page_table", "needs a page_size");
    return;
  }
  if (a.pages < 1 || a.pages > kMostPages || checked_product(a.batch, a.pages_of_a_sample()) > kMostPages)
    reject_key(a.pages < 1 ? "pages" : "page_size", "the pool and the table each need 1 to {} pages",
               with_commas(kMostPages));
  const auto fits = [&](const Ints& row) {
    return std::ssize(row) == a.pages_of_a_sample() && std::ranges::min(row) >= 0 &&
           std::ranges::max(row) < a.pages;
  };
  for (const PageTable* table : {&a.k_table, &a.v_table}) {
    if (!table->empty() && (std::ssize(*table) != a.batch || !std::ranges::all_of(*table, fits)))
      reject_key("page_table", "needs {} of {}, each from 0 to {}", counted(a.batch, "list"),
                 counted(a.pages_of_a_sample(), "page"), a.pages - 1);
  }
}

// Keys and values are shuffled differently. Samples share pages only if the pool is too small for them.
Ints page_numbers(const Attention& a, const std::string& owner) {
  Ints numbers;
  for (const Ints& row : owner == "k" ? a.k_table : a.v_table)
    numbers.insert(numbers.end(), row.begin(), row.end());
  if (!numbers.empty()) return numbers;
  Ints order(a.pages);
  std::iota(order.begin(), order.end(), 0);
  Random random(hash_bytes(owner));
  for (int64_t last = a.pages - 1; last > 0; --last) std::swap(order[last], order[random.between(0, last)]);
  for (int64_t entry = 0; entry < a.batch * a.pages_of_a_sample(); ++entry)
    numbers.push_back(order[entry % a.pages]);
  return numbers;
}

Value page_tables_value(const PageTable& k, const PageTable& v) {
  return Tree::parse(k == v ? page_table_text(k)
                            : fmt::format("{{k: {}, v: {}}}", page_table_text(k), page_table_text(v)));
}

void fit_page_tables(Case& c) {
  if (c.integer("page_size") == 0) c.params.erase("pages");
  if (c.tree("page_table") == nullptr) return;
  Attention a(c);
  c.params.erase("page_table");
  if (!a.paged() || a.pages < 1) return;
  for (PageTable* table : {&a.k_table, &a.v_table}) {
    if (std::ssize(*table) < a.batch) return;
    table->resize(a.batch);
    for (Ints& row : *table) {
      if (std::ssize(row) < a.pages_of_a_sample()) return;
      row.resize(a.pages_of_a_sample());
      for (int64_t& page : row) page %= a.pages;
    }
  }
  c.params["page_table"] = page_tables_value(a.k_table, a.v_table);
}

void AttentionOp::drop_first_samples(Case& c, int64_t count) const {
  Attention a(c);
  if (std::ssize(a.k_table) <= count) return;
  for (PageTable* table : {&a.k_table, &a.v_table}) table->erase(table->begin(), table->begin() + count);
  c.params["page_table"] = page_tables_value(a.k_table, a.v_table);
}

}  // namespace dnnrepro
