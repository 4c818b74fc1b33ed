#include "base/prefixes.hpp"

#include <gmock/gmock.h>

namespace dnnrepro::test {
namespace {

TEST(Prefixes, AreRemoved) {
  for (const std::string prefix : {"12: ",
                                   "[3] ",
                                   "[rank: 2] ",
                                   "[pod/a-1/b] ",
                                   "(Actor(x) pid=7) ",
                                   "[  12.5] ",
                                   "Jan  3 10:00:00 node python[12]: ",
                                   "[2024-01-01 12:00:00,123] [INFO] [a.py:1:f] ",
                                   "12:00:00.1 | INFO     | a.b:f:3 - ",
                                   "[W Context.cpp:12] ",
                                   " 3: [rank3]: ",
                                   "[1,0]<stderr>:",
                                   "(Worker pid=1, ip=10.0.0.1) ",
                                   "web-1  | ",
                                   "2024-01-01T10:00:00.123Z ",
                                   "2020-01-16 10:26:44.374373: E tensorflow/dnn.cc:596] ",
                                   "E0113 15:49:12.950849    123 cuda_dnn.cc:8310] ",
                                   "2024-01-01 12:00:00,123 - a.b - ERROR - ",
                                   "ERROR 01-13 15:49:12 [core.py:123] ",
                                   "WARNING:tensorflow:",
                                   "┌ Debug: ",
                                   "> > │ ",
                                   "\x1b[1;31m"})
    for (const char* text : {"cudnn: 8", "  more"})
      EXPECT_EQ(without_prefix(prefix + text).text, text) << prefix;
  for (const std::string prompt : {"(base) user@gpu-k80:~/work$ ", "[user@k80 work]$ ", "root@1f2e:/# "})
    EXPECT_EQ(without_prefix(prompt + "nvidia-smi").text, "$ nvidia-smi");
  EXPECT_EQ(without_prefix("10:00:01 [rank2]: text").source, "[rank2]:");
}

TEST(Prefixes, ContentStays) {
  for (const char* line :
       {"RuntimeError: x", "cudnn: 8", "ERROR: no", ">>> import torch", "cudnn-8.9.2.26 | cuda11_0",
        "|   0  Tesla K80 | 00000000:00:04.0 Off |", "GPU 0: A100", "git@example.org:a/b.git", "8.9: old"})
    EXPECT_EQ(without_prefix(line).text, line);
}

}  // namespace
}  // namespace dnnrepro::test
