// A small program that calls cuDNN as its arguments say, one word after another. It is built three times:
// linked, opening cuDNN by name, and opening it by the path in CUDNN_FILE.
#include <cuda.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <latch>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "model/case/dtype.hpp"
#include "stand_in/device.hpp"

namespace {

#ifdef LINKED
#define API(name) name
#else
void* library() {
  static void* const handle =
      dlopen(BY_PATH ? std::getenv("CUDNN_FILE") : "libcudnn.so.9", RTLD_NOW | RTLD_LOCAL);
  return handle;
}
#define API(name) reinterpret_cast<decltype(&(name))>(dlsym(library(), #name))
#endif

constexpr int kCloseRange = 436;  // a system call that glibc 2.28 lacks
constexpr int kChannels = 3;
constexpr int kPositions = 8;
constexpr int kLargestBatch = 256;

void print_address_space() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  std::puts(std::to_string(pages * getpagesize()).c_str());
}

// Its own, and its parent's, in KiB.
void print_memory() {
  for (const pid_t process : {getpid(), getppid()}) {
    int64_t pages = 0;
    std::ifstream("/proc/" + std::to_string(process) + "/statm") >> pages >> pages;
    std::printf("%ld\n", pages * getpagesize() / 1024);
  }
}

bool ignores_failures = false;

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS || ignores_failures) return;
  std::array<char, 256> message{};
  API(cudnnGetLastErrorString)(message.data(), message.size());
  std::fprintf(stderr, "RuntimeError: %s: %s\n", API(cudnnGetErrorString)(status), message.data());
  std::exit(1);
}

// The stand-in's device memory can be written directly.
template <class T>
T* on_device(size_t count) {
  CUdeviceptr address = 0;
  cuMemAlloc(&address, count * sizeof(T));
  return std::bit_cast<T*>(address);
}

