# How people and programs write the facts that `doctor --from` reads. Patterns are regular expressions in lower case
# (base/pattern.hpp), and a list of them stands for any of its members.

# The first row that matches a name wins. With `needs_context` the name could be anything by itself, so it counts only
# beside a word such as "NVIDIA" or "GPU".
gpus:
  - {capability: 120, names: 'rtx pro ?[2-6][05]00'}
  - {capability: 89, names: 'rtx ?[2-6](?:000|500|880) ada'}
  - {capability: 86, names: '(?:rtx ?)?a[2456][05]00'}
  - {capability: 75, names: 'quadro rtx ?[34568]000|titan rtx'}
  - {capability: 120, names: 'rtx[ -]?50[5-9]0(?: ?ti)?|50[67]0 ?ti'}
  - {capability: 89, names: 'rtx[ -]?40[5-9]0(?: ?ti)?|40[67]0 ?ti'}
  - {capability: 86, names: 'rtx[ -]?30[5-9]0(?: ?ti)?|30[5-9]0 ?ti'}
  - {capability: 75, names: 'rtx[ -]?20[678]0(?: ?ti)?|2080 ?ti|gtx[ -]?16[356]0(?: ?ti)?|16[56]0 ?(?:ti|super)'}
  - {capability: 61, names: 'gtx[ -]?10[5-8]0(?: ?ti)?|10[578]0 ?ti|titan xp|quadro p(?:[1-6]000|2200|6[02]0|400)'}
  - {capability: 52, names: 'gtx[ -]?9[78]0m|gtx[ -]?9[5-8]0(?: ?ti)?|gtx titan x'}
  - {capability: 50, names: 'gtx[ -]?750(?: ?ti)?|gtx[ -]?9[56]0m|940mx'}
  - {capability: 35, names: 'gtx[ -]?780(?: ?ti)?|k[24]0[cmx]'}
  - {capability: 30, names: 'gtx[ -]?(?:6[5-9]|7[67])0(?: ?ti)?'}
  - {capability: 110, names: '(?:jetson|agx) (?:agx )?thor'}
  - {capability: 87, names: '(?:jetson |agx ){1,2}orin|orin (?:agx|nano|nx)'}
  - {capability: 72, names: '(?:jetson |agx ){1,2}xavier|xavier nx'}
  - {capability: 62, names: 'jetson tx2'}
  - {capability: 53, names: 'jetson (?:nano|tx1)'}
  - {capability: 107, names: 'vera rubin'}
  - {capability: 121, names: 'gb10|dgx spark'}
  - {capability: 103, names: 'g?b300'}
  - {capability: 100, names: 'g?b200'}
  - {capability: 90, names: 'g?h200|h[18]00'}
  - {capability: 89, names: 'l40s'}
  - {capability: 86, names: 'a10g'}
  - {capability: 80, names: 'a[18]00'}
  - {capability: 75, names: 't4'}
  - {capability: 70, names: 'v100s?|titan v|gv100'}
  - {capability: 60, names: 'g?p100'}
  - {capability: 37, names: 'k80'}
  - {capability: 75, names: 'turing(?= (?:gpu|card|arch))'}
  - {capability: 70, names: 'volta(?= (?:gpu|card|arch))'}
  - {capability: 61, names: 'pascal(?= (?:gpu|card|arch))'}
  - {capability: 75, names: '(?:in|on|my) \K(?:gtx ?)?16xx'}
  - {capability: 120, names: '50[6-9]0', needs_context: true}
  - {capability: 90, names: 'h20', needs_context: true}
  - {capability: 89, names: 'l4|l[24]0|40[6-9]0', needs_context: true}
  - {capability: 86, names: 'a2|a1[06]|a40|30[6-9]0', needs_context: true}
  - {capability: 80, names: 'a30', needs_context: true}
  - {capability: 61, names: 'p40?', needs_context: true}
  - {capability: 52, names: 'm[46]0', needs_context: true}
  - {capability: 35, names: 'k[24]0', needs_context: true}

