#include "model/case/npy.hpp"

#include <mutex>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kHowToSave =
    "save the values as float32, which holds bf16, f16 and fp8 exactly: "
    "np.save('x.npy', x.float().cpu().numpy()), or x.astype(np.float32) outside PyTorch";
// A smaller file is cheap to hash, and may be written twice within one tick of the file system's clock.
constexpr size_t kLeastRememberedBytes = 1 << 16;
constexpr int64_t kWrittenAtOnce = 1 << 21;  // elements

// The text between `open` and `close` that follows a key of the header's Python dictionary.
std::string_view header_field(std::string_view header, std::string_view key, char open,
                              std::string_view close) {
  const size_t at = header.find(fmt::format("'{}'", key));
  const size_t first = at == std::string_view::npos ? at : header.find(open, at + key.size() + 2);
  const size_t last = first == std::string_view::npos ? first : header.find_first_of(close, first + 1);
  if (last == std::string_view::npos) reject("its header has no '{}'", key);
  return trim(header.substr(first + 1, last - first - 1));
}

Ints header_shape(std::string_view header) {
  Ints shape;
  for (const std::string& piece : split(header_field(header, "shape", '(', ")"), ',')) {
    const std::string_view digits = trim(piece);
    if (digits.empty()) continue;  // after a last comma
    const int64_t size = parse_number<int64_t>(digits).value_or(-1);
    if (size < 0 || shape.size() == 32) reject("its shape is damaged");
    shape.push_back(size);
  }
  return shape;
}

uint64_t load_bits(std::string_view bytes, bool big_endian) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return bits;
}

double decode(uint64_t bits, char kind, int size) {
  if (kind == 'i')
    return static_cast<double>(static_cast<int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size));
  if (kind != 'f') return static_cast<double>(bits);
  if (size == 2) return static_cast<double>(std::bit_cast<Half>(static_cast<uint16_t>(bits)));
  return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

Ints without_ones(Ints shape) {
  std::erase(shape, 1);
  return shape;
}

// For the other files in which people save tensors, says which it is and how to convert it.
[[noreturn]] void reject_other_format(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 256);
  const bool is_zip = head.starts_with("PK\x03\x04");
  if (is_zip ? has_text(head, "/data.pkl") : head.starts_with("\x80\x02\x8a\x0a")) {
    reject(
        "it is from torch.save, not a .npy file; convert it with "
        "np.save('x.npy', torch.load(FILE).detach().float().cpu().numpy())");
  }
  if (is_zip) {
    reject(
        "it is an archive (.npz), not a .npy file; take one array out with "
        "np.save('x.npy', np.load(FILE)[NAME])");
  }
  if (head.size() > 8 && head.substr(8).starts_with("{\"")) {
    reject(
        "it is in the safetensors format, not a .npy file; take one tensor out with "
        "np.save('x.npy', safetensors.torch.load_file(FILE)[NAME].float().numpy())");
  }
  reject("it is not a .npy file; {}", kHowToSave);
}

