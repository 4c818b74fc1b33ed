#include "search/generate.hpp"

#include <cmath>
#include <utility>

#include "ops/graph_based.hpp"
#include "run/controls.hpp"
#include "search/edit.hpp"

namespace dnnrepro {
namespace {

constexpr double kMostReferenceSteps = 3e8;
constexpr double kQuickReferenceSteps = 1e7;
constexpr double kMostBytes = 48 << 20;
constexpr int64_t kLongestList = 300;
constexpr int kLargestPower = 22;
constexpr double kMostBigReferenceSteps = 3e11;  // room for ten steps on each byte of 2^32 halves, in and out
constexpr int kMostDrawsOfBigCase = 200;
constexpr int kVariationsOfACase = 4;
constexpr size_t kWaitingVariations =
    96;  // variations queue behind this many, so that their original has compiled its kernels by then
constexpr size_t kDrawsOfAPrecompiledOp = 10;  // for each draw of an op that compiles kernels

const std::vector<Data> kEdgeData{
    {Data::Kind::normal, {0, 100}},   {Data::Kind::normal, {0, 1e4}},  {Data::Kind::normal, {0, 1e-4}},
    {Data::Kind::normal, {0, 1e-20}}, {Data::Kind::normal, {0, 1e18}}, {Data::Kind::normal, {100, 0.1}},
    {Data::Kind::uniform, {0, 1}},    {Data::Kind::uniform, {-2, -1}}, {Data::Kind::uniform, {0.99, 1.01}},
    {Data::Kind::constant, {0}},      {Data::Kind::constant, {1}},     {Data::Kind::constant, {-3}}};
const Reals kEdgeValues{0, -0.0, INFINITY, -INFINITY, NAN};
const Reals kEdgeReals{0, 1, -1, 0.5, 2, 1e-3};

class Generator {
 public:
  Generator(const Op& op, Random& random) : random_(random), case_{&op} {}

  std::optional<Case> variation_of(Case c) {
    c.data.clear();
    c.offsets.clear();
    if (!op_of(c).vary(c, random_)) return std::nullopt;
    case_ = std::move(c);
    return with_drawn_data();
  }

  std::optional<Case> draw() {
    for (const Param& param : case_.schema->params()) {
      if (param.type == Param::Type::tree) continue;
      if (param.required() || random_.chance(param.name == "dtype" ? 0.5 : 0.25))
        case_.params[param.name] = value_for(param);
    }
    op_of(case_).redraw(case_, random_);
    return with_drawn_data();
  }

 private:
  std::optional<Case> with_drawn_data() {
    case_.params["seed"] = random_.between(0, 999);
    std::optional<Case> c = repaired(case_);
    if (!c) return c;
    const std::vector<TensorSpec> specs = tensors_of(*c);
    while (random_.chance(0.25)) {
      const TensorSpec spec = random_.chance(0.5) ? specs.front() : random_.pick(specs);
      if (spec.is_input() && !is_index(spec.type)) c->data[spec.name] = edge_data();
    }
    while (random_.chance(0.15)) c->offsets[random_.pick(specs).name] = random_.pick(Ints{1, 2, 3, 4, 8});
    return repaired(*c);
  }

  int64_t near_power(int64_t least, int64_t most) {
    const int64_t power = int64_t{1} << random_.between(least, most);
    return power + random_.between(-1, 1);
  }

  // One size at most is huge, and the others then stay tiny, so that the case can still be checked quickly.
  int64_t size() {
    if (wants_huge_ && random_.chance(0.3) && !std::exchange(has_huge_, true))
      return random_.chance(0.4) ? near_power(16, 16) : near_power(8, kLargestPower);
    if (wants_huge_ || random_.chance(0.4)) return random_.between(1, 4);
    return random_.chance(0.5) ? near_power(2, 7) : random_.between(2, 24);
  }

  int64_t number_for(const Param& param) {
    int64_t number = 0;
    if (!param.cap_from.empty()) {
      const int64_t cap = case_.integer(param.cap_from);
      number = random_.chance(0.3) ? cap : random_.between(1, cap);
    } else if (param.is_name) {
      number = param.low < 0 ? random_.between(-2, 3) : random_.between(0, 64);
    } else {
      number = param.is_size && param.required() ? size()
               : random_.chance(0.8)             ? random_.between(1, 3)
                                                 : size();
    }
    return std::clamp(number, static_cast<int64_t>(param.low), static_cast<int64_t>(param.high));
  }

  Value list_for(const Param& param) {
    const bool per_sample = !param.count_from.empty();
    const auto shortest = std::max<int64_t>(static_cast<int64_t>(param.shortest), 1);
    const auto longest =
        std::max(shortest, static_cast<int64_t>(std::min<size_t>(param.longest, param.is_size ? 6 : 3)));
    int64_t length = per_sample ? case_.integer(param.count_from) : random_.between(shortest, longest);
    if (param.broadcasts && (length > kLongestList || random_.chance(0.4))) length = 1;
    Ints list;
    while (std::ssize(list) < length) list.push_back(number_for(param));
    if (param.low == 0 && random_.chance(0.15)) list[random_.between(0, length - 1)] = 0;
    return param.broadcasts && length == 1 ? Value(list[0]) : Value(list);
  }