cudnnTensorDescriptor_t describe(cudnnDataType_t type, std::vector<int> sizes) {
  std::vector<int> strides(sizes.size(), 1);
  for (size_t axis = sizes.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * sizes[axis];
  cudnnTensorDescriptor_t made = nullptr;
  API(cudnnCreateTensorDescriptor)(&made);
  check(API(cudnnSetTensorNdDescriptor)(made, type, static_cast<int>(sizes.size()), sizes.data(),
                                        strides.data()));
  return made;
}

const float kOne = 1;
const float kZero = 0;

struct BatchNorm {
  static constexpr size_t kRoom = size_t{kLargestBatch} * kChannels * kPositions;

  bool half = false;
  int batch = 4;
  char* x = on_device<char>(4 * kRoom + 16);
  char* y = on_device<char>(4 * kRoom);
  char* dy = on_device<char>(4 * kRoom);
  char* dx = on_device<char>(4 * kRoom);
  // The scale, the bias, two running statistics, two saved ones and two gradients.
  std::array<float*, 8> small{};

  BatchNorm() {
    for (float*& tensor : small) tensor = on_device<float>(kChannels);
    reset();
  }

  void set(char* tensor, size_t index, double value) const {
    if (half) {
      reinterpret_cast<dnnrepro::Half*>(tensor)[index] = dnnrepro::Half(value);
    } else {
      reinterpret_cast<float*>(tensor)[index] = static_cast<float>(value);
    }
  }

  void reset() const {
    for (size_t i = 0; i < kRoom; ++i) {
      set(x, i, std::sin(static_cast<double>(i) * 1.7));
      set(dy, i, std::cos(static_cast<double>(i) * 2.3));
    }
    for (float* tensor : small) std::fill_n(tensor, kChannels, 1);
  }

  void run(cudnnHandle_t handle, bool backward) const {
    auto* shape = describe(half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT, {batch, kChannels, kPositions, 1});
    auto* each = describe(CUDNN_DATA_FLOAT, {1, kChannels, 1, 1});
    check(backward ? API(cudnnBatchNormalizationBackward)(
                         handle, CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, &kOne, &kZero, shape, x, shape, dy,
                         shape, dx, each, small[0], small[6], small[7], 1e-5, small[4], small[5])
                   : API(cudnnBatchNormalizationForwardTraining)(
                         handle, CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, shape, x, shape, y, each, small[0],
                         small[1], 0.1, small[2], small[3], 1e-5, small[4], small[5]));
    API(cudnnDestroyTensorDescriptor)(shape);
    API(cudnnDestroyTensorDescriptor)(each);
  }
};

struct Ctc {
  static constexpr int kTime = 6, kBatch = 2, kClasses = 5;

  float* x = on_device<float>(size_t{kTime} * kBatch * kClasses);
  float* dx = on_device<float>(size_t{kTime} * kBatch * kClasses);
  float* cost = on_device<float>(kBatch);
  char* workspace = on_device<char>(512);
  int* labels = on_device<int>(4);
  int* label_lengths = on_device<int>(kBatch);
  int* input_lengths = on_device<int>(kBatch);

  Ctc() {
    for (int i = 0; i < kTime * kBatch * kClasses; ++i) x[i] = std::sin(static_cast<float>(i));
    for (int i = 0; i < 4; ++i) labels[i] = 1 + i;
    std::fill_n(label_lengths, kBatch, 2);
    std::fill_n(input_lengths, kBatch, kTime);
  }

  void run(cudnnHandle_t handle) const {
    auto* shape = describe(CUDNN_DATA_FLOAT, {kTime, kBatch, kClasses});
    cudnnCTCLossDescriptor_t ctc = nullptr;
    API(cudnnCreateCTCLossDescriptor)(&ctc);
    API(cudnnSetCTCLossDescriptor_v8)
    (ctc, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_NOT_PROPAGATE_NAN, 2);
    check(API(cudnnCTCLoss_v8)(handle, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, ctc, shape, x, labels,
                               label_lengths, input_lengths, cost, shape, dx, 512, workspace));
  }
};

// Its output takes the place of its input.
void softmax_in_place(cudnnHandle_t handle, const BatchNorm& data) {
  auto* shape = describe(CUDNN_DATA_FLOAT, {data.batch, kChannels, kPositions, 1});
  std::copy_n(data.x, 4 * BatchNorm::kRoom, data.y);
  check(API(cudnnSoftmaxForward)(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, shape,
                                 data.y, &kZero, shape, data.y));
}

// The backward call is given y, and not x.
void softmax_step(cudnnHandle_t handle, const BatchNorm& data) {
  auto* shape = describe(CUDNN_DATA_FLOAT, {data.batch, kChannels, kPositions, 1});
  check(API(cudnnSoftmaxForward)(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, shape,
                                 data.x, &kZero, shape, data.y));
  check(API(cudnnSoftmaxBackward)(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, shape,
                                  data.y, shape, data.dy, &kZero, shape, data.dx));
}

// A descriptor of the graph API, which keeps the others that it is given.
class Backend {
 public:
  explicit Backend(cudnnBackendDescriptorType_t type) {
    API(cudnnBackendCreateDescriptor)(type, &descriptor_);
  }

  template <class T>
  Backend& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::vector<T> values) {
    check(API(cudnnBackendSetAttribute)(descriptor_, name, type, std::ssize(values), values.data()));
    return *this;
  }
  Backend& set(cudnnBackendAttributeName_t name, void* other) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{other});
  }
  Backend& set(cudnnBackendAttributeName_t name, std::vector<int64_t> numbers) {
    return set(name, CUDNN_TYPE_INT64, std::move(numbers));
  }
  void* done() {
    check(API(cudnnBackendFinalize)(descriptor_));
    return descriptor_;
  }

 private:
  void* descriptor_ = nullptr;
};

// y = -x
void* negation_plan() {
  const auto tensor = [](int64_t id) {
    return Backend(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {4, kChannels, kPositions})
        .set(CUDNN_ATTR_TENSOR_STRIDES, {int64_t{kChannels} * kPositions, kPositions, 1})
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, std::vector{id})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, std::vector<int64_t>{16})
        .done();
  };
  void* mode =
      Backend(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
          .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, std::vector{CUDNN_POINTWISE_NEG})
          .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
          .done();
  void* node = Backend(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                   .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, mode)
                   .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, tensor(1))
                   .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, tensor(2))
                   .done();
  void* graph =
      Backend(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).set(CUDNN_ATTR_OPERATIONGRAPH_OPS, node).done();
  void* engine = Backend(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                     .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph)
                     .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, std::vector<int64_t>{0})
                     .done();
  void* config = Backend(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).set(CUDNN_ATTR_ENGINECFG_ENGINE, engine).done();
  return Backend(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
      .done();
}

