#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace dnnrepro {

// Host lists as Slurm and pdsh write them: "gpu[01-03,07],login".

// Whether a name can stand in a host list, and in a shell command, as it is.
bool is_host_name(std::string_view name);
// Leaves out what is no host name.
std::string host_list_of(Strings names);
// Throws InputError.
Strings hosts_in(std::string_view list);

// "n9" before "n10".
bool host_comes_before(std::string_view a, std::string_view b);

}  // namespace dnnrepro
