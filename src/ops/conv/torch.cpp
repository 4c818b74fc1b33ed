#include "ops/conv/conv.hpp"

namespace dnnrepro {
namespace {

std::string list_option(const char* name, const Ints& values, int64_t usual) {
  return std::ranges::count(values, usual) == std::ssize(values)
             ? ""
             : fmt::format(", {}=[{}]", name, join(values));
}

std::string window_options(const ConvShape& s) {
  return list_option("dilation", s.dilation, 1) + (s.groups == 1 ? "" : fmt::format(", groups={}", s.groups));
}

// On the cuDNNs that get some of these wrong, PyTorch takes them all to other kernels. See use_cudnn in its
// Convolution.cpp.
bool torch_may_avoid_cudnn(const ConvShape& s, DType type) {
  if (s.x.size() == 5)
    return size_of(type) == 2 && !s.channels_last && s.weight[2] * s.weight[3] * s.weight[4] > 1;
  return s.x.size() == 4 && s.groups > 1 && s.weight[1] == 1 && element_count(s.y) > INT32_MAX;
}

std::string direct_call(const ConvShape& s) {
  return fmt::format("torch.cudnn_convolution(x, weight, [{}], [{}], [{}], {}, False, False, False)",
                     join(s.padding), join(s.stride), join(s.dilation), s.groups);
}

// Every filter's result at one position, from the window of x that it reads.
TorchBody::Slice one_position(const ConvShape& s, DType type, const Ints& at) {
  Strings ranges{fmt::format("{}:{}", at[0], at[0] + 1), ":"};
  Ints padding;  // the last axis first
  for (size_t axis = 0; axis < s.stride.size(); ++axis) {
    const int64_t start = at[axis + 2] * s.stride[axis] - s.padding[axis];
    const int64_t size = (s.weight[axis + 2] - 1) * s.dilation[axis] + 1;
    const int64_t first = std::clamp<int64_t>(start, 0, s.x[axis + 2]);
    const int64_t end = std::clamp<int64_t>(start + size, 0, s.x[axis + 2]);
    const int64_t before = std::clamp<int64_t>(-start, 0, size);
    ranges.push_back(fmt::format("{}:{}", first, end));
    padding.insert(padding.begin(), {before, size - before - (end - first)});
  }
  std::string window = fmt::format("x[{}].cpu().double()", join(ranges));
  if (std::ranges::max(padding) > 0)
    window = fmt::format("torch.nn.functional.pad({}, [{}])", window, join(padding));
  return {
      {"window = " + window, fmt::format("want = torch.conv{}d(window, weight.cpu().double(){}).flatten()",
                                         s.stride.size(), window_options(s))},
      fmt::format("{}, :, {}", at[0], join(Ints(at.begin() + 2, at.end()))),
      torch_may_avoid_cudnn(s, type) ? direct_call(s) : ""};
}

}  // namespace

TorchBody ConvOp::torch(const Case& c) const {
  const ConvShape s(c);
  if (!c.is("engine", "heuristic")) return {.obstacle = "PyTorch chooses cuDNN's engine itself"};
  if (s.post_padding != s.padding || !s.own_strides.empty() || c.params.contains("compute"))
    return {.obstacle = "PyTorch sets the padding, the strides and the compute type in its own way"};
  // See try_configs in PyTorch's Conv_v8.cpp.
  if (c.known && c.known->status.ends_with("EXECUTION_FAILED"))
    return {.obstacle = "PyTorch goes on to the next engine when one fails"};
  if (s.groups > 1 && s.weight[1] == 1 && !s.channels_last)
    return {.obstacle = "PyTorch has its own kernels for most depthwise convolutions"};
  TorchBody body{
      .keep_strides = {"x", "weight", "dy"},
      .slice =
          [s, type = c.dtype()](const std::string& output, const Ints& at) {
            return output == "y" ? std::optional(one_position(s, type, at)) : std::nullopt;
          },
      .evidence = contains(s.outputs, "y") ? "aten::cudnn_convolution" : "aten::convolution_backward"};
  if (c.is("math", "fma")) body.settings = {"torch.backends.cudnn.allow_tf32 = False"};
  const std::string options =
      list_option("stride", s.stride, 1) + list_option("padding", s.padding, 0) + window_options(s);
  const size_t axes = s.stride.size();
  const std::map<std::string, std::string> calls{
      {"y", fmt::format("torch.conv{}d(x, weight{})", axes, options)},
      {"dx", fmt::format("torch.nn.grad.conv{}d_input([{}], weight, dy{})", axes, join(s.x), options)},
      {"dweight", fmt::format("torch.nn.grad.conv{}d_weight(x, [{}], dy{})", axes, join(s.weight), options)}};
  for (const std::string& name : s.outputs) body.outputs.push_back({name, calls.at(name)});
  return body;
}

}  // namespace dnnrepro
