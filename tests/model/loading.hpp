#pragma once

#include <gmock/gmock.h>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {

using testing::HasSubstr;

// Three lines, so that a key added after it is on line 4.
inline const std::string kSum = "op: reduce\nshape: [8, 4]\naxes: [1]\n";

inline std::vector<Case> load_text(const std::string& text) {
  CaseLoader loader(all_ops());
  loader.add_text(text, "a.yaml", "a");
  return loader.finish();
}

inline std::vector<Case> load_path(const fs::path& path) {
  CaseLoader loader(all_ops());
  loader.add_path(path);
  return loader.finish();
}

inline Case load_one(const std::string& text) { return load_text(text).at(0); }

inline Strings ids_of(const std::vector<Case>& cases) {
  Strings ids;
  for (const Case& c : cases) ids.push_back(c.id);
  return ids;
}

inline std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

inline std::string refusal_of_text(const std::string& text) {
  return refusal_of([&] { load_text(text); });
}

inline std::string repeated(std::string_view piece, int64_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

}  // namespace dnnrepro::test
