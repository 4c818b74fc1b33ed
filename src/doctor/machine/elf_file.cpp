#include "doctor/machine/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>

#include <cstring>

#include "base/descriptor.hpp"

namespace dnnrepro {
namespace {

// Reads tables by their section headers. Whatever is cut off or out of range reads as empty.
class ElfReader {
 public:
  explicit ElfReader(const fs::path& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    const auto header = read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return;
    if (header[0].e_ident[EI_CLASS] != ELFCLASS64) return;
    sections_ = read<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  }

  template <class T>
  std::vector<T> read(uint64_t offset, uint64_t bytes) const {
    if (!file_.valid() || bytes > kLargestTable) return {};
    std::vector<T> items(bytes / sizeof(T));
    const size_t size = items.size() * sizeof(T);
    if (pread(file_.get(), items.data(), size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size))
      return {};
    return items;
  }

  const Elf64_Shdr* section_at(size_t index) const {
    return index < sections_.size() ? &sections_[index] : nullptr;
  }

  const Elf64_Shdr* section_of_type(uint32_t type) const {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == type) return &section;
    }
    return nullptr;
  }

  // The names that a section's entries point into.
  std::string names_of(const Elf64_Shdr& section) const {
    const Elf64_Shdr* table = section_at(section.sh_link);
    if (table == nullptr) return {};
    const auto letters = read<char>(table->sh_offset, table->sh_size);
    return {letters.begin(), letters.end()};
  }

 private:
  static constexpr uint64_t kLargestTable = uint64_t{64} << 20;

  Descriptor file_;
  std::vector<Elf64_Shdr> sections_;
};

std::string_view elf_name(const std::string& names, uint64_t offset) {
  return offset < names.size() ? names.c_str() + offset : "";
}

}  // namespace

std::optional<ElfFile> read_elf(const fs::path& library) {
  const ElfReader reader(library);
  const Elf64_Shdr* dynamic = reader.section_of_type(SHT_DYNAMIC);
  if (dynamic == nullptr) return std::nullopt;
  const std::string names = reader.names_of(*dynamic);
  ElfFile file;
  std::string rpath;
  std::string runpath;
  for (const Elf64_Dyn& entry : reader.read<Elf64_Dyn>(dynamic->sh_offset, dynamic->sh_size)) {
    if (entry.d_tag == DT_NEEDED) file.needed.emplace_back(elf_name(names, entry.d_un.d_val));
    if (entry.d_tag == DT_RPATH) rpath = elf_name(names, entry.d_un.d_val);
    if (entry.d_tag == DT_RUNPATH) runpath = elf_name(names, entry.d_un.d_val);
  }
  file.run_path_wins = runpath.empty() && !rpath.empty();
  const std::string origin = library.parent_path();
  for (const std::string& folder : split(file.run_path_wins ? rpath : runpath, ':')) {
    file.run_path.push_back(
        fs::path(replace_all(replace_all(folder, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin))
            .lexically_normal());
  }
  return file;
}

std::optional<Version> stamped_cudnn_version(const fs::path& library) {
  const ElfReader reader(library);
  const Elf64_Shdr* symbols = reader.section_of_type(SHT_DYNSYM);
  if (symbols == nullptr) return std::nullopt;
  const std::string names = reader.names_of(*symbols);
  for (const Elf64_Sym& symbol : reader.read<Elf64_Sym>(symbols->sh_offset, symbols->sh_size)) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_size != 4) continue;
    const std::string_view name = elf_name(names, symbol.st_name);
    const Elf64_Shdr* home = reader.section_at(symbol.st_shndx);
    if (home == nullptr || !name.starts_with("cudnn_") || !name.ends_with("_version")) continue;
    // Patch, minor, major and a zero, as seen in 8.9.7, 9.14.0 and 9.19.0.
    const auto parts = reader.read<uint8_t>(home->sh_offset + symbol.st_value - home->sh_addr, 4);
    if (!parts.empty() && parts[2] >= 8 && parts[3] == 0) return Version{parts[2], parts[1], parts[0]};
  }
  return std::nullopt;
}

}  // namespace dnnrepro
