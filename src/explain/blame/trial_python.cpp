#include "explain/blame/trial_python.hpp"

namespace dnnrepro {
namespace {

// Python imports a module of this name as it starts. A statement may use its functions.
constexpr std::string_view kSiteCustomize =
    R"py(import contextlib, functools, importlib.machinery, importlib.util, os, pkgutil, sys
from importlib import import_module as module

@contextlib.contextmanager
def without_cudnn():
    cudnn = module("torch.backends.cudnn")
    before, cudnn.enabled = cudnn.enabled, False
    try:
        yield
    finally:
        cudnn.enabled = before

def replace(path, wrap):
    owner, name = path.rsplit(".", 1)
    owner = pkgutil.resolve_name(owner)
    function = getattr(owner, name)
    setattr(owner, name, functools.wraps(function)(wrap(function)))

def inside(path, context):
    def wrap(function):
        def wrapped(*arguments, **keywords):
            with context():
                return function(*arguments, **keywords)
        return wrapped
    replace(path, wrap)

def force(path, **forced):
    replace(path, lambda function: lambda *arguments, **keywords: function(*arguments, **{**keywords, **forced}))

def pin(path, name, value):
    owner = module(path)
    setattr(owner, name, value)
    setattr(type(owner), name, property(lambda _: value, lambda _, ignored: None))

def add_xla_flag(flag):
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {flag}".strip()

def set_cuda_option(name, value):
    def wrap(function):
        def wrapped(*arguments, **keywords):
            providers, options = function(*arguments, **keywords)
            cuda = "CUDAExecutionProvider"
            return providers, [{**own, name: value} if each == cuda else own for each, own in zip(providers, options)]
        return wrapped
    replace("onnxruntime.capi.onnxruntime_inference_collection.check_and_normalize_provider_args", wrap)

class AfterImport:
    looking = False

    def find_spec(self, name, path=None, target=None):
        if name != os.environ["DNNREPRO_TRIAL_MODULE"] or self.looking:
            return None
        self.looking = True
        spec = importlib.util.find_spec(name)
        self.looking = False
        if spec is not None:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda made: (load(made), exec(os.environ["DNNREPRO_TRIAL_STATEMENT"], globals()))
        return spec

sys.meta_path.insert(0, AfterImport())

# The environment may have such a module of its own, which this one hides.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if hidden is not None:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
)py";

}  // namespace

Variables variables_to_run(const Workaround& workaround, const fs::path& folder) {
  write_file(folder / "sitecustomize.py", kSiteCustomize);
  const std::string path = environment_variable("PYTHONPATH");
  return {{"PYTHONPATH", path.empty() ? folder.string() : folder.string() + ":" + path},
          {"DNNREPRO_TRIAL_MODULE", workaround.framework == "JAX"            ? "jax"
                                    : workaround.framework == "ONNX Runtime" ? "onnxruntime"
                                                                             : "torch"},
          {"DNNREPRO_TRIAL_STATEMENT", workaround.python}};
}

}  // namespace dnnrepro
