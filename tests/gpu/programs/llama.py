#!/usr/bin/env python3
"""A small Llama. The argument is training, padded, prefill, generate or low_scores."""

import sys

import torch
import transformers

torch.manual_seed(0)
config = transformers.LlamaConfig(
    vocab_size=1000,
    hidden_size=512,
    intermediate_size=1024,
    num_hidden_layers=2,
    num_attention_heads=8,
    num_key_value_heads=2,
    attention_bias=sys.argv[1] == "low_scores",
)
model = transformers.AutoModelForCausalLM.from_config(config).to("cuda", torch.bfloat16)
tokens = torch.randint(3, 1000, (2, 256), device="cuda")
padded = torch.ones_like(tokens)
padded[1, 200:] = 0
variant = sys.argv[1]
if variant == "generate":
    model.eval().generate(tokens[:, :40], min_new_tokens=8, max_new_tokens=8, do_sample=False)
elif variant == "low_scores":
    # As after long training, the queries and the keys have drifted apart, in a feature that barely rotates.
    attention = model.model.layers[1].self_attn
    attention.q_proj.bias.data[31::64], attention.k_proj.bias.data[31::64] = 32, -32
    padded[1, 150:] = 0
    model(
        tokens[:, :192], attention_mask=padded[:, :192], labels=tokens[:, :192].contiguous()
    ).loss.backward()
    if not attention.q_proj.weight.grad.isfinite().all():
        raise FloatingPointError("the gradients are NaN")
elif variant == "prefill":
    with torch.no_grad():
        model.eval()(tokens)
else:
    for _ in range(2):
        model(tokens, attention_mask=padded if variant == "padded" else None, labels=tokens).loss.backward()
torch.cuda.synchronize()
print("finished")