NpyFormat npy_format(std::string_view bytes) {
  if (bytes.size() < 12 || !bytes.starts_with(kNpyMagic)) reject_other_format(bytes);
  if (bytes[6] < 1 || bytes[6] > 3) reject("its .npy version is not 1, 2 or 3");
  const size_t start = bytes[6] == 1 ? 10 : 12;
  const size_t header_size = load_bits(bytes.substr(8, start - 8), false);
  if (header_size > bytes.size() - start) reject("it ends inside its header");
  const std::string_view header = bytes.substr(start, header_size);
  const std::string_view body = bytes.substr(start + header_size);

  const std::string_view type = header_field(header, "descr", '\'', "'");
  const Strings known{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  if (type.ends_with("V2") || type.ends_with("V1") || type.ends_with("f1")) {
    reject("its type '{}' is how NumPy saves the bits of bf16 or fp8, without saying which type they are; {}",
           printable(type.substr(0, 20)), kHowToSave);
  }
  if (type.size() != 3 || !contains(std::string_view("<>|="), type[0]) || !contains(known, type.substr(1))) {
    reject("its type '{}' is not a float, an integer or a boolean; {}", printable(type.substr(0, 20)),
           kHowToSave);
  }
  const int size = type[2] - '0';
  const Ints shape = header_shape(header);
  const int64_t count = element_count(shape);
  if (count * size != std::ssize(body))
    reject("its header promises {} bytes of data, and it holds {}", count * size, body.size());

  Ints strides = dense_strides(shape);
  if (header_field(header, "fortran_order", ':', ",}") == "True") {
    strides = dense_strides(Ints(shape.rbegin(), shape.rend()));
    std::ranges::reverse(strides);
  }
  return {type[1], size, type[0] == '>', Layout(shape, strides)};
}

void read_npy_values(std::string_view bytes, const NpyFormat& format, int64_t first,
                     std::span<double> values) {
  const std::string_view body = bytes.substr(bytes.size() - format.layout.count() * format.size);
  if (format.kind == 'f' && !format.big_endian &&
      reinterpret_cast<uintptr_t>(body.data()) % format.size == 0) {
    const DType type = format.size == 2 ? DType::f16 : format.size == 4 ? DType::f32 : DType::f64;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read
    return Tensor(type, format.layout, const_cast<char*>(body.data())).read(first, values);
  }
  for (double& value : values) {
    const std::string_view element = body.substr(format.layout.offset_of(first++) * format.size, format.size);
    value = decode(load_bits(element, format.big_endian), format.kind, format.size);
  }
}

// NumPy has no bf16 and no fp8, so people save their bits as integers. Small integers are no such bits: they
// would all be NaN, or at the very ends of the type's range.
bool may_hold_bits(const NpyFile& file, DType type) {
  const NpyFormat& format = file.format();
  if (!is_real(type) || format.kind == 'f' || format.kind == 'b') return false;
  const bool same_width = format.size == size_of(type);
  // 16 bits may also have been widened, or be meant for a wider tensor.
  if (!same_width && std::min<int64_t>(format.size, size_of(type)) != 2) return false;
  // The bits of the least normal number of fp8_e4m3, f16, f32 and f64.
  const int width = same_width ? format.size : 2;
  const double least_bits = width == 1 ? 0x1p3 : width == 2 ? 0x1p10 : width == 4 ? 0x1p23 : 0x1p52;
  constexpr double kBf16MinusInfinity = -128;  // its bits; those of the lowest finite numbers lie below
  bool has_large = false;
  bool has_small = false;
  bool has_mask_value = false;
  file.each_value([&](double value) {
    if (std::abs(value) >= least_bits) {
      has_large = true;
    } else if (width == 2 && value <= kBf16MinusInfinity) {
      has_mask_value = true;
    } else if (value != 0) {
      has_small = true;
    }
  });
  return same_width ? has_large || (has_mask_value && !has_small) : has_large && !has_small;
}

// NumPy has no bf16 and no fp8.
DType npy_type(DType type) { return is_real(type) && type != DType::f16 ? accumulator_of(type) : type; }

std::string npy_header(DType type, const Ints& shape) {
  static_assert(std::endian::native == std::endian::little);
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(type) == 1 ? '|' : '<',
                                   is_real(type)            ? 'f'
                                   : type == DType::boolean ? 'b'
                                                            : 'i',
                                   size_of(type), join(shape), shape.size() == 1 ? "," : "");
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  return bytes + header;
}

}  // namespace

NpyFile::NpyFile(const fs::path& path, const Ints& shape) : file_(path, kMaxNpyBytes) {
  try {
    format_ = npy_format(file_.bytes());
    const Ints& own = format_.layout.shape();
    if (without_ones(own) == without_ones(shape) || own == Ints{element_count(shape)}) return;
    const bool is_byte_view = format_.size == 1 && format_.layout.count() == 2 * element_count(shape);
    reject("its shape is [{}], and the tensor's is [{}]{}", join(own), join(shape),
           is_byte_view ? fmt::format("; if these are the bytes of 16-bit numbers, {}", kHowToSave) : "");
  } catch (const InputError& error) {
    reject("cannot use {}: {}", path.string(), error.what());
  }
}

