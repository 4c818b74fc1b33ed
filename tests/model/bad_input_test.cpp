// Bad input gets one message with its file, line and key.
#include "model/case/npy.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

using Refusals = std::vector<std::pair<std::string, std::string>>;

// Each addition to `base` must give one line that starts as stated.
void expect_refusals(const std::string& base, const Refusals& refusals) {
  for (const auto& [addition, start] : refusals) {
    const std::string message = refusal_of_text(base + addition);
    EXPECT_THAT(message, testing::StartsWith("a.yaml:" + start)) << addition;
    EXPECT_FALSE(has_text(message, "\n")) << message;
  }
}

TEST(BadInput, AnUnknownNameGetsTheNearest) {
  expect_refusals(
      kSum, {{"functon: max", "4: functon: unknown key; did you mean 'function'?"},
             {"function: nrom2", "4: function: 'nrom2' is not a choice; did you mean 'norm2'?"},
             {"data:\n  x:\n    normol: [0, 1]", "6: data: x: normol: unknown key; did you mean 'normal'?"},
             {"data: {xx: {constant: 1}}",
              "4: data: 'xx' is not a tensor that it can name in this case; did you mean 'x'?"},
             {"expect: NOT_SUPORTED",
              "4: expect: 'NOT_SUPORTED' is not a cuDNN or CUDA status; did you mean 'NOT_SUPPORTED'?"}});
  expect_refusals("", {{"\nop: reduse", "2: op: 'reduse' is not a choice; did you mean 'reduce'?"}});
}

TEST(BadInput, MissingAndDuplicateKeys) {
  expect_refusals("", {{"shape: [2]", "1: op: missing"},
                       {"op: ctc\ntime: 3", "1: op: a ctc case needs batch, classes, label_lengths"},
                       {"{op:reduce}", "1: op: YAML needs a space after the colon"},
                       {"# nothing", "1: holds no case"},
                       {"reduce", "1: a case is a map"}});
  expect_refusals(kSum, {{"Shape: [2]", "4: shape: duplicate key; it is also on line 2"},
                         {"seed:", "4: seed: has no value"},
                         {"format: 2", "4: format: this dnnrepro reads format 1"}});
}

TEST(BadInput, DamagedYaml) {
  expect_refusals(kSum, {{"title: a: b", "4: not valid YAML"},
                         {"seed: *nowhere", "4: not valid YAML"},
                         {"note: &a [*a]", "4: an alias refers to the value that holds it"},
                         {"[1]: 2", "4: a key must be a plain word"},
                         {"title: Caf\xe9", "4: the text is in a legacy encoding"}});
  expect_refusals("", {{"{op: reduce},", "1: not valid YAML: a stray ','"},
                       {"// a sum\n{\n \"op\": \"reduce\"\n}",
                        "3: not valid YAML: illegal map value; a comment starts with #"}});
}

TEST(BadInput, AnAmbiguousNumberIsNeverGuessed) {
  expect_refusals(kSum, {{"seed: 65,536", "4: seed: '65,536' is ambiguous"},
                         {"alpha: 0,5", "4: alpha: '0,5' is ambiguous"},
                         {"seed: 1.000", "4: seed: '1.000' is ambiguous"},
                         {"strides: [1,024]", "4: strides: '024' is ambiguous"},
                         {"seed: 1.5", "4: seed: '1.5' is not a whole number"},
                         {"seed: 1e30", "4: seed: '1e30' is too large"},
                         {"alpha: .nan", "4: alpha: .nan is not a number"}});
  expect_refusals("", {{"{op: ctc, batch: 65,536}", "1: 536: unknown key; write thousands as 65_536"}});
}

TEST(BadInput, CtcLabelsAndLengths) {
  expect_refusals(
      "op: ctc\ntime: 5\nbatch: 2\nclasses: 4\n",
      {{"label_lengths: 1\nlabels: [1, 4]", "6: labels: 4 is out of range: labels go from 1 to 3"},
       {"label_lengths: 1\nlabels: [0, 1]", "6: labels: 0 is below the least value, 1"},
       {"label_lengths: 2\nlabels: [1, 2]", "6: labels: has 2 labels, but label_lengths add up to 4"},
       {"label_lengths: [1, 2, 3]", "5: label_lengths: has 3 numbers, but batch is 2"},
       {"label_lengths: 1\ninput_lengths: [5, 6]", "6: input_lengths: 6 is more than time"}});
}

TEST(BadInput, OptionsThatMakeNoSenseTogether) {
  expect_refusals("op: rnn\ncell: gru\ntime: 5\nbatch: 2\ninput_size: 3\nhidden_size: 4\n",
                  {{"projection: 2", "7: projection: only an LSTM has it"},
                   {"omit: [cx]", "7: omit: only an LSTM has cx"},
                   {"layout: packed\nlengths: [2, 5]", "8: lengths: must descend"}});
  expect_refusals("op: conv\nshape: [1, 4, 5, 5]\nfilters: 6\n",
                  {{"kernel: 6", "4: kernel: is larger than the padded input"},
                   {"kernel: [1, 2, 3]", "4: kernel: needs one number, or a list of 2"},
                   {"kernel: 1\ngroups: 4", "5: groups: 4 must divide both"}});
  expect_refusals("op: reduce\nshape: [8, 4]\n", {{"axes: [2]", "3: axes: 2 is out of range"},
                                                  {"axes: [1, -1]", "3: axes: axis 1 is named twice"},
                                                  {"axes: 0\nindices: true", "4: indices: only min"}});
}

