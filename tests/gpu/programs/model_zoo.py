#!/usr/bin/env python3
"""Training steps of one public model with random weights, in f16 and bf16, and in both layouts.

The argument is the library and the model, such as timm/convnext_tiny.
"""

import sys
from typing import Any

import torch

BATCH = 2
SIDE = 128
# Models whose images have a fixed size.
SIDES = {"vit_b_32": 224, "vit_tiny_patch16_224": 224, "deit3_small_patch16_224": 224}


def from_transformers(name: str) -> tuple[Any, dict[str, Any]]:
    import transformers

    settings: dict[str, Any] = {"num_hidden_layers": 2}
    inputs = {"input_ids": torch.randint(3, 1000, (BATCH, 192))}
    if name == "whisper":
        settings = {"encoder_layers": 1, "decoder_layers": 1, "max_source_positions": 300}
        inputs = {"input_features": torch.randn(BATCH, 80, 600), "decoder_input_ids": inputs["input_ids"]}
    elif name == "wav2vec2":
        settings |= {"layerdrop": 0, "mask_time_prob": 0, "attention_dropout": 0}
        inputs = {"input_values": torch.randn(BATCH, 8000)}
    elif name == "dinov2":
        inputs = {"pixel_values": torch.randn(BATCH, 3, 224, 224)}
    elif name == "bert":
        settings |= {"attention_probs_dropout_prob": 0}
    else:
        settings |= {"vocab_size": 1000, "hidden_size": 1024, "intermediate_size": 1024}
        settings |= {"num_attention_heads": 8, "num_key_value_heads": 2}
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings)), inputs


def build(library: str, name: str) -> tuple[Any, dict[str, Any]]:
    if library == "transformers":
        return from_transformers(name)
    images = {"x": torch.randn(BATCH, 3, SIDES.get(name, SIDE), SIDES.get(name, SIDE))}
    if library == "timm":
        import timm

        return timm.create_model(name), images
    import torchvision

    if name == "r3d_18":
        images = {"x": torch.randn(BATCH, 3, 8, 56, 56)}
    return torchvision.models.get_model(name), images


def with_channels_last(tensor: torch.Tensor) -> torch.Tensor:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return tensor.contiguous(memory_format=formats.get(tensor.dim(), torch.contiguous_format))


def main() -> None:
    torch.manual_seed(0)
    model, inputs = build(*sys.argv[1].split("/"))
    model.cuda().train()
    for channels_last in (False, True):
        if channels_last:
            for parameter in model.parameters():
                parameter.data = with_channels_last(parameter.data)
            inputs = {name: with_channels_last(tensor) for name, tensor in inputs.items()}
        for dtype in (torch.float16, torch.bfloat16):
            with torch.autocast("cuda", dtype):
                output = model(**{name: tensor.cuda() for name, tensor in inputs.items()})
            output = output if isinstance(output, torch.Tensor) else output[0]
            # Small enough that no f16 gradient overflows.
            output.backward(torch.randn_like(output) / 256)
    torch.cuda.synchronize()
    print("finished")


if __name__ == "__main__":
    main()
