#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

class PagedLoadKind : public NodeKind {
 public:
  PagedLoadKind()
      : NodeKind(
            {"paged_load",
             LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR, 35),
             std::nullopt,
             {{"pages", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, 1950), "container", ""},
              {"lengths", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC, 1952), "sequence", "",
               DType::i32},
              {"table", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, 1953), "pageTable", "",
               DType::i32},
              {"out", kOut, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_YDESC, 1951), "Y", ""}}}) {}

  std::string lack(const Graph& /*graph*/, const Node& /*node*/) const override { return "of any kind"; }
};

}  // namespace

Kinds paged_load_kinds() { return {std::make_shared<PagedLoadKind>()}; }

}  // namespace dnnrepro