TEST(BadInput, SizesThatOverflow) {
  expect_refusals("op: reduce\naxes: [0]\n",
                  {{"shape: [2e9, 2e9, 2e9]", "1: the product of the sizes overflows"},
                   {"shape: [3e9]", "3: shape: 3000000000 is not a number up to"},
                   {"shape: [0]", "3: shape: 0 is below the least value, 1"}});
}

TEST(BadInput, DataOffsetsAndMatrices) {
  expect_refusals(kSum,
                  {{"data: {x: {values: [1, 2]}}", "4: data: x has 2 values, but its shape [8, 4] holds 32"},
                   {"data: {x: {uniform: [2, 1]}}", "4: data: x: uniform: the low end is above"},
                   {"data: {y: {constant: 1}}", "4: data: 'y' is not a tensor that it can name"},
                   {"offset: {x: -1}", "4: offset: x: must be from 0"},
                   {"matrix: {axes: [[0]]}", "4: matrix: axes: is also set outside the matrix"},
                   {"matrix: {dtype: f16}", "4: matrix: dtype: needs a list"},
                   {"matrix:\n  dtype: [f32, f17]", "5: dtype: 'f17' is not a choice"}});
}

TEST(BadInput, AKnownDefectNeedsItsSignature) {
  expect_refusals(kSum, {{"known: {verdict: wrong}", "4: known: needs the tensors"},
                         {"known: {verdict: error}", "4: known: needs the status"},
                         {"known: {verdict: wrong, tensors: [dx]}", "4: known: 'dx' is not a tensor"},
                         {"expect: NOT_SUPPORTED_ARCH_MISMATCH",
                          "4: expect: NOT_SUPPORTED_ARCH_MISMATCH is a fault of the machine"}});
}

TEST(BadInput, Ids) {
  expect_refusals(kSum, {{"id: two words", "4: id: must have"},
                         {"id: --help", "4: id: must have"},
                         {"id: b\n---\nid: b\n" + kSum, "6: id: duplicate ID 'b'; it is also in a.yaml:1"},
                         {"matrix: {dtype: [f16, half, fp16]}", "1 (matrix entry 2): id: duplicate ID"}});
}

TEST(BadInput, AMessageCannotSteerTheTerminal) {
  for (const char* line :
       {R"(dtype: "\e[2J")", R"("\e[2J": 1)", R"(expect: "\e[2J")", R"(data: {x: {file: "\e[2J"}})"}) {
    const std::string message = refusal_of_text(kSum + line);
    EXPECT_THAT(message, testing::StartsWith("a.yaml:4:"));
    EXPECT_EQ(message, printable(message));
  }
}

TEST(BadInput, DamagedDataFiles) {
  const TempFolder folder;
  const std::string whole = npy_bytes({{8, 4}, Reals(32)}, false);
  folder.write("cut.npy", whole.substr(0, whole.size() - 1));
  folder.write("turned.npy", npy_bytes({{4, 8}, Reals(32)}, false));
  for (const auto& [name, cause] : Refusals{{"cut.npy", "promises 256 bytes of data, and it holds 255"},
                                            {"turned.npy", "its shape is [4, 8], and the tensor's is [8, 4]"},
                                            {"absent.npy", "No such file"},
                                            {".", "is not a regular file"}}) {
    const std::string path = folder.write("a.yaml", fmt::format("{}data: {{x: {{file: {}}}}}", kSum, name));
    EXPECT_THAT(refusal_of([&] { load_path(path); }),
                testing::AllOf(HasSubstr("a.yaml:4: data: "), HasSubstr(cause)));
  }
}

TEST(BadInput, OneErrorHidesNoOther) {
  const TempFolder folder;
  folder.write("a.yaml", "op: [");
  folder.write("b.yaml", kSum);
  folder.write("c.yaml", kSum + "sead: 1\n---\n" + kSum + "dtype: f8\n");
  EXPECT_THAT(split(refusal_of([&] { load_path(folder.path()); }), '\n'),
              testing::ElementsAre(HasSubstr("a.yaml:1: not valid YAML"), HasSubstr("c.yaml:4: sead"),
                                   HasSubstr("c.yaml:9: dtype")));
}

TEST(BadInput, NothingToRead) {
  const TempFolder folder;
  EXPECT_THAT(refusal_of([&] { load_path(folder.path()); }), HasSubstr("holds no .yaml or .yml file"));
  EXPECT_THAT(refusal_of([&] { load_path(folder / "absent.yaml"); }), HasSubstr("absent.yaml: No such file"));
}

}  // namespace
}  // namespace dnnrepro::test