# Each op as a traceback spells its `calls`, and in people's `words`.
ops:
  - op: attention
    calls: 'scaled_dot_product|dot_product_attention|cudnn_attention|fused_attn|__cudnn\$fmha|cudnn[/\\]mha\.cpp'
    words: '\b(?:(?:fused)?attention|sdpa)\b'
  - op: grid_sample
    calls: 'grid_sampler?\(|cudnn_grid_sampler|cudnnspatialtf'
    words: '\bgrid[ _]?sampl'
  - op: pool
    calls: 'cudnnpooling|pool node'
    words: '\b(?:(?:max|avg)_?pool|pooling\b)'
  - op: softmax
    calls: 'cudnnsoftmax|softmax node'
    words: '\bsoftmax\b'
  - op: ctc
    calls: 'ctc_loss|cudnn(?:get)?ctcloss'
    words: '\bctc'
  - op: rnn
    calls: '_vf\.(?:gru|lstm|rnn)|cudnn_?rnn|flatten_parameters|modules[/\\]rnn\.py|(?:gru|lstm|rnn) node|thenrnn|dornn'
    words: '\b(?:bi-?|nstep|cudnn)?(?:gru|lstm|rnn)s?\b'
  - op: batchnorm
    calls: 'batch_norm|cudnnbatchnorm|batchnormalization node|fusedbatchnorm'
    words: '\bbatch[ -]?norm'
  - op: reduce
    calls: 'cudnnreducetensor|cudnngetreduction|reduction_ops|(?:reduce[a-z12]{2,12}|argm[axin]{2}) node'
    words: '\breduce_?(?:sum|mean|max|min|prod)|\breduction\b(?! ?=)'
  - op: conv
    calls: '\.conv(?:_transpose)?[123]d\(input|_conv_forward|cudnn_?convolution|conv node|convolution algorithm|to run convolution|__cudnn\$conv|convolutionparams'
    words: '\bconv(?:[123]d|olutions?)?\b'

# The first whose `traceback` the text holds is the one that failed.
frameworks:
  - name: TransformerEngine
    package: '\btransformer[ _-]?engine\b(?![/\\.])'
    traceback: 'transformer_engine[/\\](?:common[/\\]fused_attn|pytorch[/\\](?:attention|cpp_extensions[/\\]fused_attn))'
  - name: ONNX Runtime
    package: '\b(?:onnx ?(?:runtime|rt)(?:[-_]gpu)?|ort\b)'
    traceback: 'onnxruntimeerror|onnxruntime_src|e:onnxruntime'
  - name: PyTorch
    package: '\b(?:py|lib)?torch'
    traceback: 'torch[/\\](?:nn|autograd|_tensor|backends|cuda)|runtimeerror: cudnn(?! failed with status)'  # the exception is CTranslate2's wording
  - name: JAX
    package: '\bjax(?:lib)?'
    traceback: 'jaxlib\.[a-z_]|jax[/\\]_src|jax\.errors'
  - name: TensorFlow
    package: '\b(?:tensorflow(?:[-_]gpu)?|tf\b)'
    traceback: '\btensorflow[/\\.](?:python|core|stream_executor)'

# Sizes, under the `keys` that the conditions in defects.yaml and limits.yaml use.
sizes:
  - {keys: [batch, 'shape[0]'], words: 'batch(?:[ _]?size)?|bs'}
  - {keys: [time, kv_len], words: 'seq(?:uence)?[ _]?len(?:gth)?|sequences? (?:longer than|of)|time[ _]?steps|input[ _]lengths?'}
  - {keys: [kv_len], words: '(?:kv|k|key)[ _]?(?:seq_?)?len(?:gth)?|s_kv|seq_?len_kv?'}
  - {keys: [q_len], words: '(?:q|query)[ _]?(?:seq_?)?len(?:gth)?|s_q|seq_?len_q'}
  - {keys: [heads], words: '(?:num_|n_?)?heads'}
  - {keys: [head_size], words: 'head[ _]?(?:dim(?:ension)?|size)'}
  - {keys: [label_lengths], words: '(?:target|label)[ _]lengths?'}
  - {keys: [classes], words: '(?:num_|n_)classes|vocab(?:ulary)?[ _]size'}

