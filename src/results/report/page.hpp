#pragma once

#include "results/report/facts.hpp"
#include "results/report/plot.hpp"

namespace dnnrepro {

// One line of a page's list, which opens to show its details.
struct PageRow {
  std::string key;   // unique in the page
  std::string kind;  // a verdict or a kind of change
  Tone tone = Tone::good;
  std::string name;
  std::string text;
  std::string figures;
  std::string details_html;
};

// What the pages of `run`, `bench` and `compare` share. Only the *_html fields are markup.
struct Page {
  std::string title;
  std::string summary;
  bool failed = false;
  Strings warnings{};
  std::vector<PageRow> rows{};
  std::vector<Plot> plots{};
  std::string environment_html{};
  std::string figures_html{};  // beside the plots
  std::string rows_title = "Cases";
};

// A whole document that loads nothing. The worst rows come first.
std::string page_html(Page page);
std::string html_page(const Record& record);

std::string facts_html(const NamedTexts& facts);
// The facts, the tensors' checks, and a map of each wrong tensor.
std::string result_html(const Result& result);

}  // namespace dnnrepro
