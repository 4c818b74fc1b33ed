// The stamp of cuDNN 9.19.0, as its graph library carries it.
extern "C" {
__attribute__((visibility("default"))) unsigned char cudnn_graph_version[4] = {0, 19, 9, 0};
}