# Read in turn, and what one row has read no later row sees, so the strict ones go first. Each group `gives` a fact:
#   driver, driver_cuda, toolkit    the driver, the newest CUDA that it was made for, and the installed CUDA
#   installed, packaged             a cuDNN on the machine; one in the framework's Python environment
#   loaded, built_for               the cuDNN that the program got; the one that it was built for
#   package_cuda                    the CUDA that the name of a package or a library in use is for
#   ort_cuda                        the CUDA that ONNX Runtime was built for
#   torch_cuda, torch_loaded, torch_packaged    facts that hold only for PyTorch, and not for a framework beside it
versions:
  - {pattern: 'driver version ?: <v>\scuda version ?: <v>', gives: [driver, driver_cuda]}
  - {pattern: '\b(?:drivers?|nvidia-smi|kernel module(?: for \w{1,10})?)<is>r?<v>', gives: driver}
  - {pattern: '\bnvidia-smi (?:shows|says|reports) cuda<is><v>', gives: driver_cuda}

  - {pattern: 'compiled against \(([\d, ]{5,12})\) but [a-z ]{5,30}\(([\d, ]{5,12})\)', gives: [built_for, loaded]}
  - {pattern: 'loaded runtime cudnn library: <v>[^\n]{0,40}? compiled with: <v>', gives: [loaded, built_for]}
  - {pattern: '\bbuilt with cudnn <v>', gives: built_for}
  - {pattern: '\bloaded cudnn<is><v>', gives: loaded}
  - {pattern: 'backends\.cudnn\.version[()]{0,3}(?: (?:is|gives|returns|prints|says))?[ :=>\n-]{0,4}<v>', gives: torch_loaded}
  # Only a running cuDNN gives its version as one number.
  - {pattern: '\bcudnn<is>(\d{4,5}|9\d\.\d(?:\.\d{1,2})?)\b', gives: loaded}
  - {pattern: '\bnvidia[-_]cudnn[-_]cu(1\d)(?:<is><v>)?', gives: [package_cuda, packaged]}
  - {pattern: '\b(?:libcublas(?:lt)?\.so\.|cublas(?:lt)?64_)(1\d)\b', gives: package_cuda}

  - {pattern: '_cuda<v>_cudnn<v>', gives: [torch_cuda, torch_packaged]}  # conda's build string
  - {pattern: '(?:cuda used to build pytorch|torch\.version\.cuda\)?\n?|pytorch-cuda)<is><v>', gives: torch_cuda}
  - {pattern: 'executionprovider\.\srequire cudnn \d\d?\.x? and cuda (\d\d)\b', gives: ort_cuda}
  - {pattern: '\(built against cuda <v>'}
  # The machine may not have the versions that a message requires.
  - {pattern: '\b(?:requires?|needs?|at least|supports?) cud(?:a|nn) <v>(?:\.?x? and cud(?:a|nn) <v>)?'}
  - {pattern: '\b(?:compiled|built|linked) (?:against|for) cudnn<is><v>'}
  - {pattern: '\bor install cudnn \(\d'}
  - {pattern: '\bcudnn(?:[ _]?version)? ?v?<v>(?:\+(?!cu)| (?:or|and) (?:above|higher|later|newer|greater|up)\b| (?:is|was) (?:required|needed|expected))'}
  - {pattern: '\b(?:before|below|prior to|(?:older|lower|less) than|since|starting (?:with|from)|expect(?:s|ed)|minimum(?: required)?) cudnn<is><v>'}

  # Versions that were tried in turn are not the one in use.
  - {pattern: '\bcud(?:a|nn)<is><v> ?(?:-|to|through) ?\d\d?\.\d\b(?![.\d -]{0,8}(?:linux|windows|cudnn))'}
  # NVIDIA's archives were named by the CUDA first: cudnn-10.1-linux-x64-v7.6.5.
  - {pattern: '\bcudnn-?\d\d?\.\d-(?:[a-z]\w{1,9}-){0,2}v<v>', gives: installed}
  - {pattern: 'compilation tools, release <v>', gives: toolkit}
  - {pattern: '\bcuda ?/ ?cudnn<is><v> ?[/,] ?v?<v>', gives: [toolkit, installed]}
  - {pattern: '\blibcudnn(?:\.so\.(?=\d\d?\.\d)|\d(?:-cuda-\d\d)? )<v>', gives: installed}
  - {pattern: '\bcudnn<is><v>', gives: installed}
  - {pattern: '\bcuda:\d{1,2}\b(?!\.\d)'}  # a device's index
  - {pattern: '\b(?:cuda|nvcc)<is><v>', gives: toolkit}

