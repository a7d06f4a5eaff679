"""Writes a multilingual model to ./multilingual. It needs torch, transformers, onnx and onnxruntime."""

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
AutoTokenizer.from_pretrained(name).save_pretrained("multilingual")


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, input_ids):
        return self.model(input_ids=input_ids).last_hidden_state


example, axes = torch.ones(1, 8, dtype=torch.long), {"input_ids": {1: "tokens"}}
torch.onnx.export(Encoder().eval(), (example,), "fp32.onnx", input_names=["input_ids"], dynamic_axes=axes, dynamo=False)
quantize_dynamic("fp32.onnx", "multilingual/model.onnx")
