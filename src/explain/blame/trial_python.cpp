#include "explain/blame/trial_python.hpp"

namespace dnnrepro {
namespace {

// Python imports a module of this name as it starts. A statement may use module, without_cudnn, inside and
// force.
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
          {"DNNREPRO_TRIAL_MODULE", workaround.framework == "JAX" ? "jax" : "torch"},
          {"DNNREPRO_TRIAL_STATEMENT", workaround.python}};
}

}  // namespace dnnrepro