# What a text says that a program needs; the groups together are the number. Without `or_later`, a later major
# version will not do. With `gpu` it is a compute capability, and otherwise a cuDNN.
needs:
  - or_later: true
    pattern: '\bcudnn(?:[ _]?version)?(?: to(?: version)?)? ?v?<v>(?:\+(?!cu)| (?:or|and) (?:above|higher|later|newer|greater|up)\b)'
  - or_later: true
    pattern: '\bcudnn(?:[ _]?(?:backend )?version)?[ (]{0,3}(?:(?:must|should|needs to|has to) be )?(?:>=|≥|(?:of )?at least|greater than or equal to) ?v?<v>'
  - or_later: true
    pattern: '\b(?:at least|minimum(?: required| supported)?(?: version)?(?: of| is)?|(?:only )?(?:supported|available) (?:only )?(?:since|from|starting (?:with|from|in))) cudnn<is><v>'
  - or_later: true
    pattern: '\b(?:not supported|unsupported|not available)[^\n.]{0,40}? (?:cudnn(?: versions?)? (?:<|below|before|prior to|(?:older|lower|less) than)|(?:before|below|prior to) cudnn(?: version)?) ?v?<v>'
  - pattern: '\b(?:requires?|needs?|expect(?:s|ed)|(?:compiled|built|linked) (?:with|against|for)) cudnn(?: ver\w{4})?<is><v>(?![.\d]{0,6}(?:\+| or | and (?!cuda)))'
  - pattern: '\bcudnn<is><v> (?:is|was) (?:required|needed|expected)'
  - pattern: '\b(?:asks? for|asking for|looks? for|looking for|needs?|wants?|requires?|depends on) (?:libcudnn\w{0,20}\.so\.|cudnn\w{0,20}64_)(\d)\b'
  - gpu: true
    pattern: '\b(?:requires?|needs?|only supported (?:on|for)|supported only (?:on|for)|at least|minimum)[a-z ]{0,30}? (?:sm[_ ]?|compute capability(?: of)?(?: at least| >=)? ?)(\d{1,2}\.\d|\d{2,3})\b'
# A line states a need only if it has one of these words, and does not tell where the trouble is: "it crashes with 8.3+".
need_words: 'requir|\bneed|\bmust\b|\bshould\b|expect|upgrad|minimum|at least|support|available|compiled|built|linked|ask|\blook|\bwant|depend'
no_need: '\b(?:crash|fail|break|broke|error|hang|slow|bug|happen|occur|regress)\w{0,4} (?:only )?(?:if|when|with|on|in|using|since|from|for) cudnn[ (]{0,2}(?:version )?(?:>=|≥|v?[\d.]{1,12}(?:\+| (?:or|and) ))'
# In the message of a need, the cuDNN that was there.
found_cudnn: '\b(?:found|got|detected|loaded|installed|current(?:ly)?|actual|running|runtime|using|(?:you|i|we) have|yours)(?: (?:the|cudnn|library|runtime|version|is|was|one)\b){0,4}[ :=(''"]{1,3}v?(\d{1,5}(?:(?:\.|, )\d{1,4}){0,3})(?!\d)'
error_words: 'error|exception|assert|fail|not supported|unsupported|only supported|cannot|unable|\bmust\b|\bbut\b'

# The first that fits counts. A text that fits none gets the advice for Linux.
platforms:
  - {name: Jetson, signs: '\b(?:jetson|jetpack|tegra|l4t)\b'}
  - {name: WSL, signs: '\bwsl2?\b'}
  - {name: Linux, signs: '\blib[\w+-]{1,40}\.so\b|/(?:site|dist)-packages/'}
  - {name: Windows, signs: '\bwindows\b|\bwin ?1[01]\b|\.dll\b|\bwinerror\b|\b[a-z]:\\\w'}

# The group is a status without its prefix. SUCCESS is a failure only where a framework reports it as one.
statuses:
  - 'cudnn_?status_?(?!_?success|cudnn)([a-z][a-z_]{5,70})'
  - 'error[^\n]{0,40}(?<![=!]= )cudnn_?status_?(success)'
  - '\bcudnn[ _]status ((?:execution|alloc) failed|not (?:initialized|supported)|internal error|bad param)'
  - '\b(?:cudnn_)?(execution_failed|not_initialized|not_supported|bad_param)\b'

# These stand for a status where the text has none.
other_failures:
  - '(?:cuda|cudnn) error: [a-z_ -]{3,80}'
  - unable to find an? (?:valid cudnn algorithm|engine)
  - failed to (?:get|determine best cudnn) convolution algorithm
  - cudnn (?:backward \w{4,6} function )?launch failure|fail to find the dnn implementation
  - dnn library (?:initiali[sz]ation failed|is not found)
  - no (?:valid )?execution plans|no valid (?:engine configs|convolution algorithms)
  - failed to call (?:then|do)rnn[a-z]{7,8}
  - cublas_status_(?!success)[a-z_]{5,40}

