#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "cli/command.hpp"
#include "model/case/json_schema.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

class SchemaCommand : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

  int run() override {
    write_file("-", json_text(json_schema(all_ops())));
    return kExitFine;
  }
};

const bool kSchemaRegistered = register_command<SchemaCommand>(
    90, "schema", "prints a JSON Schema of case files, for editors", {"dnnrepro schema > case.schema.json"});

}  // namespace
}  // namespace dnnrepro