// The watcher turns cuDNN's log on round this.
void finalize_graph() {
  cudnnBackendDescriptor_t graph = nullptr;
  API(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, &graph);
  API(cudnnBackendSetAttribute)
  (graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
  API(cudnnBackendFinalize)(graph);
  API(cudnnBackendDestroyDescriptor)(graph);
}

void print_log_mask() {
  unsigned mask = 0;
  void* context = nullptr;
  cudnnCallback_t callback = nullptr;
  API(cudnnGetCallback)(&mask, &context, &callback);
  std::printf("log mask %u\n", mask);
}

// Threads start at once, with the process's first cuDNN call. Each makes new and known calls, refused ones,
// and graphs.
void contend() {
  constexpr int kThreads = 6;
  CUcontext context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 0);
  std::vector<BatchNorm> norms(kThreads);
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (BatchNorm& norm : norms)
    threads.emplace_back([&] {
      start.arrive_and_wait();
      cudnnHandle_t handle = nullptr;
      check(API(cudnnCreate)(&handle));
      auto* shape = describe(CUDNN_DATA_FLOAT, {2, 2, 2, 2});
      const int too_long = 1 << 16;
      cudnnRNNDataDescriptor_t sequences = nullptr;
      API(cudnnCreateRNNDataDescriptor)(&sequences);
      for (int step = 0; step < 20; ++step) {
        norm.batch = 2 + step % 5;
        norm.run(handle, false);
        for (int graph = 0; graph < 20; ++graph) finalize_graph();
        API(cudnnSetRNNDataDescriptor)
        (sequences, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, too_long, 1, 1, &too_long,
         nullptr);
        API(cudnnSoftmaxForward)
        (handle, CUDNN_SOFTMAX_FAST, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, shape, norm.x, &kZero, shape, norm.y);
      }
    });
}

class Caller {
 public:
  explicit Caller(std::vector<std::string> words) : words_(std::move(words)) {}

  void run() {
    while (next_ < words_.size()) actions_.at(word())();
  }

 private:
  const std::string& word() { return words_.at(next_++); }
  int number() { return std::stoi(word()); }

  cudnnHandle_t handle() {
    CUcontext context = nullptr;
    if (handle_ == nullptr) {
      cuDevicePrimaryCtxRetain(&context, gpu_);
      check(API(cudnnCreate)(&handle_));
    }
    return handle_;
  }

  void steps(int count) {
    for (int step = 0; step < count; ++step) {
      norm_.run(handle(), false);
      norm_.run(handle(), true);
    }
  }

  // As cudnn-frontend does with a new plan.
  void record_with_fake_pointers() {
    BatchNorm fake = norm_;
    fake.x = fake.y = std::bit_cast<char*>(uintptr_t{0x1000});
    record_graph([&] { fake.run(handle(), false); });
  }