# Signs of trouble, the surest first. Each choice of `error_lines` starts with a letter, so that the search skips most places.
error_lines: ['e(?<=[a-z]e)(?:rror|xception) ?:', 'e(?<!\we)rror:', segmentation fault, core dumped]
symptoms:
  - '\b(?:traceback \(|fail(?:s|ed|ing|ure)?\b|crash|segfault|sigsegv|abort|killed|dies\b|died\b|fatal|hangs?\b|hung\b|hanging|freez|stuck|stall(?:s|ed)\b|deadlock)'
  - '\b(?:nans?\b|infs?\b|non-?finite|diverg|garbage|corrupt|wrong|incorrect|inaccurate|inconsistent|mismatch|differ(?:s|ent (?:result|output|value))|non-?determin|all zeros)'
  - '\b(?:(?:black|green) (?:image|output|picture)|(?:image|output|picture)s? (?:is|are|comes? out) (?:\w{1,10} )?black\b)'
  - '\b(?:slow(?:er|ly|down|ness)?\b|regress|leak|oom\b|(?:out of|more|times the) (?:memory|vram))'
  - '\b(?:(?:takes?|took|taking)[^\n]{0,30} longer|degrad|sluggish|(?:latency|memory|vram)[a-z ]{0,20} (?:spike|grow|increas|ris|jump|doubl|explod|(?:very|too|so) (?:high|large|big|huge))|(?:memory|vram) far more|peaks? at \d|(?:high|huge|excessive|extra)[a-z ]{0,8} (?:memory|vram|latency))'
  - '\b(?:first|\d{1,2}(?:st|nd|rd|th)|some|those|one in \w{1,8}|each new) [a-z ]{0,24}takes? (?:about |over |~)?\d'
  - '\b(?:broke|cannot|can''t|unable|could not (?!collect)|couldn''t|no longer|stop(?:s|ped)\b|(?:not|never) (?:be |been )?(?:work|found|run|start|load|detect|support|compatible|converg|us)|(?:does|did|wo|is)n''t)'
  - '\b(?:but source was compiled|incompatibility|missing|incompatible|unsupported|illegal|invalid|undefined symbol|too (?:old|long|much))'
  - 错误|报错|失败|エラー|오류
vague_words: ['(?:error|exception)s?\b', '\b(?:bug|problem|issue|trouble|warning|userwarning|why|help)s?\b']
no_complaint:
  - '\b(?:no|without|0|zero) (?:any |known )?(?:error|problem|issue|failure|crash|warning|nan|trouble)e?s?\b'
  - '\nvulnerability [^\n]{0,300}'
  - 'anything (?:is )?wrong|\bnothing (?:is )?(?:wrong|fail)'

# A clause is about `another_setup`, one that works or is only a guess, unless it holds a `denial`.
clause_ends:
  - '\n|[.;!?] |\.(?=(?:my|i|it|the|but) )|[()]|, (?:and|my|i|the|this|it|now|here)\b'
  - '\b(?:but|however|whereas|while|until|after|since|(?:al)?though|yet|except|and (?:fails|crashes|now|not))\b'
another_setup:
  - '\b(?:works|worked|(?:is|was|it''s) working|(?:runs?|ran|running) (?:well|ok|okay|normally|without)|fine|cure[sd]|fixe[sd]|solved|no (?:problem|issue|error)s?)\b(?![ -]?tun)'
  - '\b(?:should i|do i (?:need|have) to|would it help)\b'
denial: '\b(?:not|neither|nor|none)\b|n''t|\bnever\b|\bnothing\b|\bno longer\b|\bfail|\bcrash|cudnn_status'

# Addresses, hosts' names, the version that saved a checkpoint and a setting in a comment say nothing about the machine.
no_facts: ['(?m:^)# ?(?:torch|cudnn|os)\.[^\n]{1,200}', 'https?://[^ \n]{1,300}', '\bhost(?:name)? ?[=:] ?[\w.-]{1,80}', 'was trained with [^,\n]{1,40}']

# A command that a message proposes says nothing of what is installed. The part after \K is passed over.
suggested_command: >-
  \b(?<!\bi )(?<!\bwe )(?:run|try|please|you (?:can|could|may|should|must|need)|to fix|solution|recommend|suggest|consider|hint)\b[^\n]{0,100}?\n?[^\n]{0,30}?\K\b(?:pip3?|conda|mamba|apt|apt-get|uv) (?:install|add) [^\n]{1,200}
