#include "search/slices.hpp"

#include <cstdio>
#include <numeric>

#include "model/case/npy.hpp"

namespace dnnrepro {
namespace {

// Axes of size 1 may come and go.
bool same_elements(Ints a, Ints b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

void write_cropped(const fs::path& path, const TensorSpec& whole, const TensorSpec& part, const Ints& start) {
  const NpyFile file(whole.data.path, whole.layout.shape());
  const Ints strides = dense_strides(whole.layout.shape());
  const int64_t corner = std::inner_product(start.begin(), start.end(), strides.begin(), int64_t{0});
  const Layout window(part.layout.shape(), strides);
  write_npy(path, part.type, part.layout.shape(), [&](int64_t first, std::span<double> values) {
    window.each_run(first, std::ssize(values), [&](const Layout::Run& run, int64_t done) {
      const int64_t at_once = run.stride == 1 ? run.length : 1;
      for (int64_t i = 0; i < run.length; i += at_once)
        file.read(corner + run.offset + i * run.stride, values.subspan(done + i, at_once));
    });
  });
}

}  // namespace

std::optional<Case> Slices::with_files(const Case& larger, Cut cut) {
  const std::vector<TensorSpec> wholes = tensors_of(larger);
  for (const TensorSpec& part : tensors_of(cut.smaller)) {
    const TensorSpec* whole = find_tensor(wholes, part.name);
    if (whole == nullptr || whole->data.kind != Data::Kind::file || !part.is_input()) continue;
    Data& data = cut.smaller.data[part.name] = whole->data;
    if (same_elements(part.layout.shape(), whole->layout.shape())) continue;
    if (!std::ranges::equal(part.layout.shape(), whole->layout.shape(), std::less_equal()))
      return std::nullopt;
    data.path = new_path(part.name);
    write_cropped(data.path, *whole, part, cut.starts[part.name]);
    written_.insert(data.path);
  }
  return std::move(cut.smaller);
}

Case Slices::with_zeros_added(const Case& smaller, Case larger) {
  const std::vector<TensorSpec> parts = tensors_of(smaller);
  for (const TensorSpec& whole : tensors_of(larger)) {
    const TensorSpec* part = find_tensor(parts, whole.name);
    if (part == nullptr || !whole.is_input() || is_index(whole.type)) continue;
    if (part->layout.shape() == whole.layout.shape()) {
      if (smaller.data.contains(whole.name)) larger.data[whole.name] = part->data;
      continue;
    }
    const Tensor padded(whole.type, Layout(whole.layout.shape()));
    fill(padded, {Data::Kind::constant, {0}}, 0);
    fill(Tensor(whole.type, Layout(part->layout.shape(), padded.layout().strides()), padded.memory()),
         part->data, data_key(smaller.seed(), whole.name));
    const fs::path path = new_path(whole.name);
    write_npy(path, padded);
    written_.insert(path);
    larger.data[whole.name] = {Data::Kind::file, {}, path};
  }
  return larger;
}

void Slices::keep_only(const std::vector<const Case*>& cases) {
  std::set<std::string> kept;
  for (const Case* c : cases) {
    for (const auto& [name, data] : c->data) kept.insert(written_.extract(data.path));
  }
  for (const std::string& path : written_) std::remove(path.c_str());
  written_ = std::move(kept);
}

fs::path Slices::new_path(const std::string& tensor) {
  make_folder(folder_);
  while (true) {
    fs::path path = fs::absolute(folder_ / fmt::format("{}-{}.npy", tensor, ++made_)).lexically_normal();
    if (!is_present(path)) return path;
  }
}

}  // namespace dnnrepro
