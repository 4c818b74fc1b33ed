#pragma once

#include "base/text.hpp"
#include "results/compare/packed_record.hpp"

namespace dnnrepro {

// Reads records, and the *.json in folders, on every core. Each expected node that has no record gets an
// unusable one. A file that cannot be read is such a record too if a folder holds it or if nodes are
// expected; otherwise it is an InputError.
PackedRecords read_fleet(const Strings& paths, const Strings& expected_nodes = {});

// A node is called after its record's file if that is an expected name, or the host's without its domain.
// Otherwise it gets the first that no other record has: the host's name, the file's, or the whole path.
void name_nodes(PackedRecords& records, const Strings& expected_nodes = {});

}  // namespace dnnrepro