void NpyFile::read(int64_t first, std::span<double> values) const {
  read_npy_values(file_.bytes(), format_, first, values);
}

void NpyFile::each_value(const std::function<void(double)>& visit) const {
  Reals block;
  for (int64_t first = 0; first < format_.layout.count(); first += std::ssize(block)) {
    block.resize(std::min<int64_t>(format_.layout.count() - first, 4096));
    read(first, block);
    for (const double value : block) visit(value);
  }
}

void check_npy(const fs::path& path, DType type, const Ints& shape) {
  const NpyFile file(path, shape);
  if (!may_hold_bits(file, type)) return;
  reject("cannot use {}: its {}-bit integers may be numbers, or the bits of floating-point numbers; {}",
         path.string(), 8 * file.format().size, kHowToSave);
}

NpyArray parse_npy(std::string_view bytes) {
  const NpyFormat format = npy_format(bytes);
  NpyArray array{format.layout.shape(), Reals(format.layout.count())};
  read_npy_values(bytes, format, 0, array.values);
  return array;
}

NpyArray read_npy(const fs::path& path, const Ints& shape) {
  const NpyFile file(path, shape);
  NpyArray array{file.format().layout.shape(), Reals(file.format().layout.count())};
  file.read(0, array.values);
  return array;
}

std::string read_npy_bytes(const fs::path& path) {
  return std::string(MappedFile(path, kMaxNpyBytes).bytes());
}

uint64_t npy_hash(const fs::path& path) {
  const MappedFile file(path, kMaxNpyBytes);
  if (file.bytes().size() < kLeastRememberedBytes) return hash_bytes(file.bytes());
  static std::mutex mutex;
  static std::map<fs::path, std::pair<std::string, uint64_t>> remembered;
  const std::lock_guard lock(mutex);
  auto& [stamp, hash] = remembered[path];
  if (stamp != file.stamp()) hash = hash_bytes(file.bytes());
  stamp = file.stamp();
  return hash;
}

void write_npy(const fs::path& path, const Tensor& tensor) {
  write_npy(path, tensor.type(), tensor.shape(),
            [&](int64_t first, std::span<double> values) { tensor.read(first, values); });
}

void write_npy(const fs::path& path, DType type, const Ints& shape, const ReadValues& read) {
  const int64_t count = element_count(shape);
  const Tensor piece(npy_type(type), Layout({std::min(count, kWrittenAtOnce)}));
  write_file_in_pieces(path, [&](int file) {
    bool written = write_all(file, npy_header(piece.type(), shape));
    for (int64_t done = 0; written && done < count; done += piece.count()) {
      const int64_t length = std::min(piece.count(), count - done);
      parallel_for(length, grain_for(4), [&](int64_t first, int64_t last) {
        Reals values(last - first);
        read(done + first, values);
        piece.write(first, values);
      });
      written = write_all(file, {reinterpret_cast<const char*>(piece.memory()),
                                 static_cast<size_t>(length * size_of(piece.type()))});
    }
    return written;
  });
}

int64_t npy_size(const Tensor& tensor) {
  const DType type = npy_type(tensor.type());
  return std::ssize(npy_header(type, tensor.shape())) + tensor.count() * size_of(type);
}

std::string npy_bytes(const Ints& shape, std::span<const double> values, bool integers) {
  std::string bytes = npy_header(integers ? DType::i64 : DType::f64, shape);
  bytes.reserve(bytes.size() + 8 * values.size());
  for (const double value : values) {
    const int64_t word = integers ? static_cast<int64_t>(value) : std::bit_cast<int64_t>(value);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return bytes;
}

}  // namespace dnnrepro