  double real_for(const Param& param) { return std::clamp(random_.pick(kEdgeReals), param.low, param.high); }

  Value value_for(const Param& param) {
    switch (param.type) {
      case Param::Type::boolean:
        return random_.chance(0.8) != std::get<bool>(param.fallback(case_));
      case Param::Type::word:
        return random_.pick(param.choices);
      case Param::Type::words:
        return Strings{random_.pick(param.choices), random_.pick(param.choices)};
      case Param::Type::real:
        return real_for(param);
      case Param::Type::reals:
        return Reals{real_for(param), real_for(param)};
      case Param::Type::integers:
        return list_for(param);
      default:
        return !param.choices.empty() && random_.chance(param.name == "engine" ? 0.5 : 0.1)
                   ? Value(random_.pick(param.choices))
                   : Value(number_for(param));
    }
  }

  Data edge_data() {
    if (random_.chance(0.7)) return random_.pick(kEdgeData);
    Reals cycle(random_.pick(Ints{1, 2, 7, 31}));
    for (double& value : cycle) value = static_cast<double>(random_.between(-16, 16)) / 8;
    cycle[random_.between(0, std::ssize(cycle) - 1)] = random_.pick(kEdgeValues);
    return {cycle.size() == 1 ? Data::Kind::constant : Data::Kind::cycle, cycle};
  }

  Random& random_;
  Case case_;
  bool wants_huge_ = random_.chance(0.3);
  bool has_huge_ = false;
};

bool is_small_and_legal(const Case& c) {
  return !op_of(c).misuse(c) && op_of(c).work(c).reference_steps <= kMostReferenceSteps &&
         tensor_bytes(c) <= kMostBytes;
}

int64_t most_elements(const Case& c) {
  int64_t most = 0;
  for (const TensorSpec& spec : tensors_of(c)) most = std::max(most, spec.layout.count());
  return most;
}

std::optional<Case> enlarged(const Case& c, Random& random) {
  std::vector<Size> sizes = sizes_of(c);
  std::erase_if(sizes, [&](const Size& size) {
    const Param* param = c.schema->find_param(size.key);
    return param != nullptr && (!param->required() || !param->count_from.empty());
  });
  if (sizes.empty()) return std::nullopt;
  const Size size = random.pick(sizes);
  constexpr int64_t kGridLimit = 65535;  // of a launch's second and third dimensions
  std::optional<Case> wide = with_size(c, size, kGridLimit + random.between(0, 2));
  // A size that follows from others, as a convolution's output does, has gone back to what it was.
  if (!wide || most_elements(*wide) < kGridLimit) return std::nullopt;
  if (random.chance(0.5)) return wide;
  // Assume that the largest tensor grows in step with this size, and aim for about 2^31 or 2^32 elements.
  const int64_t power = int64_t{1} << random.between(31, 32);
  return with_size(c, size,
                   power / std::max<int64_t>(most_elements(*wide) / kGridLimit, 1) + random.between(-1, 1));
}

}  // namespace

std::vector<const Op*> weighted_by_speed(const std::vector<const Op*>& ops) {
  std::vector<const Op*> quick = ops;
  for (const Case& c : tiny_cases()) {
    if (op_of(c).work(c).compiles) std::erase(quick, &op_of(c));
  }
  if (quick.size() == ops.size()) return ops;
  std::vector<const Op*> weighted = ops;
  for (const Op* op : quick) weighted.insert(weighted.end(), kDrawsOfAPrecompiledOp - 1, op);
  return weighted;
}

std::optional<Case> generate_big_case(const Op& op, Random& random, double most_bytes) {
  for (int draw = 0; draw < kMostDrawsOfBigCase; ++draw) {
    std::optional<Case> c = enlarged(generate_case(op, random), random);
    if (!c || op.misuse(*c) || tries_many_engines(*c)) continue;
    const Work work = op.work(*c);
    if (tensor_bytes(*c) + work.reference_bytes <= most_bytes &&
        work.reference_steps <= kMostBigReferenceSteps)
      return c;
  }
  return std::nullopt;
}

Case CaseSource::next(const Op& op, Random& random) {
  std::deque<Case>& waiting = variations_[&op];
  if (waiting.size() > kWaitingVariations) {
    Case c = std::move(waiting.front());
    waiting.pop_front();
    return c;
  }
  Case c = generate_case(op, random);
  for (int i = 0; i < kVariationsOfACase; ++i) {
    std::optional<Case> variation = Generator(op, random).variation_of(c);
    if (variation && is_small_and_legal(*variation)) waiting.push_back(std::move(*variation));
  }
  return c;
}

Case generate_case(const Op& op, Random& random) {
  while (true) {
    const std::optional<Case> c = Generator(op, random).draw();
    if (!c || !is_small_and_legal(*c)) continue;
    const Work work = op.work(*c);
    // Slow cases come up less often, so that they do not take all the time.
    // Every fused graph compiles, so there that is no reason to draw again.
    if (work.compiles && dynamic_cast<const GraphBasedOp*>(&op) != nullptr && !tries_many_engines(*c))
      return *c;
    if (random.chance(work.compiles ? 0.1 : kQuickReferenceSteps / work.reference_steps)) return *c;
  }
}

}  // namespace dnnrepro