  void record_graph(const std::function<void()>& calls) {
    handle();
    cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL);
    calls();
    CUgraph graph = nullptr;
    if (cuStreamEndCapture(nullptr, &graph) != CUDA_SUCCESS) std::abort();
    cuGraphInstantiateWithFlags(&graph_, graph, 0);
  }

  // As XLA does, with no stream. An update moves the output.
  void populate_graph(bool updates) {
    cudnnHandle_t own = handle();
    if (!updates) cuGraphCreate(&populated_, 0);
    void* pack = Backend(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                     .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {1, 2})
                     .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                          std::vector{norm_.x, updates ? norm_.dx : norm_.y})
                     .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{norm_.dy})
                     .done();
    check((updates ? API(cudnnBackendUpdateCudaGraph) : API(cudnnBackendPopulateCudaGraph))(
        own, negation_plan(), pack, populated_));
    CUgraphExecUpdateResultInfo result{};
    if (updates ? cuGraphExecUpdate(graph_, populated_, &result)
                : cuGraphInstantiateWithFlags(&graph_, populated_, 0))
      std::abort();
  }

  void replay(int count) const {
    for (int step = 0; step < count; ++step) cuGraphLaunch(graph_, nullptr);
  }

  // Each call has a shape that no earlier one had.
  void new_shapes(int count) {
    for (int step = 0; step < count; ++step) {
      // Counts through all the shapes of five axes that have few elements.
      for (int& size : shape_) {
        ++size;
        if (std::reduce(shape_.begin(), shape_.end(), 1, std::multiplies()) <= 1024) break;
        size = 1;
      }
      auto* shape = describe(CUDNN_DATA_FLOAT, shape_);
      check(API(cudnnSoftmaxForward)(handle(), CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne,
                                     shape, norm_.x, &kZero, shape, norm_.y));
      API(cudnnDestroyTensorDescriptor)(shape);
    }
  }

  void in_threads() {
    std::vector<BatchNorm> norms(4);
    std::vector<std::jthread> threads;
    for (const BatchNorm& norm : norms)
      threads.emplace_back([&norm, own = handle()] {
        for (int step = 0; step < 20; ++step) norm.run(own, false);
      });
  }

  void in_child() {
    if (fork() != 0) {
      wait(nullptr);
      return;
    }
    steps(2);
    _exit(0);
  }

  void print_bits() const {
    size_t hash = 0;
    for (const char* tensor : {norm_.y, norm_.dx})
      hash ^= std::hash<std::string_view>()({tensor, size_t{4} * norm_.batch * kChannels * kPositions});
    std::printf("bits %zx\n", hash);
  }

  std::vector<std::string> words_;
  size_t next_ = 0;
  int gpu_ = 0;
  std::vector<int> shape_ = std::vector(5, 1);
  CUgraph populated_ = nullptr;
  CUgraphExec graph_ = nullptr;
  cudnnHandle_t handle_ = nullptr;
  BatchNorm norm_;
  Ctc ctc_;
  std::array<int, Ctc::kBatch> host_lengths_{2, 2};
  std::vector<float> host_x_ = std::vector<float>(BatchNorm::kRoom);

  const std::map<std::string, std::function<void()>> actions_{
      {"gpu", [&] { gpu_ = number(); }},
      {"batch", [&] { norm_.batch = number(); }},
      {"half", [&] { norm_.half = true, norm_.reset(); }},
      {"reset", [&] { norm_.reset(); }},
      {"x", [&] { norm_.set(norm_.x, 2 * kChannels * kPositions + kPositions + 5, std::stod(word())); }},
      {"dy", [&] { norm_.set(norm_.dy, 7, std::stod(word())); }},
      {"scale", [&] { norm_.small[0][1] = std::stof(word()); }},
      {"misalign", [&] { ++norm_.x; }},
      {"host-x", [&] { norm_.x = reinterpret_cast<char*>(host_x_.data()); }},
      {"label", [&] { ctc_.labels[3] = number(); }},
      {"input-length", [&] { ctc_.input_lengths[1] = number(); }},
      {"host-lengths", [&] { ctc_.label_lengths = host_lengths_.data(); }},
      {"forward", [&] { norm_.run(handle(), false); }},
      {"steps", [&] { steps(number()); }},
      {"ctc", [&] { ctc_.run(handle()); }},
      {"softmax", [&] { softmax_in_place(handle(), norm_); }},
      {"try", [&] { ignores_failures = true, actions_.at(word())(), ignores_failures = false; }},
      {"sleep", [&] { usleep(1000 * number()); }},
      {"unread", [&] { check(API(cudnnScaleTensor)(handle(), nullptr, norm_.y, &kOne)); }},
      {"record", [&] { record_graph([&] { steps(1); }); }},
      {"record-softmax", [&] { record_graph([&] { softmax_step(handle(), norm_); }); }},
      {"warm-up", [&] { record_with_fake_pointers(); }},
      {"populate", [&] { populate_graph(false); }},
      {"update", [&] { populate_graph(true); }},
      {"replay", [&] { replay(number()); }},
      {"shapes", [&] { new_shapes(number()); }},
      {"linger",
       [&] {
         for (int left = number(); left > 0; --left, usleep(10'000)) graph_ != nullptr ? replay(1) : steps(1);
       }},

      {"threads", [&] { in_threads(); }},
      {"contend", contend},
      {"log-mask", print_log_mask},
      {"fork", [&] { in_child(); }},
      {"foreign-fault", [&] { dnnrepro::stand_in::kill_context(number()); }},
      {"close-all", [] { syscall(kCloseRange, 3, ~0U, 0); }},
      {"bits", [&] { print_bits(); }},
      {"say", [&] { std::fprintf(stderr, "%s\n", word().c_str()); }},
      {"exit", [&] { std::exit(number()); }},
      {"memory", [] { print_memory(); }},
      {"maps", [] { print_address_space(); }},
      {"die", [] { _exit(9); }},
      {"interrupt", [] { kill(getppid(), SIGINT); }},
      {"forever",
       [&] {
         for (;; usleep(1000)) steps(1);
       }},
  };
};

}  // namespace

int main(int argc, char** argv) { Caller({argv + 1, argv + argc}).run(); }
